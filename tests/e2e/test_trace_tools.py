# SPDX-License-Identifier: Apache-2.0
"""export, dump, verify and merge."""

import io
import os
import subprocess

import pandas
import pytest
from fixtures.perfetto import session_config
from fixtures.synthetic import (
    BOOTTIME,
    MONOTONIC,
    S,
    clocks,
    compressed,
    describe,
    field,
    gap,
    packet,
    rails,
    steady,
)
from fixtures.system import RAILTRACE, wait_for
from fixtures.trace import Trace
from pytest import approx


def table(reader, packets, *flags):
    return pandas.read_csv(io.StringIO(reader.run("export", packets, *flags).out))


@pytest.mark.parametrize("flags", [[], ["--period", "1s"]])
def test_energy_across_a_gap_is_empty_unless_it_was_counted(reader, flags):
    joules = {"counted": [0, 1, 3, 4], "stopped": [0, 1, 1, 2], "reset": [5, 6, 0, 1]}
    names = dict(enumerate(joules))
    packets = [
        rails((100 + t) * S, {i: joules[name][t] * 10**6 for i, name in names.items()}, names)
        for t in range(4)
    ]
    text = reader.run("export", packets + [gap("counted", 101), gap("stopped", 101)], *flags).out
    rows = pandas.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    after_gap = rows[rows.gap == "1"]
    assert dict(zip(after_gap.rail, after_gap.interval_j)) == {
        "counted": "2.000000",
        "stopped": "",
        "reset": "",
    }
    assert "" not in list(rows[rows.gap == "0"].interval_j)
    log, again = reader.folder / "exported.csv", reader.folder / "again.pftrace"
    log.write_text(text)
    reader.run("import", log, "-o", again)
    assert reader.joules(again) == {"counted": 4, "stopped": 2, "reset": 2}


def test_raw_export_is_tidy_and_in_time_order(reader):
    rows = table(
        reader,
        steady({"cpu": 2}, seconds=3)
        + steady({"gpu": 5}, seconds=1, start_s=101, uuid=8)
        + [gap("cpu", 101)],
    )
    assert (
        list(rows.rail) == ["cpu", "cpu", "gpu", "cpu", "gpu", "cpu"]
        and rows.time_s.is_monotonic_increasing
    )
    cpu = rows[rows.rail == "cpu"]
    assert list(cpu.energy_j) == [0, 2, 4, 6] and list(cpu.gap) == [0, 0, 1, 0]
    assert list(cpu.power_w.fillna(-1)) == [-1, 2, -1, 2]
    assert list(cpu.time_ns) == [second * S for second in range(100, 104)]


@pytest.mark.parametrize("period, seconds", [("300ms", 0.3), ("1s", 1), ("4s", 4), ("1m", 60)])
def test_resampling_conserves_energy_and_leaves_gaps_alone(reader, period, seconds):
    packets = [
        rails((100 + t) * S, {0: t * t * 10**6, 1: 7 * t}, {0: "ramp", 1: "tiny"})
        for t in range(11)
    ]
    rows = table(reader, packets + [gap("ramp", 105)], "--period", period)
    assert rows.time_s.is_monotonic_increasing
    assert dict(rows.groupby("rail").interval_j.sum()) == approx(
        {"ramp": 100, "tiny": 70e-6}, abs=1e-9
    )
    ramp, tiny = rows[rows.rail == "ramp"], rows[rows.rail == "tiny"]
    assert ramp[ramp.gap == 1][["time_s", "interval_s", "interval_j"]].values.tolist() == [
        [6, 1, 36 - 25]
    ]
    assert list(tiny.time_s) == approx([*(n * seconds for n in range(99) if n * seconds < 10), 10])
    if seconds == 0.3:
        assert list(ramp.energy_j[3:5]) == approx([0.9, 1 + 0.2 * 3])


