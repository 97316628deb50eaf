# SPDX-License-Identifier: Apache-2.0
"""How polled meters are set up and read: shunts, settings, volts and amps, jitter and placement."""

import json
import os
import resource
from collections import Counter
from pathlib import Path

import pytest
from fixtures.sysfs import i2c
from fixtures.system import RAILTRACE, wait_for
from pytest import approx
from test_iio import INA226, PAC1921

HWMON_INA226 = dict(name="ina226", label="dut", in0_input=5, in1_input=12000, curr1_input=500)
HWMON_INA226 |= dict(power1_input=6_000_000, shunt_resistor=10000, update_interval=2)
INA3221 = dict(name="ina3221", in2_label="dut", in2_input=5000, curr2_input=200)
INA3221 |= dict(shunt1_resistor=1, shunt2_resistor=5000, samples=1, update_interval=7)


@pytest.mark.parametrize(
    "kind, files, shunt, watts",
    [
        ("hwmon", HWMON_INA226, "20mOhm", 6 / 2),
        ("hwmon", INA3221, "0.001 ohm", 1 * 5),
        ("iio", INA226 | {"label": "dut"}, "500µΩ", 964 * 6.25e-3 * 20),
    ],
)
def test_shunt_scales_the_power_and_writes_nothing(agent, sysfs, kind, files, shunt, watts):
    folder = getattr(sysfs, kind)(i2c("1-0040"), **files)
    agent.config.write_text(f"[rail dut]\nshunt = {shunt}\ngain = 1.5\n")
    assert agent.record()["dut"].watts == approx(1.5 * watts, rel=1e-4)
    assert all((folder / name).read_text() == f"{text}\n" for name, text in files.items())


@pytest.mark.parametrize(
    "files, name, during, period_ms",
    [(HWMON_INA226, "update_interval", "35\n", 40), (INA3221, "samples", "16\n", 120)],
)
def test_averaging_is_set_while_recording_and_slows_the_polls(
    agent, sysfs, files, name, during, period_ms
):
    setting = sysfs.hwmon(i2c("1-0040"), **files) / name
    agent.config.write_text("[rail dut]\naveraging = 16\n")
    agent.rails()
    before = setting.read_text()
    recording = agent.start_recording("-d", "500ms")
    assert setting.read_text() == during != before
    assert recording.finish()["dut"].description["period_ns"] == period_ms * 10**6
    assert setting.read_text() == before


def test_dial_that_cannot_be_set_is_a_warning(agent, sysfs, live):
    sysfs.hwmon(i2c("1-0040"), **(INA3221 | {"samples": live.new().text("1\n").path}))
    agent.config.write_text("[rail dut]\naveraging = 4\n")
    trace = agent.record()
    assert "dut: averaging cannot be set to 4, and stays 1" in trace.named("warning")[0]["message"]
    assert trace["dut"].watts == approx(1, rel=1e-4)


@pytest.mark.parametrize(
    "line, message",
    [
        ("shunt = 10", ":2: bad shunt '10': write a resistance with its unit"),
        ("shunt = 10mOhm", ":2: the driver of dut does not say which shunt it assumes; use 'gain'"),
        ("averaging = 0", ":2: bad averaging '0'"),
        ("averaging = 4", ":2: the driver of dut has no setting for averaging"),
        ("conversion_time = 140", ":2: bad conversion_time '140': write a time"),
        ("conversion_time = 1ms", ":2: the driver of dut has no setting for the conversion time"),
        ("trigger = " + "x" * 64, "of up to 63 bytes"),
    ],
)
def test_settings_that_cannot_apply_are_refused(agent, sysfs, line, message):
    sysfs.meter("dut", 1_000_000)
    agent.config.write_text(f"[rail dut]\n{line}\n")
    assert message in agent.run("list", status=1).err


def test_glob_skips_meters_with_no_such_setting(agent, sysfs):
    sysfs.meter("other", 1_000_000)
    sysfs.hwmon(i2c("1-0040"), **HWMON_INA226)
    agent.config.write_text("[rail *]\nshunt = 5mOhm\naveraging = 4\n")
    assert agent.record().watts == approx({"other": 1, "dut": 12}, rel=1e-4)


PMBUS = dict(name="psu", power2_label="pout1", power2_input=9_000_000, in1_label="vin", in1_input=1)
PMBUS |= dict(in3_label="vout1", in3_input=3000, curr2_label="iout1", curr2_input=3000)


