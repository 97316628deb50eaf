# SPDX-License-Identifier: Apache-2.0
"""The daemon under a service manager: readiness, watchdog, reload, hotplug and idleness."""

import os
import re
import signal
import socket
import time

import pytest
from fixtures.perfetto import Traced, session_config
from fixtures.prometheus import Prometheus
from fixtures.system import RAILTRACE, ROOT, TIMEOUT_S, now_ns, wait_for, wake_ups
from fixtures.trace import Trace
from pytest import approx


@pytest.fixture
def manager(agent, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(folder / "notify"))
        listener.settimeout(TIMEOUT_S)
        agent.environment["NOTIFY_SOCKET"] = str(folder / "notify")
        yield listener


def reload(agent, daemon, text, outcome="reloaded"):
    count = daemon.err.count(outcome)
    agent.config.write_text(text)
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say(outcome, count + 1)


def test_manager_hears_of_each_state(agent, manager):
    daemon = agent.start("daemon", "--sim")
    assert manager.recv(4096) == b"READY=1\nSTATUS=Running"
    reload(agent, daemon, "[oops]", "keeping the old")
    assert manager.recv(4096) == b"RELOADING=1"
    assert re.match(rb"READY=1\nSTATUS=.*old configuration.*'oops'", manager.recv(4096))
    daemon.stop()
    assert manager.recv(4096) == b"STOPPING=1"


def test_watchdog_is_fed_even_while_a_meter_hangs(agent, manager, sysfs, live):
    sysfs.meter("hung", live.new().text(1, delay_ms=300_000).path)
    agent.environment["WATCHDOG_USEC"] = "400000"
    agent.start("daemon", "--flight-recorder", "64K")
    assert [manager.recv(4096) for _ in range(8)][1:] == [b"WATCHDOG=1"] * 7


def test_idle_daemon_neither_reads_nor_wakes(agent, sysfs, live, traced, bus):
    power = live.new().text(1_000_000)
    sysfs.meter("cpu", power.path)
    # The kernel sends no device events to these namespaces, so other tests cannot wake it.
    daemon = agent.start("daemon", wrapper=["unshare", "--map-root-user", "--net"])
    daemon.wait_to_say("connected to traced")
    daemon.wait_to_say("joined the system bus")
    traced.record(session_config(ms=500))
    daemon.wait_to_say("a session ended")
    time.sleep(0.5)
    before = wake_ups(daemon), power.reads
    time.sleep(3)
    assert (wake_ups(daemon), power.reads) == before


@pytest.mark.threads
def test_reload_applies_a_good_file_and_survives_a_bad_one(agent, sysfs, traced, bus):
    sysfs.meter("cpu", 1_000_000)
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    running = traced.start_session(session_config())
    daemon.wait_to_say("a session began")
    reload(agent, daemon, "[rail cpu]\nname = big\ngain = 2")
    for bad, why in [
        ("[rail cpu]\ngian = 3", ":2: unknown key 'gian'; did you mean 'gain'?"),
        ("[rail cpu]\ngain = 3\nparent = none-such", ":3: no rail matches 'none-such'"),
    ]:
        reload(agent, daemon, bad, "keeping the old configuration")
        assert why in daemon.err and why in bus.connect().GetStatus()["config_error"]
        assert traced.record(session_config(ms=300)).watts == approx({"big": 2}, rel=1e-3)
    rail = running.stop()["cpu"]
    assert rail.gaps == [] and rail.description["gain"] == 2
    reload(agent, daemon, "")
    assert "config_error" not in bus.connect().GetStatus()
    daemon.stop()


def test_reload_can_move_it_to_another_traced(agent, folder, processes):
    traced = Traced(folder, processes)
    traced.start(also_listen_on=str(folder / "second"))
    daemon = agent.start("daemon", "--sim")
    daemon.wait_to_say("connected to traced")
    reload(agent, daemon, f"[daemon]\nsocket = {folder}/second")
    daemon.wait_to_say(f"connected to traced at {folder}/second")
    assert len(traced.record(session_config(ms=300)).rails) == 7


