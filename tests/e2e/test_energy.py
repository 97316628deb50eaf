# SPDX-License-Identifier: Apache-2.0
"""The joules are right, by every method and through wraps, resets and gaps."""

import errno
import math
import signal
import time

import pytest
from fixtures.sysfs import i2c
from fixtures.system import now_ns
from pytest import approx

RAPL_RANGE = 262143328850


def test_constant_power_and_voltage_times_current_are_within_a_thousandth(agent, sysfs):
    sysfs.meter("power", 6_000_000)
    sysfs.hwmon(i2c("1-0041"), name="ina3221", in1_label="product", in1_input=5000, curr1_input=500)
    assert agent.record().watts == approx({"power": 6, "product": 5 * 0.5}, rel=1e-3)


def test_constant_counter_is_within_a_thousandth(agent, sysfs, live):
    sysfs.hwmon(None, name="meter", energy1_label="rail", energy1_input=live.new().counter(2).path)
    rail = agent.record(duration="3s")["rail"]
    # One read that the machine delayed has a doubtful time, so no single pair decides.
    pairs = zip(rail.times, rail.energies_uj, rail.times[::-1], rail.energies_uj[::-1])
    watts = sorted((e1 - e0) * 1e3 / (t1 - t0) for t0, e0, t1, e1 in list(pairs)[:21])
    assert watts[10] == approx(2, rel=1e-3)
    assert rail.gaps == []


@pytest.mark.parametrize("rate", [100, 10000])
def test_50_microwatts_are_not_rounded_away(agent, sysfs, rate):
    sysfs.meter("standby", 50)
    rail = agent.record("--rate", rate, duration="1s")["standby"]
    assert rail.joules == approx(50e-6 * rail.seconds, abs=1.001e-6)


def test_counter_that_wraps_many_times_loses_nothing(agent, sysfs, live):
    counter = live.new().counter(10, wrap_uj=8_000_000)
    sysfs.powercap(
        "intel-rapl:0", name="package-0", energy_uj=counter.path, max_energy_range_uj=8_000_000
    )
    rail = agent.record(duration="3s")["package-0"]
    # A missed wrap would be 8 J.
    assert rail.joules == approx(10 * rail.seconds, abs=1)
    assert rail.gaps == []


def test_reset_is_not_taken_for_a_wrap(agent, sysfs, live):
    counter = live.new().counter(2, base_uj=RAPL_RANGE - 3_000_000_000)
    sysfs.powercap(
        "intel-rapl:0", name="package-0", energy_uj=counter.path, max_energy_range_uj=RAPL_RANGE
    )
    recording = agent.start_recording()
    counter.wait_for_reads(20)
    counter.counter(2).wait_for_reads(20)
    rail = recording.stop()["package-0"]
    assert rail.causes == ["reset"]
    assert rail.joules == approx(2 * (rail.seconds - rail.gap_seconds), abs=0.2)


@pytest.mark.parametrize("garbage", [0, 2**32 - 1, 10**17])
def test_counter_that_strays_and_returns_gains_what_it_counted(agent, sysfs, live, garbage):
    start_ns = now_ns()
    counter = live.new().counter(2, base_uj=500_000_000, start_ns=start_ns)
    sysfs.hwmon(None, name="meter", energy1_label="rail", energy1_input=counter.path)
    recording = agent.start_recording()
    counter.wait_for_reads(10)
    counter.text(garbage).wait_for_reads(40)
    counter.counter(2, base_uj=500_000_000, start_ns=start_ns).wait_for_reads(10)
    rail = recording.stop()["rail"]
    assert rail.joules == approx(2 * rail.seconds, abs=0.2)
    assert recording.table["rail"][2] < 50


def test_integrated_rail_gains_nothing_in_a_gap(agent, sysfs, live):
    power = live.new().text(3_000_000)
    sysfs.meter("rail", power.path)
    recording = agent.start_recording()
    power.wait_for_reads(10)
    power.error(errno.EIO).wait_for_reads(50)
    power.text(3_000_000).wait_for_reads(10)
    rail = recording.stop()["rail"]
    assert [(gap["cause"], gap["errno"]) for gap in rail.gaps] == [("read_error", errno.EIO)]
    assert rail.gap_seconds > 0.45
    assert rail.joules == approx(3 * (rail.seconds - rail.gap_seconds), abs=2e-6)
    assert recording.table["rail"][1:] == approx([3, 3], rel=1e-3)
    assert recording.process.err.count("Input/output error") == 1


