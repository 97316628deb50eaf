# SPDX-License-Identifier: Apache-2.0
"""The daemon and all that surrounds it: meters of known power, traced, a bus and a small disk."""

import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from fixtures.agent import Agent
from fixtures.bus import Bus
from fixtures.live import LiveFiles
from fixtures.perfetto import Traced
from fixtures.sysfs import Sysfs, i2c
from fixtures.system import Processes, now_ns

STEADY = {f"steady{number}": float(number) for number in range(1, 5)}
WATTS = STEADY | {"renamed": 0.5, "plain": 0.5, "neighbour": 1.5}
WATTS |= {"flaky": 2.5, "busless": 3.5, "counter": 4.5}
# The neighbour shares the flaky meter's bus, and the plain meter the busless one's thread.
CHIPS = {"flaky": i2c("1-0040"), "busless": None, "counter": i2c("2-0040")}
# Its retries back off, so it may take as long to return to the bus as the shortage lasted.
RECOVERY_NS = 5e9
# The failure of a write is told of a little later.
TELLING_NS = 1e9
# A small quarantine, or freed memory would pass for growth.
ASAN_OPTIONS = "detect_leaks=1:quarantine_size_mb=4:thread_local_quarantine_size_kb=64"


class Meter:
    """One that can be made to fail, through `file`."""

    def __init__(self, name: str, sysfs: Sysfs, live: LiveFiles) -> None:
        self.name, self.sysfs, self.live = name, sysfs, live
        self.plug_in()

    def plug_in(self) -> None:
        self.file, self.zero_ns = self.live.new(), now_ns()
        self.work()
        sensor = "energy1" if self.name == "counter" else "power1"
        attributes = {f"{sensor}_label": self.name, f"{sensor}_input": self.file.path}
        self.folder = self.sysfs.hwmon(CHIPS[self.name], name=self.name, **attributes)

    def work(self, delay_ms: int = 0) -> None:
        if self.name == "counter":
            self.file.counter(WATTS[self.name], start_ns=self.zero_ns, delay_ms=delay_ms)
        else:
            self.file.text(round(WATTS[self.name] * 1e6), delay_ms)


class Rig:
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder, self.disk = folder, folder / "disk"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1M", "none", self.disk], check=True)
        cleanup.callback(subprocess.check_call, ["umount", "--lazy", self.disk])
        self.processes = Processes(folder)
        cleanup.callback(self.processes.close)
        live, sysfs = LiveFiles(folder, self.processes), Sysfs(folder / "sys")
        cleanup.callback(live.close)
        for number, (name, watts) in enumerate(STEADY.items()):
            sysfs.meter(name, round(watts * 1e6), i2c(f"3-004{number}"))
        sysfs.meter("plain", round(WATTS["plain"] * 1e6))
        self.meters = {name: Meter(name, sysfs, live) for name in CHIPS}
        sysfs.meter("neighbour", round(WATTS["neighbour"] * 1e6), i2c("1-0041"))

        self.bus = Bus(folder, self.processes)
        self.bus.start()
        self.traced = Traced(folder, self.processes)
        self.traced.start()
        self.traced_kills, self.shared_kb, self.log_at_kill = 0, 32, 0
        self.scarce_until_ns: float = 0
        self.full_until_ns: float = 0
        # Each instant that was delivered: its name, and the times before and after sending.
        self.marks: list[tuple[str, int, int]] = []

        self.agent = Agent(folder, sysfs, self.processes)
        self.agent.environment["ASAN_OPTIONS"] = ASAN_OPTIONS
        self.configure()
        self.start_ns = now_ns()
        self.daemon = self.agent.start("daemon")
        self.daemon.wait_to_say("connected to traced")
        self.daemon.wait_to_say("joined the system bus")

    def write_config(self, text: str) -> None:
        draft = self.folder / "draft.conf"
        draft.write_text(text)
        draft.replace(self.agent.config)

    def configure(
        self,
        flight_kb: int = 64,
        flight_hz: int = 10,
        default_hz: int = 100,
        renamed: bool = False,
        trigger: bool = False,
    ) -> None:
        self.write_config(
            f"""[sampling]
            rate = {default_hz}
            [flight_recorder]
            size = {flight_kb}K
            rate = {flight_hz}
            file = {self.disk}/flight
            write_budget = 10G
            snapshot_dir = {self.disk}/snapshots
            keep_snapshots = 3
            [metrics]
            file = {self.disk}/metrics.prom
            period = 1s
            """
            + "[rail plain]\nname = renamed\n" * renamed
            + "[trigger spike]\nrail = flaky\nabove = 1W\ncooldown = 5s\n" * trigger
        )

    def reload(self) -> None:
        self.daemon.send_signal(signal.SIGHUP)

    def link(self) -> int | None:
        """Names the daemon's present connection to traced, if it has one."""
        log = self.daemon.err
        made = log.rfind("connected to traced")
        return made if made >= max(log.rfind("lost traced"), self.log_at_kill) else None

    def was_scarce_since(self, time_ns: int) -> bool:
        """Whether the daemon was short of descriptors, or may still have been recovering."""
        return time_ns < self.scarce_until_ns + RECOVERY_NS

    def could_not_write_since(self, time_ns: int) -> bool:
        return time_ns < max(self.scarce_until_ns, self.full_until_ns) + TELLING_NS

    def all_are_up_since(self, wall_ns: int) -> bool:
        page = self.disk / "metrics.prom"
        fresh = page.stat().st_mtime_ns > wall_ns
        return fresh and not re.search(r"railtrace_rail_up.* 0\n", page.read_text())

    def usage(self) -> dict[str, int]:
        status = Path(f"/proc/{self.daemon.pid}/status").read_text()
        numbers = dict(re.findall(r"(\w+):\s+(\d+)", status))
        return {
            "descriptors": len(self.daemon.descriptors),
            "threads": int(numbers["Threads"]),
            "resident_kb": int(numbers["VmRSS"]),
        }
