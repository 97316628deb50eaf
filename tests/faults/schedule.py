# SPDX-License-Identifier: Apache-2.0
"""What happens when. It follows from the seed, the duration and the number of sessions alone."""

import errno
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

GARBAGE = ["abc", "12abc", "nan", "0x10", "-", "1 2", "9" * 30, ""]
ERRORS = [errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ENODATA, errno.ETIMEDOUT]
BAD_CONFIGS = ["[oops]", "[rail flaky]\ngian = 3", "[rail flaky]\nparent = none-such", "\0"]
BAD_UEVENTS = [b"add@/\0" + b"x" * 40, b"libudev\0" + b"\xff" * 40, b"add@/\0A=B\0" * 999]
# Regions and threads. Python's threads are slow to pass their lock on a busy machine.
BURST_SIZES = [(4, 1), (40, 1), (40, 4), (200, 4), (1200, 1)]
SENDER_FAULTS = ["bursts", "kill_sender", "freeze_sender"]
METER_FAULTS = ["stall", "slow", "vanish", "garbage", "error", "recover"]

# Each track has one fault at a time, and pauses up to so many seconds between them.
TRACKS = {
    "flaky": (METER_FAULTS, 3.0),
    "busless": (METER_FAULTS, 3.0),
    "counter": ([*METER_FAULTS, "reset"], 2.0),
    "wakeups": (["stall", "error"], 3.0),
    "buffer": (["lose_scans", "step_clock", "vanish", "recover"], 5.0),
    "remote": (["lose_scans", "step_clock", "vanish", "hang", "recover"], 5.0),
    "ppk2": (["noise", "vanish", "hang", "recover"], 5.0),
    "supply": (["garbage", "vanish", "hang", "recover"], 5.0),
    "program": (["garbage", "vanish", "hang", "recover"], 5.0),
    "udev": (["uevent_flood", "bad_uevent"], 8.0),
    "traced": (["freeze", "freeze", "kill"], 12.0),
    "config": (["reload", "bad_reload"], 5.0),
    "disk": (["full_disk"], 8.0),
    "descriptors": (["few_descriptors"], 14.0),
    "snapshots": (["snapshot_by_signal", "snapshot_by_bus"], 6.0),
    "datagram": (["datagrams"], 1.0),
    "c": (SENDER_FAULTS, 4.0),
    "python": (SENDER_FAULTS, 4.0),
    "damaged": (["bad_ring"], 12.0),
    "record": (["kill_record", "freeze_record", "starve_record", "fill_record"], 15.0),
}
SECONDS = {
    "stall": (1.3, 3.0),
    "hang": (3.0, 4.0),
    "freeze": (1.0, 4.0),
    "full_disk": (2.0, 6.0),
    "few_descriptors": (1.0, 4.0),
}
# How a session records, and how it ends.
BUFFERS = ["large", "large", "small_ring", "small_discard", "streamed", "bus"]
ENDINGS = ["timeout", "timeout", "terminate", "terminate", "kill"]
RATES = [0, 0, 1, 7, 10, 33, 50, 100, 130, 250, 333]
RAILS = ["*", "*", "*", "steady*", "flaky,neighbour", "counter,busless,steady1", "!steady*"]
RAILS += ["buffer,remote", "ppk2,supply,program,steady2"]


@dataclass
class Step:
    at_s: float
    track: str
    kind: str
    seconds: float
    details: dict[str, Any] = field(default_factory=dict)


def dealt(chance: Random, cards: list[str]) -> Iterator[str]:
    """Each comes once before any comes again, so that a short run has them all."""
    while True:
        yield from chance.sample(cards, len(cards))


def details_of(chance: Random, kind: str) -> dict[str, Any]:
    bursts = {"size": BURST_SIZES}
    zipped = {"compress": [False, True]}
    choices: dict[str, dict[str, list[Any]]] = {
        "slow": {"delay_ms": [3, 20, 150]},
        "garbage": {"text": GARBAGE},
        "error": {"code": ERRORS},
        "kill": {"shared_kb": [32, 32, 4096]},
        "few_descriptors": {"spare": [0, 0, 1, 2, 3, 5]},
        "bad_reload": {"text": BAD_CONFIGS},
        "step_clock": {"step_s": [-3600, -0.3, 0.3, 3600]},
        "uevent_flood": {"count": [10, 2000]},
        "bad_uevent": {"message": BAD_UEVENTS},
        "datagrams": {"count": [1, 3, 8]},
        **dict.fromkeys(SENDER_FAULTS, bursts),
        "bad_ring": {"damage": ["line", "head", "size", "file", "version"]},
        **dict.fromkeys(["kill_record", "freeze_record", "fill_record"], zipped),
        "starve_record": zipped | {"spare": [0, 0, 1, 2]},
        "reload": {
            "flight_kb": [64, 64, 128],
            "flight_hz": [10, 10, 40],
            "default_hz": [20, 100],
            "renamed": [False, True],
            "trigger": [False, False, True],
            "reopened": [False, False, False, True],
        },
    }
    return {name: chance.choice(values) for name, values in choices.get(kind, {}).items()}


def fault_steps(chance: Random, track: str, duration_s: float) -> Iterator[Step]:
    kinds, pause_s = TRACKS[track]
    # A short run is denser, and still has room for a whole round.
    pause_s = min(pause_s, duration_s / len(kinds) / 3)
    at_s = 0.0
    for number, kind in enumerate(dealt(chance, kinds)):
        at_s += chance.uniform(0.3, max(pause_s, 0.3))
        seconds = chance.uniform(*SECONDS.get(kind, (0.2, 1.5)))
        if at_s + seconds > duration_s and number >= len(kinds):
            return
        yield Step(round(at_s, 2), track, kind, round(seconds, 2), details_of(chance, kind))
        at_s += seconds


def session_steps(chance: Random, duration_s: float, count: int) -> Iterator[Step]:
    for _, buffer, ending in zip(range(count), dealt(chance, BUFFERS), dealt(chance, ENDINGS)):
        seconds = chance.choice([0.05, 0.5, 2, 4, 8]) * chance.uniform(0.5, 1)
        details = {"ending": ending, "rate": chance.choice(RATES), "rails": chance.choice(RAILS)}
        # These fill buffers, and spare the FUSE server, which would take most of the CPU.
        if chance.random() < 0.25:
            details |= {"rate": 1000, "rails": "steady*"}
        at_s = chance.uniform(0, max(duration_s - seconds, 0))
        yield Step(round(at_s, 2), "sessions", buffer, round(seconds, 2), details)


def make_schedule(seed: int, duration_s: float, sessions: int) -> list[Step]:
    steps = list(session_steps(Random(f"{seed} sessions"), duration_s, sessions))
    # It sees the first faults of every track, so that even a short run audits each kind.
    everything = {"ending": "terminate", "rate": 10, "rails": "*"}
    steps.append(Step(0, "sessions", "bus", min(duration_s, 30), everything))
    for track in TRACKS:
        steps += fault_steps(Random(f"{seed} {track}"), track, duration_s)
    return sorted(steps, key=lambda step: step.at_s)
