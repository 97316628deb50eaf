# SPDX-License-Identifier: Apache-2.0
"""The main loop sleeps for seconds at low rates, and nothing is late or lost because of it."""

import signal
import time

import pytest
from fixtures.perfetto import Traced
from fixtures.system import now_ns, wait_for, wake_ups
from fixtures.trace import Trace
from pytest import approx

pytestmark = pytest.mark.threads

DRAIN_PERIOD_S = 6
# The kernel sends no device events to these namespaces, so other tests cannot wake the daemon.
ALONE = ["unshare", "--map-root-user", "--net"]


def wait_until_the_next_drain_is_far_off():
    """Drains are at multiples of their period. The next one is then at least 4 s away."""
    wait_for(lambda: 0.5 < now_ns() / 1e9 % DRAIN_PERIOD_S < 2, "the time after a drain")


def start_flight_recorder(agent, **more):
    daemon = agent.start("daemon", "--flight-recorder", "1M", "--snapshot-dir", "saved", **more)
    daemon.wait_to_say("serving")
    return daemon


def snapshot(agent, daemon):
    daemon.send_signal(signal.SIGUSR1)
    daemon.wait_to_say("saved ")
    return Trace(next(agent.folder.glob("saved/*.pftrace")))


def test_flight_recorder_sleeps_until_traced_appears(agent, sysfs, folder, processes, bus):
    for name in ("cpu", "gpu"):
        sysfs.meter(name, 1_000_000)
    agent.environment["PERFETTO_PRODUCER_SOCK_NAME"] = str(folder / "run/perfetto/producer")
    (folder / "run").mkdir()
    daemon = start_flight_recorder(agent, wrapper=ALONE)

    def sleeps_for_3_s():
        before = wake_ups(daemon, only_main_thread=True)
        time.sleep(3)
        return wake_ups(daemon, only_main_thread=True) == before

    wait_for(sleeps_for_3_s, "the daemon to stop retrying")
    (folder / "run/perfetto").mkdir()
    # The daemon's timer would take a minute, which is longer than this test waits.
    Traced(folder / "run/perfetto", processes).start()
    daemon.wait_to_say("connected to traced")


def test_snapshot_and_status_are_current(agent, sysfs, live, bus):
    power = live.new().text(2_000_000)
    sysfs.meter("cpu", power.path)
    daemon = start_flight_recorder(agent)
    daemon.wait_to_say("joined the system bus")
    client = bus.connect()
    wait_until_the_next_drain_is_far_off()
    before_j = client.ListRails()[0]["energy_j"]
    # Four reads that are complete span at least 0.2 s.
    power.wait_for_reads(5)
    assert client.ListRails()[0]["energy_j"] - before_j > 2 * 0.2
    asked_ns = now_ns()
    power.wait_for_reads(3)
    assert snapshot(agent, daemon)["cpu"].times[-1] > asked_ns


def test_hung_meter_leaves_no_gap_in_the_rails_that_share_its_thread(agent, sysfs, live):
    slow, quick = live.new().text(1_000_000), live.new().text(2_000_000)
    sysfs.meter("slow", slow.path)
    sysfs.meter("quick", quick.path)
    daemon = start_flight_recorder(agent)
    wait_until_the_next_drain_is_far_off()
    slow.text(1_000_000, delay_ms=2500).wait_for_reads(1)
    quick.wait_for_reads(5)
    slow.text(1_000_000).wait_for_reads(3)
    trace = snapshot(agent, daemon)
    assert trace["slow"].causes == ["stall"]
    assert trace["quick"].gaps == [] and trace["quick"].watts == approx(2, rel=1e-3)


@pytest.mark.parametrize("rate", [1, 10])
def test_trigger_does_not_wait_for_a_drain(agent, sysfs, live, rate):
    power = live.new().text(1_000_000)
    sysfs.meter("cpu", power.path)
    agent.config.write_text(f"[trigger hot]\nrail = cpu\nabove = 2W\nrate = {rate}")
    daemon = agent.start("daemon")
    power.wait_for_reads(2)
    wait_until_the_next_drain_is_far_off()
    next_drain_s = (now_ns() // 1e9 // DRAIN_PERIOD_S + 1) * DRAIN_PERIOD_S
    power.text(9_000_000)
    daemon.wait_to_say("trigger hot fired")
    assert now_ns() / 1e9 < next_drain_s


def test_new_trigger_does_not_fire_on_a_spike_from_before_the_reload(agent, sysfs, live):
    power = live.new().text(1_000_000)
    sysfs.meter("cpu", power.path)
    daemon = start_flight_recorder(agent)
    wait_until_the_next_drain_is_far_off()
    power.text(9_000_000).wait_for_reads(3)
    power.text(1_000_000).wait_for_reads(3)
    agent.config.write_text("[trigger hot]\nrail = cpu\nabove = 2W")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("reloaded")
    power.wait_for_reads(50)
    assert "fired" not in daemon.stop().err
