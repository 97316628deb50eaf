# SPDX-License-Identifier: Apache-2.0
"""The CPU time of `import`, `export` and `report` for one long rail, beside pandas' read_csv."""

import json
import math
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy
import pandas
from fixtures.system import RAILTRACE

from .rig import new_rig
from .sizes import NOISE
from .tables import Target, figure

ROWS = 5_000_000
RATE_HZ = 10_000
RUNS = 5
# A trace may round its energy down by a microjoule.
ERROR_J = 2e-6
LIMITS = {"import": 1, "export": 1.5, "report": 0.5}


def write_log(path: Path, rows: int, mean_w: float = 0.5) -> float:
    """Writes a meter's log with noise, and returns its joules."""
    watts = numpy.random.default_rng(1).normal(mean_w, mean_w * NOISE, rows).round(6)
    with path.open("w") as log:
        log.write("Time (s),Power (W)\n")
        log.writelines(f"{row / RATE_HZ:.4f},{w:.6f}\n" for row, w in enumerate(watts.tolist()))
    return float((watts[1:] + watts[:-1]).sum() / 2 / RATE_HZ)


def railtrace_cpu_s(out: Path, *arguments: str | Path) -> float:
    """Returns the user and system time of a command, whose output goes to `out`."""
    with out.open("wb") as file:
        process = subprocess.Popen([RAILTRACE, *arguments], stdout=file, stderr=subprocess.PIPE)
    assert process.stderr
    errors = process.stderr.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, errors
    return float(usage.ru_utime + usage.ru_stime)


def read_csv_cpu_s(log: Path, rows: int) -> float:
    began = time.process_time()
    frame = pandas.read_csv(log)
    seconds = time.process_time() - began
    assert frame.shape == (rows, 2)
    return seconds


def against_pandas(rows: int = ROWS) -> Iterator[Target]:
    with new_rig() as rig:
        log, trace = rig.folder / "log.csv", rig.folder / "log.pftrace"
        commands: dict[str, list[str | Path]] = {
            "import": [log, "-o", trace],
            "export": [trace],
            "report": [trace, "--json"],
        }
        joules = write_log(log, rows)
        ours: dict[str, list[float]] = {name: [] for name in commands}
        theirs = []
        for _ in range(RUNS):
            trace.unlink(missing_ok=True)
            theirs.append(read_csv_cpu_s(log, rows))
            for name, arguments in commands.items():
                ours[name].append(railtrace_cpu_s(rig.folder / name, name, *arguments))
        (rail,) = json.loads((rig.folder / "report").read_text())["rails"]
        assert rail["samples"] == rows and math.isclose(rail["energy_j"], joules, abs_tol=ERROR_J)
        exported = pandas.read_csv(rig.folder / "export", usecols=["energy_j"])["energy_j"]
        assert len(exported) == rows and math.isclose(exported.iloc[-1], joules, abs_tol=ERROR_J)
    peer = statistics.median(theirs)
    for name, limit in LIMITS.items():
        seconds = statistics.median(ours[name])
        subject = f"CPU time of `{name}` for one rail's {rows:,} rows, against pandas' `read_csv`"
        measured = f"{figure(seconds / peer)} ({figure(seconds)} s against {figure(peer)} s)"
        yield Target(subject, str(limit), measured, seconds <= limit * peer)
