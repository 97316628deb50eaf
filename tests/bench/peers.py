# SPDX-License-Identifier: Apache-2.0
"""Other ways to record the same files, each set up to cost as little as it can."""

import signal
import socket
import struct
import sys
import threading
import time
from array import array
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path

from fixtures.prometheus import BIN
from fixtures.system import TOOLS, now_ns, wait_for

from .contender import Contender, Delivery
from .rig import PIN

# On one core, threads that hand work to each other would otherwise switch at every value.
BATCH = ["chrt", "--batch", "0"]


class PythonLoop(Contender):
    name = "Python loop"

    def start(self) -> None:
        self.path = self.rig.folder / "samples"
        script = Path(__file__).with_name("python_loop.py")
        self.process = self.rig.processes.start(
            *PIN, sys.executable, "-IS", script, self.rate, self.path, *self.rig.files
        )
        wait_for(self.path.exists, "the loop to begin")

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.finish()
        numbers, width = array("q", self.path.read_bytes()), self.rig.rails + 1
        times = list(numbers[::width])
        assert set(numbers[1::width]) == {1_000_000}
        self.delivery = Delivery(times, len(numbers) - len(times), self.path.stat().st_size)


class Collectd(Contender):
    """Its table plugin reads the files. Its network plugin sends them on, in the fewest calls."""

    name = "collectd"
    HOME = TOOLS / "collectd/usr"
    SO_RCVBUFFORCE = 33
    # The kinds of part in its binary protocol.
    PLUGIN_INSTANCE, VALUES, TIME = 3, 6, 8

    def start(self) -> None:
        # The socket holds a whole run, so nothing has to read it meanwhile.
        self.sink = socket.socket(type=socket.SOCK_DGRAM)
        self.sink.setsockopt(socket.SOL_SOCKET, self.SO_RCVBUFFORCE, 256 << 20)
        self.sink.bind(("127.0.0.1", 0))
        config = self.rig.folder / "collectd.conf"
        config.write_text("\n".join(self.settings()) + "\n")
        self.process = self.rig.processes.start(
            *PIN, *BATCH, self.HOME / "sbin/collectd", "-f", "-C", config
        )
        self.process.wait_to_say("Initialization complete")

    def settings(self) -> Iterator[str]:
        yield from ['Hostname "h"', "FQDNLookup false", "ReadThreads 1", "WriteThreads 1"]
        yield f'BaseDir "{self.rig.folder}"'
        yield f'PluginDir "{self.HOME}/lib/collectd"'
        yield f'TypesDB "{self.HOME}/share/collectd/types.db"'
        yield from ["<LoadPlugin table>", f"Interval {1 / self.rate:.9f}", "</LoadPlugin>"]
        yield from ["LoadPlugin network", "<Plugin network>", "MaxPacketSize 65000"]
        yield from [f'Server "127.0.0.1" "{self.sink.getsockname()[1]}"', "</Plugin>"]
        yield "<Plugin table>"
        for number, path in enumerate(self.rig.files):
            yield from [f'<Table "{path}">', f'Instance "{number}"', 'Separator " "']
            yield from ["<Result>", "Type power", "ValuesFrom 0", "</Result>", "</Table>"]
        yield "</Plugin>"

    def stop(self) -> None:
        self.process.stop()
        self.delivery = Delivery([], 0, 0)
        self.sink.setblocking(False)
        with self.sink:
            try:
                while True:
                    self.parse_datagram(self.sink.recv(1 << 16), self.delivery)
            except BlockingIOError:
                pass

    def parse_datagram(self, datagram: bytes, delivery: Delivery) -> None:
        boot_ns = time.time_ns() - now_ns()
        at, time_ns, rail = 0, 0, b""
        delivery.size += len(datagram)
        while at < len(datagram):
            kind, size = struct.unpack_from(">HH", datagram, at)
            body, at = datagram[at + 4 : at + size], at + size
            if kind == self.TIME:
                time_ns = (int.from_bytes(body, "big") * 10**9 >> 30) - boot_ns
            elif kind == self.PLUGIN_INSTANCE:
                rail = body
            elif kind == self.VALUES:
                delivery.samples += 1
                if rail == b"0\0":
                    assert struct.unpack("<d", body[-8:]) == (1_000_000,)
                    delivery.times_ns.append(time_ns)

    def lateness_ns(self, times_ns: list[int]) -> list[int]:
        """collectd's deadlines are unknown and restart after a miss. Assume the latest possible."""
        lateness, deadline = [], times_ns[0]
        for time_ns in times_ns[1:]:
            deadline = min(deadline + self.period_ns, time_ns)
            lateness.append(time_ns - deadline)
            if lateness[-1] >= self.period_ns:
                deadline = time_ns
        return lateness


class NodeExporter(Contender):
    """Only its hwmon collector, scraped uncompressed over one connection from another core."""

    name = "node_exporter"
    ADDRESS = "127.0.0.1:9100"

    def start(self) -> None:
        self.process = self.rig.processes.start(
            *PIN,
            *BATCH,
            BIN / "prometheus-node-exporter",
            f"--web.listen-address={self.ADDRESS}",
            f"--path.sysfs={self.rig.sysfs.root}",
            "--web.disable-exporter-metrics",
            "--collector.disable-defaults",
            "--collector.hwmon",
        )
        self.process.wait_to_say("Listening on")
        self.delivery, self.stopping = Delivery([], 0, 0), False
        self.scraper = threading.Thread(target=self.scrape, args=[self.delivery], daemon=True)
        self.scraper.start()

    def scrape(self, delivery: Delivery) -> None:
        connection = HTTPConnection(self.ADDRESS)
        while not self.stopping:
            time.sleep((self.period_ns - now_ns() % self.period_ns) / 1e9)
            asked_ns = now_ns()
            connection.request("GET", "/metrics")
            page = connection.getresponse().read()
            delivery.times_ns.append((asked_ns + now_ns()) // 2)
            delivery.samples += page.count(b"\nnode_hwmon_power_watt{")
            delivery.size += len(page)
        connection.close()

    def stop(self) -> None:
        self.stopping = True
        self.scraper.join()
        self.process.kill()
        assert self.delivery
        assert self.delivery.samples == len(self.delivery.times_ns) * self.rig.rails
