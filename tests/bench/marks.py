# SPDX-License-Identifier: Apache-2.0
"""What a mark costs its sender, and how many arrive."""

import statistics
import sys
from pathlib import Path

from fixtures.marks import marks_in
from fixtures.system import BUILD, ROOT

from .rig import new_rig
from .tables import Sections, table

RUNS = 5
PYTHON = """import sys, time, railtrace
regions, start_ns = int(sys.argv[1]), time.thread_time_ns()
for _ in range(regions):
    with railtrace.region("step", "loop"):
        pass
print((time.thread_time_ns() - start_ns) // (2 * regions))
"""
IN_C: list[str | Path] = [BUILD / "tests/marker"]
IN_PYTHON: list[str | Path] = [sys.executable, "-B", "-c", PYTHON]
PAUSED = {"MARKER_PAUSE_US": "100"}
THREADS = {"MARKER_THREADS": "4"}
# Each has its sender, regions and settings, and the transport to measure.
SITUATIONS: list[tuple[str, list[str | Path], int, dict[str, str], str]] = [
    ("C, nothing is recording", IN_C, 2000, PAUSED, "none"),
    ("C, a mark every 0.1 ms", IN_C, 2000, PAUSED, "ring"),
    ("C, a mark every 0.1 ms", IN_C, 2000, PAUSED, "datagram"),
    ("C, a burst", IN_C, 50_000, {}, "ring"),
    ("C, a burst", IN_C, 50_000, {}, "datagram"),
    ("C, a burst from 4 threads", IN_C, 50_000, THREADS, "ring"),
    ("C, a burst from 4 threads", IN_C, 50_000, THREADS, "datagram"),
    ("Python, a burst", IN_PYTHON, 20_000, {}, "ring"),
]


def run(
    sender: list[str | Path], regions: int, settings: dict[str, str], transport: str
) -> tuple[int, int]:
    """Returns the nanoseconds that a mark took, and the number that reached the trace."""
    with new_rig() as rig:
        recording = rig.agent.start_recording("--sim", "--marks", rig.folder / "ring")
        # A sender finds no socket for rings beside a link.
        (rig.folder / "datagram").symlink_to("ring")
        paths = {"RAILTRACE_MARKS": str(rig.folder / transport), "PYTHONPATH": f"{ROOT}/python"}
        environment = rig.agent.environment | settings | paths
        cost_ns = int(rig.processes.start(*sender, regions, env=environment).finish().out)
        recording.process.stop()
        return cost_ns, marks_in(recording.path)


def measure() -> Sections:
    # The situations take turns, so that a change in the machine's load affects them all.
    rounds = [[run(*situation[1:]) for situation in SITUATIONS] for _ in range(RUNS)]
    rows = []
    for (name, _, regions, _, transport), runs in zip(SITUATIONS, zip(*rounds)):
        cost = f"{statistics.median(cost_ns for cost_ns, _ in runs) / 1000:.2f} µs"
        arrived = f"{min(count for _, count in runs):,} of {2 * regions:,}"
        rows.append([name, transport, cost, "-" if transport == "none" else arrived])
    headings = ["Situation", "Transport", "Cost of a mark", "Marks that arrived"]
    return {"marks": table(headings, rows)}
