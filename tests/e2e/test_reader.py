# SPDX-License-Identifier: Apache-2.0
"""Traces that Google's protobuf library wrote, whole and damaged, as `report` reads them."""

import gzip
import json
import os
import random
import subprocess

import pytest
from fixtures.perfetto import session_config
from fixtures.synthetic import (
    BEGIN,
    BOOTTIME,
    END,
    MONOTONIC,
    S,
    clocks,
    compressed,
    describe,
    field,
    gap,
    mark,
    packet,
    rails,
    steady,
)
from fixtures.system import RAILTRACE, ROOT
from pytest import approx


def test_figures_of_a_rail(reader):
    samples = {100: 5_000_000, 101: 6_000_000, 103: 14_000_000, 104: 14_000_000}
    report = reader.report(
        [rails(t * S, {0: uj}, {0: "cpu"}, uuid=2**63 + 1) for t, uj in samples.items()]
    )
    expected = {"name": "cpu", "session_uuid": str(2**63 + 1), "samples": 4, "gaps": 0}
    expected |= {
        "energy_j": 9,
        "mean_w": 9 / 4,
        "peak_w": 8 / 2,
        "first_ns": 100 * S,
        "last_ns": 104 * S,
    }
    assert expected.items() <= report["rails"][0].items()
    assert report["total"] == {"energy_j": 9, "mean_w": 9 / 4}
    assert report["regions"] == report["warnings"] == []


@pytest.mark.parametrize("other", [{"uuid": 8}, {"uuid": None}, {"machine": 5}])
def test_streams_with_the_same_indices_and_names_stay_apart(reader, other):
    report = reader.report(steady({"cpu": 1}) + steady({"cpu": 3}, start_s=101, **other))
    assert {rail["name"]: rail["energy_j"] for rail in report["rails"]} == {"cpu": 10, "cpu#2": 30}
    assert report["total"] == ({"energy_j": 40, "mean_w": 4} if "machine" in other else None)


def test_suffix_never_takes_a_real_name(reader):
    packets = steady({"a": 1}) + steady({"a": 2, "a#2": 3}, start_s=101, uuid=8)
    assert reader.joules(packets) == {"a": 10, "a#3": 20, "a#2": 30}


def test_one_stream_may_come_from_several_sequences(reader):
    packets = [
        rails((100 + t) * S, {0: t * 10**6}, None if t else {0: "cpu"}, sequence=2 + t % 3)
        for t in range(7)
    ]
    assert reader.joules(packets) == {"cpu": 6}


@pytest.mark.parametrize("packing", [None, "zlib", "zstd"])
def test_trace_as_android_writes_it(reader, packing):
    packets = [rails(None, names={0: "S2M_VDD_CPUCL2", 9: "VSYS_PWR_MODEM"}, uuid=None, clock=None)]
    for poll in range(5):
        energies = [
            {
                "index": index,
                "timestamp_ms": 7000 + 500 * step,
                "energy": 2**33 + watts * 500_000 * step,
            }
            for step in (2 * poll, 2 * poll + 1, 2 * poll + 1)
            for index, watts in ((0, 2), (9, 1))
        ]
        packets.append(packet(field(1, os.urandom(300_000)), trusted_packet_sequence_id=3))
        packets.append(rails(999 * S, energies, uuid=None, clock=None))
    report = reader.report(
        [compressed(packing, packets[:4]), compressed(packing, packets[4:])] if packing else packets
    )
    cpu, modem = report["rails"]
    assert (cpu["energy_j"], cpu["mean_w"], modem["energy_j"]) == (2 * 4.5, 2, 4.5)
    assert (cpu["session_uuid"], cpu["samples"], cpu["first_ns"]) == ("0", 10, 7 * S)
    assert report["total"]["energy_j"] == 3 * 4.5


@pytest.mark.parametrize("way", ["named", "primary", "default"])
def test_other_clock_is_converted_by_the_snapshot_before_each_sample(reader, way):
    # The machine sleeps for 50 s between the two, which MONOTONIC does not count.
    snapshots = [
        clocks({MONOTONIC: 100 * S, BOOTTIME: 300 * S}, MONOTONIC if way == "primary" else None),
        clocks({MONOTONIC: 105 * S, BOOTTIME: 355 * S}),
    ]
    if way == "default":
        snapshots.append(packet(field(59, field(58, MONOTONIC)), trusted_packet_sequence_id=2))
    rail = reader.report(
        steady({"cpu": 1}, clock=MONOTONIC if way == "named" else None) + snapshots
    )["rails"][0]
    assert (rail["first_ns"], rail["last_ns"], rail["mean_w"]) == (
        300 * S,
        360 * S,
        approx(10 / 60),
    )


