# SPDX-License-Identifier: Apache-2.0
"""Holds what `record --system` adds to a trace against the programs that ran meanwhile."""

from collections import Counter
from dataclasses import dataclass, field

from fixtures.recorded_system import RecordedSystem

from .truth import WAKEUPS_PER_S

SPIN_MS = 30
PIPE_ROUNDS = 12000
# A slice includes interrupts and the thread's exit, and stolen time is counted in steps of 10 ms.
SLACK_NS = 30_000_000
# A reading of the counters has the time of its middle, and may hang for seconds.
READING_S = 10


@dataclass
class Workloads:
    # The pids of those with two threads that spin, and the time that was stolen from each.
    spinners: dict[int, int] = field(default_factory=dict)
    # The pid of one that passes a byte back and forth.
    switcher: int = 0


def audit_cpu_time(system: RecordedSystem, pid: int, stolen_ns: int) -> int:
    """Returns 1 if the time had to be complete."""
    threads = {each.name: tid for tid, each in system.threads.items() if each.tgid == pid}
    cpu_ns = system.thread_cpu_ns()[threads.get("left", -1)]
    assert cpu_ns < SPIN_MS * 1e6 + stolen_ns + SLACK_NS, f"false CPU time: {cpu_ns} ns"
    own = [each for each in system.slices if each.tid in threads.values()]
    from_ns = min((each.start_ns for each in own), default=0)
    if any(each.lost and each.end_ns > from_ns for each in system.slices):
        return 0
    assert cpu_ns > 0.97e6 * SPIN_MS, f"CPU time is missing: {cpu_ns} ns"
    return 1


def audit_lost_records(system: RecordedSystem, switcher: int) -> int:
    events = system.trace.named("lost_records")
    lost: int = system.status.get("lost_records", 0)
    assert lost == sum(event["count"] for event in events), "the counts of lost records differ"
    unknown = {each.cpu for each in system.slices if each.lost}
    assert unknown == {event["cpu"] for event in events}, "a loss left no unknown time"
    # It can get one byte ahead, so it waits at least in every second round.
    seen = sum(each.tid == switcher for each in system.slices)
    assert not switcher or seen + lost >= PIPE_ROUNDS // 2, "switches are missing, and uncounted"
    return lost


def audit_wakeups(system: RecordedSystem) -> int:
    start_ns = system.trace.named("counters_read")[0]["time_ns"]
    readings = [each for each in system.trace.named("counter") if each["name"] == "wakeups"]
    for reading in readings:
        most = WAKEUPS_PER_S * ((reading["time_ns"] - start_ns) / 1e9 + READING_S)
        assert reading["value"] <= most, f"false wake-ups: {reading}"
    return len(readings)


def audit_system(system: RecordedSystem, workloads: Workloads, has_end: bool) -> Counter[str]:
    status = system.status
    assert status["scope"] == "machine", status.get("reason")
    assert status.get("complete", False) == has_end, "the system's end is wrong"
    span_ns = status["time_ns"] - system.trace.named("system")[0]["time_ns"]
    for cpu in range(status["cpus"]) if has_end else []:
        covered_ns = sum(each.end_ns - each.start_ns for each in system.slices if each.cpu == cpu)
        assert covered_ns == span_ns, f"CPU {cpu} has {covered_ns} of {span_ns} ns"
    return Counter(
        {
            "CPU times": sum(audit_cpu_time(system, *each) for each in workloads.spinners.items()),
            "lost records": audit_lost_records(system, workloads.switcher) if has_end else 0,
            "wake-up counts": audit_wakeups(system),
        }
    )
