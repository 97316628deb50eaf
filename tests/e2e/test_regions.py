# SPDX-License-Identifier: Apache-2.0
"""Marks on their way into a trace, and the energy of regions."""

import random
import socket
import time

import pytest
from fixtures.marks import send
from fixtures.perfetto import session_config
from fixtures.synthetic import BEGIN, END, INSTANT, S, describe, gap, mark, rails, region, steady
from fixtures.system import BUILD, RAILTRACE, ROOT, now_ns, wait_for
from pytest import approx

MARKER = BUILD / "tests/marker"


def by_id(report):
    return {int(entry["id"]): entry for entry in report["regions"]}


def square_joules(time_ns):
    """The simulated square wave: 2.5 W in the first half of each second, else 0.5 W."""
    seconds, rest = divmod(time_ns, S)
    return 0.5 * time_ns / S + 2 * (seconds * 0.5 + min(rest / S, 0.5))


def test_durations_that_add_up_to_centuries_stop_at_the_greatest_integer(reader):
    marks = [packet for n in (1, 2, 3) for packet in region(n, "ages", 1, 4e9)]
    (ages,) = reader.report(steady({"cpu": 2}) + marks)["names"]
    assert (ages["duration_ns"], ages["energy_j"]["cpu"]) == (2**63 - 1, 3 * 2 * 10)


def test_part_of_an_interval_is_exact_after_a_great_total(reader):
    totals = {1: 0, 2: 2**62, 12: 2**62 + 1500}
    packets = [rails(t * S, {0: uj}, {0: "cpu"}) for t, uj in totals.items()]
    (cpu,) = reader.report(packets, "--from", "3s", "--to", "7s")["rails"]
    assert cpu["energy_j"] == approx(600e-6)


def test_regions_match_by_id_and_may_overlap_share_a_name_or_lack_an_edge(reader):
    marks = region(1, "load", 101.5, 105, set="job") + region(2, "load", 103, 107.25, set="job")
    marks += region(2**64 - 1, "save", 108, 110, set="job")
    marks += [mark(BEGIN, 106, "open", id=4), mark(END, 102.5, id=5), mark(INSTANT, 104, "ping")]
    report = reader.report(steady({"cpu": 2}) + marks)
    regions = by_id(report)
    assert {number: entry["energy_j"]["cpu"] for number, entry in regions.items()} == {
        1: 2 * 3.5,
        2: 2 * 4.25,
        2**64 - 1: 2 * 2,
        4: 2 * 4,
        5: 2 * 2.5,
    }
    assert regions[1]["bounds_j"]["cpu"] == approx([2 * 3, 2 * 4], abs=2e-6)
    assert [number for number, entry in regions.items() if entry["missing_begin"]] == [5]
    assert [number for number, entry in regions.items() if entry["missing_end"]] == [4]
    assert (regions[5]["start_ns"], regions[4]["end_ns"], regions[4]["set"]) == (
        100 * S,
        110 * S,
        None,
    )
    assert all(entry["doubts"] == {"cpu": []} for entry in regions.values())
    load, (job,) = report["names"][0], report["sets"]
    assert (load["name"], load["count"], load["energy_j"], load["overlapping"]) == (
        "load",
        2,
        {"cpu": 15.5},
        True,
    )
    assert (job["name"], job["count"], job["total"]["energy_j"]) == ("job", 3, 19.5)
    assert report["marks"] == [{"name": "ping", "set": None, "time_ns": 104 * S}]


def counted(number, name, start_s, end_s, items, **values):
    return [
        mark(BEGIN, start_s, name, id=number, **values),
        mark(END, end_s, id=number, items=items),
    ]


def test_energy_per_item(reader):
    marks = counted(1, "decode", 101, 104, 12, set="job") + counted(2, "decode", 104, 105, 0)
    marks += counted(3, "show", 105, 106, 4, set="job") + region(4, "show", 106, 107)
    marks += [mark(BEGIN, 109, "decode", id=5)]
    packets = steady({"cpu": 2}) + marks
    report = reader.report(packets)

    def rows(key):
        return [(r["items"], r["per_item_j"]["cpu"], r["total"]["per_item_j"]) for r in report[key]]

    unknown = (None, None, None)
    assert rows("regions") == [(12, 0.5, 0.5), (0, None, None), (4, 0.5, 0.5), unknown, unknown]
    assert rows("names") == [(12, approx(8 / 12), approx(8 / 12)), unknown]
    assert rows("sets") == [unknown]
    first, second = report["regions"][:2]
    assert first["per_item_bounds_j"]["cpu"] == approx([0.5, 0.5], abs=1e-6)
    assert first["total"]["per_item_bounds_j"] == approx([0.5, 0.5], abs=1e-6)
    assert second["per_item_bounds_j"] == {"cpu": None}
    text = " ".join(reader.run("report", packets).out.split())
    assert "AT MOST ITEMS PER ITEM" in text and " 12 666.7 mJ" in text


