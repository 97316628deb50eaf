# SPDX-License-Identifier: Apache-2.0
"""One timed run of a contender, beside the floor or alone."""

import time
from dataclasses import dataclass, field
from itertools import pairwise

from .contender import Contender, Floor
from .rig import Usage, new_rig

# The floor's rate differs slightly, so that neither process always runs just after the other.
FLOOR_RATE_FACTOR = 1.013
WARM_UP_S = 0.3


@dataclass
class Window:
    """What one process did during one time window of a run."""

    seconds: float
    samples: float
    cpu_ns: int
    wake_ups: int
    resident_kib: int

    @property
    def ns_per_sample(self) -> float:
        return self.cpu_ns / self.samples


@dataclass
class Trials:
    """Windows of a contender, each with one of the floor, from any number of runs."""

    windows: list[Window] = field(default_factory=list)
    floors: list[Window] = field(default_factory=list)
    lateness_ns: list[int] = field(default_factory=list)
    bytes_per_sample: list[float] = field(default_factory=list)

    @property
    def ratios(self) -> list[float]:
        pairs = zip(self.windows, self.floors, strict=True)
        return [ours.ns_per_sample / floor.ns_per_sample for ours, floor in pairs]

    def add(self, contender: Contender, usages: list[Usage]) -> None:
        self.windows += windows_of(contender, usages)
        if delivery := contender.delivery:
            first, last = usages[0].time_ns, usages[-1].time_ns
            times = [time_ns for time_ns in delivery.times_ns if first <= time_ns < last]
            self.lateness_ns += contender.lateness_ns(times)
            self.bytes_per_sample.append(delivery.size / delivery.samples)

    def run(self, kind: type[Contender], rails: int, rate: int, windows: list[float]) -> None:
        with new_rig(rails) as rig:
            floor, contender = Floor(rig, rate * FLOOR_RATE_FACTOR), kind(rig, rate)
            floor_usages, usages = watch([floor, contender], windows)
            self.add(contender, usages)
            self.floors += windows_of(floor, floor_usages)

    def run_alone(self, kind: type[Contender], rails: int, rate: int, windows: list[float]) -> None:
        with new_rig(rails) as rig:
            contender = kind(rig, rate)
            self.add(contender, watch([contender], windows)[0])


def watch(contenders: list[Contender], windows: list[float]) -> list[list[Usage]]:
    """Reads each contender's usage at the start and end of each window, then stops them."""
    usages: list[list[Usage]] = [[] for _ in contenders]
    for seconds in [WARM_UP_S, *windows]:
        time.sleep(seconds)
        for contender, noted in zip(contenders, usages):
            noted.append(Usage.of(contender.process))
    for contender in contenders:
        contender.stop()
    return usages


def windows_of(contender: Contender, usages: list[Usage]) -> list[Window]:
    return [
        Window(
            (last.time_ns - first.time_ns) / 1e9,
            contender.samples_between(first, last),
            last.cpu_ns - first.cpu_ns,
            last.wake_ups - first.wake_ups,
            last.resident_kib,
        )
        for first, last in pairwise(usages)
    ]
