# SPDX-License-Identifier: Apache-2.0
"""ppk2:, against a stand-in on a pseudo-terminal."""

import fcntl
import json
import os
import random
import re
import signal
import termios
import time

import pytest
from fixtures.perfetto import session_config
from fixtures.ppk2 import AMMETER, SOURCE, Ppk2, samples
from fixtures.system import WITHOUT_PRIVILEGE, wait_for
from fixtures.trace import Trace
from pytest import approx
from test_top import Terminal

WATTS = approx(0.03, rel=1e-3)
PROBE = ["07", "19"]


@pytest.fixture
def ppk2(folder):
    meter = Ppk2(folder / "ttyPPK2")
    yield meter
    meter.unplug()


def flags(ppk2, keys="volts=3V"):
    return "--meter", f"ppk2:{ppk2.path},{keys}"


def start(agent, ppk2, *more, keys="volts=3V"):
    return agent.start_recording(*flags(ppk2, keys), *more)


def record(agent, reader, ppk2, keys="volts=3V", duration="400ms"):
    """Returns the report, since Python is slow to decode 100,000 samples a second."""
    recording = start(agent, ppk2, "-d", duration, keys=keys)
    recording.process.finish()
    return reader.report(recording.path), recording.process.err


def await_samples(ppk2, count):
    target = ppk2.count + count
    wait_for(lambda: ppk2.count > target and not ppk2.unsent, "more samples")


def measured_watts(rail):
    return rail.joules / (rail.seconds - rail.gap_seconds)


def settings(ppk2):
    return ppk2.mode, ppk2.millivolts, ppk2.is_output_on, ppk2.is_sampling


def test_list_only_asks_for_the_metadata(agent, ppk2):
    rail = agent.rails(*flags(ppk2, "source=3V"))["ppk2"]
    assert (rail["backend"], rail["method"]) == ("ppk2", "voltage_current")
    assert ppk2.commands == PROBE


@pytest.mark.parametrize("amps", [2e-6, 200e-6, 2e-3, 20e-3, 0.5])
def test_each_range_is_calibrated_and_every_sample_is_kept(agent, reader, ppk2, amps):
    ppk2.cycle = samples([(6400, amps, 0)], 3.3)
    report, _ = record(agent, reader, ppk2, "volts=3.3V", "200ms")
    (rail,) = report["rails"]
    assert rail["mean_w"] == approx(3.3 * amps, rel=1e-3)
    assert rail["samples"] == approx(rail["energy_j"] / rail["mean_w"] * 100_000, rel=2e-3)
    assert report["regions"] == []


@pytest.mark.parametrize(
    "keys, found, sent, left",
    [
        ("volts=3V", AMMETER, "11 01,0d 0b b8,06,07,11 01,0d 07 08", (AMMETER, 1800, False)),
        ("volts=3V", SOURCE, "11 01,0d 0b b8,06,07,0d 07 08,11 02", (SOURCE, 1800, False)),
        (
            "volts=3V,power=on",
            AMMETER,
            "11 01,0d 0b b8,0c 01,06,07,0c 00,11 01,0d 07 08",
            (AMMETER, 1800, False),
        ),
        (
            "source=3V",
            AMMETER,
            "0d 0b b8,11 02,0c 01,06,07,0c 00,11 01,0d 07 08",
            (AMMETER, 1800, False),
        ),
        ("source=3V,power=keep", AMMETER, "0d 0b b8,11 02,0c 01,06,07", (SOURCE, 3000, True)),
    ],
)
def test_output_is_on_only_when_asked_for_and_settings_are_restored(
    agent, ppk2, keys, found, sent, left
):
    ppk2.mode = found
    start(agent, ppk2, "--rate", 100, keys=keys).process.stop()
    expected = 2 * PROBE + sent.split(",")
    wait_for(lambda: len(ppk2.commands) >= len(expected), "the last commands")
    assert ppk2.commands == expected and settings(ppk2) == (*left, False)


def test_ammeter_with_no_current_suggests_its_output(agent, ppk2):
    ppk2.cycle = samples([(64, 0, 0)], 3)
    start(agent, ppk2, "--rate", 100).process.wait_to_say("add power=on")


