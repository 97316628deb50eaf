# SPDX-License-Identifier: Apache-2.0
"""A simulated buffered meter at a million samples a second, and a PPK2, to a file."""

import math
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fixtures.ppk2 import PERIOD_NS, Ppk2, samples
from fixtures.system import RAILTRACE
from fixtures.trace import packets_of
from google.protobuf.message import DecodeError

from .ours import report
from .rig import PIN, new_rig
from .tables import Target

RATE = 1_000_000
SECONDS = 30
PPK2_SECONDS = 60
# The meter's load is 1 W + 0.5 W * sin(OMEGA * t).
OMEGA = 2 * math.pi * 50


def last_status(trace: Path) -> dict[str, Any]:
    """Decodes only the file's end, from the last place where a packet with a status begins."""
    with trace.open("rb") as file:
        file.seek(-(1 << 16), os.SEEK_END)
        tail = file.read()
    for start in range(tail.rindex(b"dropped_samples"), 0, -1):
        try:
            # A wrong start may also decode in part, with a warning.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                events = [packet.track_event for packet in packets_of(tail[start:])]
        except DecodeError:
            continue
        for event in events:
            if event.name == "status":
                return {a.name: getattr(a, a.WhichOneof("value")) for a in event.debug_annotations}
    raise AssertionError("the trace does not end with a status")


def buffered() -> Iterator[Target]:
    with new_rig() as rig:
        trace = rig.folder / "buffered.pftrace"
        flags = ["--sim-buffer", RATE, "-d", f"{SECONDS}s", "-o", trace]
        process = rig.processes.start(RAILTRACE, "record", "--config", rig.agent.config, *flags)
        _, exit_status, usage = os.wait4(process.pid, 0)
        assert exit_status == 0, process.err
        (rail,) = report(rig, trace)["rails"]
        status = last_status(trace)
    assert rail["name"] == "sim.buffered" and status["complete"]
    first_s, last_s = int(rail["first_ns"]) / 1e9, int(rail["last_ns"]) / 1e9
    seconds, share = last_s - first_s, (usage.ru_utime + usage.ru_stime) / SECONDS
    missing = round(seconds * RATE) + 1 - rail["samples"]
    dropped = status["dropped_samples"] + status["dropped_blocks"]
    exact_j = seconds + 0.5 * (math.cos(OMEGA * first_s) - math.cos(OMEGA * last_s)) / OMEGA
    error_uj = (rail["energy_j"] - exact_j) * 1e6
    yield Target(
        f"Buffered capture at 1 MHz for {SECONDS} s: samples lost",
        "0",
        f"{missing} of {rail['samples'] + missing:,}; {dropped} dropped, {rail['gaps']} gaps",
        missing == dropped == rail["gaps"] == 0 and seconds > SECONDS - 0.1,
    )
    yield Target("Buffered capture: share of a core", "under 50%", f"{share:.1%}", share < 0.5)
    subject = f"Buffered capture: error in {exact_j:.1f} J"
    yield Target(subject, "2 µJ", f"{abs(error_uj):.1f} µJ", abs(error_uj) <= 2)


def ppk2() -> Iterator[Target]:
    """The stand-in draws 10 mA at 3 V, and raises a logic input every 64 ms."""
    with new_rig() as rig:
        meter = Ppk2(rig.folder / "ttyPPK2")
        meter.cycle = samples([(5400, 0.01, 0), (1000, 0.01, 1)], 3)
        trace = rig.folder / "ppk2.pftrace"
        flags = ["--meter", f"ppk2:{meter.path},source=3V", "-d", f"{PPK2_SECONDS}s", "-o", trace]
        process = rig.agent.start("record", *flags, wrapper=PIN)
        _, exit_status, usage = os.wait4(process.pid, 0)
        meter.unplug()
        assert exit_status == 0, process.err
        (rail,) = report(rig, trace)["rails"]
        status = last_status(trace)
    share = (usage.ru_utime + usage.ru_stime) / PPK2_SECONDS
    dropped = status["dropped_samples"] + status["dropped_blocks"]
    is_whole = rail["samples"] * PERIOD_NS / 1e9 > PPK2_SECONDS - 0.05
    yield Target(
        f"PPK2 at 100 kHz for {PPK2_SECONDS} s: samples lost",
        "0",
        f"{dropped} dropped and {rail['gaps']} gaps in {rail['samples']:,}",
        dropped == rail["gaps"] == 0 and is_whole,
    )
    yield Target("PPK2: share of a core", "under 10%", f"{share:.1%}", share < 0.1)
    error = abs(rail["mean_w"] / 0.03 - 1)
    yield Target("PPK2: error in the mean power", "0.1%", f"{error:.4%}", error < 0.001)
