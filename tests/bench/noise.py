# SPDX-License-Identifier: Apache-2.0
"""How often `compare` reports a change where there is none, and puts a planted cause first."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from fixtures import laptop
from fixtures.system import RAILTRACE

from .tables import Sections, table

SAME_PAIRS = 300
FAULT_PAIRS = 30


def changes(folder: Path, state: laptop.State, seed: int, noise: float) -> Any:
    paths = [folder / "a", folder / "b"]
    paths[0].write_bytes(b"".join(laptop.trace(laptop.HEALTHY, 2 * seed, 10, noise)))
    paths[1].write_bytes(b"".join(laptop.trace(state, 2 * seed + 1, 5, noise)))
    command = [str(RAILTRACE), "compare", "--json", *map(str, paths)]
    output = subprocess.run(command, capture_output=True, check=True)
    return json.loads(output.stdout)["changes"]


def measure_row(folder: Path, noise: float) -> list[str]:
    alarms = sum(bool(changes(folder, laptop.HEALTHY, seed, noise)) for seed in range(SAME_PAIRS))
    row = [f"{5 * noise:g}%, {20 * noise:g}%", f"{alarms} of {SAME_PAIRS}"]
    for fault, (_, cause) in laptop.FAULTS.items():
        found = [changes(folder, laptop.with_fault(fault), n, noise) for n in range(FAULT_PAIRS)]
        first = [(each[0]["kind"], each[0]["name"]) for each in found if each]
        row.append(f"{first.count(cause)} of {FAULT_PAIRS}")
    return row


def measure() -> Sections:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure_row(Path(folder), noise) for noise in (1, 2, 4)]
    header = ["Noise between runs, within", "False alarms", "Timer", "Storm", "Device", "Idle"]
    return {"noise": table(header, rows)}