@pytest.mark.parametrize(
    "kind, files, rail, volts, amps",
    [
        ("hwmon", HWMON_INA226, "dut", 12, 0.5),
        ("hwmon", INA3221, "dut", 5, 0.2),
        ("hwmon", PMBUS, "pout1", 3, 3),
        ("iio", INA226 | {"label": "dut"}, "dut", 9600 * 1.25e-3, 2000 * 0.25e-3),
        ("iio", PAC1921 | {"label": "dut"}, "dut", 384 * 31.280547409e-3, 51 * 9.775171e-3),
    ],
)
def test_volts_and_amps(agent, sysfs, kind, files, rail, volts, amps):
    getattr(sysfs, kind)(i2c("1-0040"), **files)
    trace = agent.record("--volts-amps", duration="100ms")
    samples = len(trace[rail].times)
    assert trace.counters == {
        (f"{rail} voltage", "V"): approx([volts] * samples),
        (f"{rail} current", "A"): approx([amps] * samples),
    }


def test_volts_and_amps_only_on_request_and_where_they_belong(agent, sysfs, processes):
    battery = dict(type="Battery", status="Discharging", power_now=5_000_000)
    sysfs.power_supply("gauge", voltage_now=12_500_000, current_now=400_000, **battery)
    sysfs.hwmon(None, name="x", power1_input=1, power2_input=1, in1_input=1, curr1_input=1)
    assert agent.record().counters == {}
    agent.config.write_text("[sampling]\nvolts_amps = yes\n")
    trace = agent.record()
    firsts = {name: values[0] for (name, _), values in trace.counters.items()}
    assert firsts == approx({"gauge voltage": 12.5, "gauge current": 0.4})
    assert " value=12.5" in processes.start(RAILTRACE, "dump", trace.path).finish().out


def test_jitter_spreads_the_reads_over_the_period_and_keeps_the_rate(agent, sysfs):
    sysfs.meter("dut", 2_000_000)
    trace = agent.record("--jitter", "--rate", 50, duration="2s")
    rail = trace["dut"]
    quarters = Counter(time // 5_000_000 % 4 for time in rail.times)
    assert all(quarters[quarter] > len(rail.times) / 16 for quarter in range(4))
    assert rail.watts == approx(2, rel=1e-5)
    trace.assert_every_deadline_accounted_for(50)


def test_timing_uncertainty_holds_the_meters_update_time(agent, sysfs, processes):
    sysfs.hwmon(None, name="slow", power1_label="dut", power1_input=10**6, update_interval=50)
    trace = agent.record()
    stated_ns = trace["dut"].description["time_uncertainty_ns"]
    assert stated_ns >= 50_000_000
    report = json.loads(processes.start(RAILTRACE, "report", "--json", trace.path).finish().out)
    assert report["rails"][0]["time_uncertainty_ns"] == stated_ns


def threads_of(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return {(task / "comm").read_text().strip(): int(task.name) for task in tasks}


def test_cpu_pins_the_agent_but_not_its_command(agent, sysfs):
    sysfs.meter("dut", 1_000_000)
    allowed = os.sched_getaffinity(0)
    script = "import os, time; print(sorted(os.sched_getaffinity(0)), flush=True); time.sleep(30)"
    recording = agent.start_recording("--cpu", max(allowed), "--", "python3", "-c", script)
    assert wait_for(lambda: recording.process.out, "the command") == f"{sorted(allowed)}\n"
    threads = threads_of(recording.process)
    assert os.sched_getaffinity(threads["sampler"]) == {max(allowed)}
    assert os.sched_getaffinity(threads["railtrace"]) == {max(allowed)}
    recording.process.terminate()
    recording.process.wait()


def test_cpu_that_is_not_there(agent):
    assert (
        "cannot run on CPU 1000: it is not there" in agent.run("list", "--cpu", 1000, status=1).err
    )


def test_realtime_is_for_the_samplers_alone(agent, sysfs, processes):
    sysfs.meter("dut", 1_000_000)
    permitted = processes.start("chrt", "-f", 49, "true").wait() == 0
    assert permitted, "this test needs real-time priority: run it as root, or after ulimit -r 49"
    recording = agent.start_recording("--realtime")
    threads = threads_of(recording.process)
    assert os.sched_getscheduler(threads["sampler"]) == os.SCHED_FIFO
    assert os.sched_getscheduler(threads["railtrace"]) == os.SCHED_OTHER
    recording.stop()


def test_realtime_without_permission_has_a_hint(agent, sysfs):
    sysfs.meter("dut", 1_000_000)
    refused = agent.run(
        "record",
        "--realtime",
        status=1,
        wrapper=["setpriv", "--bounding-set=-sys_nice", "--inh-caps=-all"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0)),
    )
    assert (
        "cannot sample at real-time priority: Operation not permitted; run as root" in refused.err
    )
