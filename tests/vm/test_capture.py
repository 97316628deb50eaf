# SPDX-License-Identifier: Apache-2.0
"""Buffered capture from the real ina2xx-adc driver, locally and through the real iiod."""

from dataclasses import replace

import pytest
from fixtures.trace import Trace
from pytest import approx

from .chips import INA226, INA226_IIO, SHUNT_OHMS, ina226, words
from .installed import FLIGHT_RECORDER
from .machine import eventually
from .test_meters import assert_steady

DEVICE = "/sys/bus/iio/devices/iio:device0"
WATTS = INA226_IIO.watts[INA226_IIO.rail]
RULE = "[rail ina226*]\nname = dut\n"
TUNING = RULE + "averaging = 16\nconversion_time = 588us\n"
REMOTE = "--iio-uri ip:127.0.0.1"
RECORD = "railtrace record --config /tmp/rig.conf -o /tmp/rig.pftrace"
# iiod shows these to no client, and overwrites them for each.
IIODS_OWN = ["buffer/length", "buffer/watermark"]


def settings(vm, but=()):
    names = "current_timestamp_clock in_*_ratio in_*_time in_shunt* in_allow* scan_elements/*_en"
    lines = vm.run(f"cd {DEVICE}; grep . {names} buffer/enable {' '.join(IIODS_OWN)}")
    return {
        name: value
        for name, value in (line.split(":") for line in lines.splitlines())
        if name not in but
    }


def start_iiod(vm):
    # The machine has no network but its loopback.
    vm.run("systemd-run --unit iiod --collect -p KillSignal=SIGKILL /mnt/iiod")
    eventually(lambda: vm.succeeds("iio_attr -u ip:127.0.0.1 -C"), "iiod")


@pytest.fixture
def meter(vm, board, service):
    service.restart()
    board.plug(INA226_IIO)
    vm.write("/tmp/rig.conf", RULE)
    yield
    vm.attempt("systemctl stop iiod rig")
    board.set_registers(INA226_IIO)


@pytest.fixture(params=["", REMOTE], ids=["local", "iiod"])
def where(request, vm, meter):
    if request.param:
        start_iiod(vm)
    return request.param


def record(vm, flags):
    result = vm.attempt(f"{RECORD} --rails dut -d 3s {flags}")
    assert result.status == 0, result.err
    return Trace(vm.fetch("/tmp/rig.pftrace"))


def warnings_of(trace):
    """On a busy host, the emulated driver truly cannot keep the chip's pace."""
    messages = [event["message"] for event in trace.named("warning")]
    return [text for text in messages if "its scans keep coming" not in text]


def test_capture_gives_the_registers_watts_and_leaves_the_settings(vm, where):
    vm.write("/tmp/rig.conf", TUNING)
    before = settings(vm, IIODS_OWN if where else ())
    trace = record(vm, f"{where} --volts-amps")
    rail = trace["dut"]
    assert_steady(rail, WATTS)
    assert (rail.description["buffered"], warnings_of(trace)) == (True, [])
    assert rail.description["period_ns"] == 2 * 588_000 * 16
    assert ("clock_uuid" in rail.description) == bool(where)
    assert set(trace.counters["dut voltage", "V"]) == {9600 * 1.25e-3}
    assert settings(vm, IIODS_OWN if where else ()) == before


def test_negative_current_is_reverse_flow(vm, board, where):
    # The power register is unsigned, and this value would be negative if it were not.
    chip = ina226(INA226_IIO.address, 40000)
    board.set_registers(replace(chip, registers=words({1: -2000 % 2**16, 3: 40000})))
    board.set_registers(replace(chip, registers=words({4: -2000 % 2**16})))
    trace = record(vm, f"{where} --volts-amps")
    forward, reverse = trace["dut"], trace["dut.reverse"]
    assert (forward.joules, forward.description["buffered"]) == (0, True)
    measured_s = forward.seconds - forward.gap_seconds
    assert reverse.joules == approx(chip.watts[chip.rail] * measured_s, rel=1e-4)
    assert set(trace.counters["dut current", "A"]) == {-2000 * 2.5e-6 / SHUNT_OHMS}


