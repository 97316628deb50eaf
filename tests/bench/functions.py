# SPDX-License-Identifier: Apache-2.0
"""The error of `report --by function` on a real program, by its turns and the meter's rate."""

from contextlib import closing

from fixtures.stacks import ALONE, WATTS, TwoFunctions
from fixtures.synthetic import Reader
from fixtures.sysfs import Sysfs

from .rig import new_rig
from .tables import Sections, hertz, table

SECONDS = 3
TURNS_MS = (1, 5, 20, 100)
RATES = (10, 100)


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


def measure() -> Sections:
    rows = [
        [f"{turn} ms", *("{:.0%} / {:.0%}".format(*errors(turn, rate)) for rate in RATES)]
        for turn in TURNS_MS
    ]
    return {"functions": table(["A turn of both", *map(hertz, RATES)], rows)}
