# SPDX-License-Identifier: Apache-2.0
"""Batteries that misreport their sign, unit or status, beside a gauge that tells the truth."""

import errno
import time

import pytest
from fixtures.system import now_ns, wait_for
from pytest import approx

ACPI = "LNXSYSTM:00/LNXSYBUS:00/PNP0C0A:00"
FULL = 3_000_000


def phone(sysfs, **files):
    usual = dict(type="Battery", present=1, status="Discharging", voltage_now=4_000_000)
    return sysfs.power_supply("battery", "platform/soc/i2c-1/1-0055", **(usual | files))


def laptop(sysfs, **files):
    usual = dict(type="Battery", present=1, status="Discharging", voltage_now=12_000_000)
    return sysfs.power_supply("BAT0", ACPI, **(usual | files))


def falling(gauge, per_hour, level=FULL, **more):
    """A gauge in uAh that falls by that many amps, or one in uWh by that many watts."""
    return gauge.counter(-per_hour / 3600, level, **more)


def warnings(trace):
    return "\n".join(event["message"] for event in trace.named("warning"))


def last_watts(rail, seconds=1):
    end_ns = rail.times[-1]
    return (rail.joules_at(end_ns) - rail.joules_at(end_ns - int(seconds * 1e9))) / seconds


def record_past_warning(agent, words, *flags, seconds=1.3):
    recording = agent.start_recording(*flags)
    wait_for(lambda: words in recording.process.err, words)
    time.sleep(seconds)
    trace = recording.stop()
    assert words in warnings(trace)
    return trace


def test_handheld_whose_power_stays_zero(agent, sysfs):
    phone(sysfs, power_now=0, voltage_now=3_700_000, current_now=-800_000)
    trace = agent.record()
    assert trace.watts == approx({"battery": 3.7 * 0.8}, rel=1e-3)
    assert "voltage times current is used" in warnings(trace)


def test_discharge_with_no_power_and_no_gauge_is_a_warning(agent, sysfs):
    laptop(sysfs, power_now=0)
    assert "probably too low" in warnings(agent.record())


def test_idle_battery_is_zero_with_no_warning(agent, sysfs):
    laptop(sysfs, status="Not charging", power_now=0, energy_now=40_000_000)
    trace = agent.record()
    assert (trace.watts, warnings(trace)) == ({"BAT0": 0}, "")


@pytest.mark.parametrize("online", [0, 1])
def test_discharge_beside_a_charger_is_only_a_part(agent, sysfs, online):
    laptop(sysfs, power_now=3_000_000)
    sysfs.power_supply("usb", type="USB", online=online)
    sysfs.power_supply("hidpp_battery_0", type="Battery", scope="Device", online=1)
    trace = agent.record()
    assert trace.watts == approx({"BAT0": 3}, rel=1e-3)
    assert ("only a part" in warnings(trace)) == bool(online)


def test_milliamps_are_found_by_the_gauge(agent, sysfs, live):
    phone(sysfs, current_now=-450, charge_counter=falling(live.new(), 0.45).path)
    trace = record_past_warning(agent, "multiplied by 1000")
    assert last_watts(trace["battery"]) == approx(4 * 0.45, rel=1e-3)


def test_milliamps_are_suspected_with_no_gauge(agent, sysfs):
    phone(sysfs, current_now=-450)
    assert "set gain = 1000" in warnings(agent.record())


def test_gain_is_not_applied_twice(agent, sysfs, live):
    phone(sysfs, current_now=-450, charge_counter=falling(live.new(), 0.45).path)
    agent.config.write_text("[rail battery]\ngain = 1000\n")
    trace = agent.record(duration="1.5s")
    assert trace.watts == approx({"battery": 4 * 0.45}, rel=1e-3)
    assert warnings(trace) == ""


def test_millivolts(agent, sysfs):
    phone(sysfs, voltage_now=4000, current_now=-450_000)
    trace = agent.record()
    assert trace.watts == approx({"battery": 4 * 0.45}, rel=1e-3)
    assert "in mV" in warnings(trace)


@pytest.mark.parametrize("power_uw", [0, 65_535_000], ids=["zero", "16 ones"])
def test_laptop_after_resume(agent, sysfs, live, power_uw):
    laptop(sysfs, power_now=power_uw, energy_now=falling(live.new(), 12, 40_000_000).path)
    trace = agent.record(duration="1s")
    assert trace.watts == approx({"BAT0": 12}, rel=0.05)
    assert "measured by the charge that remains" in warnings(trace)


@pytest.mark.parametrize(
    "status, power_uw, words",
    [("Full", 0, "reports no power"), ("Discharging", 1_200_000, "far from")],
    ids=["full and draining", "a tenth"],
)
def test_gauge_takes_over_from_a_false_power(agent, sysfs, live, status, power_uw, words):
    energy = falling(live.new(), 12, 40_000_000)
    laptop(sysfs, status=status, power_now=power_uw, energy_now=energy.path)
    trace = record_past_warning(agent, words, "--rate", 10)
    assert last_watts(trace["BAT0"]) == approx(12, rel=0.1)


def test_old_laptop_whose_current_cannot_be_read(agent, sysfs, live):
    current = live.new().error(errno.ENODEV)
    laptop(sysfs, current_now=current.path, charge_now=falling(live.new(), 1.5).path)
    trace = agent.record(duration="1s")
    assert trace.watts == approx({"BAT0": 12 * 1.5}, rel=0.05)
    assert trace["BAT0"].description["method"] == "counter"
    assert "measured by the charge that remains" in warnings(trace)


