# SPDX-License-Identifier: Apache-2.0
"""Those who send marks to the daemon. Each adds what it has sent to the rig's history."""

import os
import signal
import socket
import struct
import sys
from asyncio import sleep
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

from fixtures.system import BUILD, ROOT, now_ns

from .clients import exit_of, until
from .rig import Rig
from .schedule import Step
from .truth import Burst

PROGRAMS: dict[str, list[object]] = {
    "c": [BUILD / "tests/marker"],
    "python": [sys.executable, "-BS", Path(__file__).with_name("marker.py")],
}
RING_SIZE = 32 << 20
# The queue is full, or no stream runs.
UNDELIVERED = (BlockingIOError, ConnectionError, FileNotFoundError)


class Sender:
    """A program that marks through a ring, in one burst at its start and one for each `begin`."""

    def __init__(self, rig: Rig, step: Step) -> None:
        self.rig, self.step, self.rounds = rig, step, 0
        self.name = f"{step.track}{now_ns()}"
        self.regions, threads = step.details["size"]
        settings = {"MARKER_NAME": self.name, "MARKER_THREADS": str(threads)}
        settings |= {"MARKER_PAUSE_US": "20", "PYTHONPATH": str(ROOT / "python")}
        self.add_burst()
        self.process = rig.processes.start(
            *PROGRAMS[step.track],
            *(self.regions, "wait"),
            env=rig.agent.environment | settings,
            stdin=PIPE,
            bufsize=0,
        )
        assert self.process.stdin
        self.input = self.process.stdin

    def add_burst(self) -> None:
        self.burst = Burst(self.step.track, self.name, now_ns(), most=2 * self.regions)
        self.rig.history.bursts.append(self.burst)

    def begin(self) -> None:
        self.add_burst()
        self.input.write(b"\n")

    async def finish(self) -> None:
        self.rounds += 1
        await until(lambda: self.process.out.count("\n") == self.rounds, "a burst of marks")
        self.burst.least, self.burst.to_ns = self.burst.most, now_ns()

    async def exit(self) -> int:
        self.input.close()
        return await exit_of(self.process)


async def bursts(rig: Rig, step: Step) -> None:
    sender = Sender(rig, step)
    await sender.finish()
    await sleep(step.seconds)
    sender.begin()
    await sender.finish()
    assert await sender.exit() == 0, sender.process.err


async def kill_sender(rig: Rig, step: Step) -> None:
    """It dies within its second burst, while the first may still be in its ring."""
    sender = Sender(rig, step)
    await sender.finish()
    sender.begin()
    await sleep(0.002)
    sender.process.kill()
    await sender.exit()
    sender.burst.to_ns = now_ns()


async def freeze_sender(rig: Rig, step: Step) -> None:
    sender = Sender(rig, step)
    await sender.finish()
    sender.begin()
    await sleep(0.002)
    sender.process.send_signal(signal.SIGSTOP)
    await sleep(step.seconds)
    sender.process.send_signal(signal.SIGCONT)
    await sender.finish()
    assert await sender.exit() == 0, sender.process.err


async def bad_ring(rig: Rig, step: Step) -> None:
    """Each kind of damage must be counted as one lost mark."""
    damage, from_ns = step.details["damage"], now_ns()
    text = b"\nnonsense\n"
    with socket.socket(socket.AF_UNIX) as sender, open(os.memfd_create("ring"), "r+b", 0) as ring:
        ring.write(text)
        ring.seek(RING_SIZE)
        ring.write(struct.pack("II", 2 * RING_SIZE if damage == "head" else len(text), 0))
        ring.truncate(100 if damage == "size" else RING_SIZE + 65536)
        with suppress(*UNDELIVERED), open(__file__, "rb") as plain:
            sender.connect(rig.agent.environment["RAILTRACE_MARKS"] + ".ring")
            file = plain if damage == "file" else ring
            socket.send_fds(sender, [b"9" if damage == "version" else b"1"], [file.fileno()])
            rig.history.bursts.append(Burst(step.track, "", from_ns, now_ns(), 1, 1))
            await sleep(step.seconds)


async def datagrams(rig: Rig, step: Step) -> None:
    burst = Burst(step.track, f"{step.track}{now_ns()}", now_ns())
    rig.history.bursts.append(burst)
    lines = [f"begin {burst.from_ns} {{}} {burst.name}"]
    lines += [f"instant 0 {{}} {burst.name}"] * step.details["count"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(*UNDELIVERED):
        sender.setblocking(False)
        sender.connect(rig.agent.environment["RAILTRACE_MARKS"])
        for line in [*lines, f"end {burst.from_ns} {{}}"]:
            burst.most += 1
            sender.send(line.format(now_ns()).encode())
            burst.least += 1
    burst.to_ns = now_ns()


SENDERS = {
    send.__name__: send for send in (bursts, kill_sender, freeze_sender, bad_ring, datagrams)
}
