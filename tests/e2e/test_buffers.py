# SPDX-License-Identifier: Apache-2.0
"""Buffered capture through the real libiio, on this machine and through the real iiod."""

import errno
import json
import math
import resource
import signal
from itertools import pairwise

import pytest
from fixtures.agent import Recording
from fixtures.iio_buffer import INA226_TYPES, BufferedMeter
from fixtures.iiod import Iiod
from fixtures.iiod_1 import Iiod1
from fixtures.perfetto import session_config
from fixtures.slow_link import SlowLink
from fixtures.sysfs import Sysfs, i2c, write
from fixtures.system import RAILTRACE, now_ns, wait_for
from fixtures.trace import Trace
from pytest import approx
from test_iio import INA226, PAC1921

pytestmark = pytest.mark.threads

MS = 10**6
# Two conversions of 1 ms make a period. Polling would give other watts than the scans do.
FAST_INA226 = INA226 | {
    "label": "dut",
    "in_oversampling_ratio": 1,
    "in_voltage0_integration_time": "0.001000",
    "in_voltage1_integration_time": "0.001000",
    "in_sampling_frequency": 500,
}
POLLED_W = 964 * 6.25e-3
# Above 32767, so it is wrong if it is taken for signed.
POWER = 40000
WATTS = POWER * 6.25e-3


class Rig:
    """A meter, and railtrace either on its machine or at the other end of an iiod."""

    def __init__(self, agent, remote):
        self.agent, self.meters, self.remote = agent, [], remote
        self.iiod = Iiod(agent.folder, agent.processes) if remote else None
        self.sysfs = self.iiod.sysfs if remote else Sysfs(agent.folder / "machine")
        self.link = None
        self.serving = False

    def add(self, attributes=FAST_INA226, types=INA226_TYPES, period_ns=2 * MS, **values):
        meter = BufferedMeter(self.sysfs, attributes, types, period_ns)
        meter.values = values or dict(power2=POWER, current3=2000, voltage1=9600)
        self.meters.append(meter)
        return meter

    def start(self, command, *flags, **more):
        if not self.remote:
            words = [RAILTRACE, command, "--config", self.agent.config, *flags]
            wrapper = self.sysfs.as_the_machines()
            return self.agent.processes.start(*wrapper, *words, env=self.agent.environment | more)
        if not self.serving:
            self.iiod.start()
        self.serving = True
        return self.agent.start(command, "--iio-uri", (self.link or self.iiod).uri, *flags)

    def start_recording(self, *flags, **more):
        path = self.agent.folder / f"{len(self.agent.processes.started)}.pftrace"
        return Recording(self.start("record", "-o", path, *flags, **more), path)

    def record(self, *flags):
        return self.start_recording("-d", "300ms", *flags).finish()

    def close(self):
        for meter in self.meters:
            meter.close()
        if self.iiod:
            self.iiod.close()


def make_rig(agent, remote):
    made = Rig(agent, remote)
    yield made
    made.close()


@pytest.fixture(params=["local", "iiod"])
def rig(request, agent):
    yield from make_rig(agent, request.param == "iiod")


@pytest.fixture
def local(agent):
    yield from make_rig(agent, False)


@pytest.fixture
def remote(agent):
    yield from make_rig(agent, True)


@pytest.fixture
def distant(remote):
    remote.link = SlowLink(remote.iiod.port)
    yield remote
    remote.link.close()


@pytest.fixture
def newer(remote):
    remote.link = Iiod1(remote.iiod)
    yield remote
    remote.link.close()


def assert_steady(rail, watts):
    """It gained exactly what that power gives outside its gaps."""
    assert rail.seconds - rail.gap_seconds > 0.1
    assert rail.joules == approx(watts * (rail.seconds - rail.gap_seconds), abs=3e-6, rel=1e-6)


def warnings_of(trace):
    return " ".join(event["message"] for event in trace.named("warning"))


