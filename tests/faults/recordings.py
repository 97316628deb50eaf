# SPDX-License-Identifier: Apache-2.0
"""Runs of `record --system` beside the daemon, each with a fault of its own."""

import os
import shutil
import signal
from asyncio import sleep
from pathlib import Path

from fixtures.system import BUILD, few_descriptors_for, now_ns

from .audit import Claim
from .audit_system import PIPE_ROUNDS, SPIN_MS, Workloads
from .clients import exit_of, until
from .rig import Rig, filled
from .schedule import Step
from .truth import STEADY

WORKLOAD = BUILD / "tests/workload"
# A killed recording loses at most a second, and a busy machine may add one.
LOSS_AT_KILL_NS = 2_000_000_000


def stolen_ns() -> int:
    """A hypervisor's time passes in a thread's slices, but the kernel does not charge it."""
    return int(Path("/proc/stat").read_text().split()[8]) * 10**9 // os.sysconf("SC_CLK_TCK")


class Recording:
    def __init__(self, rig: Rig, step: Step) -> None:
        self.rig, self.path = rig, rig.second_disk / f"system-{step.at_s}.pftrace"
        self.workloads = Workloads()
        flags = ["--system", "--rails", "steady*,flaky,counter", "--rate", 20, "-o", self.path]
        flags += ["--compress"] * step.details["compress"]
        self.process = rig.second_agent.start("record", *flags)

    async def begin(self) -> "Recording":
        await until(lambda: self.path.exists() or self.process.poll() is not None, "a recording")
        return self

    async def run(self, *command: object) -> int:
        process = self.rig.processes.start(*command)
        assert await exit_of(process) == 0, process.err
        return process.pid

    async def spin(self) -> None:
        before_ns = stolen_ns()
        pid = await self.run(WORKLOAD, "threads", SPIN_MS)
        self.workloads.spinners[pid] = stolen_ns() - before_ns

    async def end(self, status: int, **claimed: int) -> Claim:
        assert await exit_of(self.process) == status, self.process.err
        path = Path(shutil.move(self.path, self.rig.folder))
        claim = Claim(path, rails=set(STEADY), has_end=not status, torn=bool(status))
        vars(claim).update(claimed, workloads=self.workloads)
        return claim

    async def stop(self) -> Claim:
        """What runs after the fault must be recorded as if there had been none."""
        await sleep(0.5)
        await self.spin()
        stop_ns = now_ns()
        self.process.terminate()
        return await self.end(0, stop_ns=stop_ns)


async def kill_record(rig: Rig, step: Step) -> Claim:
    recording = await Recording(rig, step).begin()
    await recording.spin()
    await sleep(LOSS_AT_KILL_NS / 1e9 + step.seconds)
    reaches_ns = now_ns() - LOSS_AT_KILL_NS
    recording.process.kill()
    return await recording.end(-signal.SIGKILL, reaches_ns=reaches_ns)


async def freeze_record(rig: Rig, step: Step) -> Claim:
    """Meanwhile one CPU's ring buffer overflows."""
    recording = await Recording(rig, step).begin()
    recording.process.send_signal(signal.SIGSTOP)
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    recording.workloads.switcher = await recording.run(*on_one_cpu, WORKLOAD, "pipe", PIPE_ROUNDS)
    await sleep(step.seconds)
    recording.process.send_signal(signal.SIGCONT)
    return await recording.stop()


async def starve_record(rig: Rig, step: Step) -> Claim:
    recording = await Recording(rig, step).begin()
    with few_descriptors_for(recording.process, step.details["spare"]):
        await recording.spin()
        await sleep(step.seconds)
    return await recording.stop()


async def fill_record(rig: Rig, step: Step) -> Claim:
    recording = await Recording(rig, step).begin()
    await sleep(step.seconds)
    reaches_ns = now_ns() - LOSS_AT_KILL_NS
    with filled(rig.second_disk):
        claim = await recording.end(1, reaches_ns=reaches_ns)
    assert "No space left" in recording.process.err, recording.process.err
    return claim


RECORDINGS = {
    record.__name__: record for record in (kill_record, freeze_record, starve_record, fill_record)
}