def test_clock_of_a_sequence_with_its_own_unit(reader):
    own = {"clock_id": 64, "timestamp": 1000, "unit_multiplier_ns": 1000}
    tie = {"clocks": [own, {"clock_id": MONOTONIC, "timestamp": 10 * S}]}
    packets = [
        packet(trusted_packet_sequence_id=2, clock_snapshot=tie),
        clocks({MONOTONIC: S, BOOTTIME: 3 * S}),
    ]
    packets += [rails(1000 + us, {0: 2 * us}, {0: "cpu"}, clock=64) for us in (0, 10**6)]
    packets.append(rails(5000, {0: 10**9}, clock=64, sequence=3))
    report = reader.report(packets)
    assert [report["rails"][0][key] for key in ("first_ns", "last_ns", "energy_j")] == [
        12 * S,
        13 * S,
        2,
    ]
    assert "converts to BOOTTIME: 1" in report["warnings"][0]


def test_energy_that_falls_is_a_reset(reader):
    packets = [
        rails((100 + t) * S, {0: uj * 10**6}, {0: "cpu"}) for t, uj in enumerate([50, 52, 1, 3])
    ]
    report = reader.report(packets)
    assert [report["rails"][0][key] for key in ("energy_j", "mean_w", "gaps")] == [4, 2, 1]
    assert "falls (times: 1)" in report["warnings"][0]


def test_tree_gaps_and_reverse_flow(reader):
    notes = [
        describe("cpu", parent="input"),
        describe("input"),
        describe("input.reverse", reverse_of="input"),
    ]
    packets = (
        steady({"input": 4, "cpu": 1, "input.reverse": 2})
        + notes
        + [gap("cpu", 103), gap("cpu", 103)]
    )
    report = reader.report(packets)
    cpu = report["rails"][1]
    assert (cpu["parent"], cpu["share"], cpu["gaps"], cpu["energy_j"], cpu["mean_w"]) == (
        "input",
        0.25,
        1,
        10,
        1,
    )
    assert report["total"]["energy_j"] == 40
    assert reader.report(packets, "--rails", "cpu")["total"]["energy_j"] == 10
    text = reader.run("report", packets).out
    assert (
        "\n  cpu " in text and "25.0%" in text and "cpu has 1 gap (first cause: read_error)" in text
    )


def test_span_is_interpolated_but_not_across_a_gap(reader):
    packets = steady({"cpu": 2})
    assert reader.joules(packets, "--from", "1.25s", "--to", "3500ms") == {"cpu": 2 * 2.25}
    assert reader.joules(packets, "--from", "0", "--to", "1m") == {"cpu": 20}
    rail = reader.report(packets + [gap("cpu", 103)], "--from", "3.5s")["rails"][0]
    assert (rail["energy_j"], rail["mean_w"], rail["gaps"], rail["samples"]) == (12, 2, 1, 7)
    assert "the trace is 10 s long" in reader.run("report", packets, "--from", "11s", status=1).err
    assert (
        "later than --from"
        in reader.run("report", packets, "--from", "2", "--to", "1", status=2).err
    )


def blocks_of_a_busy_trace(chance):
    """Gives blocks that each read alone, and each rail's energy in all."""
    blocks, totals = [], [0, 0, 0]
    for second in range(100, 130):
        block = []
        for tenth in range(10):
            totals = [uj + chance.randrange(10**6) * (second > 100 or tenth > 0) for uj in totals]
            block.append(
                rails(
                    second * S + tenth * S // 10,
                    {0: totals[0], 1: totals[1]},
                    None if tenth else {0: "a", 1: "b"},
                )
            )
            block.append(
                rails(
                    second * S + tenth * S // 10 + 5,
                    {0: totals[2]},
                    None if tenth else {0: "a"},
                    uuid=9,
                )
            )
        if second % 5 == 0:
            block += [
                mark(BEGIN, second + 0.33, "work", id=second, set="all"),
                gap("b", second),
                describe("b", parent="a"),
            ]
        if second % 5 == 2:
            block.append(mark(END, second + 0.77, id=second - 2))
        blocks.append(b"".join(block))
    return blocks, dict(zip(["a", "b", "a#2"], (uj / 1e6 for uj in totals)))


