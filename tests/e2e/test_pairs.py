# SPDX-License-Identifier: Apache-2.0
"""[pair] sections: a rail of any current and any voltage."""

import json
import re
import signal
import time

import pytest
from fixtures.iiod import Iiod
from fixtures.sysfs import i2c, overwrite
from fixtures.system import wait_for
from pytest import approx
from test_service import reload

# 2 A, and 0.5 A.
SENSOR = dict(name="sensor", curr1_input=2000, curr1_label="Iboard", curr2_input=500)
# 12 V, and 3.3 V.
MONITOR = dict(name="monitor", in0_input=12_000, in0_label="+12V", in1_input=3300)
# (1000 + 24) * 5 mV = 5.12 V, and 300 * 0.5 mA = 0.15 A.
ADC = dict(
    name="adc",
    in_voltage0_raw=1000,
    in_voltage0_offset=24,
    in_voltage1_raw=7,
    in_voltage_scale=5,
    in_current3_raw=300,
    in_current3_scale=0.5,
)


def pair(current, voltage, name="load"):
    return f"[pair {name}]\ncurrent = {current}\nvoltage = {voltage}\n"


@pytest.fixture
def chips(sysfs):
    sysfs.iio(i2c("2-0048"), **ADC)
    sysfs.power_supply("usb", type="USB", voltage_now=5_000_000)
    sysfs.power_supply("dc", type="Mains", current_now=250_000)
    return sysfs.hwmon(i2c("1-0040"), **SENSOR), sysfs.hwmon(i2c("1-002d"), **MONITOR)


def test_power_is_the_product_whatever_the_chips(agent, chips):
    pairs = {
        "two_chips": ("sensor@1-0040.curr1", "monitor@1-002d.in0", 2 * 12),
        "labels": ("iboard", "+12V@1-002d", 2 * 12),
        "one_chip": ("adc@2-0048.current3", "adc@2-0048.voltage0", 0.15 * 5.12),
        "hwmon_and_iio": ("sensor.curr2", "adc.voltage0", 0.5 * 5.12),
        "iio_and_supply": ("adc.current3", "usb.voltage_now", 0.15 * 5),
        "supply_and_hwmon": ("dc.current_now", "monitor.in1", 0.25 * 3.3),
        "fixed": ("sensor.curr2", "900 mV", 0.5 * 0.9),
    }
    agent.config.write_text("".join(pair(i, v, name) for name, (i, v, _) in pairs.items()))
    assert agent.record().watts == approx({name: p[2] for name, p in pairs.items()}, rel=1e-3)


def test_pair_is_a_rail_like_any_other(agent, sysfs, chips):
    sysfs.meter("input", 30_000_000)
    rule = "[rail load]\nname = fan\nparent = input\ngain = 0.5\n"
    agent.config.write_text(rule + pair("Iboard", "12V"))
    rail = agent.rails()["fan"]
    assert (rail["parent"], rail["method"]) == ("input", "voltage_current")
    assert rail["measures"] == "sensor@1-0040.curr1 times an assumed 12 V"
    result = json.loads(agent.run("stat", "--json", "-n", 2, "--", "sleep", 0.2).out)
    watts = {rail["name"]: rail["mean_w"] for rail in result["rails"]}
    assert watts == approx({"input": 30, "fan": 12}, rel=0.01)


@pytest.mark.parametrize(
    "status, microamps, name",
    [("Discharging", -500_000, "load"), ("Discharging", 500_000, "load")]
    + [("Charging", 500_000, "load.reverse")],
)
def test_battery_current_flows_forward_while_it_discharges(agent, sysfs, status, microamps, name):
    sysfs.power_supply("gauge", type="Battery", status=status, current_now=microamps)
    agent.config.write_text(pair("gauge.current_now", "3.8V"))
    assert agent.record("--rails", "load").watts[name] == approx(1.9, rel=0.05)