def test_long_export_that_is_nearly_in_order_needs_no_temporary_file(reader):
    def block(index, steps):
        samples = [{"index": index, "timestamp_ms": 1 + ms, "energy": ms} for ms in steps]
        return rails(None, samples, {0: "fast", 1: "slow"})

    packets = []
    for start in range(0, 270_000, 1000):
        packets += [block(0, range(start, start + 1000)), block(1, [start])]
    no_room = os.environ | {"TMPDIR": "/nonexistent"}
    rows = pandas.read_csv(io.StringIO(reader.run("export", packets, env=no_room).out))
    assert dict(rows.rail.value_counts()) == {"fast": 270_000, "slow": 270}
    assert rows.time_ns.is_monotonic_increasing


def test_export_to_a_file_spares_its_input_and_an_older_file(reader, folder):
    path = reader.save(steady({"cpu": 1, "gpu": 1}))
    (folder / "t.csv").write_text("precious")
    assert "no rail in" in reader.run("export", path, "-o", "t.csv", "--rails", "npu", status=1).err
    assert (folder / "t.csv").read_text() == "precious"
    assert "is the trace itself" in reader.run("export", path, "-o", path, status=2).err
    assert "No space left" in reader.run("export", path, "-o", "/dev/full", status=1).err
    reader.run("export", path, "-o", "t.csv", "--rails", "g*")
    assert set(pandas.read_csv(folder / "t.csv").rail) == {"gpu"}


def test_dump_shows_packets_as_they_lie(reader):
    packets = [
        rails(9 * S, {0: 50}),
        rails(2 * S, {0: 70}, {0: "cpu"}, uuid=None),
        packet(field(1, b"xyz")),
    ]
    lines = reader.run("dump", packets + [compressed("zstd", [clocks({6: 5})])]).out.splitlines()
    offsets = [len(b"".join(packets[:count])) for count in range(4)]
    assert lines == [
        "0 power_rails time=9000000000 clock=6 sequence=2 session_uuid=7",
        "  energy index=0 uj=50",
        f"{offsets[1]} power_rails time=2000000000 clock=6 sequence=2 session_uuid=0",
        '  descriptor index=0 name="cpu"',
        "  energy index=0 uj=70",
        f"{offsets[2]} other field=1 bytes=5",
        f"{offsets[3]} clock_snapshot sequence=1 clock6=5",
    ]


def test_dump_shows_each_packet_of_a_pipe_as_it_comes(processes):
    process = processes.start(RAILTRACE, "dump", "-", stdin=subprocess.PIPE, bufsize=0)
    for uj in (11, 22):
        process.stdin.write(rails(S, {0: uj}))
        wait_for(lambda: f"uj={uj}" in process.out, "the packet")
    process.communicate(rails(S, {0: 33})[:-1])
    assert "cut off at byte" in process.finish().err