def test_counter_gains_what_it_counted_in_a_gap(agent, sysfs, live):
    start_ns = now_ns()
    counter = live.new().counter(2, start_ns=start_ns)
    sysfs.hwmon(None, name="meter", energy1_label="rail", energy1_input=counter.path)
    recording = agent.start_recording()
    counter.wait_for_reads(10)
    counter.error(errno.EAGAIN).wait_for_reads(50)
    counter.counter(2, start_ns=start_ns).wait_for_reads(10)
    rail = recording.stop()["rail"]
    assert rail.causes == ["read_error"]
    assert rail.joules == approx(2 * rail.seconds, abs=0.2)


def test_stopped_agent_leaves_a_gap_and_no_burst(agent, sysfs):
    sysfs.meter("rail", 1_000_000)
    recording = agent.start_recording()
    recording.process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    recording.process.send_signal(signal.SIGCONT)
    time.sleep(0.3)
    rail = recording.stop()["rail"]
    assert rail.causes == ["stall"]
    assert rail.joules == approx(rail.seconds - rail.gap_seconds, abs=2e-6)
    assert len(rail.times) <= (rail.seconds - rail.gap_seconds) * 100 + 5


def test_reverse_flow_gets_a_rail_of_its_own_when_it_first_flows(agent, sysfs, live):
    power = live.new().text(2_000_000)
    sysfs.meter("shunt", power.path)
    recording = agent.start_recording()
    power.wait_for_reads(30)
    reversed_ns = now_ns()
    power.text(-2_000_000).wait_for_reads(30)
    trace = recording.stop()
    forward, reverse = trace["shunt"], trace["shunt.reverse"]
    assert forward.times[0] < reverse.times[0] < reversed_ns + 1e8
    crossing_s = (reverse.times[1] - reverse.times[0]) / 1e9
    # The line from 2 W to -2 W gives each side a triangle.
    triangle_j = 2 * (crossing_s / 2) / 2
    assert reverse.joules == approx(2 * (reverse.seconds - crossing_s) + triangle_j, abs=2e-6)
    assert forward.joules == approx(2 * (forward.seconds - reverse.seconds) + triangle_j, abs=2e-6)
    assert reverse.description["reverse_of"] == "shunt"
    assert recording.table["total"][0] == recording.table["shunt"][0]


def test_simulated_waveforms_match_their_integrals(agent):
    def pulse(low_w, high_w, period_s, high_s):
        return lambda t: low_w * t + (high_w - low_w) * (
            t // period_s * high_s + min(t % period_s, high_s)
        )

    integrals = {
        "sim.constant": lambda t: 1.5 * t,
        "sim.standby": lambda t: 50e-6 * t,
        "sim.square": pulse(0.5, 2.5, 1, 0.5),
        "sim.burst": pulse(0.1, 8.1, 2, 0.1),
        "sim.sine": lambda t: 2 * t - math.cos(2 * math.pi * t) / (2 * math.pi),
    }
    trace = agent.record("--sim", duration="2.3s")
    for name, integral in integrals.items():
        rail = trace[name]
        exact = integral(rail.times[-1] / 1e9) - integral(rail.times[0] / 1e9)
        assert rail.joules == approx(exact, abs=0.01 if name == "sim.sine" else 3e-6), name
        assert rail.description["simulated"]
    parts = sum(rail.joules for rail in trace.rails if rail.name != "sim.board")
    assert trace["sim.board"].joules == approx(parts, abs=0.01)


def test_simulated_cpu_rail_follows_the_load(agent, folder):
    stat = folder / "stat"
    stat.write_text("cpu  100 0 0 300 0 0 0 0 0 0\n")
    wrapper = ["unshare", "-m", "sh", "-c", f'mount --bind {stat} /proc/stat && exec "$@"', "sh"]
    assert agent.record("--sim", wrapper=wrapper)["sim.cpu"].watts == approx(
        0.5 + 4 * 0.25, rel=1e-3
    )