@pytest.mark.threads
def test_unplugged_meter_leaves_a_gap_comes_back_and_costs_others_nothing(agent, sysfs, ppk2):
    sysfs.meter("cpu", 2_000_000)
    more = "--local", "--no-buffers", "--volts-amps", "--rate", 100
    recording = start(agent, ppk2, *more, keys="source=3V")
    await_samples(ppk2, 20_000)
    ppk2.unplug()
    recording.process.wait_to_say("it is not connected; plug in")
    ppk2.plug()
    wait_for(lambda: ppk2.is_sampling and ppk2.is_output_on, "the restart")
    await_samples(ppk2, 20_000)
    trace = recording.stop()
    rail = trace["ppk2"]
    assert measured_watts(rail) == WATTS and "removed" in rail.causes
    assert rail.times[-1] > ppk2.starts_ns[1] and len(rail.times) < 101 * rail.seconds + 5
    assert set(trace.counters["ppk2 voltage", "V"]) == {3}
    assert trace["cpu"].gaps == [] and trace["cpu"].watts == approx(2, rel=1e-3)
    assert trace.status["dropped_samples"] == 0
    wait_for(lambda: settings(ppk2) == (AMMETER, 1800, False, False), "the first settings")


@pytest.mark.parametrize(
    "damage, least_s",
    [
        pytest.param([lambda data: data[40:]], 100e-6, id="ten samples"),
        pytest.param([lambda data: data[:101] + data[102:]], 10e-6, id="one byte"),
        pytest.param([lambda data: data[:6] + b"\xff\xff\xff" + data[6:]], 10e-6, id="more bytes"),
        pytest.param([lambda data: b""] * 50, 50 * 640e-6, id="whole turns of the counter"),
    ],
)
def test_loss_is_a_gap_where_it_happened_and_later_times_are_right(agent, ppk2, damage, least_s):
    # A pulse on D0 shows where every 12,800th sample ends up.
    ppk2.cycle = samples([(6400, 0.01, 0), (6400, 0.01, 1)], 3)
    recording = start(agent, ppk2, "--rate", 1000)
    await_samples(ppk2, 10_000)
    before_ns = ppk2.starts_ns[0] + ppk2.count * 10_000
    ppk2.damage += damage
    wait_for(lambda: not ppk2.damage, "the damage")
    after_ns = ppk2.starts_ns[0] + ppk2.count * 10_000
    recording.process.wait_to_say("lost samples")
    await_samples(ppk2, 30_000)
    trace = recording.stop()
    rail = trace["ppk2"]
    error_ns = rail.description["time_uncertainty_ns"]
    assert measured_watts(rail) == WATTS and rail.gap_seconds >= least_s
    assert any(
        gap["cause"] == "overrun"
        and gap["start_ns"] < after_ns + error_ns
        and gap["end_ns"] > before_ns - error_ns
        for gap in rail.gaps
    )
    since_start_ns = trace.named("D0")[-1]["time_ns"] - ppk2.starts_ns[0]
    assert abs((since_start_ns + 32e6) % 64e6 - 32e6) <= error_ns


def test_samples_that_were_only_held_up_are_no_gap(agent, ppk2):
    recording = start(agent, ppk2, "--rate", 100)
    await_samples(ppk2, 10_000)
    recording.process.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    recording.process.send_signal(signal.SIGCONT)
    await_samples(ppk2, 10_000)
    rail = recording.stop()["ppk2"]
    assert rail.gaps == [] and rail.watts == WATTS and rail.seconds > 0.4


@pytest.mark.parametrize(
    "fault, message, cause",
    [("silence", "it has gone silent; check", "stall"), ("garbage", "not a PPK2's data", None)],
)
def test_meter_that_fails_while_recording_is_restarted(agent, ppk2, fault, message, cause):
    recording = start(agent, ppk2, "--rate", 100, keys="source=3V")
    await_samples(ppk2, 10_000)
    noise = random.Random(1).randbytes
    ppk2.damage += [lambda data: noise(len(data) if fault == "garbage" else 0)] * 100_000
    recording.process.wait_to_say(message)
    ppk2.damage = []
    wait_for(lambda: len(ppk2.starts_ns) > 1, "the restart")
    await_samples(ppk2, 20_000)
    # The measured device never lost its power.
    assert not {"0c 00", "11 01"} & {*ppk2.commands}
    rail = recording.stop()["ppk2"]
    assert measured_watts(rail) == WATTS and (cause or "bad_value") in rail.causes
    assert rail.times[-1] > ppk2.starts_ns[1]


