# SPDX-License-Identifier: Apache-2.0
"""Holds a stream's marks against those that were sent: each arrives once, or is counted as lost."""

from collections import Counter
from typing import Any

from .truth import Burst, History

# The time, type and id of each mark, by its name.
Marks = dict[str, list[tuple[int, int, int | None]]]
# The socket opens just before the first status is written.
OPENING_NS = 100_000_000
# A sender waits this long to be read, at most, through a shortage of descriptors.
WAITING_NS = 15_000_000_000


def count_arrivals(marks: Marks, burst: Burst) -> int:
    own = [mark for mark in marks.get(burst.name, []) if burst.from_ns <= mark[0] <= burst.to_ns]
    assert len(set(own)) == len(own) <= burst.most, f"marks are repeated: {len(own)} of {burst}"
    return len(own)


def audit_marks(
    marks: Marks, statuses: list[dict[str, Any]], until_ns: int, history: History
) -> Counter[str]:
    """For a complete stream, which took all marks up to `until_ns`."""
    first, last = statuses[0], statuses[-1]
    lost = last.get("lost_marks", 0)
    totals: Counter[str] = Counter(lost_marks=lost)
    surely_absent = perhaps_absent = 0
    for burst in history.bursts:
        if burst.from_ns > last["time_ns"] or burst.to_ns < last["start_ns"] - WAITING_NS:
            continue
        arrived = count_arrivals(marks, burst)
        perhaps_absent += burst.most - arrived
        if first["time_ns"] + OPENING_NS < burst.from_ns and burst.to_ns < until_ns:
            surely_absent += max(burst.least - arrived, 0)
            totals.update({"marks": burst.least, f"marks from {burst.sender}": burst.least})
    # The marks of senders that it could not yet accept are unknown, and count as one.
    if history.was_scarce(until_ns, last["time_ns"]):
        surely_absent, perhaps_absent = min(surely_absent, 1), perhaps_absent + 1
    assert lost >= surely_absent, f"marks are missing: {surely_absent}, with {lost} counted"
    assert lost <= perhaps_absent, f"marks are overcounted: {lost}, with {perhaps_absent} absent"
    return totals