@pytest.mark.parametrize("seed", range(5))
def test_shuffling_the_blocks_changes_no_figure(reader, seed):
    chance = random.Random(seed)
    blocks, totals = blocks_of_a_busy_trace(chance)
    shuffled = chance.sample(blocks, len(blocks))
    assert reader.joules(shuffled) == approx(totals)
    assert len(reader.report(shuffled)["regions"]) == 6
    for flags in (["report", "--json"], ["export"], ["export", "--period", "700ms"]):
        assert (
            reader.run(flags[0], shuffled, *flags[1:]).out
            == reader.run(flags[0], blocks, *flags[1:]).out
        )


def test_more_shuffled_samples_than_fit_in_memory(reader):
    def block(second):
        steps = range(second * 1000, second * 1000 + 1000)
        return rails(
            None,
            [{"index": 0, "timestamp_ms": 1 + ms, "energy": ms * ms} for ms in steps],
            {0: "ramp"},
        )

    blocks = [block(second) for second in random.Random(1).sample(range(600), 600)]
    rail = reader.report(blocks)["rails"][0]
    last = 600_000 - 1
    assert (rail["samples"], rail["gaps"], rail["energy_j"]) == (600_000, 0, last * last / 1e6)
    assert rail["peak_w"] == approx((2 * last - 1) / 1000)
    no_room = os.environ | {"TMPDIR": "/nonexistent"}
    assert "set TMPDIR" in reader.run("report", blocks, status=1, env=no_room).err


def test_cut_at_any_byte_gives_exactly_the_whole_packets(reader, folder):
    packets = steady({"cpu": 3}, seconds=2)
    packets += [compressed("zlib", steady({"cpu": 3}, seconds=3)[3:]), mark(BEGIN, 101, "r", id=1)]
    whole = b"".join(packets)
    ends = [len(b"".join(packets[: count + 1])) for count in range(len(packets))]
    for size in range(len(whole) + 1):
        (folder / "cut").write_bytes(whole[:size])
        result = subprocess.run(
            [RAILTRACE, "report", "--json", folder / "cut"], capture_output=True, text=True
        )
        count = sum(end <= size for end in ends)
        assert result.returncode == (0 if count else 1) and "Sanitizer" not in result.stderr, size
        if count:
            joules = json.loads(result.stdout)["rails"][0]["energy_j"]
            assert joules == (3 * (min(count, 4) - 1) if count > 1 else None)
            assert (f"cut off at byte {ends[count - 1]};" in result.stderr) == (size not in ends)


@pytest.mark.parametrize("filler", [b"\0", b"\xff", b"\n", b"\n\xff\xff\x7f"])
def test_damage_in_the_middle_costs_only_what_it_hit(reader, filler):
    packets = steady({"cpu": 2}, seconds=20)
    start = len(b"".join(packets[:5]))
    whole = bytearray(b"".join(packets))
    whole[start : start + 100] = (filler * 100)[:100]
    result = reader.run("report", [whole], "--json")
    rail = json.loads(result.out)["rails"][0]
    assert rail["energy_j"] == 40 and rail["samples"] >= 17
    assert "damaged" in result.err and " at byte " in result.err


@pytest.mark.parametrize("seed", range(3))
def test_random_damage_never_crashes_any_command(reader, folder, seed):
    chance = random.Random(seed)
    blocks, _ = blocks_of_a_busy_trace(chance)
    whole = bytearray(b"".join(blocks + [compressed("zstd", blocks[:2]), clocks({1: 5, 6: 7})]))
    for _ in range(150):
        whole[chance.randrange(len(whole))] = chance.randrange(256)
    for command in (["report"], ["report", "--json"], ["export"], ["dump"], ["merge", "-o", "out"]):
        reader.run(command[0], [whole], *command[1:])
    reader.run("verify", [whole], status=1)


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"time,watts\n1,2\n" * 1000, "is not a Perfetto trace"),
        (b"\n\n\n\nsome notes that start with blank lines\n", "is not a Perfetto trace"),
        (random.Random(1).randbytes(100_000), "is not a Perfetto trace"),
        (gzip.compress(b"anything"), "compressed with gzip"),
    ],
    ids=["empty", "csv", "text", "random", "gzip"],
)
@pytest.mark.parametrize("command", ["report", "dump", "verify"])
def test_file_that_is_no_trace_says_so(reader, command, content, message):
    assert message in reader.run(command, [content], status=1).err


