# SPDX-License-Identifier: Apache-2.0
"""scpi: meters, on a stand-in that sigrok-cli takes for a supply or a multimeter."""

import re

import pytest
from fixtures.scpi import KEYSIGHT, MULTIMETER, OTHER, RIGOL, SMU
from fixtures.system import wait_for
from pytest import approx

FAST = ["--rate", 100]


def watts_outside_gaps(rail):
    return rail.joules / (rail.seconds - rail.gap_seconds)


def reason(agent, device):
    [skipped] = agent.listing("--meter", device, status=1)["skipped"]
    return skipped["reason"]


@pytest.mark.parametrize(
    "identity, driver, channels, lines",
    [
        (RIGOL, "scpi-pps", "V2,I2", [r"V2: 12\.0+ V", r"I2: 500\.0+ mA"]),
        (MULTIMETER, "scpi-dmm", "P1", [r"P1: 250\.0+ mA DC"]),
    ],
)
def test_sigrok_accepts_the_stand_in(instrument, processes, identity, driver, channels, lines):
    instrument.identity = identity
    device = f"{driver}:conn=tcp-raw/127.0.0.1/{instrument.port}"
    flags = ["-d", device, "-C", channels, "--samples", 4, "-O", "analog"]
    sigrok = processes.start("sigrok-cli", *flags)
    # It exits with 1 even after a good run.
    sigrok.wait(30)
    assert all(re.search(line, sigrok.out) for line in lines), sigrok.out + sigrok.err


def test_supply_is_listed_and_recorded_with_queries_alone(agent, instrument):
    [rail] = agent.listing("--meter", instrument.device)["rails"]
    assert (rail["name"], rail["backend"], rail["device"]) == ("PS3", "scpi", instrument.device)
    assert rail["method"] == "voltage_current" and rail["update_ns"] >= 100_000_000
    trace = agent.record("--meter", instrument.device, "--volts-amps")
    assert trace.watts == approx({"PS3": 5 * 0.25}, rel=1e-3)
    assert {values[0] for values in trace.counters.values()} >= {5.0, 0.25}
    assert set(instrument.received) == {"*IDN?", ":MEAS:VOLT?", ":MEAS:CURR?"}


@pytest.mark.parametrize("identity", [RIGOL, KEYSIGHT, OTHER])
def test_each_channel_is_a_rail_and_the_total_adds_them(agent, instrument, reader, identity):
    instrument.identity = identity
    trace = agent.record("--meter", f"{instrument.device},channels=2,3,name=psu")
    assert trace.watts == approx({"psu.ch2": 12 * 0.5, "psu.ch3": 3.3 * 0.01}, rel=1e-3)
    assert reader.report(trace.path)["total"]["mean_w"] == approx(6.033, rel=1e-3)
    wait_for(lambda: instrument.selected == 1, "the channel that was selected before")
    commands = {line for line in instrument.received if "?" not in line}
    assert commands == ({f":INST:NSEL {n}" for n in (1, 2, 3)} if identity == OTHER else set())


def test_supply_with_several_outputs_asks_which(agent, instrument):
    instrument.identity = RIGOL
    recording = agent.start_recording("-d", "100ms", "--meter", instrument.device)
    assert recording.finish().watts == approx({"DP832": 1.25}, rel=1e-3)
    assert "choose them, as in channels=1,2" in recording.process.err


def test_channel_that_is_not_there_is_not_taken_for_another(agent, instrument):
    assert "does not select channel 4" in reason(agent, f"{instrument.device},channels=1,4")


@pytest.mark.parametrize(
    "function, keys, watts",
    [("CURR", "volts=3.3V", 3.3 * 0.25), ("VOLT", "volts=12V,shunt=500mOhm", 12 * 0.25 / 0.5)],
)
def test_multimeter_keeps_its_settings(agent, instrument, function, keys, watts):
    instrument.identity, instrument.function = MULTIMETER, function
    trace = agent.record("--meter", f"{instrument.device},{keys}")
    assert trace.watts == approx({"34465A": watts}, rel=1e-3)
    assert set(instrument.received) == {"*IDN?", "CONF?", "READ?"}


