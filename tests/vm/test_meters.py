# SPDX-License-Identifier: Apache-2.0
"""Real drivers, read through the installed service."""

import time

from pytest import approx

from .chips import INA226, INA226_IIO, INA238, INA3221, SECOND_INA226
from .installed import FLIGHT_RECORDER


def assert_steady(rail, watts):
    """It gained exactly what that power gives outside its gaps."""
    assert rail.seconds - rail.gap_seconds > 1
    assert rail.joules == approx(watts * (rail.seconds - rail.gap_seconds), rel=1e-4)


def test_it_reads_the_watts_that_the_registers_imply(board, service):
    chips = [INA226, INA3221, INA226_IIO, INA238]
    board.plug(*chips)
    service.restart(FLIGHT_RECORDER + "rails = ina*\n")
    trace = service.snapshot()
    expected = {name: watts for chip in chips for name, watts in chip.watts.items()}
    assert trace.names == sorted(expected)
    for name, watts in expected.items():
        assert_steady(trace[name], watts)


def test_it_reads_counters_that_the_kernel_keeps_for_root(service):
    service.restart(FLIGHT_RECORDER)
    expected = {"zone": 3, "counters@counters.energy1": 4, "counters@counters.energy2": 1}
    # A counter's error is that of its first and last time stamps.
    assert service.snapshot(after_s=4).watts == approx(expected, rel=0.05)


def test_a_battery_is_one_rail_despite_its_hwmon_mirrors(vm, service):
    service.restart(FLIGHT_RECORDER + "rails = *test*\n")
    vm.run("modprobe test_power")
    try:
        service.wait_for_rail("test_battery")
        vm.run("echo 12000000 >/sys/module/test_power/parameters/battery_voltage")
        vm.run("echo -250000 >/sys/module/test_power/parameters/battery_current")
        trace = service.snapshot(after_s=3)
    finally:
        vm.run("rmmod test_power")
    assert trace.names == ["test_battery"]
    rail = trace["test_battery"]
    last_second = rail.joules_at(rail.times[-1]) - rail.joules_at(rail.times[-1] - 10**9)
    assert last_second == approx(12 * 0.25, rel=1e-3)


def test_a_meter_that_is_plugged_in_joins_the_recording(board, service):
    board.plug(INA226)
    service.restart(FLIGHT_RECORDER)
    time.sleep(1)
    board.plug(INA3221)
    service.wait_for_rail(INA3221.rail)
    trace = service.snapshot()
    assert trace[INA3221.rail].times[0] > trace[INA226.rail].times[0] + 0.5e9
    for name, watts in (INA226.watts | INA3221.watts).items():
        assert_steady(trace[name], watts)


def test_a_meter_that_returns_under_another_number_is_the_same_rail(board, service):
    board.plug(INA226)
    number = board.hwmon_of(INA226)
    service.restart(FLIGHT_RECORDER)
    time.sleep(1)
    board.unplug(INA226)
    service.wait_for_rail(INA226.rail, present=False)
    # A chip of the same kind, with other watts, takes its number.
    board.plug(SECOND_INA226)
    time.sleep(2)
    board.plug(INA226)
    assert board.hwmon_of(SECOND_INA226) == number != board.hwmon_of(INA226)
    service.wait_for_rail(INA226.rail)

    trace = service.snapshot()
    rail = trace[INA226.rail]
    assert rail.causes.count("removed") == 1 and rail.gap_seconds > 2
    for name, watts in (INA226.watts | SECOND_INA226.watts).items():
        assert_steady(trace[name], watts)
    for event in ("rail_removed", "rail_added", "gap"):
        assert INA226.rail in [entry.get("RAILTRACE_RAIL") for entry in service.events(event)]


def test_suspend_is_a_gap_with_no_false_energy(vm, board, service):
    board.plug(INA226, INA226_IIO)
    service.restart(FLIGHT_RECORDER)
    pid = service.pid
    time.sleep(1)
    vm.run("sync; echo +8 >/sys/class/rtc/rtc0/wakealarm; echo mem >/sys/power/state")
    trace = service.snapshot()
    for name, watts in (INA226.watts | INA226_IIO.watts).items():
        (gap,) = [gap for gap in trace[name].gaps if gap["cause"] == "suspend"]
        assert gap["end_ns"] - gap["start_ns"] > 2e9
        assert trace[name].times[-1] > gap["end_ns"]
        assert_steady(trace[name], watts)
    # This counter runs on during sleep, so what it counted is no invention.
    assert "suspend" in trace["zone"].causes
    assert trace["zone"].watts == approx(3, rel=0.05)
    assert service.pid == pid