def test_real_trace_with_no_rails_gets_a_clear_message(reader, traced):
    hide = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys && exec "$@"', "sh"]
    traced.run("traced_probes", wrapper=hide)
    traced.wait_for_source("linux.sys_stats")
    config = (
        (ROOT / "config/perfetto/system.cfg")
        .read_text()
        .replace("duration_ms: 10000", "duration_ms: 500")
    )
    path = traced.record(config).path
    assert (
        "is a Perfetto trace, but has no samples of power rails"
        in reader.run("report", path, status=1).err
    )


def test_real_compressed_trace_agrees_with_arithmetic(agent, sysfs, reader, traced):
    sysfs.meter("cpu", 2_000_000)
    agent.start("daemon").wait_to_say("connected to traced")
    session = traced.start_session(
        session_config(ms=700, more="compression_type: COMPRESSION_TYPE_DEFLATE")
    )
    session.process.finish()
    assert b"cpu" not in session.path.read_bytes()
    rail = reader.report(session.path)["rails"][0]
    assert rail["energy_j"] == approx(2 * (rail["last_ns"] - rail["first_ns"]) / S, abs=2e-6)
    reader.run("verify", session.path, "--strict")


def test_trace_on_a_pipe(reader, processes):
    process = processes.start(RAILTRACE, "report", "--json", "-", stdin=subprocess.PIPE)
    process.communicate(b"".join(reversed(steady({"cpu": 1}))))
    assert json.loads(process.finish().out)["total"]["energy_j"] == 10


@pytest.mark.parametrize("strays", [{4: 0}, {4: 0, 5: 0}, {4: 10**13}, {4: 5_003_500_000, 7: 1}])
def test_stray_values_add_no_energy(reader, strays):
    values = [strays.get(t, (5000 + t) * 10**6) for t in range(11)]
    report = reader.report(
        [rails((100 + t) * S, {0: uj}, {0: "cpu"}) for t, uj in enumerate(values)]
    )
    assert report["rails"][0]["energy_j"] == 10 and report["rails"][0]["peak_w"] < 2
    assert "the energy of cpu falls" in report["warnings"][0]


def test_unknown_field_is_skipped_and_a_malformed_sample_is_counted(reader):
    def raw(second, sample):
        body = field(40, field(2, sample) + field(3, 7))
        return packet(body, timestamp=second * S, timestamp_clock_id=BOOTTIME)

    odd = [raw(111, field(9, b"new") + field(3, 11 * 10**6)), raw(112, field(3, b"text"))]
    report = reader.report(steady({"cpu": 1}) + odd)
    assert report["rails"][0]["energy_j"] == 11 and "being malformed" in report["warnings"][0]


def test_loss_and_partial_cover_weaken_the_result(reader):
    flagged = packet(
        timestamp=111 * S,
        timestamp_clock_id=BOOTTIME,
        previous_packet_dropped=1,
        power_rails={"session_uuid": 7, "energy_data": [{"index": 0, "energy": 10**8}]},
    )
    late = [rails(t * S, {1: t}, {1: "late"}) for t in (109, 110, 111)]
    loss, cover = reader.report(steady({"cpu": 1}) + [flagged] + late)["warnings"]
    assert "packets were lost" in loss and "late was recorded for only part of the time" in cover


def test_notes_of_one_uuid_may_come_from_several_sequences(reader):
    notes = [
        describe("input"),
        describe("cpu", parent="input").replace(field(10, 2), field(10, 3), 1),
    ]
    assert field(10, 3) in notes[1]
    assert reader.report(steady({"input": 3, "cpu": 1}) + notes)["total"]["energy_j"] == 30


def test_search_through_damage_is_not_quadratic(reader):
    # Each repeat looks like the start of a long packet, and only its very end is malformed.
    tail = b"\xff" + b"\x0a\x85\x80\x20\x08\x01" * 200_000
    assert reader.joules(steady({"cpu": 1}) + [tail]) == {"cpu": 10}
