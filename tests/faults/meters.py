# SPDX-License-Identifier: Apache-2.0
"""The meters that can be made to fail. Each fault is a method, and lasts for a `with` block."""

import errno
import fcntl
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fixtures.iio_buffer import INA226_TYPES, BufferedMeter
from fixtures.iiod import Iiod
from fixtures.live import LiveFiles
from fixtures.ppk2 import Ppk2
from fixtures.scpi import Instrument
from fixtures.sysfs import Sysfs, i2c, write
from fixtures.system import Processes, now_ns

from .truth import WAKEUPS_PER_S, WATTS, History, Outage
from .udevd import Udevd

# The neighbour shares the flaky meter's bus, and the plain meter the busless one's thread.
CHIPS = {"flaky": i2c("1-0040"), "busless": None, "counter": i2c("2-0040")}
POWER_STEP_W = 6.25e-3
SCAN_PERIOD_NS = 5_000_000
IDLE_SETTINGS = {"buffer/enable": "0", "current_timestamp_clock": "realtime"}
INA226 = {
    "name": "ina226",
    "in_power2_scale": "6.250000000",
    "in_oversampling_ratio": 1,
    "in_voltage0_integration_time": "0.002500",
    "in_voltage1_integration_time": "0.002500",
    "in_sampling_frequency": 200,
}
# How often the stand-ins' threads wake. Their default would take most of the run's CPU time.
TICK_S = 0.008
Fault = Iterator[None]


@dataclass
class Bench:
    """What the meters share."""

    folder: Path
    processes: Processes
    sysfs: Sysfs
    live: LiveFiles
    udevd: Udevd
    history: History
    cleanup: ExitStack


class Meter:
    def __init__(self, name: str, bench: Bench) -> None:
        self.name, self.bench = name, bench

    @contextmanager
    def outage(self) -> Fault:
        from_ns = now_ns()
        yield
        self.bench.history.outages.append(Outage(self.name, from_ns, now_ns()))

    def check_it_was_left_as_found(self) -> None:
        """Called once the daemon has exited."""


class PolledMeter(Meter):
    def __init__(self, name: str, bench: Bench) -> None:
        super().__init__(name, bench)
        self.plug_in()

    def plug_in(self) -> None:
        self.file, self.zero_ns = self.bench.live.new(), now_ns()
        self.work()
        self.folder = self.add_device()
        self.bench.udevd.announce("add", self.folder)

    def add_device(self) -> Path:
        sensor = "energy1" if self.name == "counter" else "power1"
        attributes = {f"{sensor}_label": self.name, f"{sensor}_input": self.file.path}
        return self.bench.sysfs.hwmon(CHIPS[self.name], name=self.name, **attributes)

    def remove_device(self) -> None:
        self.bench.sysfs.remove(self.folder)

    def work(self, delay_ms: int = 0) -> None:
        if self.name == "counter":
            self.file.counter(WATTS[self.name], start_ns=self.zero_ns, delay_ms=delay_ms)
        else:
            self.file.text(round(WATTS[self.name] * 1e6), delay_ms)

    @contextmanager
    def slow(self, delay_ms: int) -> Fault:
        self.work(delay_ms)
        yield
        self.work()

    @contextmanager
    def garbage(self, text: str) -> Fault:
        self.file.text(text)
        yield
        self.work()

    @contextmanager
    def error(self, code: int) -> Fault:
        self.file.error(code)
        yield
        self.work()

    @contextmanager
    def vanish(self) -> Fault:
        self.file.error(errno.ENODEV)
        self.remove_device()
        self.bench.udevd.announce("remove", self.folder)
        with self.outage():
            yield
        self.plug_in()

    @contextmanager
    def reset(self) -> Fault:
        self.zero_ns = now_ns()
        self.work()
        yield


class WakeupSource(PolledMeter):
    """One of the kernel's counters, for `record --system`. It has counted since boot."""

    def plug_in(self) -> None:
        self.file = self.bench.live.new()
        self.work()
        files = {"name": self.name, "event_count": self.file.path}
        write(self.bench.sysfs.root / "class/wakeup/wakeup0", files)

    def work(self, delay_ms: int = 0) -> None:
        self.file.counter(WAKEUPS_PER_S / 1e6, start_ns=0, delay_ms=delay_ms)


class IioMeter(PolledMeter):
    """An INA226 with a buffer. Its scans and its attribute have the same power."""

    def __init__(self, name: str, bench: Bench) -> None:
        super().__init__(name, bench)
        bench.cleanup.callback(lambda: self.chip.close())

    @property
    def sysfs(self) -> Sysfs:
        return self.bench.sysfs

    @property
    def raw(self) -> int:
        return round(WATTS[self.name] / POWER_STEP_W)

    def work(self, delay_ms: int = 0) -> None:
        self.file.text(f"{self.raw}\n", delay_ms)

    def add_device(self) -> Path:
        files = INA226 | {"label": self.name, "in_power2_raw": self.file.path}
        types = {name: INA226_TYPES[name] for name in ("power2", "timestamp")}
        self.chip = BufferedMeter(self.sysfs, files, types, SCAN_PERIOD_NS, "4-0040", TICK_S)
        self.chip.values = {"power2": self.raw}
        return self.chip.folder

    def remove_device(self) -> None:
        self.chip.close()
        (self.sysfs.dev / self.folder.name).unlink()
        self.sysfs.remove(self.folder)

    @contextmanager
    def lose_scans(self) -> Fault:
        delivered, lost = self.chip.times[-1:], len(self.chip.lost_times)
        self.chip.silent = True
        yield
        self.chip.silent = False
        times = delivered + self.chip.lost_times[lost:]
        # Otherwise the buffer was off for some of the time.
        if len(times) > 10 and times[-1] - times[0] == (len(times) - 1) * SCAN_PERIOD_NS:
            self.bench.history.outages.append(Outage(self.name, times[0], times[-1], True))

    @contextmanager
    def step_clock(self, step_s: float) -> Fault:
        self.chip.clock_offset_ns = round(step_s * 1e9)
        yield
        self.chip.clock_offset_ns = 0

    def check_it_was_left_as_found(self) -> None:
        settings = {name: self.chip.setting(name) for name in IDLE_SETTINGS}
        assert settings == IDLE_SETTINGS, f"settings are changed: {settings}"