def test_no_energy_per_item_if_part_of_the_energy_is_missing(reader):
    marks = counted(1, "cut", 100.5, 102, 5) + counted(2, "gap", 103, 106, 5)
    marks += counted(3, "late", 109, 112, 5) + [mark(END, 107, id=4, items=5)]
    marks += counted(5, "gap", 107, 108, 5)
    packets = steady({"cpu": 2}) + [gap("cpu", 104)] + marks
    report = reader.report(packets, "--from", "1s")
    known = [(int(r["id"]), r["per_item_j"]["cpu"]) for r in report["regions"]]
    assert [row for row in known if row[1] is not None] == [(5, approx(0.4))]
    assert [entry["per_item_j"]["cpu"] for entry in report["names"]] == [None] * 4


def test_end_that_repeats_a_lost_begin_is_whole_and_an_id_may_be_used_again(reader):
    marks = [mark(END, 104, "early", id=1, start_ns=102 * S), *region(1, "late", 105, 106)] * 2
    regions = reader.report(steady({"cpu": 1}) + marks)["regions"]
    assert [(r["name"], r["energy_j"]["cpu"], r["missing_begin"]) for r in regions] == [
        ("early", 2, False),
        ("late", 1, False),
    ]


@pytest.mark.parametrize(
    "span, joules, bounds, doubts",
    [
        ((101.2, 101.7), 1, (0, 2), ["too_short"]),
        ((101.5, 102.5), 2, (0, 4), ["too_short"]),
        ((102, 104.5), 4, (4, None), ["gap"]),
        ((104.5, 107), 4, (4, None), ["gap"]),
        ((103, 106), 6, (6, None), ["gap"]),
        ((104.2, 104.8), None, (0, None), ["gap"]),
        ((102, 104), 4, (4, 4), []),
        ((105, 107), 4, (4, 4), []),
        ((109, 112), 2, (2, None), ["partial"]),
        ((111, 112), None, (0, None), ["partial"]),
    ],
)
def test_bounds_and_doubts(reader, span, joules, bounds, doubts):
    packets = steady({"cpu": 2}) + steady({"longer": 1}, seconds=20, uuid=8) + [gap("cpu", 104)]
    (entry,) = reader.report(packets + region(1, "r", *span))["regions"]
    assert (entry["energy_j"]["cpu"], entry["doubts"]["cpu"]) == (approx(joules), doubts)
    assert entry["bounds_j"]["cpu"] == approx(bounds, abs=2e-6)
    assert entry["gap_causes"] == ({"cpu": "read_error"} if "gap" in doubts else {})


def test_polled_power_says_that_its_bounds_are_an_estimate(reader):
    packets = steady({"cpu": 2}) + [describe("cpu", method="power")] + region(1, "r", 101.2, 101.4)
    assert reader.report(packets)["regions"][0]["doubts"]["cpu"] == ["too_short", "polled"]
    assert "too short for the meter, bounds estimated" in reader.run("report", packets).out


def test_span_cuts_regions(reader):
    packets = steady({"cpu": 2}) + region(1, "r", 101, 105) + region(2, "outside", 108, 109)
    (entry,) = reader.report(packets, "--from", "2.5s", "--to", "7s")["regions"]
    assert (entry["energy_j"]["cpu"], entry["clipped"], entry["missing_begin"]) == (5, True, False)


