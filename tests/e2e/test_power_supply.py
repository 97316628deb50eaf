# SPDX-License-Identifier: Apache-2.0
"""Batteries disagree on signs and units, and many supplies measure nothing."""

import errno

import pytest
from fixtures.system import RAILTRACE, ROOT
from fixtures.trace import Trace
from pytest import approx

ACPI = "LNXSYSTM:00/LNXSYBUS:00/PNP0C0A:00"
GAUGE = "platform/soc/i2c-1/1-0055"


def battery(sysfs, name="battery", chip=GAUGE, **files):
    usual = dict(type="Battery", present=1, status="Discharging", voltage_now=12_600_000)
    usual |= dict(capacity=80, voltage_min_design=11_400_000)
    return sysfs.power_supply(name, chip, **(usual | files))


def watts(agent):
    return agent.record(duration="200ms").watts


@pytest.mark.parametrize(
    "files, method, expected",
    [
        (dict(power_now=5_002_000, energy_now=36_580_000), "power", 5.002),
        (dict(current_now=756_000, charge_now=3_000_000), "voltage_current", 12.6 * 0.756),
        (dict(current_now=-756_000), "voltage_current", 12.6 * 0.756),
        (dict(power_now=-7_500_000, current_now=-600_000), "power", 7.5),
    ],
    ids=["ACPI power", "ACPI current", "bq27xxx", "Qualcomm battmgr"],
)
def test_discharge_is_consumption_whatever_the_sign(agent, sysfs, files, method, expected):
    battery(sysfs, **files)
    trace = agent.record(duration="200ms")
    assert trace.watts == approx({"battery": expected}, rel=1e-3)
    assert trace["battery"].description["method"] == method


@pytest.mark.parametrize("current_ua", [2_000_000, -2_000_000])
def test_charge_is_reverse_flow_whatever_the_sign(agent, sysfs, current_ua):
    battery(sysfs, status="Charging", current_now=current_ua)
    assert watts(agent) == approx({"battery": 0, "battery.reverse": 12.6 * 2}, rel=1e-3)


@pytest.mark.parametrize("status", ["Unknown", "Not charging", "Full", None])
def test_sign_decides_when_the_status_does_not(agent, sysfs, status):
    supply = battery(sysfs, status=status, current_now=-100_000)
    if not status:
        (supply / "status").unlink()
    assert watts(agent) == approx({"battery": 12.6 * 0.1}, rel=1e-3)


def test_plugging_in_turns_the_flow_round(agent, sysfs, live):
    status = live.new().text("Discharging\n")
    battery(sysfs, status=status.path, power_now=10_000_000)
    recording = agent.start_recording("--rate", 100)
    status.wait_for_reads(5)
    status.text("Charging\n").wait_for_reads(5)
    trace = recording.stop()
    forward, reverse = trace["battery"], trace["battery.reverse"]
    crossing_s = (reverse.times[1] - reverse.times[0]) / 1e9
    triangle_j = 10 * (crossing_s / 2) / 2
    assert forward.joules == approx(10 * (forward.seconds - reverse.seconds) + triangle_j, abs=2e-6)
    assert reverse.joules == approx(10 * (reverse.seconds - crossing_s) + triangle_j, abs=2e-6)


def test_acpi_unknown_is_no_data_and_not_an_unplug(agent, sysfs, live):
    power = live.new().text(5_000_000)
    battery(sysfs, "BAT0", ACPI, power_now=power.path)
    recording = agent.start_recording("--rate", 100)
    power.error(errno.ENODEV).wait_for_reads(5)
    power.text(5_000_000).wait_for_reads(5)
    rail = recording.stop()["BAT0"]
    assert rail.causes == ["no_data"]
    assert rail.joules == approx(5 * (rail.seconds - rail.gap_seconds), abs=2e-6)


def test_current_in_milliamps_is_put_right_by_a_gain(agent, sysfs):
    battery(sysfs, voltage_now=4_000_000, current_now=-500)
    assert watts(agent) == approx({"battery": 4 * 500e-6}, rel=1e-2)
    agent.config.write_text("[rail battery]\ngain = 1000\n")
    assert watts(agent) == approx({"battery": 4 * 0.5}, rel=1e-3)


def test_bms_is_the_same_battery_with_the_opposite_sign(agent, sysfs):
    battery(sysfs, "bms", type="BMS", current_now=300_000)
    assert watts(agent) == approx({"bms": 12.6 * 0.3}, rel=1e-3)
    battery(sysfs, current_now=-300_000)
    assert watts(agent) == approx({"battery": 12.6 * 0.3}, rel=1e-3)