def test_gauge_alone_counts_steps_but_not_voltage_changes_or_jumps(agent, sysfs, live):
    charge, voltage = live.new().text(FULL), live.new().text(4_000_000)
    phone(sysfs, voltage_now=voltage.path, charge_now=charge.path)
    recording = agent.start_recording("--rate", 50)
    for volts, level in [(4, -1000), (3, -1000), (3, -2000), (3, -502_000), (3, -501_000)]:
        voltage.text(volts * 1_000_000)
        charge.text(FULL + level).wait_for_reads(3)
    trace = recording.stop()
    assert trace["battery"].joules == approx(3.6 * 4 + 3.6 * 3)
    assert trace["battery.reverse"].joules == approx(3.6 * 3)
    assert trace["battery"].causes == ["reset"]


def test_phone_that_drains_on_a_weak_charger(agent, sysfs, live):
    current, counter, start_ns = live.new().text(-2_000_000), live.new(), now_ns()
    falling(counter, 2, start_ns=start_ns)
    phone(sysfs, status="Charging", current_now=current.path, charge_counter=counter.path)
    recording = agent.start_recording("--rate", 100)
    time.sleep(1)
    before_ns = now_ns()
    current.text(300_000)
    after_ns = now_ns()
    falling(counter, -0.3, FULL - round(2 * (after_ns - start_ns) / 3.6e6), start_ns=after_ns)
    time.sleep(3)
    trace = recording.stop()
    rail = trace["battery"]
    slack_s = rail.longest_pause_s + (after_ns - before_ns) / 1e9
    assert rail.joules == approx(8 * (after_ns - rail.times[0]) / 1e9, abs=8 * slack_s)
    assert trace["battery.reverse"].joules == approx(
        1.2 * (rail.times[-1] - after_ns) / 1e9, abs=1.2 * slack_s
    )


@pytest.mark.parametrize(
    "status, current_ua, amps_out",
    [("Charging", -500_000, -0.5), ("Not charging", 500_000, 0.5), ("Charging", 500_000, 0.5)],
    ids=["inverted", "inverted and not charging", "status stuck"],
)
def test_direction_follows_the_gauge(agent, sysfs, live, status, current_ua, amps_out):
    counter = falling(live.new(), amps_out)
    phone(sysfs, status=status, current_now=current_ua, charge_counter=counter.path)
    trace = record_past_warning(agent, "direction now follows")
    flows = [last_watts(trace[name]) for name in ("battery", "battery.reverse")]
    assert flows == approx([2, 0] if amps_out > 0 else [0, 2], abs=0.01)


@pytest.mark.parametrize("status", ["Not charging", "Full", "Unknown"])
def test_acpi_magnitude_is_discharge_unless_it_charges(agent, sysfs, status):
    laptop(sysfs, status=status, power_now=7_000_000)
    assert agent.record().watts == approx({"BAT0": 7}, rel=1e-3)


def test_gauge_that_moves_is_preferred_to_one_that_does_not(agent, sysfs, live):
    phone(sysfs, current_now=0, charge_counter=FULL, charge_now=falling(live.new(), 2).path)
    assert agent.record(duration="1s").watts == approx({"battery": 8}, rel=0.05)


def test_honest_battery_with_a_coarse_gauge_is_left_alone(agent, sysfs, live):
    charge = falling(live.new(), 0.45, update_ms=400)
    phone(sysfs, current_now=-450_000, charge_now=charge.path)
    trace = agent.record("--rate", 500, duration="2s")
    assert trace.watts == approx({"battery": 1.8}, rel=1e-3)
    assert warnings(trace) == ""
    assert charge.reads <= trace["battery"].seconds / 0.09 + 4


def test_two_batteries_used_in_turn_have_a_total(agent, sysfs):
    laptop(sysfs, status="Not charging", power_now=0, energy_now=20_000_000)
    second = dict(type="Battery", status="Discharging", power_now=9_000_000, energy_now=20_000_000)
    sysfs.power_supply("BAT1", ACPI.replace("0A:00", "0A:01"), **second)
    recording = agent.start_recording("-d", "300ms")
    recording.finish()
    assert recording.table["total"][1] == approx(9, rel=0.01)


def test_current_that_becomes_readable_replaces_the_gauge(agent, sysfs, live):
    current = live.new().error(errno.ENODEV)
    laptop(sysfs, current_now=current.path, charge_now=FULL)
    recording = agent.start_recording("--rate", 20)
    current.text(1_500_000).wait_for_reads(35)
    assert last_watts(recording.stop()["BAT0"], 0.5) == approx(12 * 1.5, rel=1e-3)


def test_error_code_in_place_of_a_current_is_a_gap(agent, sysfs, live):
    current = live.new().text(-500_000)
    phone(sysfs, current_now=current.path, charge_counter=-(2**31))
    recording = agent.start_recording("--rate", 100)
    current.text(2**31 - 1).wait_for_reads(3)
    current.text(-500_000).wait_for_reads(3)
    rail = recording.stop()["battery"]
    assert rail.causes == ["bad_value"]
    assert rail.joules == approx(2 * (rail.seconds - rail.gap_seconds), abs=2e-6)


def test_smart_battery_is_not_made_to_change_its_mode(agent, sysfs, live):
    energy = live.new().text(40_000_000)
    files = dict(voltage_now=12_000_000, current_now=-500_000, charge_now=FULL)
    sysfs.power_supply("sbs-1-000b", type="Battery", energy_now=energy.path, **files)
    assert agent.record().watts == approx({"sbs-1-000b": 6}, rel=1e-3)
    assert energy.reads == 0
