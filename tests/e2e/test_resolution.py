# SPDX-License-Identifier: Apache-2.0
"""No figure claims more than its meter resolves, and what is unknown is not zero."""

import csv
import io
import random
import time

import pytest
from fixtures.marks import send
from fixtures.rapl import zone
from fixtures.synthetic import BEGIN, S, describe, event, mark, note, rails, region, steady
from fixtures.system import RAILTRACE, now_ns
from pytest import approx

MS = S // 1000


def counter_meter(sysfs, file, **more):
    sysfs.hwmon(None, name="meter", energy1_label="rail", energy1_input=file.path, **more)


def stepping(watts, update_ms, seconds, period_ms=10, phase_ms=0):
    """A counter that moves every update_ms, as samples from 100 s on."""

    def uj(ms):
        return round(watts * 1e3 * ((ms + phase_ms) // update_ms * update_ms))

    times = range(0, round(seconds * 1000) + 1, period_ms)
    return [rails(100 * S + ms * MS, {0: uj(ms)}, {0: "rail"}) for ms in times]


def exported(reader, packets, *flags):
    return list(csv.DictReader(io.StringIO(reader.run("export", packets, *flags).out)))


def powers(rows):
    return [float(row["power_w"]) for row in rows if row["power_w"]]


def gap_from(rail, start_s, cause):
    values = {"rail": rail, "session_uuid": 7, "cause": cause, "start_ns": round(start_s * S)}
    return event("railtrace", BEGIN, round(start_s * S), "gap", **values)


def test_counter_that_moves_once_a_second(agent, sysfs, live, reader, folder):
    counter = live.new().counter(10, base_uj=10**9, update_ms=1000)
    counter_meter(sysfs, counter)
    recording = agent.start_recording("--marks", "own")
    time.sleep(1.3)
    start_ns = now_ns()
    send(folder / "own", f"begin 1 {start_ns} job", f"end 1 {start_ns + 350 * MS}")
    time.sleep(2.5)
    trace = recording.stop()
    assert trace["rail"].gaps == []
    assert trace["rail"].description["resolution_ns"] == approx(S, rel=0.1)
    assert recording.table["rail"][1:] == approx([10, 10], rel=0.1)

    report = reader.report(trace.path)
    (rail,), (job,) = report["rails"], report["regions"]
    assert [rail["mean_w"], rail["peak_w"]] == approx([10, 10], rel=0.1)
    assert [rail["resolution_ns"] / S, rail["resolution_j"]] == approx([1, 10], rel=0.1)
    low, high = job["bounds_j"]["rail"]
    assert low <= 3.5 <= high <= 20.001 and job["energy_j"]["rail"] == approx(3.5, rel=0.1)
    assert job["doubts"]["rail"] == ["too_short"]
    assert any("job" in text and "at least" in text for text in report["warnings"])


@pytest.mark.parametrize("phase_ms", [0, 30, 64])
@pytest.mark.parametrize(
    "update_ms, period_ms, stated",
    [(65.535, 10, 0), (65.535, 70, 65.535), (1000, 10, 0), (13, 10, 0)],
)
def test_steady_load_is_flat_in_peak_and_export(reader, update_ms, period_ms, stated, phase_ms):
    packets = stepping(100, update_ms, 12, period_ms, phase_ms)
    packets += [describe("rail", method="counter", update_ns=round(stated * MS))]
    assert reader.report(packets)["rails"][0]["peak_w"] == approx(100, rel=0.01)
    for flags in [(), ("--period", "25ms")]:
        rows = exported(reader, packets, *flags)
        watts = powers(rows)
        assert max(watts) < 104 and sorted(watts)[len(watts) // 2] == approx(100, rel=0.02)
        true_j = 0.1 * ((12000 // period_ms * period_ms + phase_ms) // update_ms) * update_ms
        true_j -= 0.1 * (phase_ms // update_ms) * update_ms
        assert sum(float(row["interval_j"]) for row in rows) == approx(true_j, abs=1e-5)


def test_real_step_survives_a_slow_counter(reader):
    totals = [0, 1, 2, 3, 13, 23, 24, 25, 26]
    packets = [
        rails(100 * S + ms * MS, {0: totals[ms // 1000] * 10**6}, {0: "rail"})
        for ms in range(500, 8500, 10)
    ]
    assert reader.report(packets)["rails"][0]["peak_w"] == approx(10, rel=0.01)
    assert powers(exported(reader, packets)) == approx([1, 1, 1, 10, 10, 1, 1, 1], rel=0.02)


def test_rail_that_is_off_between_bursts_keeps_them_sharp(reader):
    def uj(ms):
        return 5000 * (ms // 500 * 100 + min(ms % 500, 100))

    packets = [rails(100 * S + ms * MS, {0: uj(ms)}, {0: "rail"}) for ms in range(0, 2101, 10)]
    report = reader.report(packets + region(1, "off", 100.7, 100.9))
    assert report["rails"][0]["peak_w"] == approx(5)
    assert report["regions"][0]["bounds_j"]["rail"] == approx([0, 0], abs=2e-6)
    assert set(powers(exported(reader, packets))) == {0, 5}


def test_region_that_the_counter_has_not_reported_yet_has_no_upper_bound(reader):
    report = reader.report(stepping(10, 1000, 3.9) + region(1, "last", 103.2, 103.55))
    (last,) = report["regions"]
    assert last["bounds_j"]["rail"] == [0, None] and "unreported" in last["doubts"]["rail"]
    assert last["energy_j"]["rail"] == approx(3.5, rel=0.02)


def test_counter_that_never_moves_gives_no_mean_and_no_region(reader):
    report = reader.report(steady({"rail": 0}) + region(1, "job", 102, 105))
    assert (report["rails"][0]["mean_w"], report["rails"][0]["peak_w"]) == (None, None)
    assert report["regions"][0]["energy_j"] == {"rail": None}


@pytest.mark.parametrize("update_ms, flags", [(1000, []), (0, ["--rate", 1])])
def test_two_kilowatts_are_no_garbage(agent, sysfs, live, update_ms, flags):
    counter_meter(sysfs, live.new().counter(2000, update_ms=update_ms))
    recording = agent.start_recording("-d", "3.3s", *flags)
    assert recording.finish()["rail"].gaps == []
    assert recording.table["rail"][1] == approx(2000, rel=0.1)


@pytest.mark.parametrize("update_ms", [0, 1000])
def test_trigger_fires_above_the_power_and_not_above_a_step(agent, sysfs, live, update_ms):
    counter_meter(sysfs, live.new().counter(2000, update_ms=update_ms))
    agent.config.write_text(
        "[trigger low]\nrail = rail\nabove = 1500W\n[trigger high]\nrail = rail\nabove = 4000W\n"
        "for = 100ms\n"
    )
    daemon = agent.start("daemon")
    daemon.wait_to_say("trigger low fired")
    time.sleep(1.2)
    assert "trigger high" not in daemon.stop().err


def test_offset_does_not_hide_the_steps_of_a_slow_counter(agent, sysfs, live):
    counter_meter(sysfs, live.new().counter(10, base_uj=10**9, update_ms=500))
    agent.config.write_text("[rail rail]\noffset = 2W\n")
    recording = agent.start_recording("-d", "2.3s")
    recording.finish()
    assert recording.table["rail"][1:] == approx([12, 12], rel=0.1)


def test_counter_that_reads_0_before_its_real_value(agent, sysfs, live):
    counter = live.new().text(0)
    counter_meter(sysfs, counter)
    recording = agent.start_recording()
    counter.wait_for_reads(100)
    counter.counter(1, base_uj=900 * 10**6).wait_for_reads(100)
    rail = recording.stop()["rail"]
    assert rail.causes == ["reset"] and 0.9 < rail.joules < rail.seconds
    assert recording.table["rail"][1] == approx(1, rel=0.05)


def test_counter_that_freezes_is_told(agent, sysfs, live, reader):
    counter = live.new().counter(10)
    counter_meter(sysfs, counter)
    recording = agent.start_recording()
    counter.wait_for_reads(50)
    counter.text(int(counter.path.read_text()) + 10**6)
    time.sleep(1.5)
    trace = recording.stop()
    assert "The counter of rail stood still" in recording.process.out
    report = reader.report(trace.path)
    assert any("stood still" in text for text in report["warnings"])
    assert report["rails"][0]["bounds_j"][1] is None


@pytest.mark.parametrize("period_ms, moves", [(500, 2), (5000, 3)])
def test_freeze_after_a_few_slow_samples_is_told(reader, period_ms, moves):
    packets = [
        rails(100 * S + i * period_ms * MS, {0: 10_000 * period_ms * min(i, moves)}, {0: "rail"})
        for i in range(10)
    ]
    assert any("stood still" in text for text in reader.report(packets)["warnings"])


def test_long_region_in_a_freeze_is_not_called_too_short(reader):
    packets = [
        rails(100 * S + ms * MS, {0: 10_000 * min(ms, 1000)}, {0: "rail"})
        for ms in range(0, 4001, 10)
    ]
    (job,) = reader.report(packets + region(1, "job", 102, 103))["regions"]
    assert job["doubts"]["rail"] == ["unreported"]


def test_jump_after_a_freeze_is_told_as_too_high(reader):
    def uj(ms):
        return 1000 * min(ms, 500) if ms < 2000 else 10**9 + 1000 * ms

    packets = [rails(100 * S + ms * MS, {0: uj(ms)}, {0: "rail"}) for ms in range(0, 3001, 10)]
    assert any("One reading of rail" in text for text in reader.report(packets)["warnings"])


def test_single_move_of_a_slow_counter_gives_no_power(reader):
    packets = stepping(10, 1000, 0.35, phase_ms=900)
    report = reader.report(packets)
    (rail,) = report["rails"]
    assert (rail["energy_j"], rail["mean_w"], rail["peak_w"]) == (10, None, None)
    (warning,) = report["warnings"]
    assert "moved only once" in warning and "at least 10 s" in warning
    assert powers(exported(reader, packets)) == []


def test_integrated_gpu_that_powers_down_has_not_frozen(agent, sysfs, live, reader):
    gpu = live.new().counter(1, base_uj=10**9)
    zone(sysfs, 0, "package-0", live.new().counter(10, base_uj=10**9).path)
    zone(sysfs, "0:1", "uncore", gpu.path)
    recording = agent.start_recording()
    gpu.wait_for_reads(30)
    gpu.text(int(gpu.path.read_text()) + 10**5)
    time.sleep(1.3)
    report = reader.report(recording.stop().path)
    assert "uncore" not in " ".join(report["warnings"])
    assert "stood still" not in recording.process.out
    assert report["rails"][1]["bounds_j"][1] is not None


def test_integrated_gpu_that_stays_off_reads_0_with_no_warning(agent, sysfs, live, reader):
    zone(sysfs, 0, "package-0", live.new().counter(10, base_uj=10**9).path)
    zone(sysfs, "0:1", "uncore", 10**9)
    report = reader.report(agent.record().path)
    assert report["rails"][1]["mean_w"] == 0 and "uncore" not in " ".join(report["warnings"])


def test_short_bursts_of_a_part_that_powers_down_are_no_slow_updates(reader):
    packets = stepping(0.01, 700, 5, phase_ms=300)
    packets += [describe("rail", method="counter", update_ns=MS, powers_down=True)]
    report = reader.report(packets + region(1, "off", 101.2, 101.7) + region(2, "on", 101, 101.2))
    # Each burst is 7 mJ, within one sample of 10 ms and one update of 1 ms.
    assert 7 / 11 <= round(report["rails"][0]["peak_w"], 4) <= 0.7
    bounds = {entry["name"]: entry["bounds_j"]["rail"] for entry in report["regions"]}
    assert bounds == {"off": approx([0, 0], abs=2e-6), "on": approx([7e-3, 7e-3], abs=2e-6)}
    assert "rail" not in " ".join(report["warnings"])


def test_five_minute_mean_is_called_that(agent, sysfs, reader):
    files = {"power1_average": 250 * 10**6, "power1_average_interval": 300_000}
    sysfs.hwmon(None, name="power_meter", **files)
    (warning,) = reader.report(agent.record().path)["warnings"]
    assert "gives a mean over 300 s" in warning
    note = describe("rail", method="power", update_ns=300 * S, averages=True)
    warnings = reader.report(steady({"rail": 250}, 3600) + [note])["warnings"]
    assert any("is a mean over 300 s" in text for text in warnings)


def test_counter_that_freezes_and_catches_up_has_no_spike(reader):
    def uj(ms):
        return 10_000 * (1000 if 1000 < ms < 1600 else ms)

    packets = [rails(100 * S + ms * MS, {0: uj(ms)}, {0: "rail"}) for ms in range(0, 3001, 10)]
    assert reader.report(packets)["rails"][0]["peak_w"] == approx(10, rel=0.02)


@pytest.mark.parametrize("garbage", [2**32 - 1, 2**31 - 1, 2**32 - 5, -(2**31), 65_535_000])
def test_polled_error_code_is_a_gap(agent, sysfs, live, garbage):
    power = live.new().text(1_000_000)
    sysfs.meter("rail", power.path)
    recording = agent.start_recording()
    power.wait_for_reads(10)
    power.text(garbage).wait_for_reads(2)
    power.text(1_000_000).wait_for_reads(10)
    trace = recording.stop()
    rail = trace["rail"]
    assert trace.names == ["rail"] and rail.causes == ["bad_value"]
    assert rail.joules == approx(rail.seconds - rail.gap_seconds, abs=2e-6)


def test_lone_spike_that_holds_much_of_the_energy_is_told(reader):
    def uj(ms):
        return 1000 * ms + (40 * 10**6 if ms > 1500 else 0)

    packets = [rails(100 * S + ms * MS, {0: uj(ms)}, {0: "rail"}) for ms in range(0, 3001, 10)]
    (warning,) = reader.report(packets)["warnings"]
    assert "One reading of rail" in warning and "93%" in warning


def test_polled_9_microwatts_at_1_khz(agent, sysfs, reader):
    sysfs.meter("rail", 9)
    recording = agent.start_recording("--rate", 1000, "-d", "500ms")
    trace = recording.finish()
    assert recording.table["rail"][1:] == approx([9e-6, 9e-6], rel=1e-3)
    (rail,) = reader.report(trace.path)["rails"]
    assert [rail["mean_w"], rail["peak_w"]] == approx([9e-6, 9e-6], rel=1e-3)
    assert rail["energy_j"] == approx(9e-6 * trace["rail"].seconds, rel=1e-4)
    # Stock Perfetto sees the whole microjoules.
    assert trace["rail"].joules == int(9 * trace["rail"].seconds) / 1e6


def test_older_trace_in_whole_microjoules_has_no_false_peak(reader):
    packets = [rails(100 * S + ms * MS, {0: 9 * ms // 1000}, {0: "rail"}) for ms in range(3001)]
    (rail,) = reader.report(packets + [describe("rail", method="power")])["rails"]
    assert [rail["mean_w"], rail["peak_w"]] == approx([9e-6, 9e-6], rel=0.02)


def import_watts(processes, folder, watts, rate_hz):
    log, trace = folder / "log.csv", folder / "log.pftrace"
    log.write_text(
        "time (s),power (W)\n" + "".join(f"{i / rate_hz:.5f},{w}\n" for i, w in enumerate(watts))
    )
    processes.start(RAILTRACE, "import", log, "-o", trace).finish()
    return trace


def test_floor_of_9_microwatts_beside_a_burst_at_100_khz(processes, folder, reader):
    watts = [0.0317 if 1000 <= i < 2000 else 9e-6 for i in range(10001)]
    trace = import_watts(processes, folder, watts, 100_000)
    merged, again = folder / "merged.pftrace", folder / "again.pftrace"
    processes.start(RAILTRACE, "merge", "-o", merged, trace).finish()
    reader.run("export", trace, "-o", folder / "out.csv")
    processes.start(RAILTRACE, "import", folder / "out.csv", "-o", again).finish()
    for path in (trace, merged, again):
        (floor,) = reader.report(path, "--from", "20ms", "--to", "70ms")["rails"]
        assert [floor["mean_w"], floor["peak_w"]] == approx([9e-6, 9e-6], rel=1e-4)
        assert floor["energy_j"] == approx(0.45e-6, rel=1e-4)
        low, high = floor["bounds_j"]
        assert low <= 0.45e-6 <= high
    assert powers(exported(reader, trace))[2000:] == approx([9e-6] * 8000, rel=1e-4)
    assert powers(exported(reader, trace, "--period", "1ms"))[21:] == approx([9e-6] * 79, rel=1e-4)


def test_noise_around_a_small_load_shows_its_net_energy(processes, folder, reader):
    chance = random.Random(1)
    noise = [chance.uniform(-5e-3, 5e-3) for _ in range(5000)]
    # Each value comes twice with opposite signs, so that the noise adds up to nothing.
    watts = [1e-4, *(1e-4 + n for n in noise + [-n for n in noise]), 1e-4]
    trace = import_watts(processes, folder, watts, 1000)
    forward, reverse = reader.report(trace)["rails"]
    assert forward["energy_j"] > 8e-3 and forward["net_energy_j"] == approx(1.0001e-3, rel=1e-3)
    assert reverse["net_energy_j"] is None
    assert "net energy is 1.000 mJ" in reader.run("report", trace).out


def test_mean_counts_a_suspend_that_the_counter_ran_through(reader):
    awake = [(100, 101.5), (107.5, 109), (115, 116.5)]
    packets, joules = [], 0.0
    for start, end in awake:
        packets += [
            rails(round((start + i / 2) * S), {0: round((joules + i) * 1e6)}, {0: "rail"})
            for i in range(4)
        ]
        joules += 3 + 0.3
    packets += [gap_from("rail", 101.5, "suspend"), gap_from("rail", 109, "suspend")]
    (rail,) = reader.report(packets)["rails"]
    assert [rail["energy_j"], rail["mean_w"], rail["peak_w"]] == approx([9.6, 9.6 / 16.5, 2])


def test_mean_leaves_out_a_gap_whose_energy_is_unknown(reader):
    totals = {100: 0, 101: 2, 102: 4, 108: 4, 109: 6, 110: 8}
    packets = [rails(t * S, {0: j * 10**6}, {0: "rail"}) for t, j in totals.items()]
    assert reader.report(packets + [gap_from("rail", 102, "suspend")])["rails"][0]["mean_w"] == 2


def test_span_that_touches_a_gap_is_open_and_names_that_gaps_cause(reader):
    packets = steady({"rail": 2})
    packets += [gap_from("rail", 101, "stall"), gap_from("rail", 106, "suspend")]
    report = reader.report(packets + region(1, "job", 105, 108), "--from", "4s")
    (rail,) = report["rails"]
    assert (rail["bounds_j"][1], rail["gap_cause"]) == (None, "suspend")
    assert report["regions"][0]["gap_causes"] == {"rail": "suspend"}
    assert "suspend" in report["warnings"][0]
    assert "has a gap (suspend)" in reader.run("report", packets + region(1, "job", 105, 108)).out
    (rail,) = reader.report(packets, "--from", "2s", "--to", "5.5s")["rails"]
    assert (rail["bounds_j"], rail["gap_cause"]) == (approx([6, 8], abs=2e-6), None)


def test_region_that_lacks_an_edge_stays_out_of_sums(reader):
    marks = region(1, "job", 101, 102, set="all") + [mark(BEGIN, 103, "job", id=2, set="all")]
    report = reader.report(steady({"rail": 2}) + marks + [mark(BEGIN, 104, "open", id=3)])
    job, unfinished = report["names"]
    for entry in (job, report["sets"][0]):
        assert (entry["count"], entry["left_out"], entry["duration_ns"]) == (1, 1, S)
        assert entry["energy_j"] == {"rail": 2}
    assert (unfinished["count"], unfinished["energy_j"]) == (0, {"rail": None})
    assert report["regions"][1]["bounds_j"]["rail"][1] is None


def test_battery_that_changes_to_its_gauge_has_one_mean(agent, sysfs, live, reader):
    # A gauge counts microwatt hours, and a falling one is a counter of negative power.
    energy = live.new().counter(-12 / 3600, base_uj=50 * 10**6)
    files = {"type": "Battery", "status": "Full", "present": 1, "voltage_now": 12 * 10**6}
    sysfs.power_supply("BAT0", power_now=0, energy_now=energy.path, **files)
    recording = agent.start_recording("--rate", 20)
    recording.process.wait_to_say("reports no power")
    time.sleep(1.5)
    trace = recording.stop()
    assert trace["BAT0"].causes == ["no_data"]
    mean_w = reader.report(trace.path)["rails"][0]["mean_w"]
    assert [recording.table["BAT0"][1], mean_w] == approx([12, 12], rel=0.05)


def test_first_cause_is_that_of_the_earliest_gap(reader):
    """The samples run from 100 s to 110 s."""

    def first_cause(*gaps):
        packets = steady({"rail": 1})
        for start_s, cause in gaps:
            values = {"rail": "rail", "session_uuid": 7, "start_ns": start_s * S}
            packets.append(note("gap", start_s * S, cause=cause, **values))
        return reader.report(packets)["rails"][0]["gap_cause"]

    leading, inner, trailing = (99, "no_data"), (104, "suspend"), (110, "read_error")
    assert first_cause(leading, trailing) == first_cause(leading, inner, trailing) == "no_data"
    assert first_cause(inner, trailing) == "suspend"
    assert first_cause(trailing) == "read_error"