@pytest.mark.parametrize("seed", range(3))
def test_true_energy_of_a_counter_always_lies_within_the_bounds(reader, seed):
    chance = random.Random(seed)
    times = [100 * S, *sorted(chance.sample(range(100 * S, 120 * S), 60)), 120 * S]
    packets = [
        rails(time_ns, {0: int(square_joules(time_ns) * 1e6)}, {0: "cpu"}) for time_ns in times
    ]
    for number in range(300):
        start_s = chance.uniform(100, 119)
        packets += region(number, "r", start_s, min(start_s + chance.expovariate(1), 120))
    regions = reader.report(packets)["regions"]
    assert len(regions) == 300
    for entry in regions:
        low, high = entry["bounds_j"]["cpu"]
        assert low <= square_joules(entry["end_ns"]) - square_joules(entry["start_ns"]) <= high
        assert low <= entry["energy_j"]["cpu"] <= high


def test_marks_of_a_script_get_the_energy_of_the_simulated_wave(agent, reader):
    script = """a=$("$0" mark begin load --set job); sleep 0.3; b=$("$0" mark begin load --set job)
        "$0" mark instant 'half way'; sleep 0.4; "$0" mark end $a; sleep 0.2
        "$0" mark end $b --items 30"""
    trace = agent.start_recording("--sim", "--", "sh", "-ec", script, RAILTRACE).finish()
    report = reader.report(trace.path)
    first, second = report["regions"]
    assert first["start_ns"] < second["start_ns"] < first["end_ns"] < second["end_ns"]
    assert (first["items"], second["items"]) == (None, 30)
    for entry in (first, second):
        true_j = square_joules(entry["end_ns"]) - square_joules(entry["start_ns"])
        low, high = entry["bounds_j"]["sim.square"]
        assert low <= true_j <= high < low + 1
        assert entry["energy_j"]["sim.constant"] == approx(1.5 * entry["duration_ns"] / S, rel=1e-3)
    assert [entry["name"] for entry in report["marks"]] == ["half way"]
    # Perfetto closes the latest slice of a track, so each region needs a track of its own.
    edges = [p.track_event for p in trace.packets if p.track_event.name == "load"]
    assert [edge.type for edge in edges] == [BEGIN, BEGIN, END, END]
    assert edges[0].track_uuid == edges[2].track_uuid != edges[1].track_uuid == edges[3].track_uuid


@pytest.mark.threads
def test_marks_reach_every_stream_of_the_daemon(agent, reader, traced, folder):
    daemon = agent.start("daemon", "--sim")
    daemon.wait_to_say("connected to traced")
    assert not (folder / "marks").exists()
    sessions = [traced.start_session(session_config()) for _ in range(2)]
    daemon.wait_to_say("a session began", 2)
    agent.processes.start(MARKER, 3, env=agent.environment).finish()
    for session in sessions:
        (job,) = reader.report(session.stop().path)["sets"]
        assert (job["name"], job["count"], job["missing_end"]) == ("loop", 3, False)
    wait_for(lambda: not (folder / "marks").exists(), "the socket to go")


def test_daemon_tells_if_it_cannot_listen_for_a_later_stream(agent, traced, folder):
    daemon = agent.start("daemon", "--sim")
    daemon.wait_to_say("connected to traced")
    daemon.wait_to_say("serving")
    (folder / "marks").write_text("precious")
    for _ in range(2):
        traced.record(session_config(ms=300))
    assert daemon.err.count(f"cannot listen for marks at {folder}/marks: Address already") == 1
    (folder / "marks").unlink()
    traced.start_session(session_config())
    wait_for((folder / "marks").is_socket, "the socket")


def test_datagram_as_any_language_may_write_it(agent, reader, folder):
    recording = agent.start_recording("--sim", "--marks", "own")
    start_ns = now_ns()
    send(
        folder / "own",
        f"begin 1 {start_ns} two words\tmy set\n",
        "  BEGIN  2  0  été \r\n",
        "end 1 0\n",
        "end 2 0",
    )
    refused = [
        "start 3 0 x",
        "begin x 0 x",
        "begin 3 0",
        f"begin 3 {time.time_ns()} x",
        "begin 3 0 " + "x" * 201,
        b"begin 3 0 \xff",
        "",
        "begin 3 0 " + "x" * 5000,
    ]
    send(folder / "own", *refused, "instant 0 0 " + "x" * 200)
    report = reader.report(recording.stop().path)
    assert [(r["name"], r["set"]) for r in report["regions"]] == [
        ("two words", "my set"),
        ("été", None),
    ]
    assert report["regions"][0]["start_ns"] == start_ns and len(report["marks"]) == 1
    assert any("lack an edge: 8" in warning for warning in report["warnings"])
    assert "a mark is refused: write KIND ID TIME NAME" in recording.process.err
    assert not (folder / "own").exists()