class RemoteMeter(IioMeter):
    """The same chip, behind the real iiod."""

    def __init__(self, name: str, bench: Bench) -> None:
        self.iiod = Iiod(bench.folder, bench.processes)
        bench.cleanup.callback(self.iiod.close)
        super().__init__(name, bench)
        self.iiod.start()

    def plug_in(self) -> None:
        self.file = self.bench.live.new()
        self.work()
        self.add_device()

    @property
    def sysfs(self) -> Sysfs:
        return self.iiod.sysfs

    @contextmanager
    def vanish(self) -> Fault:
        self.iiod.process.kill()
        self.iiod.process.wait()
        # Unlike sysfs, a file stays empty if iiod dies between opening and writing it. The idle
        # value was then either the old one or the new one.
        for name, value in IDLE_SETTINGS.items():
            if not self.chip.setting(name):
                (self.chip.folder / name).write_text(value)
        with self.outage():
            yield
        self.iiod.start()

    @contextmanager
    def hang(self) -> Fault:
        """Its scans queue up meanwhile, so there need be no gap."""
        self.iiod.process.send_signal(signal.SIGSTOP)
        yield
        self.iiod.process.send_signal(signal.SIGCONT)


class Ppk2Meter(Meter):
    def __init__(self, name: str, bench: Bench) -> None:
        super().__init__(name, bench)
        self.ppk2 = Ppk2(bench.folder / "ttyPPK2", amps=WATTS[name] / 3, volts=3, tick_s=TICK_S)
        self.device = f"ppk2:{self.ppk2.path}"
        self.chance = Random(0)
        bench.cleanup.callback(self.ppk2.unplug)

    @contextmanager
    def vanish(self) -> Fault:
        self.ppk2.unplug()
        with self.outage():
            yield
        self.ppk2.plug()

    @contextmanager
    def hang(self) -> Fault:
        self.ppk2.is_silent = True
        with self.outage():
            yield
        self.ppk2.is_silent = False

    @contextmanager
    def noise(self) -> Fault:
        self.ppk2.damage += [
            lambda data: data[: self.chance.randrange(len(data))],
            lambda data: data,
            lambda data: data + self.chance.randbytes(self.chance.randrange(1000)),
        ]
        yield

    def check_it_was_left_as_found(self) -> None:
        assert not self.ppk2.is_sampling, "it still samples"


class ScpiMeter(Meter):
    def __init__(self, name: str, bench: Bench) -> None:
        super().__init__(name, bench)
        self.instrument = Instrument()
        self.device = self.instrument.device
        bench.cleanup.callback(self.instrument.unplug)

    @contextmanager
    def vanish(self) -> Fault:
        self.instrument.unplug()
        with self.outage():
            yield
        self.instrument.plug_in()

    @contextmanager
    def hang(self) -> Fault:
        """The volts come late, where they could pass for the amps."""
        self.instrument.hold_back = ":MEAS:VOLT?"
        yield

    @contextmanager
    def garbage(self, text: str) -> Fault:
        self.instrument.replies = {":MEAS:CURR?": text}
        yield
        self.instrument.replies = {}


class ProgramMeter(Meter):
    def __init__(self, name: str, bench: Bench) -> None:
        super().__init__(name, bench)
        self.script = bench.folder / "program-script"
        self.device = f"exec:{sys.executable} -IS {Path(__file__).parent}/program.py {self.script}"
        self.tell(f"print {WATTS[name]}")

    def tell(self, order: str) -> None:
        self.script.with_suffix(".draft").write_text(order)
        os.replace(self.script.with_suffix(".draft"), self.script)

    @contextmanager
    def obeying(self, order: str) -> Fault:
        self.tell(order)
        yield
        self.tell(f"print {WATTS[self.name]}")

    @contextmanager
    def vanish(self) -> Fault:
        with self.obeying("die"):
            yield

    @contextmanager
    def hang(self) -> Fault:
        with self.obeying("hang"), self.outage():
            yield

    @contextmanager
    def garbage(self, text: str) -> Fault:
        with self.obeying(f"print {text}"):
            yield

    def check_it_was_left_as_found(self) -> None:
        with self.script.with_suffix(".lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise AssertionError("it still runs") from None


METERS: dict[str, type[Meter]] = {
    "flaky": PolledMeter,
    "busless": PolledMeter,
    "counter": PolledMeter,
    "wakeups": WakeupSource,
    "buffer": IioMeter,
    "remote": RemoteMeter,
    "ppk2": Ppk2Meter,
    "supply": ScpiMeter,
    "program": ProgramMeter,
}