def test_multimeter_needs_volts_and_the_right_function(agent, instrument):
    instrument.identity = MULTIMETER
    assert "give the voltage, as in volts=3.3V" in reason(agent, instrument.device)
    assert instrument.received == ["*IDN?"]
    for instrument.function in ("RES", "CURR:AC", "VOLT"):
        assert "set it to DC current" in reason(agent, f"{instrument.device},volts=3V")


def test_supply_can_have_a_fixed_voltage(agent, instrument):
    trace = agent.record("--meter", f"{instrument.device},volts=4V,timeout=500ms")
    assert trace.watts == approx({"PS3": 4 * 0.25}, rel=1e-3)


def test_source_measure_unit_is_never_asked_to_measure(agent, instrument):
    instrument.identity = SMU
    for keys in ("", ",volts=3V", ",volts=3V,current_query=read?"):
        assert "would switch on" in reason(agent, instrument.device + keys)
    assert set(instrument.received) == {"*IDN?"}
    keys = "voltage_query=:FETC:VOLT?,current_query=:FETC:CURR?"
    assert agent.rails("--meter", f"{instrument.device},{keys}").keys() == {"MODEL 2450"}


def test_configured_queries_and_replies_with_units(agent, instrument):
    instrument.replies = {"V1O?": "9.000V\r", "I1O?": " 40.0mA\r", "V2O?": "+2E0", "I2O?": ".5"}
    agent.config.write_text(
        f"[meter a]\ndevice = {instrument.device}  # the bench\nchannels = 1, 2\n"
        "voltage_query = V{}O?\ncurrent_query = I{}O?\n"
    )
    assert agent.record().watts == approx({"a.ch1": 9 * 0.04, "a.ch2": 2 * 0.5}, rel=1e-3)
    agent.config.write_text(
        f"[meter b]\ndevice = {instrument.device}\npower_query = :INST:NSEL 2;:MEAS:POW?\n"
    )
    assert agent.record().watts == approx({"b": 12 * 0.5}, rel=1e-3)


@pytest.mark.parametrize(
    "query",
    ["OUTP ON", "VOLT 5;:MEAS:CURR?", ":MEAS:CURR?;OUTP 0", "*TST?", "VOLT 5?", "READ?\nOUTP 1"]
    + [":MEAS:*TST?", "READ? *RST"],
)
def test_query_that_could_change_an_output_is_refused(agent, instrument, query):
    listing = agent.run("list", "--meter", f"{instrument.device},current_query={query}", status=2)
    assert "bad current_query" in listing.err
    assert instrument.received == []


@pytest.mark.parametrize(
    "replies, words",
    [
        ({"*IDN?": None}, "no reply to *IDN? within 500 ms; check that this is its raw SCPI port"),
        ({"*IDN?": "\x01\xff\x1b"}, "unexpected reply to *IDN?"),
        ({"*IDN?": "login:"}, "unexpected reply to *IDN?: 'login:'"),
        ({"*IDN?": "x" * 1000}, "unexpected reply to *IDN?"),
        ({":MEAS:CURR?": None}, "no reply to :MEAS:CURR? within 500 ms; "),
        ({":MEAS:CURR?": "1,500"}, "unexpected reply to :MEAS:CURR?: '1,500'"),
        ({":MEAS:CURR?": "0.5V"}, "unexpected reply to :MEAS:CURR?: '0.5V'"),
        ({":MEAS:VOLT?": "5\n5"}, "unexpected reply to :MEAS:VOLT?: '5' and more"),
    ],
)
def test_silence_and_garbage_are_explained(agent, instrument, replies, words):
    instrument.replies = replies
    assert words in reason(agent, f"{instrument.device},timeout=500ms")


def test_reply_without_a_line_feed_is_explained(agent, instrument):
    instrument.terminator = "\r"
    assert "set its terminator to LF" in reason(agent, f"{instrument.device},timeout=500ms")


