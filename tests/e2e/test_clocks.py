# SPDX-License-Identifier: Apache-2.0
"""Doubt about time: in reports, and when merge lines up the traces of two machines."""

import random
import struct

import pytest
from fixtures.perfetto import session_config
from fixtures.synthetic import (
    BEGIN,
    BOOTTIME,
    INSTANT,
    REALTIME,
    S,
    clocks,
    counter,
    describe,
    field,
    gap,
    mark,
    note,
    packet,
    rails,
    region,
    steady,
)
from fixtures.system import RAILTRACE
from fixtures.trace import Trace
from pytest import approx

MS = 10**6
NOON = 1_800_000_000 * S


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def at_noon(boot_s, late_ns=0):
    return [clocks({BOOTTIME: boot_s * S, REALTIME: NOON + late_ns})]


def fine(name, watts, start_s, seconds=10, uuid=8):
    """A sample every 10 ms."""
    return [
        rails(start_s * S + n * 10 * MS, {0: watts * n * 10**4}, {0: name}, uuid=uuid)
        for n in range(seconds * 100 + 1)
    ]


def boot(number):
    return [note("status", boot_id=number)]


def device():
    return fine("cpu", 1, 100, uuid=7) + region(1, "job", 102, 105)


def merge(reader, *arguments, status=0):
    """Lists of packets among the arguments become files. Gives the output and the messages."""
    words = [reader.save(word) if isinstance(word, list) else word for word in arguments]
    out = reader.save([b"older"])
    done = reader.processes.start(RAILTRACE, "merge", "-o", out, *words).finish(status)
    if status:
        assert out.read_bytes() == b"older"
    return out, done.err


def test_timing_uncertainty_is_the_greatest_stated_and_widens_regions(reader):
    packets = fine("cpu", 2, 100, uuid=7) + fine("old", 2, 100) + region(1, "r", 102, 105)
    packets += [describe("cpu", time_uncertainty_ns=ms * MS) for ms in (1, 25, 3)]
    report = reader.report(packets)
    assert {rail["name"]: rail["time_uncertainty_ns"] for rail in report["rails"]} == {
        "cpu": 25 * MS,
        "old": None,
    }
    (entry,) = report["regions"]
    assert entry["energy_j"] == {"cpu": 6, "old": 6} and entry["doubts"]["cpu"] == []
    # Each edge may be 25 ms off, and the next sample is then 30 ms from it.
    assert entry["bounds_j"]["cpu"] == approx([6 - 2 * 0.06, 6 + 2 * 0.06], abs=2e-6)
    assert entry["bounds_j"]["old"] == approx([6, 6], abs=2e-6)
    lines = reader.run("report", packets).out.splitlines()
    assert lines[2].endswith("TIME ERROR") and lines[3].endswith("25.00 ms")


def test_time_error_is_shown_only_if_it_can_change_a_figure(reader):
    packets = fine("cpu", 2, 100, uuid=7) + [describe("cpu", time_uncertainty_ns=MS)]
    assert "TIME ERROR" not in reader.run("report", packets).out
    assert "TIME ERROR" in reader.run("report", packets + region(1, "r", 102, 102.5)).out
    assert "TIME ERROR" in reader.run("report", packets, "--to", "500ms").out


