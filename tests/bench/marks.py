# SPDX-License-Identifier: Apache-2.0
"""What a mark costs its sender."""

import statistics

from fixtures.system import BUILD

from .rig import Rig, new_rig
from .tables import Sections, table


def cost(rig: Rig, pause_us: int) -> str:
    environment = rig.agent.environment | {"MARKER_PAUSE_US": str(pause_us)}
    runs = [
        rig.processes.start(BUILD / "tests/marker", 2000, env=environment).finish()
        for _ in range(5)
    ]
    return f"{statistics.median(int(run.out) for run in runs) / 1000:.1f} µs"


def measure() -> Sections:
    with new_rig() as rig:
        rows = [["Nothing is recording", cost(rig, 100)]]
        rig.agent.start_recording("--sim", "--marks", rig.folder / "marks")
        rows.append(["Recording, one mark every 0.1 ms", cost(rig, 100)])
        rows.append(["Recording, marks without a pause", cost(rig, 0)])
    return {"marks": table(["Situation", "Cost of a mark to its sender"], rows)}
