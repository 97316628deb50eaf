# SPDX-License-Identifier: Apache-2.0
"""A throwaway machine for one run: meters that are files, and processes pinned to a core."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fixtures.agent import Agent
from fixtures.sysfs import Sysfs
from fixtures.system import Process, Processes, now_ns

# What is measured has one core. The harness, traced and the scraper have the others.
CORES = os.sched_getaffinity(0)
MEASURED_CORE = max(CORES)
OTHER_CORES = CORES - {MEASURED_CORE} or CORES
PIN = ["taskset", "-c", str(MEASURED_CORE)]


class Rig:
    """Rail N is a hwmon chip of its own, and draws 1 W and N microwatts."""

    def __init__(self, folder: Path, rails: int) -> None:
        self.folder, self.rails = folder, rails
        self.processes, self.sysfs = Processes(folder), Sysfs(folder / "sys")
        self.agent = Agent(folder, self.sysfs, self.processes)
        self.files = [
            self.sysfs.hwmon(None, name=f"rail{n}", power1_input=1_000_000 + n) / "power1_input"
            for n in range(rails)
        ]


@contextmanager
def new_rig(rails: int = 0) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="railtrace-") as folder:
        rig = Rig(Path(folder), rails)
        try:
            yield rig
        finally:
            rig.processes.close()


def proc_field(path: Path, name: str) -> int:
    return int(re.findall(rf"^{name}:\s+(\d+)", path.read_text(), re.MULTILINE)[0])


@dataclass
class Usage:
    """What all the threads of a process have used up to a moment."""

    time_ns: int
    cpu_ns: int
    wake_ups: int
    reads: int
    resident_kib: int
    private_kib: int

    @staticmethod
    def of(process: Process) -> "Usage":
        assert process.poll() is None, process.err
        folder = Path(f"/proc/{process.pid}")
        tasks = list((folder / "task").iterdir())
        return Usage(
            now_ns(),
            sum(int((task / "schedstat").read_text().split()[0]) for task in tasks),
            sum(proc_field(task / "status", "voluntary_ctxt_switches") for task in tasks),
            proc_field(folder / "io", "syscr"),
            proc_field(folder / "status", "VmRSS"),
            proc_field(folder / "status", "RssAnon"),
        )
