# SPDX-License-Identifier: Apache-2.0
"""Each kind of fault: how it begins, and how it is undone."""

import errno
import math
import signal
import socket
from asyncio import sleep
from contextlib import suppress

from fixtures.system import few_descriptors_for, now_ns

from .rig import Rig
from .schedule import Step


async def stall(rig: Rig, step: Step) -> None:
    """One read hangs. Were they all as slow, the daemon would take that for the bus's speed."""
    rig.meters[step.track].work(delay_ms=round(step.seconds * 1000))
    await sleep(0.3)
    rig.meters[step.track].work()
    await sleep(step.seconds - 0.3)


async def slow(rig: Rig, step: Step) -> None:
    rig.meters[step.track].work(**step.details)
    await sleep(step.seconds)
    rig.meters[step.track].work()


async def garbage(rig: Rig, step: Step) -> None:
    rig.meters[step.track].file.text(step.details["text"])
    await sleep(step.seconds)
    rig.meters[step.track].work()


async def error(rig: Rig, step: Step) -> None:
    rig.meters[step.track].file.error(step.details["code"])
    await sleep(step.seconds)
    rig.meters[step.track].work()


async def vanish(rig: Rig, step: Step) -> None:
    meter = rig.meters[step.track]
    meter.file.error(errno.ENODEV)
    meter.sysfs.remove(meter.folder)
    await sleep(step.seconds)
    meter.plug_in()


async def reset(rig: Rig, step: Step) -> None:
    rig.meters[step.track].zero_ns = now_ns()
    rig.meters[step.track].work()


async def freeze(rig: Rig, step: Step) -> None:
    rig.traced.process.send_signal(signal.SIGSTOP)
    await sleep(step.seconds)
    rig.traced.process.send_signal(signal.SIGCONT)


async def kill(rig: Rig, step: Step) -> None:
    rig.traced_kills += 1
    rig.traced.process.kill()
    rig.traced.process.wait()
    await sleep(step.seconds)
    rig.log_at_kill, rig.shared_kb = len(rig.daemon.err), step.details["shared_kb"]
    rig.traced.start()


async def reload(rig: Rig, step: Step) -> None:
    rig.configure(**step.details)
    rig.reload()


async def bad_reload(rig: Rig, step: Step) -> None:
    rig.write_config(step.details["text"])
    rig.reload()


async def full_disk(rig: Rig, step: Step) -> None:
    filler = rig.disk / "filler"
    rig.full_until_ns = math.inf
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))
    await sleep(step.seconds)
    filler.unlink()
    rig.full_until_ns = now_ns()


async def few_descriptors(rig: Rig, step: Step) -> None:
    rig.scarce_until_ns = math.inf
    with few_descriptors_for(rig.daemon, **step.details):
        await sleep(step.seconds)
    rig.scarce_until_ns = now_ns()


async def marks(rig: Rig, step: Step) -> None:
    """A mark is not delivered if the queue is full, or if no stream runs."""
    undelivered = suppress(BlockingIOError, ConnectionRefusedError, FileNotFoundError)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, undelivered:
        sender.setblocking(False)
        sender.connect(rig.agent.environment["RAILTRACE_MARKS"])
        region = now_ns()
        sender.send(f"begin {region} 0 region".encode())
        for _ in range(step.details["count"]):
            before_ns = now_ns()
            sender.send(f"instant 0 {before_ns} at{before_ns}".encode())
            rig.marks.append((f"at{before_ns}", before_ns, now_ns()))
        await sleep(step.seconds)
        sender.send(f"end {region} 0".encode())


FAULTS = {
    fault.__name__: fault
    for fault in (stall, slow, garbage, error, vanish, reset, freeze, kill)
    + (reload, bad_reload, full_disk, few_descriptors, marks)
}