def test_hwmon_mirror_is_not_a_second_rail(agent, sysfs):
    battery(sysfs, "BAT0", ACPI, current_now=756_000)
    sysfs.hwmon(f"{ACPI}/power_supply/BAT0", name="BAT0", in0_input=12600, curr1_input=756)
    listing = agent.listing()
    (rail,) = listing["rails"]
    assert (rail["name"], rail["backend"]) == ("BAT0", "power_supply")
    assert "mirrors a power supply" in listing["skipped"][0]["reason"]


def test_charger_that_measures_its_input_is_a_rail(agent, sysfs):
    sysfs.power_supply("usb", type="USB", online=1, voltage_now=5_000_000, current_now=1_500_000)
    trace = agent.record(duration="200ms")
    assert trace.watts == approx({"usb": 5 * 1.5}, rel=1e-3)
    assert trace["usb"].subsystem == "charger"


def test_battery_is_not_added_to_the_rails_that_it_feeds(agent, sysfs):
    battery(sysfs, power_now=10_000_000)
    sysfs.meter("cpu", 4_000_000)
    recording = agent.start_recording("-d", "200ms")
    assert recording.finish().watts == approx({"battery": 10, "cpu": 4}, rel=1e-3)
    assert "total" not in recording.table
    assert "No total: battery may overlap" in recording.process.out


READINGS = dict(voltage_now=5_000_000, current_now=3_000_000)


@pytest.mark.parametrize(
    "name, files, reason",
    [
        ("ucsi-source-psy-USBC000:001", dict(type="USB", **READINGS), "a USB-PD contract"),
        ("tcpm-source-psy-1-0022", dict(type="USB", **READINGS), "a USB-PD contract"),
        ("rt1719-source-psy-2-0043", dict(type="USB", **READINGS), "a USB-PD contract"),
        ("anx7411-source-psy-2-002c", dict(type="USB", **READINGS), "a USB-PD contract"),
        ("new-source-psy-0", dict(type="USB", **READINGS), "a USB-PD contract"),
        ("bq25890-charger-0", dict(type="USB", **READINGS), "current that charges the battery"),
        ("mp2629_battery", dict(type="Battery", **READINGS), "current that charges the battery"),
        ("hidpp_battery_0", dict(type="Battery", scope="Device", **READINGS), "a peripheral"),
        ("BAT1", dict(type="Battery", present=0, **READINGS), "not present"),
        ("AC", dict(type="Mains", online=1), "neither power_now nor"),
        ("gauge", dict(type="Battery", voltage_now=4_000_000, capacity=80), "neither power_now"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_supply_that_measures_no_rail(agent, sysfs, name, files, reason):
    sysfs.power_supply(name, **files)
    listing = agent.listing()
    assert listing["rails"] == []
    (skipped,) = listing["skipped"]
    assert skipped["device"].endswith(name)
    assert reason in skipped["reason"]


def bind(sysfs, supply, driver):
    folder = sysfs.root / "bus/platform/drivers" / driver
    folder.mkdir(parents=True)
    (supply / "device/driver").symlink_to(folder)


def test_supply_with_a_common_name_is_known_by_its_driver(agent, sysfs):
    charger = sysfs.power_supply("usb", "platform/charger", type="USB", **READINGS)
    bind(sysfs, charger, "cpcap-charger")
    bind(sysfs, battery(sysfs, status="Full", current_now=100_000), "cpcap_battery")
    assert watts(agent) == approx({"battery": 12.6 * 0.1}, rel=1e-3)


def test_driver_that_gives_milliamps(agent, sysfs):
    bind(sysfs, battery(sysfs, "battery-monitor", current_now=-450), "88pm860x-battery")
    assert watts(agent) == approx({"battery-monitor": 12.6 * 0.45}, rel=1e-3)


@pytest.mark.parametrize("name, chip, period_s", [("BAT0", ACPI, 1), ("battery", GAUGE, 0.1)])
def test_default_rate_is_no_faster_than_the_gauge(agent, sysfs, live, name, chip, period_s):
    power = live.new().text(5_000_000)
    battery(sysfs, name, chip, power_now=power.path)
    rail = agent.record()[name]
    assert rail.description["period_ns"] == period_s * 1e9
    assert power.reads <= rail.seconds / period_s + 3


def test_battery_that_is_put_in_later_is_recorded(agent, folder, processes):
    # umockdev works by preloading, and ASan wants to come first.
    environment = agent.environment | {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    script = ["/usr/bin/python3", ROOT / "tests/fixtures/hotplug.py", "--battery"]
    command = [RAILTRACE, "record", "--config", agent.config, "-o", "t.pftrace"]
    processes.start("umockdev-wrapper", *script, *command, env=environment).finish()
    assert Trace(folder / "t.pftrace").watts == approx({"steady": 3, "sbs-1-000b": 6}, rel=1e-3)
