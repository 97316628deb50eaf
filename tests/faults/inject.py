# SPDX-License-Identifier: Apache-2.0
"""Each kind of fault, other than the meters' own: how it begins, and how it is undone."""

import math
import re
import signal
import time
from asyncio import sleep

from fixtures.system import few_descriptors_for, now_ns

from .clients import RECOVERY_S, until
from .meters import PolledMeter
from .rig import Rig, filled
from .schedule import Step


async def meter_fault(rig: Rig, step: Step) -> None:
    with getattr(rig.meters[step.track], step.kind)(**step.details):
        await sleep(step.seconds)


async def stall(rig: Rig, step: Step) -> None:
    """One read hangs. Were they all as slow, the daemon would take that for the bus's speed."""
    meter = rig.meters[step.track]
    assert isinstance(meter, PolledMeter)
    with meter.slow(round(step.seconds * 1000)):
        await sleep(0.3)
    await sleep(step.seconds - 0.3)


async def recover(rig: Rig, step: Step) -> None:
    """No fault: the meter is left alone until the metrics show that it gains energy again."""
    calm_ns, seen = time.time_ns(), set()
    series = re.compile(rf'^railtrace_energy_joules_total{{rail="{step.track}"}} .*', re.M)

    def has_risen() -> bool:
        seen.update(series.findall(rig.metrics_since(calm_ns)))
        return len(seen) > 1

    await until(has_risen, f"{step.track} to recover", RECOVERY_S)


async def uevent_flood(rig: Rig, step: Step) -> None:
    for _ in range(step.details["count"]):
        rig.udevd.announce("change", rig.sysfs.root / "devices/virtual/hwmon/hwmon99")


async def bad_uevent(rig: Rig, step: Step) -> None:
    rig.udevd.send(step.details["message"])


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
    rig.full_until_ns = math.inf
    with filled(rig.disk):
        await sleep(step.seconds)
    rig.full_until_ns = now_ns()


async def few_descriptors(rig: Rig, step: Step) -> None:
    from_ns = now_ns()
    rig.history.shortages.append((from_ns, math.inf))
    with few_descriptors_for(rig.daemon, **step.details):
        await sleep(step.seconds)
    rig.history.shortages[-1] = (from_ns, now_ns())


FAULTS = {
    fault.__name__: fault
    for fault in (stall, recover, uevent_flood, bad_uevent, freeze, kill)
    + (reload, bad_reload, full_disk, few_descriptors)
}