@pytest.mark.parametrize(
    "span, bounds, doubts",
    [
        ((101, 103.7), (1, None), ["gap"]),
        ((105.2, 108), (1, None), ["gap"]),
        ((100.2, 103), (1, 4), []),
        ((107, 109.8), (1, 4), []),
        ((106.9, 107.1), (0, 2), ["too_short"]),
    ],
)
def test_what_lies_within_the_uncertainty_of_an_edge_counts(reader, span, bounds, doubts):
    packets = steady({"cpu": 1}) + [describe("cpu", time_uncertainty_ns=S // 2), gap("cpu", 104)]
    (entry,) = reader.report(packets + region(1, "r", *span))["regions"]
    assert entry["bounds_j"]["cpu"] == approx(bounds, abs=2e-6)
    assert entry["doubts"]["cpu"] == doubts


@pytest.mark.parametrize("span", [(100.2, 103), (107, 109.8)])
def test_region_that_the_other_machine_may_not_have_recorded_is_partial(reader, span):
    flags = ["--offset", "0", "--doubt", "500ms"]
    out, _ = merge(reader, region(1, "r", *span), *flags, steady({"wall": 1}))
    assert reader.report(out)["regions"][0]["doubts"]["wall"] == ["partial", "aligned"]


def board_clock():
    """It counts microseconds and gains 80 ppm. After 20 s it is set to 3 hours."""
    packets = [
        note("clock", clock_uuid=5, name="ip:acme", ticks_per_second=1e6, max_drift_ppm=500.0)
    ]
    for least, greatest in ((300_000, 2 * MS), (200_000, 5 * MS)):
        latencies = {"least_latency_ns": least, "greatest_latency_ns": greatest}
        packets.append(note("clock_reading", clock_uuid=5, way="batch", **latencies))
    for second in range(-20, 101):
        time_ns, ticks = (100 + second) * S, (10800 if second >= 0 else 50) * 10**6
        point = {"earliest_ns": time_ns - 100_000, "latest_ns": time_ns + 100_000}
        point |= {"ticks": ticks + second * 1_000_080} | ({} if second else {"step": True})
        packets.append(note("sync", time_ns, clock_uuid=5, way="batch", **point))
    return packets + [describe("cpu", clock_uuid=5, time_uncertainty_ns=MS)]


def test_report_lists_foreign_clocks_from_records_in_any_order(reader):
    packets = steady({"cpu": 1}) + board_clock() * 2
    random.Random(1).shuffle(packets)
    report = reader.report(packets)
    (clock,) = report["clocks"]
    assert (clock["name"], clock["sync_points"], clock["steps"]) == ("ip:acme", 121, 1)
    assert clock["clock_uuid"] == report["rails"][0]["clock_uuid"] == "5"
    assert clock["offset_ns"] == approx(200 * S - (10800 * S + 100 * 1_000_080_000), abs=1000)
    assert clock["offset_uncertainty_ns"] == approx(101_000, abs=1000)
    assert (clock["drift_ppm"], clock["drift_uncertainty_ppm"]) == approx((80, 2), abs=0.05)
    assert clock["readings"] == [
        {"way": "batch", "least_latency_ns": 200_000, "greatest_latency_ns": 5 * MS}
    ]
    text = reader.run("report", packets).out
    assert "+80.0 +- 2.0 ppm" in text and "batch 200 us to 5 ms" in text
    assert "ip:acme stepped" in text


@pytest.mark.parametrize(
    "flags, doubt_ms, words",
    [
        (["--wall-clock", "25ms"], 25, "never differ by more than 25 ms"),
        ([], 100, "100 ms (a guess: set --wall-clock)"),
        (["--offset", "-4900s", "--doubt", "25ms", "--max-drift", "0"], 25, "a given offset"),
        # 200 ppm of 10 s.
        (["--offset=-4900", "--doubt", "23ms"], 25, "a drift of at most 200 ppm"),
        (["--sync", "5005s=104.976s..105.024s"], 25, "by given times"),
        (["--mark", "go", "--doubt", "24ms"], 25, "by marks"),
    ],
)
def test_each_way_of_aligning_moves_the_rig_and_states_its_doubt(reader, flags, doubt_ms, words):
    first = device() + at_noon(100) + boot(1) + [mark(INSTANT, 105, "go")]
    rig = fine("wall", 3, 5000) + at_noon(5000) + boot(2) + [mark(INSTANT, 5005, "go")]
    out, said = merge(reader, first, *flags, rig + region(1, "own", 5002, 5005))
    assert f"by -4900.000000 s: aligned to within {doubt_ms} ms" in said and words in said

    report = reader.report(out)
    cpu, wall = (by_name(report["rails"])[name] for name in ("cpu", "wall"))
    assert (wall["first_ns"], wall["last_ns"]) == approx((100 * S, 110 * S), abs=2000)
    assert wall["time_uncertainty_ns"] == approx(doubt_ms * MS, abs=3000)
    assert (wall["energy_j"], cpu["time_uncertainty_ns"], report["total"]) == (30, None, None)
    assert any(words in warning for warning in report["warnings"])

    # Only a rail from the other machine than the region's is in doubt.
    job, own = (by_name(report["regions"])[name] for name in ("job", "own"))
    slack_s = 2 * (doubt_ms // 10 + 1) / 100
    assert job["bounds_j"]["cpu"] == approx([3, 3], abs=2e-6)
    assert job["bounds_j"]["wall"] == approx([3 * (3 - slack_s), 3 * (3 + slack_s)], abs=2e-6)
    assert own["bounds_j"]["wall"] == approx([9, 9], abs=2e-6)
    assert own["bounds_j"]["cpu"] == approx([3 - slack_s, 3 + slack_s], abs=2e-6)
    assert (job["doubts"], own["doubts"]) == (
        {"cpu": [], "wall": ["aligned"]},
        {"cpu": ["aligned"], "wall": []},
    )

    trace = Trace(out)
    (clock,), (sync,) = trace.named("clock"), trace.named("sync")
    assert str(clock["clock_uuid"]) == str(sync["clock_uuid"]) == wall["clock_uuid"]
    assert sync["earliest_ns"] < sync["ticks"] - 4900 * S < sync["latest_ns"]
    assert sum(p.HasField("clock_snapshot") for p in trace.packets) == 1


def bursts_joules(seconds):
    """5 W in the first half of each second, and else 1 W."""
    return seconds + 4 * (seconds // 1 * 0.5 + min(seconds % 1, 0.5))


@pytest.mark.parametrize("seed", range(4))
def test_regions_around_marks_give_drift_and_bounds_that_hold(reader, seed):
    """Either machine's region encloses the other's mark, as it would an ssh command."""
    chance = random.Random(seed)
    drift = chance.uniform(-150e-6, 150e-6)

    def on_rig(seconds):
        return 9000 + seconds * (1 + drift)

    def shared(start, outer):
        begin = start + chance.uniform(0, 0.002)
        if outer:
            return start, start + 0.004
        return begin, begin + seed // 2 * 0.002

    def write(number, start, end):
        return region(number, "sync", start, end) if end > start else [mark(INSTANT, start, "sync")]

    times = [100 + n / 20 for n in range(2401)]
    rig = [
        rails(round(on_rig(t) * S), {0: int(bursts_joules(t) * 1e6)}, {0: "wall"}) for t in times
    ]
    first = []
    for number, start in enumerate((101, 160, 219), 1):
        first += write(number, *shared(start, seed % 2))
        rig += write(number, *map(on_rig, shared(start, not seed % 2)))
    for number in range(10, 210):
        start = chance.uniform(101, 210)
        first += region(number, "job", start, start + chance.uniform(0, 8))

    out, _ = merge(reader, first, "--mark", "sync", rig)
    report = reader.report(out)
    (clock,), (rail,) = report["clocks"], report["rails"]
    assert abs(clock["drift_ppm"] - drift * 1e6) <= clock["drift_uncertainty_ppm"] < 40
    errors = [abs(ns - t * S) for ns, t in zip(Trace(out)["wall"].times, times, strict=True)]
    assert max(errors) <= rail["time_uncertainty_ns"] < 3 * MS
    jobs = [entry for entry in report["regions"] if entry["name"] == "job"]
    assert len(jobs) == 200
    for job in jobs:
        low, high = job["bounds_j"]["wall"]
        assert low <= bursts_joules(job["end_ns"] / S) - bursts_joules(job["start_ns"] / S) <= high


def test_doubt_survives_further_merges_and_adds_up_only_between_machines(reader):
    exact = ["--max-drift", "0", "--doubt"]
    rig = fine("wall", 1, 5000) + [describe("wall", 8, time_uncertainty_ns=2 * MS)]
    once, _ = merge(reader, device(), "--offset", "-4900s", *exact, "13ms", rig)
    # The same uuid, which must not take the doubt with it.
    twice, _ = merge(reader, fine("twin", 1, 100), once)
    host = fine("host", 1, 700, uuid=9) + region(1, "hosts", 702, 705)
    thrice, _ = merge(reader, host, twice, "--offset", "600s", *exact, "32ms")

    report = reader.report(thrice)
    assert {rail["name"]: rail["time_uncertainty_ns"] for rail in report["rails"]} == {
        "host": None,
        "cpu": approx(32 * MS, abs=10),
        "twin": approx(32 * MS, abs=10),
        "wall": approx((32 + 13 + 2) * MS, abs=20),
    }
    slack = {
        entry["name"]: {rail: round(high - 3, 3) for rail, (_, high) in entry["bounds_j"].items()}
        for entry in report["regions"]
    }
    assert slack == {
        "job": {"cpu": 0, "twin": 0, "wall": 2 * 0.02, "host": 2 * 0.04},
        "hosts": {"cpu": 2 * 0.04, "twin": 2 * 0.04, "wall": 2 * 0.05, "host": 0},
    }


def test_gaps_counters_and_sync_points_move_with_their_rails(reader):
    rig = steady({"cpu": 1}) + [gap("cpu", 104), counter(103 * S, 4.75)] + board_clock()
    flags = ["--sync", "100s=1100s", "--sync", "110s=1110.001s", "--doubt", "50us"]
    out, said = merge(reader, fine("other", 1, 1100), *flags, rig)
    assert "a drift of -100.0 +- 10.0 ppm" in said
    reader.run("verify", out, "--strict")

    rows = [row.split(",") for row in reader.run("export", out, "--rails", "cpu").out.split()]
    (after_gap,) = [int(row[-1]) for row in rows if row[7] == "1"]
    assert after_gap == approx(1105 * S + MS // 2, abs=10)
    trace = Trace(out)
    (volts,) = [p for p in trace.packets if struct.pack("<d", 4.75) in p.SerializeToString()]
    assert volts.timestamp == approx(1103 * S + 300_000, abs=10)
    (step,) = [sync for sync in trace.named("sync") if "step" in sync]
    assert (step["earliest_ns"], step["latest_ns"]) == approx(
        (1100 * S - 150_000, 1100 * S + 150_000), abs=100
    )


def test_open_region_ends_with_its_own_stream(reader):
    short = steady({"cpu": 1}) + [describe("cpu"), mark(BEGIN, 104, "open", id=1)]
    out, _ = merge(reader, short, steady({"long": 2}, seconds=60, uuid=8))
    (entry,) = reader.report(out)["regions"]
    assert (entry["end_ns"], entry["energy_j"]) == (110 * S, {"cpu": 6, "long": 12})


@pytest.mark.parametrize(
    "first, second, start_s, words",
    [
        (at_noon(100), at_noon(103, 3 * S), 100, ""),
        (at_noon(100), [], 100, ""),
        (at_noon(100), at_noon(103), 100, "is taken to be from the same boot"),
        (at_noon(100) + boot(1), at_noon(103) + boot(2), 97, "by the wall clocks"),
        # One boot, whose wall clock was set between the two traces, or during one.
        (at_noon(100) + boot(1), at_noon(100, 60 * S) + boot(1), 100, "date it 60 s apart"),
        (at_noon(100) + at_noon(105, 65 * S), at_noon(100, 60 * S), 100, ""),
        (at_noon(100) + boot(1), at_noon(100, 60 * S) + boot(2), 160, "no time in common"),
        # With a boot id on one side at most, the dates alone move nothing.
        (at_noon(100, 3600 * S), at_noon(100) + boot(1), 100, "align it with --wall-clock"),
        (at_noon(100) + boot(1), at_noon(100, 3600 * S), 100, "align it with --wall-clock"),
    ],
    ids=range(9),
)
def test_one_boot_is_told_from_two(reader, first, second, start_s, words):
    out, said = merge(reader, steady({"a": 1}) + first, steady({"b": 1}, uuid=8) + second)
    assert by_name(reader.report(out)["rails"])["b"]["first_ns"] == approx(start_s * S, abs=2)
    assert words in said if words else said == ""


def test_two_boots_are_told_apart_where_the_first_file_does_not_say(reader):
    second = steady({"b": 1}) + at_noon(100) + boot(1)
    third = steady({"c": 1}, start_s=900) + at_noon(899) + boot(2)
    report = reader.report(merge(reader, steady({"a": 1}), second, third)[0])
    assert by_name(report["rails"])["c"]["first_ns"] == approx(101 * S, abs=2)


FTRACE = [packet(field(1, b"sched"))]


def starts_s(reader, out):
    return {rail["name"]: round(rail["first_ns"] / S) for rail in reader.report(out)["rails"]}


@pytest.mark.parametrize(
    "more, words",
    [
        ([], "has no wall-clock time; say how to align it with --mark"),
        (at_noon(90) + at_noon(91, 9 * S), "was set by 8 s"),
        (at_noon(500), "300.000 s before the clock"),
        (at_noon(90) + FTRACE, "--rails-only"),
        (at_noon(90) + steady({"c": 1}, machine=4), "several machines"),
    ],
    ids=range(5),
)
def test_with_no_flag_another_boot_that_cannot_move_stays_whole(reader, more, words):
    first = steady({"a": 1}) + at_noon(100) + boot(1)
    out, said = merge(reader, first, steady({"b": 1}, uuid=8) + boot(2) + more)
    assert "left as they are" in said and words in said and "moved" not in said
    assert starts_s(reader, out)["b"] == 100 and (b"sched" in out.read_bytes()) == ("--r" in words)
    assert reader.report(out)["clocks"] == []


def test_ftrace_of_another_date_is_kept_with_advice_that_can_help(reader):
    other = at_noon(5000) + FTRACE
    out, said = merge(reader, steady({"a": 1}) + at_noon(100) + boot(1), other)
    assert "name it first" in said and b"sched" in out.read_bytes()
    out, said = merge(reader, at_noon(100) + FTRACE, other)
    assert "cannot be aligned" in said and out.read_bytes().count(b"sched") == 2
    said = merge(reader, at_noon(100) + FTRACE, "--wall-clock", "1ms", other, status=1)[1]
    assert "--same-clock" in said and "name it first" not in said


def test_files_of_one_boot_are_not_torn_apart(reader):
    a = steady({"a": 1}) + at_noon(100) + boot(1)
    b, c = (steady({name: 1}) + at_noon(90) + boot(2) for name in "bc")
    assert starts_s(reader, merge(reader, a, b, c)[0]) == {"a": 100, "b": 110, "c": 110}
    assert starts_s(reader, merge(reader, a, b + FTRACE, c)[0]) == dict.fromkeys("abc", 100)
    assert starts_s(reader, merge(reader, at_noon(90) + FTRACE, a, b)[0]) == {"a": 100, "b": 100}


@pytest.mark.parametrize(
    "more, flags, words",
    [
        ([describe("b", 8, backend="import")], ["--wall-clock", "1ms"], "has no wall-clock time"),
        (at_noon(100) + at_noon(101, 9 * S), ["--wall-clock", "1ms"], "was set by 8 s"),
        ([], ["--mark", "none"], "no instant or whole region named 'none'"),
        ([mark(INSTANT, 101, "go")], ["--mark", "go"], "say it with --doubt"),
        ([mark(INSTANT, s, "go") for s in (101, 102)], ["--mark", "go"], "cannot pair"),
        ([], ["--sync", "100=100", "--sync", "110=110.1"], "contradicts"),
        ([], ["--offset", "-103s"], "3.000 s before the clock"),
        ([packet(field(1, b"sched"))], ["--offset", "1s"], "1 packets of other data sources"),
        (steady({"c": 1}, machine=4), ["--offset", "1s"], "several machines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_aligned_is_refused(reader, more, flags, words):
    first = steady({"a": 1}) + at_noon(100) + [mark(INSTANT, 101, "go")]
    second = steady({"b": 1}, uuid=8) + more
    assert words in merge(reader, first, *flags, second, status=1)[1]
    out, said = merge(reader, first, "--same-clock", second)
    assert by_name(reader.report(out)["rails"])["b"]["first_ns"] == 100 * S
    assert "machine 4 is unaligned" in said if words == "several machines" else said == ""


def test_other_data_sources_stay_in_the_first_file_and_may_be_left_out_of_another(reader):
    first, second = (steady({name: 1}) + [packet(field(1, name.encode() * 9))] for name in "ab")
    out, said = merge(reader, first, "--offset", "1s", "--rails-only", second)
    assert b"a" * 9 in out.read_bytes() and b"b" * 9 not in out.read_bytes()
    assert "left out 1 packets" in said


def test_flags_are_for_the_next_file_or_else_for_all_without_their_own(reader):
    a, b, c, d = (steady({name: 1}) for name in "abcd")
    out, _ = merge(reader, a, b, "--offset", "2s", c, d, "--offset", "1s")
    starts = {rail["name"]: round(rail["first_ns"] / S) for rail in reader.report(out)["rails"]}
    assert starts == {"a": 100, "b": 101, "c": 102, "d": 101}


@pytest.mark.parametrize(
    "line, words",
    [
        ("a --offset 1,5s b", "decimal point"),
        ("a --offset nan b", "bad --offset"),
        ("a --sync 5s b", "the same moment in the first"),
        ("a --sync 5s=7s..6s b", "earlier end"),
        ("a --mark m --doubt -1ms b", "bad --doubt"),
        ("a --mark m --max-drift 1e9 b", "parts per million"),
        ("a --doubt 1ms b", "go with --mark"),
        ("a --wall-clock 1ms --offset 1s b", "no other way"),
        ("a --offset 1s --offset 2s b", "two offsets"),
        ("a --offset 1s b --mark m", "for no file"),
        ("--offset 1s a b --mark m", "both before and after"),
    ],
)
def test_wrong_calls(reader, line, words):
    assert words in merge(reader, *line.split(), status=2)[1]


def test_real_traces_move_whole(agent, sysfs, reader, traced):
    sysfs.hwmon(None, name="board", **{f"power{n}_input": 10**6 for n in range(1, 301)})
    agent.start("daemon").wait_to_say("connected to traced")
    wide = traced.record(session_config(ms=300)).path
    packed = agent.start_recording("--sim", "--compress", "-d", "200ms").finish().path
    flags = ["--offset", "1h", "--doubt", "1ms"]
    out, _ = merge(reader, steady({"first": 1}), wide, packed, *flags)
    reader.run("verify", out, "--strict")

    moved = by_name(reader.report(out)["rails"])
    for rail in reader.report(wide)["rails"] + reader.report(packed)["rails"]:
        after = moved[rail["name"]]
        assert after["first_ns"] == approx(rail["first_ns"] + 3600 * S, abs=1000)
        assert after["alignment_uncertainty_ns"] >= MS
        for key in ("energy_j", "samples", "gaps", "parent", "method"):
            assert after[key] == rail[key]


def test_imported_traces_align_by_their_dates_or_marks(reader, folder):
    def imported(name, start, *flags):
        rows = "".join(f"{start + second},2\n" for second in range(11))
        (folder / "meter.csv").write_text("time (s),power (W)\n" + rows)
        reader.run("import", folder / "meter.csv", "-o", name, *flags)
        return folder / name

    first = device() + at_noon(100) + [mark(INSTANT, 101, "go")]
    relative = imported("relative", 0, "--mark", "go=1s")
    assert "no wall-clock time" in merge(reader, first, relative)[1]
    for words in ([imported("dated", NOON // S)], ["--mark", "go", "--doubt", "1ms", relative]):
        report = reader.report(merge(reader, first, *words)[0])
        (meter,) = [rail for rail in report["rails"] if rail["name"] != "cpu"]
        assert meter["first_ns"] == approx(100 * S, abs=1000)
        assert report["regions"][0]["energy_j"][meter["name"]] == approx(6)
