# SPDX-License-Identifier: Apache-2.0
"""Files that a release stored, which every later one must read. They are never made anew."""

from fixtures.recorded_system import RecordedSystem
from fixtures.synthetic import S
from fixtures.system import RAILTRACE, ROOT
from fixtures.trace import Trace
from pytest import approx


def test_stored_trace_of_format_1(reader):
    """Recorded from a 2 W rail within a 5 W one, with one region and one gap."""
    report = reader.report(ROOT / "tests/fixtures/format-1.pftrace")
    assert [(r["name"], r["parent"], r["gaps"], r["mean_w"]) for r in report["rails"]] == [
        ("input", None, 0, approx(5, rel=1e-3)),
        ("cpu", "input", 1, approx(2, rel=1e-3)),
    ]
    (region,) = report["regions"]
    assert (region["name"], region["set"]) == ("work", "job")
    assert region["energy_j"]["input"] == approx(5 * region["duration_ns"] / S, rel=1e-3)


def test_stored_flight_file_of_format_1(reader, processes):
    """Recorded from one rail of 5 W."""
    stored = ROOT / "tests/fixtures/format-1.flight"
    processes.start(RAILTRACE, "snapshot", "--from", stored, "-o", "t.pftrace").finish()
    assert reader.report(reader.folder / "t.pftrace")["total"]["mean_w"] == approx(5, rel=1e-3)


def test_stored_capture_of_format_1(reader, processes):
    """Compressed, through iiod: 10 W at 10 V, a foreign clock, a region, and a 100 ms gap."""
    stored = ROOT / "tests/fixtures/format-1-capture.pftrace"
    reader.run("verify", stored, "--strict")
    report = reader.report(stored)
    (rail,), (region,), (clock,) = report["rails"], report["regions"], report["clocks"]
    measured_s = (rail["last_ns"] - rail["first_ns"]) / S - 0.1
    assert (rail["energy_j"], rail["gaps"]) == (approx(10 * measured_s, rel=1e-4), 1)
    assert region["energy_j"]["dut"] == approx(10 * region["duration_ns"] / S, rel=1e-4)

    trace = Trace(stored)
    assert rail["time_uncertainty_ns"] == trace["dut"].description["time_uncertainty_ns"]
    assert (clock["clock_uuid"], clock["sync_points"]) == (
        rail["clock_uuid"],
        len(trace.named("sync")),
    )
    processes.start(RAILTRACE, "merge", "-o", "merged", stored).finish()
    assert Trace(reader.folder / "merged").counters == {
        ("dut voltage", "V"): [10] * rail["samples"],
        ("dut current", "A"): [1] * rail["samples"],
    }


def test_stored_system_trace_of_format_1(reader):
    """In a pid namespace, two threads used 50 ms each, and an interrupt fired 50 times."""
    stored = ROOT / "tests/fixtures/format-1-system.pftrace"
    reader.run("verify", stored, "--strict")
    (split,) = reader.report(stored, "--by", "thread", "--rails", "cpu")["by"]
    cpu_s = {row["name"]: row["cpu_s"] for row in split["rows"]}
    assert (cpu_s["left"], cpu_s["right"]) == approx((0.05, 0.05), rel=0.01)
    assert RecordedSystem(Trace(stored)).values() == {("interrupts", "disk"): 50}
