# SPDX-License-Identifier: Apache-2.0
"""The error of `report --by function` on a real program, and what `record --stacks` costs."""

import statistics
from contextlib import closing

from fixtures.stacks import ALONE, PROMPT, WATTS, TwoFunctions
from fixtures.synthetic import Reader
from fixtures.sysfs import Sysfs

from .rig import new_rig
from .tables import Sections, hertz, table

SECONDS = 3
TURNS_MS = (1, 5, 20, 100)
RATES = (10, 100)
# Prints the share of its time for which the kernel took the CPU away, as it does for a sample.
SPIN = """
from time import monotonic_ns as now
start = last = now()
lost = 0
while last - start < 500_000_000:
    time = now()
    lost += time - last if time - last > 1000 else 0
    last = time
print(lost / (last - start))
"""


def errors(turn_ms: float, rate: int) -> list[float]:
    """That of the worse function, for each model."""
    with new_rig() as rig:
        sysfs, reader = Sysfs(rig.folder / "own"), Reader(rig.folder, rig.processes)
        with closing(TwoFunctions(rig.folder, sysfs, rig.processes)) as program:
            flags = ["--stacks", "--sysfs", sysfs.root, "--rate", rate]
            flags += ["--", *program.command(SECONDS, turn_ms)]
            recording = rig.agent.start_recording(*flags, wrapper=ALONE)
            path = recording.finish().path
        truth = program.true_joules(recording.process.out)
        found = []
        for model in ("regression", "cpu_time"):
            (split,) = reader.report(path, "--by", "function", "--model", model)["by"]
            joules = {row["name"]: row["energy_j"] for row in split["rows"]}
            found.append(max(abs(joules[name] / truth[name] - 1) for name in WATTS))
        return found


def lost_share(*flags: str) -> float:
    with new_rig(1) as rig:
        command = [*PROMPT, "/usr/bin/python3", "-c", SPIN]
        return float(rig.agent.run("record", "-o", "out", *flags, "--", *command).out.split()[0])


def cost(method: str) -> str:
    flags = ["--stacks", "--call-graph", method]
    share = statistics.median(lost_share(*flags) - lost_share("--system") for _ in range(5))
    return f"{share:.1%}"


def measure() -> Sections:
    rows = [
        [f"{turn} ms", *("{:.0%} / {:.0%}".format(*errors(turn, rate)) for rate in RATES)]
        for turn in TURNS_MS
    ]
    costs = [[f"`{method}`", cost(method)] for method in ("fp", "dwarf")]
    return {
        "functions": table(["A turn of both", *map(hertz, RATES)], rows),
        "stacks": table(["`--call-graph`", "Time taken from the program"], costs),
    }
