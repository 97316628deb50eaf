# SPDX-License-Identifier: Apache-2.0
"""Bytes per sample. The meters are noisy, because constant values would compress too well."""

import os
import random
import time
from collections.abc import Iterator

from .grid import TARGET_RAILS
from .ours import ToFile, ToTraced
from .rig import Rig, new_rig
from .tables import Target, figure, hertz

SECONDS = 10
NOISE = 0.1


def write_noisy_values(rig: Rig, seconds: float) -> None:
    """Rail N draws N/2 W with noise, down to the microwatt, anew for every sample."""
    fds = [os.open(path, os.O_WRONLY) for path in rig.files]
    end, noise = time.monotonic() + seconds, random.Random(1)
    while time.monotonic() < end:
        for number, fd in enumerate(fds, 1):
            os.pwrite(fd, b"%08d\n" % (number * 500_000 * noise.gauss(1, NOISE)), 0)
        time.sleep(0.0002)
    for fd in fds:
        os.close(fd)


def sizes() -> Iterator[Target]:
    for rate in (100, 1000):
        with new_rig(TARGET_RAILS) as rig:
            # The rates differ, so that none has to wait for another's reads at every tick.
            cases = [
                ("to traced", 16, ToTraced(rig, rate)),
                ("to a file", 16, ToFile(rig, rate * 1.01)),
                ("with `--compress`", 7, ToFile(rig, rate * 0.99, ["--compress"])),
            ]
            write_noisy_values(rig, SECONDS)
            for name, limit, contender in reversed(cases):
                contender.stop()
                assert contender.delivery
                size = contender.delivery.size / contender.delivery.samples
                subject = f"Bytes per sample, {name} at {hertz(rate)}"
                yield Target(subject, str(limit), figure(size), size <= limit)
