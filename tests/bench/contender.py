# SPDX-License-Identifier: Apache-2.0
"""The interface of a recorder under test, and the floor: a loop that only wakes and reads."""


from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

from fixtures.system import BUILD, Process, wait_for

from .rig import PIN, Rig, Usage


@dataclass
class Delivery:
    """The samples that a recorder delivered in its whole run."""

    # When the first rail was read, on CLOCK_BOOTTIME.
    times_ns: list[int]
    samples: int
    size: int


class Contender:
    """A recorder under test. The constructor starts it and waits until it takes samples."""

    name: str
    process: Process

    def __init__(self, rig: Rig, rate: float) -> None:
        self.rig, self.rate, self.period_ns = rig, rate, round(1e9 / rate)
        self.delivery: Delivery | None = None
        self.start()

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Stops the recorder, and sets `delivery` if the recorder stores its samples."""
        raise NotImplementedError

    def samples_between(self, first: Usage, last: Usage) -> float:
        assert self.delivery
        times = self.delivery.times_ns
        ticks = bisect_left(times, last.time_ns) - bisect_left(times, first.time_ns)
        return ticks * self.delivery.samples / len(times)

    def lateness_ns(self, times_ns: list[int]) -> list[int]:
        """Deadlines are multiples of the period. After a miss, the oldest unserved one counts."""
        period = self.period_ns
        return [
            time - min(before // period + 1, time // period) * period
            for before, time in pairwise(times_ns)
        ]


class Floor(Contender):
    name = "floor"

    def start(self) -> None:
        floor = BUILD / "tests/floor"
        self.process = self.rig.processes.start(*PIN, floor, self.rate, 3600, *self.rig.files)
        wait_for(lambda: Usage.of(self.process).wake_ups, "the floor to sleep")

    def stop(self) -> None:
        self.process.kill()

    def samples_between(self, first: Usage, last: Usage) -> float:
        return last.reads - first.reads