def test_list_shows_the_lines_to_write_and_they_work(agent, sysfs):
    sysfs.hwmon(i2c("1-0040"), **SENSOR, in0_input=5000, in1_input=1200)
    text = agent.run("list").out
    assert "      [pair Iboard]\n      current = sensor@1-0040.curr1\n      voltage = " in text
    lines = agent.listing()["skipped"][0]["config"]
    assert "sensor@1-0040.in0, sensor@1-0040.in1" in lines
    agent.config.write_text(lines)
    assert "no voltage is named 'VOLTAGE'" in agent.run("list", status=1).err
    agent.config.write_text(lines.replace("VOLTAGE", "sensor@1-0040.in1"))
    assert agent.record().watts == approx({"Iboard": 2 * 1.2}, rel=1e-3)
    (left_out,) = agent.listing()["skipped"]
    assert "curr2" in left_out["device"]


def test_current_that_is_counted_twice_may_overlap(agent, sysfs, chips):
    sysfs.hwmon(i2c("1-0041"), name="ina226", in1_input=5000, curr1_input=100, power1_input=500000)
    currents = {"a": "ina226.curr1", "b": "Iboard", "c": "sensor.curr1", "d": "sensor.curr2"}
    agent.config.write_text("".join(pair(i, "5V", name) for name, i in currents.items()))
    rails = agent.rails()
    assert [rails[name]["may_overlap"] for name in currents] == [True, True, True, False]


def test_raw_counts_with_no_scale_get_a_warning(agent, sysfs):
    sysfs.iio(i2c("2-0048"), name="adc", in_current0_raw=100)
    agent.config.write_text(pair("adc.current0", "5V"))
    assert "load: the driver gives no scale" in agent.run("record", "-d", "100ms").err
    agent.config.write_text(pair("adc.current0", "5V") + "[rail load]\ngain = 0.5")
    assert "no scale" not in agent.run("record", "-d", "100ms").err


def test_sleeping_gpu_is_not_woken_for_its_voltage(agent, sysfs, chips, live):
    volts = live.new().text(900)
    gpu = sysfs.hwmon("pci0000:00/0000:03:00.0", name="amdgpu", in0_input=volts.path)
    (gpu / "device/power").mkdir()
    (gpu / "device/power/runtime_status").write_text("suspended\n")
    agent.config.write_text(pair("Iboard", "amdgpu.in0") + pair("sensor.curr2", "1V", "other"))
    assert agent.record().names == ["other"] and volts.reads == 0


@pytest.mark.parametrize(
    "text, message",
    [
        (
            pair("sensor.curr9", "5V"),
            ":2: no current is named 'sensor.curr9'; choose from dc.current_now, "
            "adc@2-0048.current3, sensor@1-0040.curr1 (Iboard), sensor@1-0040.curr2",
        ),
        (pair("hwmon0/curr1", "5V"), "device numbers change between boots"),
        (pair("Iboard", "Iboard"), ":3: no voltage is named 'Iboard'; choose from usb.voltage_now"),
        (pair("Iboard", "12"), ":3: bad voltage '12': write a channel's name, or a voltage"),
        (pair("Iboard", "3,3V"), ":3: bad voltage '3,3V'"),
        (pair("Iboard", "0V"), ":3: bad voltage '0V'"),
        ("[pair load]\ncurrent = Iboard", ":1: a pair needs 'current' and 'voltage'"),
        (pair("Iboard", "5V") * 2, ":4: another pair has this name"),
        (pair("Iboard", "5V", "cpu"), ":1: a meter's own rail is named 'cpu'"),
        (pair("Iboard", "5V", "a.reverse"), ":1: that ending is kept for reverse flow"),
    ],
    ids=lambda text: ascii(text)[:40],
)
def test_bad_pair_is_refused_with_line_and_hint(agent, sysfs, chips, text, message):
    sysfs.meter("cpu", 1)
    agent.config.write_text(text)
    assert message in agent.run("list", status=1).err