def test_every_scan_is_a_sample_at_the_hardwares_time(local):
    meter = local.add()
    trace = local.record()
    rail = trace["dut"]
    first = meter.times.index(rail.times[0])
    assert rail.times == meter.times[first : first + len(rail.times)]
    assert_steady(rail, WATTS)
    assert (rail.description["buffered"], rail.description["period_ns"]) == (True, 2 * MS)
    assert (rail.gaps, trace.named("clock"), trace.named("warning")) == ([], [], [])


def test_negative_current_is_reverse_flow_though_the_driver_calls_it_unsigned(rig):
    rig.add(power2=POWER, current3=-2000)
    trace = rig.record()
    assert trace["dut"].joules == 0
    assert_steady(trace["dut.reverse"], WATTS)


@pytest.mark.parametrize(
    "kind, raw",
    [
        ("le:u13/16>>3", 8000),
        ("be:s12/16>>4", -2000),
        ("be:u20/32>>7", 2**20 - 1),
        ("le:s24/32>>0", -(2**23)),
        ("le:s8/8>>0", -100),
    ],
)
def test_scan_types(local, kind, raw):
    files = dict(name="adc", label="dut", sampling_frequency=500)
    files |= dict(in_voltage0_raw=0, in_voltage0_scale=0.5, in_voltage0_offset=-100)
    files |= dict(in_current0_raw=0, in_current0_scale=0.001)
    types = {"current0": kind, "voltage0": "be:u12/16>>0", "timestamp": "le:s64/64>>0"}
    local.add(files, types, voltage0=4000, current0=raw)
    rail = local.record()["dut.reverse" if raw < 0 else "dut"]
    assert_steady(rail, (4000 - 100) * 0.5e-3 * abs(raw) * 1e-6)


# Polling gives 5 V times 1 A, and the scans 5 V times 0.6 A.
ADC = dict(name="adc", label="dut", sampling_frequency=500, in_voltage0_raw=5000)
ADC |= dict(in_voltage0_scale=1, in_current0_raw=1_000_000, in_current0_scale=0.001)
PADDED = {"current0": "le:s32/32>>0", "voltage0": "le:u16/16>>0"}


@pytest.mark.parametrize("wide", ["le:s32/32>>0", "le:s40/64>>0"])
def test_scan_that_ends_in_padding(rig, wide):
    meter = rig.add(ADC, PADDED | {"current0": wide}, current0=600_000, voltage0=5000)
    recording = rig.start_recording()
    meter.wait_for_scans(200)
    assert_steady(recording.stop()["dut"], 3)


def test_padded_scans_are_polled_if_only_iiod_counts_the_padding(newer):
    newer.add(ADC | {"trigger/current_trigger": "timer"}, PADDED, current0=600_000, voltage0=5000)
    write(newer.sysfs.root / "bus/iio/devices/trigger0", dict(name="timer"))
    trace = newer.record()
    assert_steady(trace["dut"], 5)
    assert "iiod and libiio disagree on the size of its scans" in warnings_of(trace)


