# SPDX-License-Identifier: Apache-2.0
"""The queries of docs/reference/sql.md agree with `report`, when run by SQLite."""

import errno
import json
import re
import socket
import sqlite3

import pytest
from fixtures.system import RAILTRACE, ROOT, now_ns
from fixtures.trace import Trace
from pytest import approx

BEGIN, END, INSTANT = 1, 2, 3
SCHEMA = """
CREATE TABLE counter_track (id INTEGER PRIMARY KEY, name, type, source_arg_set_id);
CREATE TABLE counter (id INTEGER PRIMARY KEY, ts, track_id, value REAL);
CREATE TABLE slice (id INTEGER PRIMARY KEY, ts, dur, category, name, arg_set_id);
"""


def manual_queries():
    """The SQL under each heading of the page."""
    page = (ROOT / "docs/reference/sql.md").read_text()
    return dict(re.findall(r"^## (.*?)\n(?:(?!^## ).)*?```sql(.*?)```", page, re.M | re.S))


class Database:
    """The tables that the queries use, filled as Perfetto's importer does from v52."""

    def __init__(self, trace):
        self.sql = sqlite3.connect(":memory:")
        self.sql.row_factory = sqlite3.Row
        self.sql.executescript(SCHEMA)
        self.arg_sets = []
        self.sql.create_function("EXTRACT_ARG", 2, lambda at, key: self.arg_sets[at].get(key))
        for track, rail in enumerate(trace.rails):
            args = self.add_args({"raw_name": rail.name, "subsystem_name": rail.subsystem})
            self.insert("counter_track", track, f"power.{rail.name}_uws", "power_rails", args)
            for time_ns, energy_uj in zip(rail.times, rail.energies_uj):
                self.insert("counter", None, time_ns, track, energy_uj)
        self.add_slices([packet for packet in trace.packets if packet.HasField("track_event")])

        self.queries = manual_queries()
        self.sql.executescript(self.queries["Gaps and intervals"].replace("PERFETTO ", ""))

    def add_args(self, args):
        self.arg_sets.append(args)
        return len(self.arg_sets) - 1

    def insert(self, table, *values):
        places = ",".join("?" * len(values))
        return self.sql.execute(f"INSERT INTO {table} VALUES ({places})", values).lastrowid

    def add_slices(self, packets):
        stacks = {}
        for packet in sorted(packets, key=lambda packet: packet.timestamp):
            event, args = packet.track_event, {}
            for annotation in event.debug_annotations:
                value = getattr(annotation, annotation.WhichOneof("value"))
                args[f"debug.{annotation.name}"] = signed(value) if type(value) is int else value
            stack = stacks.setdefault(event.track_uuid, [])
            if event.type != END:
                head = packet.timestamp, -(event.type == BEGIN), ",".join(event.categories)
                row = self.insert("slice", None, *head, event.name, self.add_args(args))
                stack += [(row, args)] if event.type == BEGIN else []
            elif stack:
                row, known = stack.pop()
                known.update(args)
                self.sql.execute(
                    "UPDATE slice SET dur = ? - ts WHERE id = ?", (packet.timestamp, row)
                )

    def ask(self, heading):
        return [dict(row) for row in self.sql.execute(self.queries[heading])]


def signed(number):
    return number - 2**64 if number >= 2**63 else number


