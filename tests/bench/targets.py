# SPDX-License-Identifier: Apache-2.0
"""The targets for CPU time, wake-ups, system calls, allocations and growth."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from .contender import Contender, Floor
from .counts import count_allocations, count_calls
from .grid import OURS, PEERS, TARGET_RAILS, TARGET_RATES, cell, run_target_trials
from .ours import FourSessions, ToFlightRecorder, ToTraced
from .rig import new_rig
from .tables import Target, figure, hertz, spread
from .trial import FLOOR_RATE_FACTOR, WARM_UP_S, Trials, watch, windows_of

OUTPUTS = [*OURS, ToFlightRecorder]
FAST_RATES = TARGET_RATES[1:]
ALL_CASES = [(kind, rate) for rate in TARGET_RATES for kind in OUTPUTS]
CASES = [(kind, rate) for kind in OURS for rate in FAST_RATES]


def case_name(kind: type[Contender], rate: int) -> str:
    return f"{kind.name.removeprefix('railtrace ')} at {hertz(rate)}"


def cpu_target(kind: type[Contender], rate: int, trials: Trials) -> Target:
    subject, ratios = f"CPU time relative to the floor, {case_name(kind, rate)}", trials.ratios
    limit = 1.25 if rate < 100 else 1.2
    return Target(subject, f"{limit}×", spread(ratios), median(ratios) <= limit)


def quick_cpu(runs: int) -> Iterator[Target]:
    for kind, rate in ALL_CASES:
        yield cpu_target(kind, rate, run_target_trials(kind, rate, runs))


def cpu() -> Iterator[Target]:
    for kind, rate in ALL_CASES:
        yield cpu_target(kind, rate, cell(kind, TARGET_RAILS, rate).trials)


def below_peers() -> Iterator[Target]:
    for rate in TARGET_RATES:
        ours = max(cell(kind, TARGET_RAILS, rate).ratio for kind in OUTPUTS)
        for peer in PEERS:
            share = ours / cell(peer, TARGET_RAILS, rate).ratio
            subject = f"CPU against {peer.name} at {hertz(rate)}, the costliest output"
            yield Target(subject, "under 1×", figure(share), share < 1)


def wake_ups() -> Iterator[Target]:
    for kind, rate in ALL_CASES:
        windows = cell(kind, TARGET_RAILS, rate).trials.windows
        extra = median((w.wake_ups - w.samples / TARGET_RAILS) / w.seconds for w in windows)
        subject = f"Wake-ups per second, besides one per tick, {case_name(kind, rate)}"
        limit = 0.3 if (kind, rate) == (ToFlightRecorder, 10) else 5
        yield Target(subject, str(limit), f"{extra:.2f}", extra <= limit)


def system_calls() -> Iterator[Target]:
    for kind, rate in CASES:
        calls = count_calls(kind, TARGET_RAILS, rate, 2)
        each = calls.count / calls.window.samples - 1 / TARGET_RAILS
        subject = f"System calls per sample, besides one sleep per tick, {case_name(kind, rate)}"
        # One more call in each tick would make it 1.06.
        yield Target(subject, "1, within 2%", f"{each:.3f}", each <= 1.02)


def allocations() -> Iterator[Target]:
    """Runs for 7 s, so that the periodic status and rail events are included."""
    with ThreadPoolExecutor() as pool:
        counts = pool.map(lambda case: count_allocations(case[0], TARGET_RAILS, case[1], 7), CASES)
    for (kind, rate), count in zip(CASES, counts):
        yield Target(f"Allocations in 7 s, {case_name(kind, rate)}", "0", str(count), count == 0)


def tick_ratios(
    more: tuple[type[Contender], int], less: tuple[type[Contender], int], rate: int, seconds: float
) -> list[float]:
    """Runs two (contender, rail count) pairs at once. Returns their ratios of CPU per tick."""
    with new_rig(more[1]) as big, new_rig(less[1]) as small:
        pair = [more[0](big, rate), less[0](small, rate * FLOOR_RATE_FACTOR)]
        ours, theirs = map(windows_of, pair, watch(pair, [seconds] * 3))
    return [a.ns_per_sample * more[1] / (b.ns_per_sample * less[1]) for a, b in zip(ours, theirs)]


def sessions() -> Iterator[Target]:
    for rate in FAST_RATES:
        ratios = tick_ratios((FourSessions, TARGET_RAILS), (ToTraced, TARGET_RAILS), rate, 1.5)
        subject = f"CPU time of four sessions relative to one, at {hertz(rate)}"
        yield Target(subject, "1.3×", spread(ratios), median(ratios) <= 1.3)


def more_rails() -> Iterator[Target]:
    for kind in OURS:
        ratios = tick_ratios((kind, 10 * TARGET_RAILS), (kind, TARGET_RAILS), 1000, 1)
        subject = f"CPU time of 160 rails relative to 16, {case_name(kind, 1000)}"
        yield Target(subject, "10×", spread(ratios), median(ratios) <= 10)


def longer() -> Iterator[Target]:
    """CPU time includes start-up. A floor runs too, to correct for changes in CPU speed."""
    with new_rig(TARGET_RAILS) as rig:
        kinds: list[type[Contender]] = [*reversed(OURS), Floor]
        running = [kind(rig, 1000 * FLOOR_RATE_FACTOR**n) for n, kind in enumerate(kinds)]
        *ours, floor = watch(running, [2 - WARM_UP_S, 8, 10])
    drift = (floor[3].cpu_ns / floor[3].reads) / (floor[1].cpu_ns / floor[1].reads)
    for kind, (_, short, half, long) in zip(kinds, ours):
        ratio, growth = long.cpu_ns / short.cpu_ns / drift, long.private_kib - half.private_kib
        where = case_name(kind, 1000)
        subject = f"CPU time of 20 s relative to 2 s, {where}"
        yield Target(subject, "10×", figure(ratio), ratio <= 10)
        subject = f"Private memory growth, 10 s to 20 s, {where}"
        yield Target(subject, "0", f"{growth} KiB", growth <= 0)