def test_absent_instrument_fails_the_recording(agent, instrument):
    instrument.unplug()
    record = agent.run("record", "-o", agent.folder / "out", "--meter", instrument.device, status=1)
    assert f"{instrument.device}: cannot connect: Connection refused; check the port" in record.err


@pytest.mark.parametrize("reply", ["-9.90000000E+37", "9.91E37", "ERROR"])
def test_overload_or_garbage_is_a_gap(agent, instrument, reply):
    recording = agent.start_recording("--meter", instrument.device, *FAST)
    instrument.wait_to_be_asked()
    instrument.replies[":MEAS:CURR?"] = reply
    recording.process.wait_to_say("reads as garbage")
    instrument.replies.clear()
    instrument.wait_to_be_asked(40)
    rail = recording.stop()["PS3"]
    assert "bad_value" in rail.causes
    assert watts_outside_gaps(rail) == approx(1.25, rel=1e-3)


def test_selected_channel_is_restored_after_garbage_too(agent, instrument):
    recording = agent.start_recording("--meter", f"{instrument.device},channels=2,3", *FAST)
    instrument.wait_to_be_asked()
    instrument.replies[":MEAS:CURR?"] = "ERROR"
    recording.process.wait_to_say("reads as garbage")
    instrument.replies.clear()
    instrument.wait_to_be_asked(80)
    recording.stop()
    wait_for(lambda: instrument.selected == 1, "the channel that was selected before")


def test_late_reply_is_not_taken_for_the_next(agent, instrument, reader):
    device = f"{instrument.device},channels=1,2,timeout=500ms"
    recording = agent.start_recording("--meter", device, *FAST)
    instrument.wait_to_be_asked()
    instrument.hold_back = ":MEAS:VOLT?"
    recording.process.wait_to_say("rail PS3.ch2 came")
    instrument.wait_to_be_asked(60)
    trace = recording.stop()
    for rail in reader.report(trace.path)["rails"]:
        watts = {"PS3.ch1": 1.25, "PS3.ch2": 6}[rail["name"]]
        assert rail["gaps"] and (rail["mean_w"], rail["peak_w"]) == approx((watts, watts), rel=1e-3)


def test_round_trips_count_as_timing_uncertainty(agent, instrument, reader):
    instrument.delay_s = 0.04
    trace = agent.record("--meter", f"{instrument.device},update=1ms", duration="500ms")
    # The time is the middle of two round trips.
    assert reader.report(trace.path)["rails"][0]["time_uncertainty_ns"] >= 40_000_000
    assert watts_outside_gaps(trace["PS3"]) == approx(1.25, rel=1e-3)


@pytest.mark.threads
def test_disconnect_leaves_a_gap_and_spares_other_rails(agent, sysfs, instrument):
    sysfs.meter("cpu", 2_000_000)
    recording = agent.start_recording("--local", "--meter", instrument.device, *FAST)
    instrument.wait_to_be_asked()
    instrument.unplug()
    recording.process.wait_to_say("cannot connect: Connection refused")
    instrument.plug_in()
    recording.process.wait_to_say("rail PS3 came")
    instrument.wait_to_be_asked()
    trace = recording.stop()
    assert "removed" in trace["PS3"].causes and trace["PS3"].gap_seconds > 0
    assert watts_outside_gaps(trace["PS3"]) == approx(1.25, rel=1e-3)
    assert "removed" not in trace["cpu"].causes
    assert watts_outside_gaps(trace["cpu"]) == approx(2, rel=1e-3)


def test_instrument_that_is_gone_at_the_end_is_a_gap_and_not_left_out(agent, instrument):
    recording = agent.start_recording("--meter", instrument.device, *FAST)
    instrument.wait_to_be_asked()
    instrument.unplug()
    recording.process.wait_to_say("rail PS3 went")
    trace = recording.stop()
    assert "removed" in trace["PS3"].causes
    assert "unreadable" not in recording.process.err
    assert not trace.named("left_out")
