# SPDX-License-Identifier: Apache-2.0
"""Meters on another machine, through the real iiod."""

import errno
import signal

import pytest
from fixtures.iiod import Iiod
from fixtures.iiod_1 import Iiod1
from fixtures.sysfs import i2c, overwrite
from fixtures.system import now_ns
from pytest import approx
from test_iio import DEVICES, INA226, pac

INA226_W = 964 * 6.25e-3


@pytest.fixture
def iiod(folder, processes):
    server = Iiod(folder, processes)
    yield server
    server.close()


@pytest.mark.parametrize("files, watts", DEVICES.values(), ids=DEVICES)
def test_rails_and_watts_are_those_of_a_local_meter(agent, iiod, files, watts):
    iiod.sysfs.iio(i2c("1-0040"), **files)
    iiod.start()
    assert agent.record("--iio-uri", iiod.uri, duration="200ms").watts == approx(watts, rel=1e-3)


def test_counter_is_in_its_drivers_units(agent, iiod):
    device = iiod.sysfs.iio(i2c("1-0010"), **pac("pac1932", "cpu", "ddr"))
    iiod.start()
    recording = agent.start_recording("--iio-uri", iiod.uri)
    overwrite(device / "in_energy2_raw", 2**33 + 10**6)
    joules = {rail.name: rail.joules for rail in recording.stop().rails}
    assert joules == approx({"cpu": 0, "ddr": 10**6 * 1.1921e-6}, abs=2e-6)


def test_labels_come_through_iiod_1(agent, iiod):
    iiod.sysfs.iio(i2c("1-0010"), **pac("pac1932", "cpu", "ddr"))
    iiod.sysfs.iio(i2c("1-0011"), **pac("pac1932", "gpu", "5 V > fan"))
    iiod.start()
    newer = Iiod1(iiod)
    rails = agent.rails("--iio-uri", newer.uri)
    newer.close()
    devices = {name: rail["device"].rsplit("/")[-1] for name, rail in rails.items()}
    first, second = "iio:device0", "iio:device1"
    assert devices == {"cpu": first, "ddr": first, "gpu": second, "5 V > fan": second}


def test_probes_with_no_label_are_named_by_host_and_order(agent, iiod):
    iiod.sysfs.iio(i2c("1-0040"), **INA226)
    iiod.sysfs.iio(i2c("1-0041"), **(INA226 | {"in_power2_raw": 160}))
    iiod.start()
    name = f"ina226@{iiod.address}.power2"
    watts = agent.record("--iio-uri", iiod.uri).watts
    assert watts == approx({name: INA226_W, f"{name}#2": 160 * 6.25e-3}, rel=1e-3)


def test_local_meters_are_kept_only_when_asked_for(agent, sysfs, iiod):
    iiod.sysfs.iio(i2c("1-0040"), **DEVICES["ina3221x"][0])
    iiod.start()
    sysfs.hwmon(i2c("1-0041"), name="ina3221", in1_label="rig", in1_input=5000, curr1_input=200)
    remote = {"POM_5V_IN": None, "POM_5V_GPU": "POM_5V_IN", "POM_5V_CPU": "POM_5V_IN"}
    # The local chip would be taken for a part of the Jetson, were both on one machine.
    for flags, expected in [([], remote), (["--local"], remote | {"rig": None})]:
        rails = agent.rails("--iio-uri", iiod.uri, *flags)
        assert {name: rail["parent"] for name, rail in rails.items()} == expected
    watts = agent.record("--iio-uri", iiod.uri, "--local").watts
    assert watts == approx(DEVICES["ina3221x"][1] | {"rig": 5 * 0.2}, rel=1e-3)


