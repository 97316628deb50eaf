# SPDX-License-Identifier: Apache-2.0
"""Perfetto's trace processor reads each kind of trace, and finds the same joules as `report`.

No package has that program, so these tests run only when this file is named:

    TRACE_PROCESSOR=/path/to/trace_processor_shell tests/e2e.sh tests/e2e/test_trace_processor.py
"""

import csv
import io
import os
import shutil
import time

import pytest
from fixtures.perfetto import session_config
from fixtures.system import now_ns
from pytest import approx
from test_flight_recorder import snapshot, start
from test_sql import manual_queries, trace  # noqa: F401
from test_traced import add_rails, start_daemon

PROBLEMS = "SELECT name, value FROM stats WHERE severity IN ('error', 'data_loss') AND value > 0;"
# Perfetto sees whole microjoules, and prints six decimals.
TOLERANCE_J = 4e-6


@pytest.fixture
def query(folder, processes):
    """Runs SQL on a trace, after the manual's first query. Returns the rows as dicts of text."""
    program = shutil.which(os.environ.get("TRACE_PROCESSOR", ""))
    if not program:
        pytest.fail("set TRACE_PROCESSOR to the path of Perfetto's trace_processor_shell", False)

    def run(path, sql):
        script = folder / "query.sql"
        script.write_text(manual_queries()["Gaps and intervals"] + sql)
        output = processes.start(os.path.abspath(program), "-q", script, path).finish().out
        return list(csv.DictReader(io.StringIO(output.strip())))

    return run


class Kinds:
    """Each method makes one kind of trace, and returns its path."""

    def __init__(self, agent, reader, request):
        self.agent, self.reader, self.request = agent, reader, request

    def recording(self):
        return self.agent.record("--sim").path

    def compressed(self):
        return self.agent.record("--sim", "--compress").path

    def system(self):
        return self.agent.record("--sim", "--system").path

    def many_rails(self):
        add_rails(self.agent.sysfs, 300)
        return self.agent.record(duration="1s").path

    def femtojoules(self):
        self.agent.sysfs.meter("sleeping", 7)
        recorded = self.agent.record(duration="2s")
        samples = [data for each in recorded.packets for data in each.power_rails.energy_data]
        assert any(sample.energy_fj for sample in samples)
        return recorded.path

    def imported(self):
        log, path = self.agent.folder / "bench.csv", self.agent.folder / "bench.pftrace"
        log.write_text("time (s),power (W)\n" + "".join(f"{t},{1 + t % 3}\n" for t in range(20)))
        self.reader.run("import", log, "-o", path)
        return path

    def merged(self):
        self.agent.sysfs.meter("dut", 2_000_000)
        first, second = self.recording(), self.agent.record().path
        path = self.agent.folder / "merged.pftrace"
        self.reader.run("merge", first, second, "-o", path)
        return path

    def flight_recorder(self):
        add_rails(self.agent.sysfs, 8)
        daemon = start(self.agent, "", "--flight-recorder", "64K", "--rate", 1000)
        time.sleep(2)
        return snapshot(self.agent, daemon).path

    def session(self, options="", ms=1000, buffer_kb=16384):
        traced = self.request.getfixturevalue("traced")
        add_rails(self.agent.sysfs, 16)
        start_daemon(self.agent)
        return traced.record(session_config(options, ms, buffer_kb)).path

    def wrapped_session(self):
        started_ns = now_ns()
        path = self.session("rate=1000", ms=4000, buffer_kb=96)
        assert self.reader.report(path)["start_ns"] > started_ns + 2e9
        return path


@pytest.mark.parametrize("kind", [name for name in vars(Kinds) if not name.startswith("_")])
def test_trace_has_no_errors_and_the_same_joules(query, agent, reader, request, kind):
    path = getattr(Kinds(agent, reader, request), kind)()
    assert query(path, PROBLEMS) == []
    rows = {title: query(path, sql) for title, sql in list(manual_queries().items())[1:]}
    joules = {row["rail"]: float(row["energy_j"]) for row in rows["Joules, mean and peak"]}
    assert joules and joules == approx(reader.joules(path), rel=0, abs=TOLERANCE_J)


def test_manual_queries_find_the_regions_gaps_and_losses(query, trace, reader):  # noqa: F811
    queries, report = manual_queries(), reader.report(trace.path)
    rows = [row for row in query(trace.path, queries["Regions"]) if row["rail"] == "cpu"]
    assert {int(row["ts"]): float(row["energy_j"]) for row in rows} == approx(
        {region["start_ns"]: region["energy_j"]["cpu"] or 0 for region in report["regions"]},
        rel=0,
        abs=TOLERANCE_J,
    )
    gaps = query(trace.path, queries["Gaps by cause"])
    assert ("cpu", "read_error") in {(row["rail"], row["cause"]) for row in gaps}
    assert [int(row["lost_marks"]) for row in query(trace.path, queries["Loss"])] == [5, 0]