def test_header_never_blocks_and_tells_of_what_it_lost(agent, reader, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as deaf:
        deaf.bind(str(folder / "marks"))
        marker = agent.processes.start(MARKER, 5000, "wait", env=agent.environment, stdin=-1)
        wait_for(lambda: marker.out, "all marks to be sent")
        deaf.setblocking(False)
        delivered = 0
        with pytest.raises(BlockingIOError):
            while deaf.recv(1024):
                delivered += 1
        marker.communicate()
        assert deaf.recv(1024).split()[:2] == [b"lost", b"%d" % (2 * 5000 - delivered)]


def test_marks_do_nothing_while_nobody_records(agent, processes):
    marker = processes.start(MARKER, 10, env=agent.environment).finish()
    begun = processes.start(RAILTRACE, "mark", "begin", "x", env=agent.environment).finish()
    assert marker.err == begun.err == "" and int(begun.out) > 0


def test_socket_in_use_is_not_taken_over(agent):
    agent.start_recording("--sim", "--marks", "own")
    assert "Address already in use" in agent.run("record", "--sim", "--marks", "own", status=1).err


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["begin"],
        ["stop", "1"],
        ["end", "name"],
        ["begin", "a", "b"],
        ["begin", "x" * 201],
        ["instant", "a\tb"],
        ["begin", "a", "--items", "1"],
        ["end", "1", "--items", "-1"],
        ["end", "1", "--items", "1.5"],
        ["end", "1", "--items", str(2**63)],
    ],
)
def test_wrong_calls_of_mark(agent, processes, words):
    assert processes.start(RAILTRACE, "mark", *words, env=agent.environment).finish(2).out == ""


@pytest.mark.parametrize(
    "compiler",
    [
        ["gcc", "-xc", "-std=gnu99"],
        ["gcc", "-xc", "-std=c99", "-D_POSIX_C_SOURCE=200809L"],
        ["g++", "-xc++", "-std=c++11"],
    ],
)
def test_header_compiles_alone(processes, folder, compiler):
    (folder / "use").write_text(
        '#include "railtrace_mark.h"\nint main(void) { railtrace_instant("x"); return 0; }\n'
    )
    warnings = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    processes.start(*compiler, *warnings, "-I", ROOT / "include", "use").finish()


def test_marks_beyond_the_samples_are_listed(reader):
    marks = (
        region(1, "over", 108, 112) + region(2, "after", 111, 112) + [mark(INSTANT, 113, "late")]
    )
    report = reader.report(steady({"cpu": 1}) + marks)
    rows = [(r["energy_j"]["cpu"], r["doubts"]["cpu"], r["missing_end"]) for r in report["regions"]]
    assert rows == [(2, ["partial"], False), (None, ["partial"], False)]
    assert len(report["marks"]) == 1


def test_header_never_writes_to_a_descriptor_that_was_reused(agent, processes, folder):
    (folder / "reuse.c").write_text(
        """#include "railtrace_mark.h"
        int main(void) {
            int pair[2];
            char byte;
            railtrace_instant("opens descriptor 3");
            close(3);
            usleep(2000);
            socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair);
            railtrace_instant("secret");
            return pair[0] != 3 || recv(pair[1], &byte, 1, MSG_DONTWAIT) > 0;
        }"""
    )
    processes.start("gcc", "-I", ROOT / "include", "reuse.c").finish()
    processes.start("./a.out", env=agent.environment).finish()


def test_header_finds_each_new_recorder(agent, processes, reader, folder):
    (folder / "each.c").write_text(
        """#include "railtrace_mark.h"
        int main(void) {
            for (char byte; read(0, &byte, 1) == 1;) {
                railtrace_instant("tick");
                write(1, &byte, 1);
            }
        }"""
    )
    processes.start("gcc", "-I", ROOT / "include", "each.c").finish()
    program = processes.start("./a.out", env=agent.environment, stdin=-1, bufsize=0)
    for count in (1, 2):
        recording = agent.start_recording("--sim", "--marks", "marks")
        program.stdin.write(b".")
        wait_for(lambda: len(program.out) == count, "the mark")
        assert len(reader.report(recording.stop().path)["marks"]) == 1
