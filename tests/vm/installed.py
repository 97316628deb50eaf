# SPDX-License-Identifier: Apache-2.0
"""The installed service, as its administrator sees it."""

import json
import re
import time

from fixtures.system import ROOT
from fixtures.trace import Trace

from .machine import Machine, as_user, eventually

CONFIG = "/etc/railtrace/railtrace.conf"
DROP_INS = "/etc/systemd/system/railtrace.service.d"
FLIGHT_RECORDER = "[flight_recorder]\nsize = 1M\n"


class Service:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def restart(self, config: str = "") -> None:
        self.machine.write(CONFIG, config)
        # Tests restart it more often than the start limit allows.
        self.machine.run("systemctl reset-failed; systemctl restart railtrace")

    def add_drop_in(self, name: str) -> None:
        """Takes it from the manual, so that what the manual says is what is tested."""
        manual = (ROOT / "docs/reference/install.md").read_text()
        found = re.search(f"^# {DROP_INS}/{name}\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
        assert found
        self.machine.write(f"{DROP_INS}/{name}", found[1])
        self.machine.run("systemctl daemon-reload")

    def copy_drop_in(self, pattern: str) -> None:
        copy = f"cp /usr/share/railtrace/drop-ins/{pattern} {DROP_INS}"
        self.machine.run(f"mkdir -p {DROP_INS}; {copy}; systemctl daemon-reload")

    def wait_to_say(self, text: str) -> None:
        journal = f"journalctl -q -o cat _SYSTEMD_INVOCATION_ID={self.show('InvocationID')}"
        eventually(lambda: text in self.machine.run(journal), text)

    def show(self, name: str) -> str:
        return self.machine.run(f"systemctl show --value --property {name} railtrace")

    @property
    def pid(self) -> int:
        return int(self.show("MainPID"))

    def process_status(self) -> dict[str, list[str]]:
        lines = self.machine.run(f"cat /proc/{self.pid}/status").splitlines()
        return {line.split(":")[0]: line.split()[1:] for line in lines}

    def inside(self, script: str) -> str:
        """A script that runs this one as the service's user, among the service's mounts."""
        return f"nsenter --target {self.pid} --mount {as_user('railtrace', script)}"

    def rails(self) -> set[str]:
        status = json.loads(self.machine.run("railtrace status --json"))
        return {rail["name"] for rail in status["rails"] if rail["present"]}

    def wait_for_rail(self, name: str, present: bool = True) -> None:
        eventually(lambda: (name in self.rails()) == present, name)

    def snapshot(self, after_s: float = 2, user: str = "") -> Trace:
        time.sleep(after_s)
        self.machine.run("rm -f /tmp/snapshot.pftrace")
        self.machine.run("railtrace snapshot -o /tmp/snapshot.pftrace", user)
        return Trace(self.machine.fetch("/tmp/snapshot.pftrace"))

    def events(self, name: str) -> list[dict[str, str]]:
        """Waits for the running daemon to log such an event, and gives all of them."""
        match = f"_SYSTEMD_INVOCATION_ID={self.show('InvocationID')} RAILTRACE_EVENT={name}"
        lines = eventually(lambda: self.machine.run(f"journalctl -q -o json {match}"), name)
        return [json.loads(line) for line in lines.splitlines()]


class Traced:
    """A real traced, which any user may feed, as under Debian's unit."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def start(self, address: str = "/run/perfetto/traced-producer.sock") -> None:
        self.machine.run(
            "systemd-run --unit traced --collect -p UMask=0 -E PERFETTO_CONSUMER_SOCK_NAME=@traced "
            f"-E PERFETTO_PRODUCER_SOCK_NAME={address} "
            + ("-p RuntimeDirectory=perfetto " if address.startswith("/run/") else "")
            + "/mnt/perfetto/bin/traced"
        )
        eventually(lambda: self.machine.succeeds(self._perfetto("--query")), "traced")

    def _perfetto(self, flags: str) -> str:
        return f"PERFETTO_CONSUMER_SOCK_NAME=@traced /mnt/perfetto/bin/perfetto {flags}"

    def knows_railtrace(self) -> bool:
        return "railtrace" in self.machine.run(self._perfetto("--query"))

    def record(self) -> Trace:
        eventually(self.knows_railtrace, "the data source")
        self.machine.write(
            "/tmp/session.cfg",
            'buffers { size_kb: 1024 } data_sources { config { name: "railtrace" } }\n'
            "duration_ms: 2000 trace_all_machines: true",
        )
        self.machine.run(self._perfetto("--txt -c /tmp/session.cfg -o /tmp/session.pftrace"))
        return Trace(self.machine.fetch("/tmp/session.pftrace"))
