# SPDX-License-Identifier: Apache-2.0
"""How late samples are on a busy machine, with and without --realtime and --cpu."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .grid import TARGET_RAILS
from .ours import ToFile
from .rig import CORES, MEASURED_CORE, new_rig
from .tables import Target, percentile, table
from .trial import Trials, watch

RATE = 1000
BUSY_LOOPS_PER_CORE = 4
ANY_CORE = ["taskset", "-c", ",".join(map(str, CORES))]
CPU = f"--cpu {MEASURED_CORE}"


@cache
def run(flags: str) -> tuple[Trials, set[int]]:
    """Returns the measurements, and the cores that the sampling threads may run on."""
    with new_rig(TARGET_RAILS) as rig:
        recorder, trials = ToFile(rig, RATE, flags.split(), ANY_CORE), Trials()
        for core in [*CORES] * BUSY_LOOPS_PER_CORE:
            rig.processes.start("taskset", "-c", core, "sh", "-c", "while :; do :; done")
        tasks = Path(f"/proc/{recorder.process.pid}/task").iterdir()
        samplers = [int(task.name) for task in tasks if "sampler" in (task / "comm").read_text()]
        cores = {core for thread in samplers for core in os.sched_getaffinity(thread)}
        trials.add(recorder, watch([recorder], [3])[0])
    return trials, cores


def late_us(flags: str) -> list[float]:
    return [ns / 1000 for ns in run(flags)[0].lateness_ns]


def lateness_table() -> str:
    rows = []
    for flags in ("", CPU, "--realtime", f"--realtime {CPU}"):
        late, window = late_us(flags), run(flags)[0].windows[0]
        delivered = window.samples / TARGET_RAILS / window.seconds / RATE
        figures = [
            f"{us:,.0f} µs" for us in (percentile(late, 50), percentile(late, 99), max(late))
        ]
        rows.append([f"`{flags}`" if flags else "None", f"{delivered:.1%}", *figures])
    return table(["Flags", "Delivered", "Median lateness", "99th percentile", "Maximum"], rows)


def targets() -> Iterator[Target]:
    without, realtime = (percentile(late_us(flags), 99) for flags in ("", "--realtime"))
    subject = "Lateness under load with `--realtime`, 99th percentile"
    limit = f"under the {without:,.0f} µs without"
    yield Target(subject, limit, f"{realtime:,.0f} µs", realtime < without)
    cores = sorted(run(CPU)[1])
    subject, limit = f"Cores that may sample with `{CPU}`", f"only {MEASURED_CORE}"
    yield Target(subject, limit, ", ".join(map(str, cores)), cores == [MEASURED_CORE])