def test_output_is_switched_off_if_the_recording_ends_during_a_fault(agent, ppk2):
    recording = start(agent, ppk2, "--rate", 100, keys="source=3V")
    await_samples(ppk2, 10_000)
    ppk2.is_silent = True
    recording.process.wait_to_say("it has gone silent")
    assert ppk2.is_output_on
    recording.stop()
    wait_for(lambda: settings(ppk2) == (AMMETER, 1800, False, False), "the first settings")


def test_logic_inputs_become_regions_with_their_own_joules(agent, reader, ppk2):
    # Every 32 ms, 45 mA for 10 ms. D1 is not named, and D7 is always high.
    ppk2.cycle = samples([(2200, 0.044, 0x82), (1000, 0.045, 0x84)], 3)
    report, _ = record(agent, reader, ppk2, "volts=3V,d2=radio tx,d7=idle")
    assert {region["name"] for region in report["regions"]} == {"radio tx"}
    whole = [region for region in report["regions"] if region["doubts"]["ppk2"] == ["polled"]]
    assert len(whole) > 8
    for region in whole[:-1]:
        assert region["end_ns"] - region["start_ns"] == approx(10e6, rel=1e-3)
        assert region["energy_j"]["ppk2"] == approx(3 * 0.045 * 0.01, rel=1e-3)
        # The meter's time uncertainty of some milliseconds must not widen the bounds.
        assert region["bounds_j"]["ppk2"] == approx([3 * 0.045 * 0.01] * 2, rel=0.02)


def test_floating_input_is_limited_and_spares_the_others(agent, reader, ppk2):
    ppk2.cycle = samples([(1, 0.01, n % 2 | (n >= 3200) << 5) for n in range(6400)], 3)
    report, log = record(agent, reader, ppk2)
    (rail,) = report["rails"]
    seconds = (rail["last_ns"] - rail["first_ns"]) / 1e9
    names = [region["name"] for region in report["regions"]]
    assert 0 < names.count("D0") <= 1001 + 200 * seconds
    assert names.count("D5") == approx(seconds / 0.064, abs=2)
    assert log.count("its input D0 rises more than 200 times") == 1 and "D5" not in log
    assert rail["mean_w"] == WATTS and "marks were lost" in log
    assert record(agent, reader, ppk2, "volts=3V,inputs=no", "100ms")[0]["regions"] == []


def test_stat(agent, ppk2):
    out = agent.run("stat", *flags(ppk2), "-n", 2, "--json", "--", "sleep", "0.1").out
    (rail,) = json.loads(out)["rails"]
    assert rail["mean_w"] == WATTS and rail["energy_j"]["mean"] > 0.003


def test_top(agent, ppk2):
    terminal = Terminal(agent)
    terminal.start(*flags(ppk2, "source=3V"))
    terminal.wait_to_show(r"ppk2 .*30\.0+ mW")
    terminal.press("q")
    assert terminal.wait_for_status() == 0
    wait_for(lambda: not ppk2.is_output_on, "the output to go off")


@pytest.mark.threads
def test_daemon_samples_only_during_a_perfetto_session(agent, traced, ppk2):
    daemon = agent.start("daemon", *flags(ppk2, "source=3V"))
    daemon.wait_to_say("connected to traced")
    assert ppk2.commands == PROBE
    rail = traced.record(session_config(ms=500))["ppk2"]
    assert measured_watts(rail) == WATTS and rail.seconds > 0.2
    wait_for(lambda: settings(ppk2) == (AMMETER, 1800, False, False), "the first settings")
    daemon.stop()