def test_name_that_fits_two_chips_is_refused(agent, sysfs, chips):
    sysfs.hwmon(i2c("1-0041"), **SENSOR)
    agent.config.write_text(pair("Iboard", "5V"))
    error = agent.run("record", "-d", "100ms", status=1).err
    assert "more than one current" in error and "sensor@1-0041.curr1" in error


@pytest.mark.threads
def test_daemon_follows_reloads_and_replugs(agent, sysfs, chips, folder):
    def metrics():
        path = folder / "m.prom"
        return path.read_text() if path.exists() else ""

    def wait_for_watts(watts):
        seen = {}

        def rises_so():
            found = re.search(r'_energy_joules_total{rail="load"[^}]*} (\S+)', metrics())
            if found:
                seen.setdefault(float(found[1]), time.monotonic())
            if len(seen) < 2:
                return False
            (before, start), (after, end) = list(seen.items())[-2:]
            return (after - before) / (end - start) == approx(watts, rel=0.2)

        wait_for(rises_so, f"{watts} W in the metrics")

    base = f"[metrics]\nfile = {folder}/m.prom\nperiod = 1s\n"
    sysfs.meter("cpu", 1_000_000)
    agent.config.write_text(base)
    daemon = agent.start("daemon")
    wait_for(metrics, "the metrics")
    reload(agent, daemon, base + pair("Iboard", "5V") + "[rail cpu]\nparent = load")
    wait_for_watts(2 * 5)
    reload(agent, daemon, base + pair("Ibored", "5V"), "no current is named 'Ibored'")
    reload(agent, daemon, base + pair("Iboard", "monitor.in0"))
    wait_for_watts(2 * 12)

    sysfs.remove(chips[1])
    reload(agent, daemon, base + pair("Iboard", "monitor.in0"))
    daemon.wait_to_say("rail load went")
    sysfs.hwmon(None, name="takes_its_number")
    sysfs.hwmon(i2c("1-002d"), **(MONITOR | {"in0_input": 30_000}))
    wait_for_watts(2 * 30)

    reload(agent, daemon, base)
    wait_for(lambda: 'rail="load"' not in metrics(), "the rail to leave the metrics")
    daemon.stop()


def test_daemon_starts_without_a_chip_that_comes_later(agent, sysfs):
    agent.config.write_text(pair("Iboard", "5V"))
    daemon = agent.start("daemon", "--flight-recorder", "64K")
    daemon.wait_to_say("no current is named 'Iboard'; no meter here measures one")
    daemon.wait_to_say("serving")
    sysfs.hwmon(i2c("1-0040"), **SENSOR)
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("rail load came")


def test_pair_is_added_while_a_stream_runs(agent, sysfs, chips):
    sysfs.meter("cpu", 1_000_000)
    agent.config.write_text("")
    daemon = agent.start("daemon", "--flight-recorder", "64K")
    daemon.wait_to_say("serving")
    reload(agent, daemon, pair("Iboard", "5V"))
    daemon.wait_to_say("rail load came")
    daemon.stop()


def test_new_scale_and_levels_are_followed(agent, sysfs):
    adc = sysfs.iio(i2c("2-0048"), **ADC)
    agent.config.write_text(pair("adc.current3", "adc.voltage0"))
    recording = agent.start_recording("-d", "1.5s", "--volts-amps")
    overwrite(adc / "in_current3_scale", "1.0")
    recording.finish()
    assert recording.table["load"][2] == approx(0.3 * 5.12, rel=0.01)


def test_remote_channels_pair_with_each_other_only(agent, folder, processes, chips):
    iiod = Iiod(folder, processes)
    iiod.sysfs.iio(i2c("1-0048"), **(ADC | {"name": "far"}))
    iiod.start()
    agent.config.write_text(pair("far.current3", "far.voltage0"))
    assert agent.record("--iio-uri", iiod.uri).watts == approx({"load": 0.15 * 5.12}, rel=1e-3)
    agent.config.write_text(pair("far.current3", "monitor.in0"))
    assert "different machines" in agent.run("list", "--iio-uri", iiod.uri, "--local", status=1).err
    iiod.close()