@pytest.fixture
def trace(agent, sysfs, live, folder):
    """Two streams of the same rails. The first has regions, and a gap in which energy flowed."""
    counter, power = live.new().counter(3), live.new().text(1_000_000)
    sysfs.hwmon(None, name="meter", energy1_label="cpu", energy1_input=counter.path)
    sysfs.meter("fan", power.path)
    first = agent.start_recording("--marks", folder / "marks")
    second = agent.start_recording("--rate", "30", "--rails", "fan")

    def mark(kind, number, name):
        power.wait_for_reads(6)
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(f"{kind} {number} {now_ns()} {name}".encode(), str(folder / "marks"))
        power.wait_for_reads(6)

    began_ns = now_ns()
    counter.counter(3, base_uj=10**6, start_ns=began_ns)
    mark("begin", 1, "load\tjob")
    power.text(4_000_000)
    mark("begin", 2, "load\tjob")
    counter.error(errno.EIO).wait_for_reads(3)
    mark("end", 1, "load")
    counter.counter(3, base_uj=10**6, start_ns=began_ns).wait_for_reads(3)
    mark("instant", 3, "moment")
    mark("begin", 4, "unfinished")
    mark("end", 2, "load")
    mark("lost", 5, "")
    both = folder / "both.pftrace"
    # The stream with the unfinished region ends last, so that its end is the trace's.
    tail = second.stop().path.read_bytes()
    both.write_bytes(first.stop().path.read_bytes() + tail)
    return Trace(both)


def test_queries_agree_with_the_report(trace, processes):
    report = json.loads(processes.start(RAILTRACE, "report", "--json", trace.path).finish().out)
    database = Database(trace)
    assert len(database.queries) == 5
    # The report makes equal names unique with a suffix.
    by_track = [
        next(
            rail
            for rail in report["rails"]
            if rail["session_uuid"] == str(own.uuid) and rail["name"].startswith(own.name)
        )
        for own in trace.rails
    ]

    rails = database.ask("Joules, mean and peak")
    assert sorted(row["rail"] for row in rails) == ["cpu", "fan", "fan"]
    for row in rails:
        rail = by_track[row["track_id"]]
        for key in ["energy_j", "mean_w"] + ["peak_w"] * (rail["method"] != "counter"):
            assert row[key] == approx(rail[key], rel=1e-9), (row, key)
        assert rail["mean_w"] <= rail["peak_w"] <= row["peak_w"] * (1 + 1e-9)

    gaps = database.ask("Gaps by cause")
    cpu = next(rail for rail in report["rails"] if rail["name"] == "cpu")
    assert {(row["rail"], row["cause"]) for row in gaps} >= {("cpu", "read_error")}
    of_cpu = [row for row in gaps if row["rail"] == "cpu"]
    assert sum(row["gaps"] for row in of_cpu) == cpu["gaps"]
    assert sum(row["seconds"] for row in of_cpu) == approx(trace["cpu"].gap_seconds)

    rows = database.ask("Regions")
    regions = {region["start_ns"]: region for region in report["regions"]}
    assert (len(regions), len(rows)) == (3, 9)
    assert any(row["has_gap"] for row in rows)
    for row in rows:
        region, name = regions[row["ts"]], by_track[row["track_id"]]["name"]
        assert (row["name"], row["set_name"]) == (region["name"], region["set"])
        assert row["energy_j"] == approx(region["energy_j"][name] or 0, rel=1e-9)
        # Marks were lost, so the report has a lower bound of 0 where an edge is missing.
        low_j = 0 if region["missing_end"] else row["low_j"]
        low, high = region["bounds_j"][name]
        assert low <= low_j and (high is None or row["high_j"] <= high)
        # The report looks further where a sample may lie on either side of an edge.
        margin_ns = by_track[row["track_id"]]["time_uncertainty_ns"] or -1
        edges, times = (region["start_ns"], region["end_ns"]), trace.rails[row["track_id"]].times
        if all(abs(time_ns - edge_ns) > margin_ns for time_ns in times for edge_ns in edges):
            if name == "cpu":
                high_j = None if region["missing_end"] else row["high_j"]
                assert [low_j, high_j] == approx([low, high], abs=1.001e-6)
            assert row["has_gap"] == ("gap" in region["doubts"][name])

    counts = ["missed_deadlines", "dropped_samples", "dropped_blocks", "lost_marks", "complete"]
    last = [status for status in trace.named("status") if status.get("complete")]
    losses = database.ask("Loss")
    assert [row["lost_marks"] for row in losses] == [5, 0]
    assert losses == [
        {"stream_start_ns": status["start_ns"]} | {key: status.get(key, 0) for key in counts}
        for status in last
    ]
