# SPDX-License-Identifier: Apache-2.0
"""How far `report --by` is from the truth, for two real programs and for made-up machines."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from fixtures.live import LiveFiles
from fixtures.programs import LAUNCHER, ProgramMeter, rows_by_name
from fixtures.random_machine import METERS, random_trace, rows_outside_bounds
from fixtures.synthetic import Reader, rails
from fixtures.system_trace import Machine, ns

from .rig import CORES, new_rig
from .tables import Sections, table

OVERLAPS = (0, 0.25, 0.5, 0.75, 0.9, 1)
RATES = {"10 ms": 100, "100 ms": 10, "1 s": 1}
RUN_S, IDLE_S = 4, 2.3
RANDOM_TRACES = 400


def worst_error(pairs: Iterable[tuple[float, float]]) -> str:
    """Takes pairs of an estimate and the truth."""
    error = max(abs(estimate / truth - 1) for estimate, truth in pairs)
    return f"{error:.{0 if error >= 0.1 else 1}%}"


def record_overlap(overlap: float) -> list[str]:
    """One recorder for each rate, all at once."""
    with new_rig() as rig, closing(LiveFiles(rig.folder, rig.processes)) as live:
        rig.processes.start(*LAUNCHER, stdin=subprocess.PIPE)
        both = ProgramMeter(live, rig.sysfs).attach(rig.folder)
        for program, core in zip(both, (min(CORES), max(CORES))):
            os.sched_setaffinity(program.pid, {core})
        recordings = [rig.agent.start_recording("--system", "--rate", hz) for hz in RATES.values()]
        time.sleep(IDLE_S)
        both[0].run()
        time.sleep(RUN_S * (1 - overlap))
        both[1].run()
        time.sleep(RUN_S * overlap)
        both[0].stop()
        time.sleep(RUN_S * (1 - overlap))
        both[1].stop()
        time.sleep(IDLE_S)

        def error(path: Path, model: str) -> str:
            rows = rows_by_name(rig.processes, path, "--model", model)
            return worst_error((rows[p.name]["energy_j"], p.watts * p.cpu_s) for p in both)

        for recording in recordings:
            recording.process.stop()
        return [f"{error(r.path, 'regression')} / {error(r.path, 'cpu_time')}" for r in recordings]


def odd_machine(watts: Callable[[float, bool, bool], float]) -> list[bytes]:
    """A runs from 1 s to 5 s and B from 3 s to 7 s. `watts` takes the time and who runs."""
    machine = Machine(8)
    machine.run(machine.task("A", 0), 1, 5, cpu=0)
    machine.run(machine.task("B", 0), 3, 7, cpu=1)
    packets, uj = machine.schedule(), 0.0
    for step in range(801):
        packets.append(rails(ns(step / 100), {0: round(uj)}, {0: "cpu"}))
        uj += watts(step / 100, 100 <= step < 500, 300 <= step < 700) * 1e4
    return packets


# The rail's power, and the true joules of A and B.
ODD_CASES: dict[str, tuple[Callable[[float, bool, bool], float], float, float]] = {
    "A draws half as much while B runs": (lambda t, a, b: 2 + a * (12 - 6 * b) + 3 * b, 36, 12),
    "A display adds 5 W while B runs": (lambda t, a, b: 2 + 12 * a + 8 * b, 48, 12),
    "A radio stays at 4 W for 1 s after A": (
        lambda t, a, b: 2 + 12 * a + 3 * b + 4 * (5 <= t < 6),
        52,
        12,
    ),
}


def odd_cases(reader: Reader) -> str:
    rows = []
    for name, (watts, *truths) in ODD_CASES.items():
        found = {row["name"]: row for row in rows_of(reader, odd_machine(watts))}
        rows.append([name])
        for row, truth in zip((found["A"], found["B"]), truths):
            holds = row["bounds_j"][0] - 1e-3 <= truth <= row["bounds_j"][1] + 1e-3
            error = row["energy_j"] / truth - 1
            rows[-1].append(f"{error:+.0%}{'' if holds else ', out of bounds'}")
    return table(["What breaks the model", "Error for A", "Error for B"], rows)


def rows_of(reader: Reader, packets: list[bytes]) -> Any:
    return reader.report(packets, "--by", "process")["by"][0]["rows"]


def random_cases(reader: Reader) -> str:
    rows = []
    for first, meter in enumerate(METERS):
        errors, widths, outside, count = [], [], 0, 0
        for seed in range(first, RANDOM_TRACES, len(METERS)):
            machine, packets = random_trace(seed)
            found = rows_of(reader, packets)
            outside += len(rows_outside_bounds(machine, found))
            count += len(found) - 1
            truth = {task.name: machine.joules(task) for task in machine.tasks}
            for row in (row for row in found if row["kind"] == "task"):
                low, high = row["bounds_j"]
                errors.append(abs(row["energy_j"] / truth[row["name"]] - 1))
                widths.append(((high or float("inf")) - low) / truth[row["name"]])
        tail = statistics.quantiles(errors, n=20)[-1]
        rows.append([meter, f"{statistics.median(errors):.1%}", f"{tail:.1%}"])
        rows[-1] += [f"{outside} of {count}", f"{statistics.median(widths):.0%}"]
    header = ["Meter", "Median error", "95th percentile", "Rows out of bounds", "Median width"]
    return table(header, rows)


def measure() -> Sections:
    rows = [[f"{overlap:.0%}", *record_overlap(overlap)] for overlap in OVERLAPS]
    with new_rig() as rig:
        reader = Reader(rig.folder, rig.processes)
        return {
            "overlaps": table(["Overlap", *RATES], rows),
            "random-machines": random_cases(reader),
            "odd-machines": odd_cases(reader),
        }
