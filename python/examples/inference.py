# SPDX-License-Identifier: Apache-2.0
"""Measures a model's joules per inference at three batch sizes.

Its arguments go to `railtrace record`. Without a meter, run it with --sim.
"""

import sys
import time

import numpy
import railtrace

WIDTH = 512
SECONDS = 0.3
weights = numpy.random.default_rng(1).standard_normal((WIDTH, WIDTH)) / WIDTH**0.5


def model(batch: "numpy.typing.NDArray[numpy.float64]") -> object:
    return numpy.tanh(numpy.tanh(batch @ weights) @ weights)


with railtrace.record("inference.pftrace", *sys.argv[1:], margin=0.25) as trace:
    for size in (1, 8, 64):
        batch = numpy.ones((size, WIDTH))
        model(batch)  # The first call is slower, so it is left out.
        # One call is too short for a meter, so a region holds many and counts them.
        with railtrace.region(f"batch of {size}") as region:
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                model(batch)
                region.items += size

columns = ["name", "items", "per_item_j", "per_item_low_j", "per_item_high_j"]
print(trace.regions[columns].to_string(index=False))
