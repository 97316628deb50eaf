# SPDX-License-Identifier: Apache-2.0
"""Every contender at every rate and number of rails. Each cell is measured once, on first use."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any, TypeVar, cast

from .contender import Contender, Floor
from .counts import Calls, count_calls
from .ours import Railtrace, ToFile, ToTraced
from .peers import Collectd, NodeExporter, PythonLoop
from .tables import Sections, figure, hertz, percentile, spread, table
from .trial import Trials

OURS: list[type[Railtrace]] = [ToFile, ToTraced]
PEERS: list[type[Contender]] = [PythonLoop, Collectd, NodeExporter]
CONTENDERS: list[type[Contender]] = [Floor, *OURS, *PEERS]
RAILS = (1, 16, 160)
RATES = (10, 100, 1000, 10000)
TARGET_RAILS, TARGET_RATES, TARGET_RUNS = 16, (10, 100, 1000), 5
# If a contender and the floor need more of the core than this, they are run separately.
MAX_CORE_SHARE = 0.7
MIN_DELIVERED_SHARE = 0.95

F = TypeVar("F", bound=Callable[..., Any])


def once(function: F) -> F:
    """functools.cache, with the arguments' types kept."""
    return cast(F, cache(function))


@dataclass
class Cell:
    kind: type[Contender]
    rails: int
    rate: int
    calls: Calls
    trials: Trials
    apart: bool

    @property
    def reached_hz(self) -> float:
        return median(each.samples / self.rails / each.seconds for each in self.trials.windows)

    @property
    def kept_up(self) -> bool:
        # A window's edge may cut off a tick.
        return self.reached_hz >= MIN_DELIVERED_SHARE * self.rate - 1

    @property
    def ratio(self) -> float:
        return median(self.trials.ratios)

    @property
    def cpu_us(self) -> list[float]:
        return [window.ns_per_sample / 1000 for window in self.trials.windows]


def windows_for(rate: int) -> list[float]:
    """Multiples of 0.8 s, so that each window includes equally many of the writes to a file."""
    return [2.4 if rate < 100 else 0.8] * 2


def run_target_trials(kind: type[Contender], rate: int, runs: int) -> Trials:
    """At 10 Hz, 12 s is a multiple of all railtrace's periods, and one run has every window."""
    trials = Trials()
    if issubclass(kind, Railtrace) and rate < 100:
        trials.run(kind, TARGET_RAILS, rate, [12] * min(runs, 3))
        return trials
    for _ in range(runs):
        trials.run(kind, TARGET_RAILS, rate, [4 if issubclass(kind, Railtrace) else 1])
    return trials


@once
def calls(kind: type[Contender], rails: int, rate: int) -> Calls:
    return count_calls(kind, rails, rate, 0.5)


@once
def floor_alone(rails: int, rate: int) -> Trials:
    trials = Trials()
    trials.run_alone(Floor, rails, rate, windows_for(rate))
    return trials


@once
def cell(kind: type[Contender], rails: int, rate: int) -> Cell:
    print(f"{kind.name}: {rails} at {hertz(rate)}", file=sys.stderr)
    counted, trials = calls(kind, rails, rate), Trials()
    both_ns = counted.window.ns_per_sample + calls(Floor, rails, rate).window.ns_per_sample
    apart = both_ns * rails * rate / 1e9 > MAX_CORE_SHARE
    is_target = rails == TARGET_RAILS and rate in TARGET_RATES
    if apart:
        trials.run_alone(kind, rails, rate, windows_for(rate))
        trials.floors = floor_alone(rails, rate).windows
    elif is_target:
        trials = run_target_trials(kind, rate, TARGET_RUNS)
    else:
        trials.run(kind, rails, rate, windows_for(rate))
    return Cell(kind, rails, rate, counted, trials, apart)


def series(kind: type[Contender], rails: int) -> list[Cell]:
    """Measures rising rates, until the contender delivers under half even with its own core."""
    cells = []
    for rate in RATES:
        cells.append(cell(kind, rails, rate))
        if cells[-1].apart and cells[-1].reached_hz < rate / 2:
            break
    return cells


def figures(found: Cell) -> list[str]:
    trials, late_us = found.trials, [ns / 1000 for ns in found.trials.lateness_ns]
    reached = f"{found.reached_hz / found.rate:.0%}"
    return [
        reached if found.kept_up else f"**{reached}**",
        spread(found.cpu_us),
        spread(trials.ratios) + " †" * found.apart,
        figure(median(each.wake_ups * found.rails / each.samples for each in trials.windows)),
        figure(found.calls.count / found.calls.window.samples),
        f"{max(each.resident_kib for each in trials.windows) / 1024:.1f}",
        figure(median(trials.bytes_per_sample)) if trials.bytes_per_sample else "–",
        " / ".join(f"{percentile(late_us, p):,.0f}" for p in (50, 99)) if late_us else "–",
    ]


def measure() -> Sections:
    header = ["Rate", "Recorder", "Delivered", "CPU µs per sample", "× floor", "Wake-ups per tick"]
    header += ["System calls per sample", "MiB", "Bytes per sample", "Lateness in µs, median / 99%"]
    parts = []
    for rails in RAILS:
        rows = []
        for step, rate in enumerate(RATES):
            for kind in CONTENDERS:
                cells = series(kind, rails)
                found = figures(cells[step]) if step < len(cells) else ["cannot", *[""] * 7]
                rows.append([hertz(rate) if kind is Floor else "", kind.name, *found])
        parts.append(f"### {rails} rail{'s' * (rails > 1)}\n\n{table(header, rows)}")
    return {"peers": "\n\n".join(parts)}