@pytest.mark.threads
@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_feeds_traced_over_tcp_as_a_machine_of_its_own(agent, sysfs, folder, processes, host):
    sysfs.hwmon(None, name="board", **{f"power{n}_input": 2_000_000 for n in range(1, 301)})
    address = f"{host}:{20000 + os.getpid() % 5000 * 2 + host.count('[')}"
    traced = Traced(folder, processes)
    daemon = agent.start("daemon", "--socket", address)
    daemon.wait_to_say("waiting for traced")
    traced.start(also_listen_on=address)
    daemon.wait_to_say("connected to traced")
    config = (ROOT / "config/perfetto/machines.cfg").read_text()
    before_ns = now_ns()
    trace = traced.record(config.replace("duration_ms: 10000", "duration_ms: 1500"))
    assert list(trace.watts.values()) == approx([2] * 300, rel=1e-3)
    assert all(rail.times[-1] > before_ns + 1.5e9 for rail in trace.rails)
    trace.assert_every_deadline_accounted_for(100)
    assert all(packet.machine_id for packet in trace.packets if packet.HasField("power_rails"))
    daemon.stop()


def test_udev_events_bring_and_take_meters(agent, folder, processes):
    # umockdev works by preloading, and ASan wants to come first.
    environment = agent.environment | {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    script = ROOT / "tests/fixtures/hotplug.py"
    command = [RAILTRACE, "record", "--config", agent.config, "-o", "t.pftrace"]
    processes.start(
        "umockdev-wrapper", "/usr/bin/python3", script, *command, env=environment
    ).finish()
    trace = Trace(folder / "t.pftrace")
    late, steady = trace["late"], trace["steady"]
    assert late.times[0] > steady.times[0] and steady.gaps == []
    assert late.causes == ["removed"] and late.times[-1] > late.gaps[0]["start_ns"]
    assert late.joules == approx(3 * (late.seconds - late.gap_seconds), abs=2e-6)
    assert late.description["device"].endswith("hwmon7")


def test_metrics_are_served_by_node_exporter_and_pass_promtool(agent, sysfs, folder, processes):
    label = 'say "hi"\nback\\slash'
    sysfs.meter(label, 2_000_000)
    sysfs.meter("battery", -1_000_000)
    (folder / "textfiles").mkdir()
    page = folder / "textfiles/railtrace.prom"
    agent.config.write_text(f"[metrics]\nfile = {page}\nperiod = 1s")
    start_ns = now_ns()
    daemon = agent.start("daemon")
    exporter = Prometheus(folder, processes)
    key = ("railtrace_energy_joules_total", label)
    samples = wait_for(lambda: (found := exporter.scrape()).get(key, 0) > 2 and found, "energy")
    assert samples[key] < 2 * (now_ns() - start_ns) / 1e9
    assert samples["railtrace_reverse_energy_joules_total", "battery"] == approx(
        samples[key] / 2, rel=0.01
    )
    assert (
        samples["railtrace_rail_up", label] == 1
        and samples["node_textfile_scrape_error", None] == 0
    )
    exporter.check(page)
    assert page.stat().st_mode & 0o007 == 0

    reload(agent, daemon, agent.config.read_text())
    assert exporter.scrape()[key] >= samples[key]
    daemon.stop()
    assert not page.exists()


@pytest.mark.parametrize("groups, trusted", [("--clear-groups", False), ("--groups=0", True)])
def test_socket_in_tmp_is_used_only_if_a_trusted_user_listens(
    agent, folder, processes, groups, trusted
):
    listen = "import socket, time; s = socket.socket(socket.AF_UNIX); s.bind('perfetto-producer')"
    listen += "; s.listen(); print(flush=True); c = s.accept()[0]; time.sleep(300)"
    (folder / "tmp").mkdir()
    (folder / "tmp").chmod(0o1777)
    stranger = ["setpriv", "--reuid=902", "--regid=902", groups, "/usr/bin/python3", "-c", listen]
    squatter = processes.start(*stranger, cwd=folder / "tmp")
    wait_for(lambda: squatter.out, "the listener")
    del agent.environment["PERFETTO_PRODUCER_SOCK_NAME"]
    # The daemon sees only this test's /tmp, and no /run or /dev/socket.
    script = 'exec 3<"$1"; shift; mount -t tmpfs none /run'
    script += ' && mount --bind tmp /tmp && exec /proc/self/fd/3 "$@"'
    words = [
        "unshare",
        "-m",
        "sh",
        "-c",
        script,
        "sh",
        RAILTRACE,
        "daemon",
        "--sim",
        "--config",
        "/dev/null",
    ]
    daemon = processes.start(*words, env=agent.environment)
    daemon.wait_to_say("serving")
    reload(agent, daemon, "")
    assert "perfetto-producer: No such file" not in daemon.err
    assert ("its owner is not trusted" in daemon.err) != trusted
