# SPDX-License-Identifier: Apache-2.0
"""Counts system calls and allocations. Counting costs time, so these are runs of their own."""

import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

from fixtures.system import BUILD

from .contender import Contender
from .ours import Railtrace
from .rig import PIN, Usage, new_rig
from .trial import WARM_UP_S, Window, windows_of


@dataclass
class Calls:
    window: Window
    count: int


def count_calls(kind: type[Contender], rails: int, rate: int, seconds: float) -> Calls:
    """perf counts in the kernel. Under strace, a contender would not keep its rate."""
    with new_rig(rails) as rig:
        contender = kind(rig, rate)
        time.sleep(WARM_UP_S / 2)
        perf = rig.processes.start(
            *[
                "perf",
                "stat",
                "-x,",
                "--delay=-1",
                "--control=fd:0,1",
                "-e",
                "raw_syscalls:sys_enter",
            ],
            *["-p", contender.process.pid],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

        def control_perf(command: bytes) -> Usage:
            assert perf.stdin and perf.stdout
            os.write(perf.stdin.fileno(), command)
            assert b"ack" in os.read(perf.stdout.fileno(), 16), perf.err
            return Usage.of(contender.process)

        first = control_perf(b"enable\n")
        time.sleep(seconds)
        last = control_perf(b"disable\n")
        perf.send_signal(signal.SIGINT)
        contender.stop()
        perf.wait()
        count = re.findall(r"^(\d+),", perf.err, re.MULTILINE)[0]
        return Calls(windows_of(contender, [first, last])[0], int(count))


def count_allocations(kind: type[Railtrace], rails: int, rate: int, seconds: float) -> int:
    with new_rig(rails) as rig:
        counter = rig.folder / "allocations"
        counter.write_bytes(bytes(8))
        preload = f"LD_PRELOAD={BUILD}/tests/libcount_allocations.so"
        contender = kind(rig, rate, wrapper=[*PIN, "env", preload, f"ALLOCATIONS_FILE={counter}"])
        time.sleep(WARM_UP_S)
        at_start = int.from_bytes(counter.read_bytes(), sys.byteorder)
        assert at_start, "the counter saw nothing of start-up, so it does not work"
        time.sleep(seconds)
        at_end = int.from_bytes(counter.read_bytes(), sys.byteorder)
        contender.stop()
        return at_end - at_start