@pytest.mark.threads
def test_flight_recorder_and_metrics_share_one_run_with_a_session(agent, folder, traced, ppk2):
    ppk2.unplug()
    page = folder / "railtrace.prom"
    agent.config.write_text(
        f"[meter dut]\ndevice = ppk2:{ppk2.path}\nsource = 3V\n"
        f"[metrics]\nfile = {page}\nperiod = 1s\n"
    )
    daemon = agent.start("daemon", "--flight-recorder", "1M", "--snapshot-dir", "snapshots")
    daemon.wait_to_say("connected to traced")
    ppk2.plug()
    wait_for(lambda: ppk2.is_sampling, "the daemon to find it")
    assert measured_watts(traced.record(session_config(ms=300))["dut"]) == WATTS
    joules = r'railtrace_energy_joules_total\{rail="dut".*\} 0\.0*[1-9]'
    wait_for(lambda: page.exists() and re.search(joules, page.read_text()), "the metrics")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("reloaded")
    daemon.send_signal(signal.SIGUSR1)
    daemon.wait_to_say("saved ")
    (snapshot,) = folder.glob("snapshots/*.pftrace")
    assert measured_watts(Trace(snapshot)["dut"]) == WATTS
    assert len(ppk2.starts_ns) == 1 and "0c 00" not in ppk2.commands
    daemon.stop()


def test_session_that_starts_while_the_meter_is_away_has_the_gap(agent, traced, ppk2):
    daemon = agent.start("daemon", *flags(ppk2), "--flight-recorder", "1M")
    daemon.wait_to_say("connected to traced")
    await_samples(ppk2, 1000)
    ppk2.unplug()
    daemon.wait_to_say("is gone")
    # By now the retries are more than a second apart.
    time.sleep(2.1)
    gaps = traced.record(session_config(ms=100)).named("gap")
    assert {(gap["rail"], gap["cause"]) for gap in gaps} == {("ppk2", "removed")}


def refusal(agent, ppk2, **more):
    return agent.run("record", *flags(ppk2), "-d", "100ms", status=1, **more).err


def test_port_that_cannot_be_used_gets_a_cause_and_a_cure(agent, ppk2):
    fcntl.flock(ppk2.slave, fcntl.LOCK_EX)
    assert "busy; end the program" in refusal(agent, ppk2)
    fcntl.flock(ppk2.slave, fcntl.LOCK_UN)
    fcntl.ioctl(ppk2.slave, termios.TIOCEXCL)
    assert "busy; end the program" in refusal(agent, ppk2)
    fcntl.ioctl(ppk2.slave, termios.TIOCNXCL)
    os.fchmod(ppk2.slave, 0)
    assert "no permission to open its port; join" in refusal(agent, ppk2, wrapper=WITHOUT_PRIVILEGE)
    assert ppk2.commands == []
    ppk2.unplug()
    assert "not connected; plug in" in refusal(agent, ppk2)
    ppk2.path.write_text("notes")
    assert "not a serial port; name" in refusal(agent, ppk2)
    assert ppk2.path.read_text() == "notes"


def test_device_that_is_no_ppk2_is_refused_and_not_set(agent, ppk2):
    ppk2.metadata = "$GPGGA,123519,4807.038,N\n"
    assert "not a PPK2's data; check" in refusal(agent, ppk2)
    ppk2.is_silent = True
    assert "does not answer; name the first" in refusal(agent, ppk2)
    assert ppk2.commands == 2 * PROBE


def test_second_process_is_refused_and_a_killed_one_leaves_nothing_in_the_way(agent, reader, ppk2):
    first = start(agent, ppk2, "--rate", 100).process
    assert "busy; end the program" in refusal(agent, ppk2)
    first.kill()
    first.finish(-signal.SIGKILL)
    assert ppk2.is_sampling
    assert record(agent, reader, ppk2, duration="100ms")[0]["rails"][0]["mean_w"] == WATTS


@pytest.mark.parametrize(
    "keys, message",
    [
        ("d0=tx", "add volts=3V"),
        ("volts=3V,source=3V", "not both"),
        ("source=12V", "0.8V to 5V"),
        ("source=3V,power=off", "on or keep"),
    ],
)
def test_wrong_keys_are_refused_before_the_port_is_opened(agent, ppk2, keys, message):
    assert message in agent.run("list", *flags(ppk2, keys), status=2).err
    assert ppk2.commands == []


def test_battery_life_of_a_device_that_wakes(agent, reader, ppk2):
    ppk2.cycle = samples([(9_000, 40e-6, 0), (1_000, 6.04e-3, 0)], 3.0)
    recording = start(agent, ppk2, "-d", "700ms", keys="source=3V")
    recording.process.finish()
    battery = reader.report(recording.path, "--battery", "220mAh@3V")["battery"]
    assert [battery["floor_a"], battery["life_s"]] == approx([40e-6, 792 / 640e-6], rel=0.03)
