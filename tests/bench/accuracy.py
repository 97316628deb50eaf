# SPDX-License-Identifier: Apache-2.0
"""The recorded energy against the exact integral, by load, method and rate."""

import random
import time
from bisect import bisect_left
from contextlib import closing
from dataclasses import dataclass

from fixtures.loads import LOADS, METHODS, Load, LoadMeters
from fixtures.sysfs import Sysfs
from fixtures.trace import Rail

from .rig import PIN, new_rig
from .tables import Sections, hertz, table

SECONDS = 10
RATES = (10, 100, 1000)
# High for 3 ms of every 10, which is the period of 100 Hz.
LOCKED = Load(1, 3, 0.01, 0.003)
LOCKED_LEADS_S = {"Reads during the 3 W part": 0.001, "Reads during the 1 W part": 0.006}


@dataclass(frozen=True)
class Case:
    load: Load
    method: str
    rate: int
    lead_s: float
    flags: tuple[str, ...] = ()


def errors(rail: Rail, case: Case, meters: LoadMeters) -> tuple[float, float]:
    """Returns the relative error of the whole recording, and that of its worst second."""
    assert rail.description["method"] == case.method
    exact = [case.load.joules(meters.seconds(time_ns) + case.lead_s) for time_ns in rail.times]

    def between(first: int, last: int) -> float:
        recorded_j = (rail.energies_uj[last] - rail.energies_uj[first]) / 1e6
        return recorded_j / (exact[last] - exact[first]) - 1

    ends = enumerate(bisect_left(rail.times, time_ns + 10**9) for time_ns in rail.times)
    seconds = [between(first, last) for first, last in ends if last < len(exact)]
    return between(0, -1), max(abs(error) for error in seconds)


def record(cases: list[Case]) -> dict[Case, tuple[float, float]]:
    """Cases with the same rate and flags share a recorder. The recorders run at once."""
    with new_rig() as rig, closing(LoadMeters(rig.folder, rig.processes, PIN)) as meters:
        trees: dict[tuple[object, ...], Sysfs] = {}
        for number, case in enumerate(cases):
            flags = ("--rate", case.rate, *case.flags)
            if flags not in trees:
                trees[flags] = Sysfs(rig.folder / f"sys{number}")
            meters.add(trees[flags], str(number), case.load, case.method, case.lead_s)
        recordings = [
            rig.agent.start_recording("--sysfs", tree.root, "-d", f"{SECONDS}s", *key, wrapper=PIN)
            for key, tree in trees.items()
        ]
        time.sleep(SECONDS)
        rails = {int(rail.name): rail for each in recordings for rail in each.finish().rails}
        return {case: errors(rails[number], case, meters) for number, case in enumerate(cases)}


def percent(share: float) -> str:
    return f"{share * 100:.{0 if share >= 0.1 else 1 if share >= 0.01 else 3}f}%"


def measure() -> Sections:
    phase = random.Random(1)
    # At 1 kHz the simulated meter is only fast enough to serve one phase.
    groups = {
        (name, method, rate): [
            Case(load, method, rate, phase.random()) for _ in range(1 if rate == 1000 else 3)
        ]
        for name, load in LOADS.items()
        for method in METHODS
        for rate in RATES
    }
    locked = {
        (name, method): [Case(LOCKED, method, 100, lead_s, flags) for flags in ((), ("--jitter",))]
        for name, lead_s in LOCKED_LEADS_S.items()
        for method in METHODS
    }
    cases = [case for group in groups.values() for case in group]
    found = record([case for case in cases if case.rate == 1000])
    found |= record([case for case in cases if case.rate < 1000])
    found |= record([case for group in locked.values() for case in group])

    def summary(group: list[Case]) -> str:
        wholes, seconds = zip(*[found[case] for case in group])
        return f"{percent(max(abs(error) for error in wholes))} / {percent(max(seconds))}"

    rows = [
        [name, f"`{method}`", *[summary(groups[name, method, rate]) for rate in RATES]]
        for name in LOADS
        for method in METHODS
    ]
    locked_rows = [
        [name, f"`{method}`", *[f"{found[case][0]:+.2%}" for case in group]]
        for (name, method), group in locked.items()
    ]
    return {
        "accuracy": table(["Load", "Method", *map(hertz, RATES)], rows),
        "locked": table(["Phase", "Method", "Error", "With `--jitter`"], locked_rows),
    }
