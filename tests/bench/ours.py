# SPDX-License-Identifier: Apache-2.0
"""railtrace as a contender: to a file, to traced, and to the flight recorder."""

import csv
import json
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fixtures.bus import Bus
from fixtures.perfetto import Traced, session_config
from fixtures.system import RAILTRACE

from .contender import Contender, Delivery
from .rig import PIN, Rig

SESSION_BUFFER_KB = 256 * 1024


def report(rig: Rig, trace: Path) -> Any:
    process = rig.processes.start(RAILTRACE, "report", "--json", trace)
    assert process.wait() == 0, process.err
    return json.loads(process.out)


def read_delivery(rig: Rig, trace: Path) -> Delivery:
    rails = report(rig, trace)["rails"]
    assert len(rails) == rig.rails
    first = min(rails, key=lambda rail: int(rail["first_ns"]))["name"]
    table = rig.processes.start(RAILTRACE, "export", "--rails", first, trace).finish().out
    times = [int(row["time_ns"]) for row in csv.DictReader(table.splitlines())]
    return Delivery(times, sum(rail["samples"] for rail in rails), trace.stat().st_size)


class Railtrace(Contender):
    def __init__(
        self, rig: Rig, rate: float, flags: Sequence[object] = (), wrapper: Sequence[str] = PIN
    ) -> None:
        self.flags, self.wrapper = flags, wrapper
        super().__init__(rig, rate)


class ToFile(Railtrace):
    name = "railtrace to a file"

    def start(self) -> None:
        self.recording = self.rig.agent.start_recording(
            "--rate", self.rate, *self.flags, wrapper=self.wrapper
        )
        self.process = self.recording.process
        assert self.process.poll() is None, self.process.err

    def stop(self) -> None:
        self.process.stop()
        self.delivery = read_delivery(self.rig, self.recording.path)


class ToTraced(Railtrace):
    name = "railtrace to traced"
    session_count = 1

    def start(self) -> None:
        self.rig.agent.config.write_text("[daemon]\nmax_rate = 20000\n")
        traced = Traced(self.rig.folder, self.rig.processes)
        traced.start()
        # As on a device. With no bus, the daemon would keep looking for one.
        Bus(self.rig.folder, self.rig.processes).start()
        self.process = self.rig.agent.start("daemon", *self.flags, wrapper=self.wrapper)
        config = session_config(f"rate={self.rate}", buffer_kb=SESSION_BUFFER_KB)
        self.sessions = [traced.start_session(config) for _ in range(self.session_count)]
        self.process.wait_to_say("a session began", self.session_count)

    def stop(self) -> None:
        for session in self.sessions:
            session.process.terminate()
        deliveries = []
        for session in self.sessions:
            session.process.finish()
            deliveries.append(read_delivery(self.rig, session.path))
        self.process.stop()
        self.delivery = min(deliveries, key=lambda delivery: delivery.samples)


class ToFlightRecorder(Railtrace):
    """As on a device that has systemd and D-Bus, and no traced."""

    name = "railtrace to the flight recorder"

    def start(self) -> None:
        Bus(self.rig.folder, self.rig.processes).start()
        self.systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.systemd.bind(str(self.rig.folder / "notify"))
        service = ["env", f"NOTIFY_SOCKET={self.rig.folder}/notify", "WATCHDOG_USEC=30000000"]
        flags = ["--flight-recorder", "64M", "--rate", self.rate, *self.flags]
        self.process = self.rig.agent.start("daemon", *flags, wrapper=[*self.wrapper, *service])
        self.process.wait_to_say("joined the system bus")

    def stop(self) -> None:
        path = self.rig.folder / "snapshot.pftrace"
        environment = self.rig.agent.environment
        self.rig.processes.start(RAILTRACE, "snapshot", "-o", path, env=environment).finish()
        self.process.stop()
        self.systemd.close()
        self.delivery = read_delivery(self.rig, path)


class FourSessions(ToTraced):
    """Reports the samples of the session that received the fewest."""

    name = "railtrace to four sessions"
    session_count = 4
