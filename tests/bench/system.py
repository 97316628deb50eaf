# SPDX-License-Identifier: Apache-2.0
"""What `record --system` costs."""

import time
from collections.abc import Iterator
from statistics import median

from fixtures.recorded_system import RecordedSystem
from fixtures.system import BUILD, Process, now_ns

from .rig import PIN, Rig, new_rig
from .tables import Target, figure, spread

SECONDS = 10
WINDOWS = 3
# Each wake-up is two switches. The recorder's own 100 Hz make another 200 a second.
TICK_HZ = 400
ROUND_TRIPS = 50_000


def cpu_ns(process: Process) -> int:
    """Includes the threads that have ended, such as those that read the counters."""
    return time.clock_gettime_ns(~process.pid << 3 | 2)


def share_of_core(rig: Rig, *flags: str) -> tuple[list[float], RecordedSystem | None]:
    """In percent, for several windows of one recording."""
    recording = rig.agent.start_recording("--sim", "--rails", "sim.constant", *flags, wrapper=PIN)
    shares = []
    for _ in range(WINDOWS):
        start_ns, start_cpu_ns = now_ns(), cpu_ns(recording.process)
        time.sleep(SECONDS / WINDOWS)
        shares.append(100 * (cpu_ns(recording.process) - start_cpu_ns) / (now_ns() - start_ns))
    trace = recording.stop()
    return shares, RecordedSystem(trace) if flags else None


def switch_ns(rig: Rig) -> float:
    """The CPU time of a process that does nothing but switch, for each time that it does."""
    command = [*PIN, BUILD / "tests/workload", "pipe", ROUND_TRIPS]
    runs = [rig.processes.start(*command).finish() for _ in range(5)]
    return median(int(run.out.split()[1]) for run in runs) / ROUND_TRIPS


def system() -> Iterator[Target]:
    with new_rig() as rig:
        alone_ns = switch_ns(rig)
        recording = rig.agent.start_recording("--sim", "--system")
        kernel_ns = switch_ns(rig) - alone_ns
        recording.process.stop()

        rig.processes.start(BUILD / "tests/workload", "tick", TICK_HZ)
        without, _ = share_of_core(rig)
        shares, recorded = share_of_core(rig, "--system")
        assert recorded and recorded.status["scope"] == "machine"
        assert "lost_records" not in recorded.status
    size = sum(each.ByteSize() for each in recorded.trace.packets if each.HasField("ftrace_events"))
    rate = len(recorded.slices) / recorded.trace["sim.constant"].seconds
    assert rate > 950, f"only {rate} switches a second"
    totals = [share + 100 * rate * kernel_ns / 1e9 for share in shares]
    added = [total - median(without) for total in totals]
    subject = f"`--system` at {rate:,.0f} switches a second: added share of a core"
    yield Target(subject, "1%", f"{spread(added)}%", median(added) < 1)
    rows = {
        "`--system`: share of a core for that whole recording": f"{spread(totals)}%",
        "`--system`: the kernel's added time per switch": f"{figure(kernel_ns / 1000)} µs",
        "`--system`: bytes per switch": figure(size / len(recorded.slices)),
    }
    for subject, measured in rows.items():
        yield Target(subject, None, measured, True)
