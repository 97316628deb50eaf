# SPDX-License-Identifier: Apache-2.0
"""The daemon and all that surrounds it: meters of known power, traced, a bus and a small disk."""

import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from fixtures.agent import Agent
from fixtures.bus import Bus
from fixtures.live import LiveFiles
from fixtures.perfetto import Traced
from fixtures.sysfs import Sysfs, i2c
from fixtures.system import RAILTRACE, Processes, now_ns, wait_for

from .meters import METERS, Bench
from .truth import STEADY, WATTS, History
from .udevd import Udevd, private_network

# The failure of a write is told of a little later.
TELLING_NS = 1e9
# A small quarantine, or freed memory would pass for growth. So would the call stacks that ASan
# keeps, which are mostly false and all different in libraries that have no frame pointers.
ASAN_OPTIONS = (
    "detect_leaks=1:quarantine_size_mb=4:thread_local_quarantine_size_kb=64:malloc_context_size=2"
)
# Adds terminals to the daemon's /dev. libudev listens to udevd only if it sees udevd's socket.
WITH_UDEVD = """set -e
mount --bind /dev/pts "$1/pts"
mount -t tmpfs none /run
mkdir /run/udev
touch /run/udev/control
shift
exec "$@"
"""


def mount_disk(path: Path, size: str, cleanup: ExitStack) -> Path:
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", path], check=True)
    cleanup.callback(subprocess.check_call, ["umount", "--lazy", path])
    return path


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    with (disk / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(65536))
    yield
    (disk / "filler").unlink()


class Rig:
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        cleanup.enter_context(private_network())
        self.folder, self.history = folder, History()
        self.disk = mount_disk(folder / "disk", "1M", cleanup)
        self.processes = Processes(folder)
        cleanup.callback(self.processes.close)
        live, sysfs = LiveFiles(folder, self.processes), Sysfs(folder / "sys")
        cleanup.callback(live.close)
        self.sysfs, self.udevd = sysfs, Udevd(sysfs.root)
        cleanup.callback(self.udevd.socket.close)
        for number, (name, watts) in enumerate(STEADY.items()):
            sysfs.meter(name, round(watts * 1e6), i2c(f"3-004{number}"))
        sysfs.meter("plain", round(WATTS["plain"] * 1e6))
        bench = Bench(folder, self.processes, sysfs, live, self.udevd, self.history, cleanup)
        self.meters: dict[str, Any] = {name: kind(name, bench) for name, kind in METERS.items()}
        sysfs.meter("neighbour", round(WATTS["neighbour"] * 1e6), i2c("1-0041"))

        self.bus = Bus(folder, self.processes)
        self.bus.start()
        self.traced = Traced(folder, self.processes)
        self.traced.start()
        self.traced_kills, self.shared_kb, self.log_at_kill = 0, 32, 0
        self.full_until_ns: float = 0

        # `record` has its own configuration and disk.
        self.second_disk = mount_disk(folder / "second-disk", "16M", cleanup)
        self.second_agent = Agent(self.second_disk, sysfs, self.processes)

        self.agent = Agent(folder, sysfs, self.processes)
        self.agent.environment["ASAN_OPTIONS"] = ASAN_OPTIONS
        self.configure()
        self.start_ns = now_ns()
        (sysfs.dev / "pts").mkdir()
        (sysfs.dev / "ptmx").symlink_to("pts/ptmx")
        wrapper = ["unshare", "-m", "sh", "-c", WITH_UDEVD, "sh", sysfs.dev]
        wrapper += sysfs.as_the_machines()
        flags = ["--config", self.agent.config, "--iio-uri", self.meters["remote"].iiod.uri]
        command = [*wrapper, RAILTRACE, "daemon", *flags, "--local"]
        self.daemon = self.processes.start(*command, env=self.agent.environment)
        self.daemon.wait_to_say("connected to traced")
        self.daemon.wait_to_say("joined the system bus")
        wait_for((self.disk / "metrics.prom").exists, "the metrics")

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
        reopened: bool = False,
    ) -> None:
        self.write_config(
            f"""[sampling]
            rate = {default_hz}
            [meter ppk2]
            device = {self.meters["ppk2"].device}
            volts = 3V
            inputs = {"no" if reopened else "yes"}
            [meter supply]
            device = {self.meters["supply"].device}
            timeout = {"1.5s" if reopened else "2s"}
            [meter program]
            device = {self.meters["program"].device}
            terminal = {"no" if reopened else "yes"}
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
        return self.history.was_scarce(time_ns)

    def could_not_write_since(self, time_ns: int) -> bool:
        ends = [end for _, end in self.history.shortages]
        return time_ns < max([*ends, self.full_until_ns]) + TELLING_NS

    def metrics_since(self, wall_ns: int) -> str:
        """Returns nothing if the page is older."""
        page = self.disk / "metrics.prom"
        return page.read_text() if page.stat().st_mtime_ns > wall_ns else ""

    def all_are_up_since(self, wall_ns: int) -> bool:
        page = self.metrics_since(wall_ns)
        return bool(page) and not re.search(r"railtrace_rail_up.* 0\n", page)

    def usage(self) -> dict[str, int]:
        status = Path(f"/proc/{self.daemon.pid}/status").read_text()
        numbers = dict(re.findall(r"(\w+):\s+(\d+)", status))
        children = 0
        for thread in Path(f"/proc/{self.daemon.pid}/task").iterdir():
            with suppress(OSError):
                children += len((thread / "children").read_text().split())
        return {
            "children": children,
            "descriptors": len(self.daemon.descriptors),
            "threads": int(numbers["Threads"]),
            "resident_kb": int(numbers["VmRSS"]),
        }
