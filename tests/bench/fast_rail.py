# SPDX-License-Identifier: Apache-2.0
"""Bytes per sample for one noisy rail at 10 kHz, in a compressed trace."""

import math
import os
import random
import time
from collections.abc import Iterator

from fixtures.system import RAILTRACE

from .against_pandas import ERROR_J, RATE_HZ, write_log
from .ours import ToFile, report
from .rig import Rig, new_rig
from .sizes import NOISE, SECONDS
from .tables import Target, figure, hertz

# At the lower power, a sample also holds femtojoules, which are noise and do not compress.
LIMITS = [("2 W", 2, 8), ("50 mW", 0.05, None)]


def polled_size(rig: Rig, watts: float) -> float:
    recording = ToFile(rig, RATE_HZ, ["--compress"])
    end, noise = time.monotonic() + SECONDS, random.Random(1)
    with rig.files[0].open("r+b") as meter:
        # With no sleep, so that each sample has a new value.
        while time.monotonic() < end:
            os.pwrite(meter.fileno(), b"%08d\n" % (watts * 1e6 * noise.gauss(1, NOISE)), 0)
    recording.stop()
    (rail,) = report(rig, recording.recording.path)["rails"]
    assert recording.delivery and math.isclose(rail["mean_w"], watts, rel_tol=0.1)
    return recording.delivery.size / recording.delivery.samples


def imported_size(rig: Rig, watts: float) -> float:
    log, trace, rows = rig.folder / "log.csv", rig.folder / "log.pftrace", SECONDS * RATE_HZ
    joules = write_log(log, rows, watts)
    rig.processes.start(RAILTRACE, "import", "--compress", log, "-o", trace).finish()
    (rail,) = report(rig, trace)["rails"]
    assert rail["samples"] == rows and math.isclose(rail["energy_j"], joules, abs_tol=ERROR_J)
    return trace.stat().st_size / rows


def fast_rail() -> Iterator[Target]:
    for power, watts, limit in LIMITS:
        for way, measure in ("polled", polled_size), ("imported", imported_size):
            with new_rig(1) as rig:
                rig.files[0].write_text("%08d\n" % (watts * 1e6))
                size = measure(rig, watts)
            rail = f"one rail of {power} {way} at {hertz(RATE_HZ)}"
            subject = f"Bytes per sample, {rail}, with `--compress`"
            met = limit is None or size <= limit
            yield Target(subject, str(limit) if limit else None, figure(size), met)
