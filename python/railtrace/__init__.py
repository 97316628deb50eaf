# SPDX-License-Identifier: Apache-2.0
"""Measures the energy of Python code with railtrace.

    with railtrace.record() as trace:
        with railtrace.region("inference", items=len(batch)):
            model(batch)
    print(trace.regions)

region() and instant() need only the standard library. record() and load() run the program
`railtrace`, which computes every figure. The frames need pandas.
"""

from ._marks import Region, instant, region
from ._program import Error, MeasurementWarning
from ._record import Recording, record
from ._trace import RailRegions, Trace, load

__version__ = "0.1.0"
__all__ = [
    "Error",
    "MeasurementWarning",
    "RailRegions",
    "Recording",
    "Region",
    "Trace",
    "instant",
    "load",
    "record",
    "region",
]