def test_busy_buffer_is_polled_and_its_user_left_alone(vm, where):
    vm.run("systemd-run --unit rig --collect -p StandardOutput=null iio_readdev -b 8 ina226")
    eventually(lambda: settings(vm)["buffer/enable"] == "1", "the other capture")
    trace = record(vm, where)
    assert_steady(trace["dut"], WATTS)
    assert "its buffer is busy" in trace.named("warning")[0]["message"]
    assert settings(vm)["buffer/enable"] == "1"
    assert vm.succeeds("systemctl is-active rig")


def test_killed_iiod_leaves_the_buffer_on_and_the_capture_takes_it_back(vm, board, meter):
    board.plug(INA226)
    vm.write("/tmp/rig.conf", TUNING.replace("ina226*", "ina226@127*"))
    before = settings(vm, IIODS_OWN)
    start_iiod(vm)
    flags = f"{REMOTE} --local --rails dut,{INA226.rail}"
    vm.run(f"rm -f /tmp/rig.pftrace; systemd-run --unit rig --collect {RECORD} {flags}")
    eventually(lambda: vm.succeeds("test -f /tmp/rig.pftrace"), "the recording")
    vm.run("sleep 2; systemctl stop iiod; sleep 1")
    assert settings(vm)["buffer/enable"] == "1"
    start_iiod(vm)
    vm.run("sleep 8; systemctl stop rig")

    trace = Trace(vm.fetch("/tmp/rig.pftrace"))
    dut, own = trace["dut"], trace[INA226.rail]
    (gap,) = [gap for gap in dut.gaps if gap["cause"] == "removed"]
    assert dut.times[-1] > gap["end_ns"] + 1e9
    assert_steady(dut, WATTS)
    assert_steady(own, INA226.watts[INA226.rail])
    assert (own.gaps, warnings_of(trace)) == ([], [])
    assert settings(vm, IIODS_OWN) == before


def test_service_captures_for_a_session_and_puts_all_back(vm, service, traced, meter):
    before = settings(vm)
    traced.start()
    service.restart("[sampling]\nrails = dut\n" + TUNING)
    trace = traced.record()
    assert (trace["dut"].description["buffered"], warnings_of(trace)) == (True, [])
    eventually(lambda: settings(vm) == before, "the settings")


def test_service_sets_the_averaging_of_hwmon_and_puts_it_back(vm, board, service):
    board.plug(INA226)
    setting = f"cat {INA226.device}/hwmon/*/update_interval"
    before = vm.run(setting)
    service.restart(FLIGHT_RECORDER + RULE + "averaging = 64\n")
    eventually(lambda: vm.run(setting) == str(round(64 * 2.2)), "the averaging")
    service.restart()
    assert vm.run(setting) == before


def test_next_run_restores_a_killed_capture(vm, meter):
    vm.write("/tmp/rig.conf", TUNING)
    before = settings(vm)
    vm.run(f"systemd-run --unit rig --collect -p KillSignal=SIGKILL {RECORD} --rails dut")
    eventually(lambda: settings(vm)["buffer/enable"] == "1", "the capture")
    vm.run("sleep 1; systemctl stop rig")
    assert settings(vm)["buffer/enable"] == "1"
    vm.write("/tmp/rig.conf", RULE)
    trace = record(vm, "")
    assert (trace["dut"].description["buffered"], warnings_of(trace)) == (True, [])
    assert settings(vm) == before


def test_service_refuses_root_and_restores_after_its_own_sigkill(vm, board, service):
    board.plug(INA226)
    read = f"cat {INA226.device}/hwmon/*/update_interval"
    before, tuned = vm.run(read), str(round(64 * 2.2))
    service.restart(FLIGHT_RECORDER + RULE + "averaging = 64\n")
    eventually(lambda: vm.run(read) == tuned, "the averaging")
    vm.write("/tmp/rig.conf", RULE + "averaging = 16\n")
    assert "another railtrace process" in warnings_of(record(vm, ""))[0]
    vm.run("systemctl kill --signal KILL railtrace; systemctl stop railtrace")
    assert vm.run(read) == tuned
    service.restart()
    eventually(lambda: vm.run(read) == before, "the original")