@pytest.mark.parametrize(
    "bad, words",
    [
        (rails(120 * S, {0: 1}), "energy falls: cpu"),
        (rails(99 * S, {0: 0}) * 2, "two samples share a time: cpu"),
        (rails(120 * S, {5: 1}), "energy has no descriptor"),
        (rails(120 * S, {257: 1}, {257: "high"}), "an index is above 256"),
        (rails(120 * S, {0: 10**8}, {0: "gpu"}), "one index has two names: cpu and gpu"),
        (rails(120 * S, {1: 1}, {1: "cpu"}), "two rails of one uuid share a name"),
        (rails(None, {0: 10**8}), "a sample has no time"),
        (
            rails(120 * S, {0: 10**8}, clock=None),
            "rails are not timed by their packet on clock 6",
        ),
        (rails(120 * S, names={0: "cpu"}), "a rails packet has no energy"),
        (rails(120 * S, {0: 10**8})[:-2], "the file is not whole"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_verify_gives_each_broken_rule_with_its_offset(reader, bad, words):
    good = b"".join([describe("cpu"), *steady({"cpu": 1})])
    assert reader.run("verify", [good]).out == "Rails: 1. Samples: 11. Problems: 0.\n"
    offset = len(good) + (len(bad) // 2 if "share a time" in words else 0)
    assert f"byte {offset}: {words}" in reader.run("verify", [good, bad], status=1).out


def test_verify_judges_in_time_order_and_holds_others_to_less(reader):
    reader.run("verify", reversed(steady({"cpu": 1})), "--strict")
    android = steady({"cpu": 1}, uuid=None)
    assert reader.run("verify", android).out.count("note: rails have no session_uuid") == 1
    assert "Problems: 11" in reader.run("verify", android, "--strict", status=1).out


def merged(reader, *inputs):
    reader.run("merge", inputs[0], *map(reader.save, inputs[1:]), "-o", "merged.pftrace")
    reader.run("verify", reader.folder / "merged.pftrace", "--strict")
    return Trace(reader.folder / "merged.pftrace")


def test_merge_keeps_inputs_with_no_uuid_apart(reader):
    def android(watts, start_s, note):
        snapshot = clocks({BOOTTIME: start_s * S, MONOTONIC: start_s * S})
        samples = steady({"cpu": watts}, start_s=start_s, uuid=None, clock=None)
        return [snapshot, packet(field(90, note), trusted_packet_sequence_id=2), *reversed(samples)]

    trace = merged(
        reader, android(1, 105, b"first"), [compressed("zlib", android(3, 100, b"second"))]
    )
    assert sorted(rail.watts for rail in trace.rails) == [1, 3]
    assert len({rail.uuid for rail in trace.rails} - {0}) == 2
    assert all(rail.times == sorted(rail.times) for rail in trace.rails)
    boot_times = [
        p.clock_snapshot.clocks[0].timestamp for p in trace.packets if p.HasField("clock_snapshot")
    ]
    assert boot_times == [100 * S, 105 * S]
    foreign = {
        p.UnknownFields()[0].data: p.trusted_packet_sequence_id
        for p in trace.packets
        if len(p.UnknownFields())
    }
    ours = {p.trusted_packet_sequence_id for p in trace.packets if p.HasField("power_rails")}
    assert list(foreign) == [b"first", b"second"] and len({*foreign.values(), *ours}) == 4


def test_merge_of_real_traces_keeps_every_figure(agent, sysfs, reader, traced):
    for number in range(300):
        sysfs.meter(f"rail{number}", 10**6)
    agent.start("daemon").wait_to_say("connected to traced")
    wide = traced.record(session_config(ms=300)).path
    simulated = (
        agent.start_recording("--sim", "--", RAILTRACE, "mark", "begin", "open").finish().path
    )
    report = reader.report(merged(reader, wide, simulated, simulated).path)
    alone = reader.report(wide)["rails"] + reader.report(simulated)["rails"] * 2
    keys = ("energy_j", "peak_w", "samples", "first_ns", "method", "simulated")
    assert sorted([rail[key] for key in keys] for rail in report["rails"]) == sorted(
        [rail[key] for key in keys] for rail in alone
    )
    assert (
        reader.report(wide)["total"]["mean_w"] == approx(300, rel=1e-3) and report["total"] is None
    )
    parents = {rail["name"]: rail["parent"] for rail in report["rails"]}
    assert (parents["sim.cpu"], parents["sim.cpu#2"]) == ("sim.board", "sim.board#2")
    assert [entry["name"] for entry in report["regions"]] == ["open"]


def test_merge_compresses_even_a_packet_larger_than_a_block(reader):
    noise = os.urandom(200_000)
    packets = [*steady({"cpu": 2}, seconds=300), packet(field(90, noise + bytes(10**6)))]
    plain = merged(reader, packets)
    reader.run("merge", packets, "--compress", "-o", "small.pftrace")
    reader.run("verify", reader.folder / "small.pftrace", "--strict")
    small = Trace(reader.folder / "small.pftrace")
    assert small.packets == plain.packets and small.rails[0].watts == 2
    assert small.path.stat().st_size < 2 * len(noise)


def test_merge_with_a_bad_input_spares_the_output(reader, folder):
    (folder / "out").write_text("precious")
    assert (
        "not a Perfetto trace"
        in reader.run("merge", steady({"a": 1}), reader.save([b"text"]), "-o", "out", status=1).err
    )
    assert (folder / "out").read_text() == "precious"


def test_resampling_refuses_an_absurd_number_of_rows(reader):
    packets = steady({"cpu": 1}) + [rails(10**18, {0: 10**8})]
    assert "100 million rows" in reader.run("export", packets, "--period", "100ms", status=1).err