def test_a_rate_thins_the_samples_but_every_scan_counts(local):
    # One scan in five is high. At this rate a poll would always see it, or never.
    meter = local.add(power2=lambda time_ns: POWER * (time_ns // (2 * MS) % 5 == 0), current3=1)
    rail = local.record("--rate", 100)["dut"]
    watts = {time: WATTS * (time // (2 * MS) % 5 == 0) for time in meter.times}
    times = [time for time in meter.times if rail.times[0] <= time <= rail.times[-1]]
    joules = sum((watts[a] + watts[b]) / 2 * (b - a) / 1e9 for a, b in pairwise(times))
    assert rail.joules == approx(joules, abs=2e-6)
    assert len(rail.times) == approx(rail.seconds * 100, abs=3)


@pytest.mark.parametrize("lost", [1, 40])
def test_lost_scans_are_a_gap(rig, lost):
    meter = rig.add()
    recording = rig.start_recording()
    meter.wait_for_scans(50)
    meter.scans_to_lose = lost
    meter.wait_for_scans(100)
    rail = recording.stop()["dut"]
    assert rail.causes == ["overrun"]
    assert rail.gap_seconds == approx((lost + 1) * 0.002, rel=2e-3)
    assert_steady(rail, WATTS)


def test_scans_that_share_a_stamp_get_their_own_times_and_span_no_loss(local):
    meter = local.add()
    meter.scans_per_stamp = 7
    recording = local.start_recording()
    meter.wait_for_scans(70)
    meter.scans_to_lose = 14
    meter.wait_for_scans(140)
    rail = recording.stop()["dut"]
    first = meter.times.index(rail.times[0])
    assert rail.times == meter.times[first : first + len(rail.times)]
    assert (rail.causes, rail.gap_seconds) == (["overrun"], approx(15 * 0.002))


def test_scans_with_no_stamp_are_timed_by_their_arrival_and_span_no_pause(rig):
    meter = rig.add(types={name: INA226_TYPES[name] for name in ["power2", "current3"]})
    recording = rig.start_recording()
    meter.wait_for_scans(100)
    meter.scans_to_lose = 250
    meter.wait_for_scans(150)
    rail = recording.stop()["dut"]
    assert_steady(rail, WATTS)
    # The feeding thread may be held up too, which cannot be told from a loss.
    assert max(gap["end_ns"] - gap["start_ns"] for gap in rail.gaps) > 400 * MS
    assert rail.description["time_uncertainty_ns"] >= 20 * MS


def add_telling_meter(rig):
    """Its clock is hours off and drifts, and each scan's power says which one it is."""
    meter = rig.add()
    meter.clock_offset_ns, meter.clock_drift = -5 * 3600 * 10**9, 100e-6
    start_ns = now_ns()
    meter.values["power2"] = lambda time_ns: (time_ns - start_ns) // (2 * MS)
    return meter


def worst_time_error_ns(meter, rail):
    truth = {meter.values["power2"](time_ns): time_ns for time_ns in meter.times}
    gap_starts = {gap["start_ns"] for gap in rail.gaps}
    return max(
        abs(start - truth[round((end_uj - start_uj) * 1e3 / (end - start) / 6.25e-3 - 0.5)])
        for (start, start_uj), (end, end_uj) in pairwise(zip(rail.times, rail.energies_uj))
        if start not in gap_starts
    )


def test_remote_clock_is_converted_within_the_stated_uncertainty(remote):
    meter = add_telling_meter(remote)
    recording = remote.start_recording()
    meter.wait_for_scans(700)
    trace = recording.stop()
    rail, (clock, *_) = trace["dut"], trace.named("clock")
    assert rail.gaps == []
    assert worst_time_error_ns(meter, rail) <= rail.description["time_uncertainty_ns"]

    assert rail.description["clock_uuid"] == clock["clock_uuid"] != 0
    way = trace.named("clock_reading")[-1]
    assert 0 < way["least_latency_ns"] < way["greatest_latency_ns"]
    assert {sync["clock_uuid"] for sync in trace.named("sync")} == {clock["clock_uuid"]}


def test_link_that_slows_down_keeps_its_times_true_and_gets_larger_batches(distant):
    meter = add_telling_meter(distant)
    recording = distant.start_recording()
    meter.wait_for_scans(600)
    distant.link.round_trip_s = 0.04
    recording.process.wait_to_say("fell behind, as its link became slower")
    meter.wait_for_scans(1000)
    stopped_ns = now_ns()
    trace = recording.stop()
    rail = trace["dut"]
    assert worst_time_error_ns(meter, rail) <= rail.description["time_uncertainty_ns"]
    assert "clock_step" not in rail.causes and rail.times[-1] > stopped_ns


def test_slow_link_is_set_up_before_the_command_and_put_back_after_it(agent, distant):
    meter = distant.add()
    before = dials_of(meter)
    agent.config.write_text(TUNING)
    distant.link.round_trip_s = 0.08
    recording = distant.start_recording("--", "sleep", "0.3")
    rail = recording.finish()["dut"]
    assert rail.gaps == [] and rail.seconds > 0.3
    assert dials_of(meter) == before


def test_stat_gives_the_joules_of_a_distant_meter_and_tells_of_its_clock(distant):
    distant.add()
    distant.link.round_trip_s = 0.03
    result = json.loads(distant.start("stat", "--json", "-n", 3, "--", "sleep", "0.1").finish().out)
    (rail,) = result["rails"]
    assert rail["energy_j"]["mean"] == approx(WATTS * result["duration_s"]["mean"], rel=2e-3)
    assert any("the times of dut may be" in text for text in result["warnings"])


def test_a_capture_that_goes_well_prints_no_error(rig):
    rig.add()
    recording = rig.start_recording("-d", "300ms")
    recording.finish()
    assert "ERROR" not in recording.process.err


def test_bus_that_is_too_slow_for_the_chip_is_told_of(local):
    local.add(period_ns=6 * MS)
    trace = local.record()
    assert_steady(trace["dut"], WATTS)
    assert "converts every 2 ms, but its scans keep coming up to 6 ms apart" in warnings_of(trace)
    assert trace["dut"].description["time_uncertainty_ns"] >= 6 * MS


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_remote_clock_that_is_set_is_a_short_gap(remote, step_s):
    meter = remote.add()
    start_ns = now_ns()
    recording = remote.start_recording()
    meter.wait_for_scans(100)
    meter.clock_offset_ns = step_s * 10**9
    meter.wait_for_scans(200)
    trace = recording.stop()
    rail = trace["dut"]
    assert start_ns < rail.times[0] < rail.times[-1] < now_ns()
    assert rail.causes == ["clock_step"] and rail.gaps[0]["end_ns"] < rail.times[-1]
    assert any(sync.get("step") for sync in trace.named("sync"))
    assert_steady(rail, WATTS)


def test_local_clock_that_cannot_be_chosen_is_converted(local, live):
    meter = local.add(FAST_INA226 | {"current_timestamp_clock": live.new().text("realtime\n").path})
    trace = local.record()
    rail = trace["dut"]
    assert {sync["way"] for sync in trace.named("sync")} == {"clock_gettime"}
    assert meter.times[0] - 100 * MS < rail.times[0] < rail.times[-1] < meter.times[-1] + 100 * MS
    assert_steady(rail, WATTS)


TUNING = "[rail dut]\naveraging = 4\nconversion_time = 250us\n"
ENDINGS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2", "SIGALRM", "SIGABRT", "SIGSEGV"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_settings_are_put_back_on_every_way_out(agent, local, ending):
    meter = local.add(FAST_INA226 | {"scan_elements/in_voltage0_en": 1, "buffer/length": 77})
    before = meter.settings
    agent.config.write_text(TUNING)
    # A sanitizer would take the crash for itself.
    options = {f"{name}SAN_OPTIONS": "handle_segv=0:handle_abort=0" for name in ("A", "T")}
    recording = local.start_recording(**options)
    during = meter.settings
    recording.process.send_signal(signal.Signals[ending])
    recording.process.wait()
    assert during["current_timestamp_clock"] == "boottime"
    assert during["in_oversampling_ratio"] == "4"
    assert during["in_voltage0_integration_time"] == "0.000250"
    assert during["in_voltage1_integration_time"] == "0.000250"
    assert meter.settings == before


def kill_while_capturing(agent, rig, meter):
    agent.config.write_text(TUNING)
    process = rig.start_recording().process
    meter.wait_for_scans(20)
    process.kill()
    process.wait()
    agent.config.write_text("")


@pytest.mark.parametrize("flags", [[], ["--no-buffers"]], ids=str)
def test_next_run_restores_after_sigkill(agent, rig, flags):
    meter = rig.add()
    settings = (lambda: dials_of(meter)) if rig.remote else (lambda: meter.settings)
    before = settings()
    kill_while_capturing(agent, rig, meter)
    assert meter.setting("in_oversampling_ratio") == "4"
    wait_for(lambda: not rig.remote or meter.setting("buffer/enable") == "0", "iiod to notice")
    trace = rig.record(*flags)
    assert_steady(trace["dut"], POLLED_W if flags else WATTS)
    assert (settings(), warnings_of(trace)) == (before, "")


def test_capture_that_another_program_began_after_sigkill_goes_on(agent, local):
    meter = local.add()
    kill_while_capturing(agent, local, meter)
    write(meter.folder, {"buffer/length": 32})
    theirs = {name: text for name, text in meter.settings.items() if "/" in name}
    assert "its buffer is busy" in warnings_of(local.record())
    assert theirs.items() <= meter.settings.items() and theirs["buffer/enable"] == "1"


def test_second_railtrace_is_refused_and_polls(agent, rig):
    meter = rig.add()
    before = dials_of(meter)
    agent.config.write_text(TUNING)
    first = rig.start_recording()
    meter.wait_for_scans(20)
    agent.config.write_text("[rail dut]\naveraging = 2\n")
    second = rig.record()
    assert_steady(second["dut"], POLLED_W)
    assert "averaging cannot be set to 2: another railtrace process" in warnings_of(second)
    assert "end the other railtrace" in warnings_of(second)
    assert meter.setting("in_oversampling_ratio") == "4"
    assert_steady(first.stop()["dut"], WATTS)
    assert dials_of(meter) == before


def dials_of(meter):
    return {name: text for name, text in meter.settings.items() if "/" not in name}


def test_killed_iiod_is_one_gap_and_costs_the_local_rail_nothing(agent, sysfs, remote):
    meter = remote.add()
    before = dials_of(meter)
    agent.config.write_text(TUNING)
    sysfs.meter("rig", 2_000_000)
    recording = remote.start_recording("--local")
    meter.wait_for_scans(100)
    remote.iiod.process.kill()
    recording.process.wait_to_say("is gone")
    write(meter.folder, {"buffer/enable": 0})
    remote.iiod.start()
    wait_for(lambda: meter.setting("buffer/enable") == "1", "the capture to start again")
    meter.wait_for_scans(200)
    trace = recording.stop()
    dut, own = trace["dut"], trace["rig"]
    assert (own.joules, own.gaps) == (approx(2 * own.seconds, abs=2e-6), [])
    assert trace.status["dropped_samples"] == 0
    assert dut.causes == ["removed"] and dut.gaps[0]["end_ns"] < dut.times[-1]
    assert_steady(dut, WATTS)
    assert dials_of(meter) == before


def test_buffer_left_on_by_a_killed_iiod_is_remembered_with_no_descriptor_free(remote):
    meter = remote.add()
    recording = remote.start_recording()
    meter.wait_for_scans(50)
    pid = recording.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (6, limits[1]))
    remote.iiod.process.kill()
    recording.process.wait_to_say("is gone")
    enable = meter.folder / "buffer/enable"
    left_ns = enable.stat().st_mtime_ns
    remote.iiod.start()
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    wait_for(lambda: enable.stat().st_mtime_ns != left_ns, "the buffer to be switched off")
    recording.stop()
    assert meter.setting("buffer/enable") == "0"


def test_settings_behind_a_lost_link_are_named(agent, remote):
    meter = remote.add()
    agent.config.write_text(TUNING)
    recording = remote.start_recording()
    meter.wait_for_scans(50)
    remote.iiod.process.kill()
    recording.process.wait_to_say("is gone")
    recording.stop()
    assert "could not put in_oversampling_ratio back; set it to '1'" in recording.process.err


def test_frozen_iiod_does_not_hold_up_the_end(remote):
    meter = remote.add()
    recording = remote.start_recording()
    meter.wait_for_scans(100)
    remote.iiod.process.send_signal(signal.SIGSTOP)
    recording.process.wait_to_say("was not read in time")
    rail = recording.stop()["dut"]
    assert (rail.causes, rail.gap_seconds) == (["stall"], 0)


UNSTAMPED = {name: INA226_TYPES[name] for name in ["power2", "current3"]}


@pytest.mark.parametrize("types", [INA226_TYPES, UNSTAMPED], ids=["stamped", "unstamped"])
def test_busy_buffer_is_left_alone_and_the_meter_polled(rig, types):
    meter = rig.add(FAST_INA226 | {"buffer/enable": 1}, types)
    before = meter.settings
    recording = rig.start_recording("-d", "300ms")
    trace = recording.finish()
    assert_steady(trace["dut"], POLLED_W)
    for told in (recording.process.err, warnings_of(trace)):
        assert "dut: its buffer is busy, so it is polled instead" in told
    assert "buffered" not in trace["dut"].description
    assert meter.settings == before


@pytest.mark.parametrize(
    "types, locked, complaint",
    [
        (INA226_TYPES, {"current_timestamp_clock": "realtime"}, "its buffer is busy"),
        (UNSTAMPED, {"trigger/current_trigger": "timer"}, "its buffer is busy"),
        (UNSTAMPED, {}, "iiod cannot tell whether its buffer is busy"),
    ],
)
def test_busy_buffer_behind_iiod_1_is_left_alone(newer, live, types, locked, complaint):
    files = {
        name: live.new().text(f"{text}\n").writable((0, errno.EBUSY)).path
        for name, text in locked.items()
    }
    meter = newer.add(FAST_INA226 | {"buffer/enable": 1} | files, types)
    write(newer.sysfs.root / "bus/iio/devices/trigger0", dict(name="timer"))
    trace = newer.record()
    assert_steady(trace["dut"], POLLED_W)
    assert complaint in warnings_of(trace) and meter.setting("buffer/enable") == "1"


def test_silent_capture_is_restarted(rig):
    meter = rig.add()
    recording = rig.start_recording()
    meter.wait_for_scans(50)
    meter.silent = True
    recording.process.wait_to_say("its capture went silent, and was restarted")
    meter.silent = False
    meter.wait_for_scans(100)
    rail = recording.stop()["dut"]
    assert rail.causes[0] == "stall" and rail.gap_seconds > 1
    last_j = rail.joules_at(rail.times[-1]) - rail.joules_at(rail.times[-1] - 20 * MS)
    assert last_j == approx(WATTS * 0.02, rel=1e-4)


def test_capture_that_never_delivers_gives_way_to_polling(local):
    local.add().silent = True
    recording = local.start_recording("-d", "1500ms")
    assert_steady(recording.finish()["dut"], POLLED_W)
    assert "went silent before any scan, so it is polled instead" in recording.process.err


PAC1921_TYPES = {"voltage0": "le:u10/16>>6", "power": "le:u10/16>>6", "timestamp": "le:s64/64>>0"}


@pytest.mark.parametrize(
    "trigger, current, config, complaint",
    [
        ("pac1921-dev0", "", "", None),
        ("timer", "timer", "", None),
        ("timer", "", "trigger = timer", None),
        ("timer", "", "", "its buffer needs a trigger"),
        ("timer", "", "trigger = tmier", "it has no trigger 'tmier'"),
    ],
)
def test_triggers(agent, rig, trigger, current, config, complaint):
    files = PAC1921 | {"label": "dut", "trigger/current_trigger": current}
    meter = rig.add(files, PAC1921_TYPES, 4 * MS, power=1000)
    write(rig.sysfs.root / "bus/iio/devices/trigger0", dict(name=trigger, sampling_frequency=250))
    agent.config.write_text(f"[rail dut]\n{config}\n")
    recording = rig.start_recording()
    if not complaint:
        meter.wait_for_scans(50)
    during = meter.setting("trigger/current_trigger")
    trace = recording.stop()
    assert trace["dut"].watts == approx((19 if complaint else 1000) * 0.31280547409, rel=1e-3)
    assert complaint in warnings_of(trace) if complaint else during == trigger
    assert complaint or trace["dut"].description["period_ns"] == 4 * MS
    assert meter.setting("trigger/current_trigger") == current


def test_buffer_with_no_trigger_set_is_captured_through_iiod_1(newer):
    files = PAC1921 | {"label": "dut", "trigger/current_trigger": ""}
    meter = newer.add(files, PAC1921_TYPES, 4 * MS, power=1000)
    trigger = dict(name="pac1921-dev0", sampling_frequency=250)
    write(newer.sysfs.root / "bus/iio/devices/trigger0", trigger)
    assert newer.record()["dut"].watts == approx(1000 * 0.31280547409, rel=1e-3)
    assert meter.setting("trigger/current_trigger") == ""


def test_no_buffers_touches_nothing(rig):
    meter = rig.add()
    before = meter.settings
    assert_steady(rig.record("--no-buffers")["dut"], POLLED_W)
    assert (meter.settings, meter.times) == (before, [])


def test_another_tree_than_sys_is_polled(agent, sysfs):
    sysfs.iio(i2c("1-0040"), **FAST_INA226, **{"scan_elements/in_power2_en": 0})
    assert not agent.rails()["dut"]["has_buffer"]


def test_volts_and_amps_come_from_the_scans_and_follow_the_shunt(agent, rig):
    rig.add(power2=POWER, current3=-2000, voltage1=9600)
    agent.config.write_text("[rail dut]\nshunt = 20mOhm\n")
    trace = rig.record("--volts-amps")
    assert_steady(trace["dut.reverse"], WATTS / 2)
    assert trace.counters == {
        ("dut voltage", "V"): [12] * len(trace["dut"].times),
        ("dut current", "A"): [-0.25] * len(trace["dut"].times),
    }


def test_gain_that_turns_a_shunt_round_turns_its_amps_too(agent, local):
    local.add(power2=POWER, current3=-2000, voltage1=9600)
    agent.config.write_text("[rail dut]\ngain = -1\n")
    trace = local.record("--volts-amps")
    assert_steady(trace["dut"], WATTS)
    assert set(trace.counters["dut current", "A"]) == {0.5}


def test_flight_recorder_polls_until_a_session_wants_the_buffer(local, traced, folder):
    meter = local.add(power2=964, current3=1)
    before = meter.settings
    daemon = local.start("daemon", "--flight-recorder", "1M", "--snapshot-dir", folder)
    traced.wait_for_source("railtrace")
    assert meter.times == []
    for _ in range(2):
        assert traced.record(session_config(ms=400))["dut"].description["buffered"]
        wait_for(lambda: meter.settings == before, "the settings to be put back")
    daemon.send_signal(signal.SIGUSR1)
    rail = Trace(wait_for(lambda: list(folder.glob("*signal*.pftrace")), "a snapshot")[0])["dut"]
    assert_steady(rail, POLLED_W)
    assert len(rail.times) <= rail.seconds * 10 + 3
    daemon.terminate()
    daemon.finish()


def test_simulated_buffer_gives_the_exact_integral(agent, folder, processes):
    path = folder / "trace"
    processes.start(RAILTRACE, "record", "--sim-buffer", "20k", "-d", "300ms", "-o", path).finish()
    trace = Trace(path)
    rail = trace["sim.buffered"]

    def joules(time_ns):
        phase = 2 * math.pi * (time_ns % (20 * MS)) / (20 * MS)
        return time_ns / 1e9 - 0.5 * math.cos(phase) / (2 * math.pi * 50)

    assert rail.joules == approx(joules(rail.times[-1]) - joules(rail.times[0]), abs=2e-6)
    assert len(rail.times) + trace.status["dropped_samples"] == round(rail.seconds * 20000) + 1
    report = json.loads(processes.start(RAILTRACE, "report", "--json", path).finish().out)
    assert report["rails"][0]["simulated"]