def test_remote_clock_does_not_reach_the_trace(agent, iiod, live):
    def text(time_ms, uj):
        return f"t={time_ms}\nCH0(T={time_ms})[cpu], {uj}\n"

    energy = live.new().text(text(5000, 1_000_000))
    files = dict(name="s2mpg14-odpm", enabled_rails="CH0[cpu]:CPU", sampling_rate="1000.000000")
    iiod.sysfs.iio("platform/meter", energy_value=energy.path, **files)
    iiod.start()
    start_ns = now_ns()
    recording = agent.start_recording("--iio-uri", iiod.uri)
    energy.text(text(5100, 1_250_000)).wait_for_reads(5)
    rail = recording.stop()["cpu"]
    assert (rail.joules, len(rail.times)) == (0.25, 2)
    assert start_ns < rail.times[0] < rail.times[1] < now_ns()


def test_remote_drivers_error_is_a_gap_and_keeps_the_link(agent, iiod, live):
    raw = live.new().text("964\n")
    iiod.sysfs.iio(i2c("1-0040"), **(INA226 | {"in_power2_raw": raw.path}), label="rail")
    iiod.start()
    recording = agent.start_recording("--iio-uri", iiod.uri)
    raw.error(errno.ETIMEDOUT).wait_for_reads(5)
    raw.text("964\n").wait_for_reads(5)
    rail = recording.stop()["rail"]
    assert [(gap["cause"], gap["errno"]) for gap in rail.gaps] == [("read_error", errno.ETIMEDOUT)]
    assert rail.joules == approx(INA226_W * (rail.seconds - rail.gap_seconds), abs=2e-6)


@pytest.mark.parametrize("flags", [[], ["--local"]], ids=str)
def test_absent_iiod_is_a_failure(agent, sysfs, iiod, folder, flags):
    sysfs.meter("rig", 1_000_000)
    message = f"{iiod.uri}: cannot reach iiod: Connection refused; check that it runs there"
    assert message in agent.run("list", "--iio-uri", iiod.uri, *flags, status=1).out
    path = folder / "trace"
    assert message in agent.run("record", "-o", path, "--iio-uri", iiod.uri, *flags, status=1).err
    assert not path.exists()


class Rig:
    """A recording of one remote rail and one local one."""

    def __init__(self, agent, sysfs, iiod, live):
        self.remote, self.local = live.new().text("964\n"), live.new().text(2_000_000)
        iiod.sysfs.iio(i2c("1-0040"), **(INA226 | {"in_power2_raw": self.remote.path}), label="dut")
        sysfs.meter("rig", self.local.path)
        iiod.start()
        self.recording = agent.start_recording("--iio-uri", iiod.uri, "--local")
        self.remote.wait_for_reads(10)

    def stop(self):
        """Checks that the local rail lost nothing and the remote one invented nothing."""
        trace = self.recording.stop()
        dut, rig = trace["dut"], trace["rig"]
        assert (rig.joules, rig.gaps) == (approx(2 * rig.seconds, abs=2e-6), [])
        assert dut.joules == approx(INA226_W * (dut.seconds - dut.gap_seconds), abs=2e-6)
        return dut


@pytest.fixture
def rig(agent, sysfs, iiod, live):
    return Rig(agent, sysfs, iiod, live)


def test_killed_iiod_is_a_gap_until_it_is_back(iiod, rig):
    iiod.process.kill()
    rig.recording.process.wait_to_say("is gone")
    rig.local.wait_for_reads(30)
    iiod.start()
    rig.remote.wait_for_reads(10)
    dut = rig.stop()
    assert dut.causes == ["removed"]
    assert dut.gap_seconds > 0.25


def test_frozen_iiod_does_not_hold_up_the_end(iiod, rig):
    iiod.process.send_signal(signal.SIGSTOP)
    rig.recording.process.wait_to_say("was not read in time")
    dut = rig.stop()
    assert (dut.causes, dut.gap_seconds) == (["stall"], 0)


def test_late_answer_of_a_frozen_iiod_is_not_taken_for_a_later_one(iiod, rig):
    iiod.process.send_signal(signal.SIGSTOP)
    # Longer than libiio's timeout of five seconds.
    rig.local.wait_for_reads(560)
    iiod.process.send_signal(signal.SIGCONT)
    rig.remote.wait_for_reads(20)
    dut = rig.stop()
    assert dut.causes == ["stall"]
    assert dut.gap_seconds > 5
