# SPDX-License-Identifier: Apache-2.0
"""What the meters measure and what was done to them. The audit holds traces against this."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

STEADY = {f"steady{number}": float(number) for number in range(1, 5)}
# These push their readings, so their samples are not on a grid of deadlines.
PUSHED = {"buffer": 5.0, "remote": 5.5, "ppk2": 0.03, "program": 6.5}
WATTS = STEADY | PUSHED | {"renamed": 0.5, "plain": 0.5, "neighbour": 1.5, "late": 7.0}
WATTS |= {"flaky": 2.5, "busless": 3.5, "counter": 4.5, "supply": 1.25}
# The share by which a stand-in's own rounding may move its power.
TOLERANCE = defaultdict(float, ppk2=1e-3)
WAKEUPS_PER_S = 1000
# Retries back off, so the daemon may take as long to return to the bus as a shortage lasted.
RECOVERY_NS = 5e9


@dataclass
class Outage:
    """A meter measured nothing in this time, so its rail must have a gap."""

    rail: str
    from_ns: int
    to_ns: int
    # Only its scans were lost, and it could still be polled.
    of_scans: bool = False


@dataclass
class Burst:
    """Marks of one name. A sender that is killed has sent between `least` and `most`."""

    sender: str
    name: str
    from_ns: int
    to_ns: float = math.inf
    least: int = 0
    most: int = 0


@dataclass
class History:
    outages: list[Outage] = field(default_factory=list)
    bursts: list[Burst] = field(default_factory=list)
    # When the daemon was short of descriptors.
    shortages: list[tuple[int, float]] = field(default_factory=list)

    def was_scarce(self, from_ns: int, to_ns: float = math.inf) -> bool:
        """Whether the daemon was short of descriptors, or may still have been recovering."""
        return any(start < to_ns and from_ns < end + RECOVERY_NS for start, end in self.shortages)
