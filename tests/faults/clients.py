# SPDX-License-Identifier: Apache-2.0
"""Those who ask the daemon for traces. Each gives the trace with what can be asked of it."""

import asyncio
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import dbus
from fixtures.perfetto import session_config
from fixtures.system import RAILTRACE, TIMEOUT_S, Process, now_ns

from .audit import Claim
from .rig import Rig
from .schedule import Step
from .truth import STEADY

# D-Bus's default. A call may queue behind several starts and ends, which each wait for meters.
ANSWER_S = 25
# Retries are up to 10 s apart, and several in a row may meet a shortage of descriptors.
RECOVERY_S = 60


async def until(condition: Callable[[], Any], what: str, timeout_s: float = TIMEOUT_S) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.05)


async def exit_of(process: Process) -> int:
    await until(lambda: process.poll() is not None, f"the end of {process.args!r}")
    return process.returncode


def steady_rails(step: Step) -> set[str]:
    """Those that the session asks for, of the rails that no fault touches."""
    patterns = step.details["rails"].split(",")
    return set(STEADY) if {"*", "steady*"} & set(patterns) else set(STEADY) & set(patterns)


def options_of(step: Step) -> dict[str, Any]:
    return {key: step.details[key] for key in ("rate", "rails") if step.details[key]}


def config_of(rig: Rig, step: Step) -> str:
    # A frozen traced must not blame the daemon for its own delay.
    more = f"""flush_timeout_ms: 20000 data_source_stop_timeout_ms: 20000
        producers {{ producer_name: "railtrace" page_size_kb: 4 shm_size_kb: {rig.shared_kb} }}"""
    if step.kind == "streamed":
        more += """ write_into_file: true file_write_period_ms: 300 flush_period_ms: 500
            incremental_state_config { clear_period_ms: 700 }"""
    return session_config(
        "\n".join(f"{key}={value}" for key, value in options_of(step).items()),
        ms=round(step.seconds * 1000) if step.details["ending"] == "timeout" else 0,
        buffer_kb=32 if step.kind.startswith("small") else 16384,
        more=more,
        fill_policy="DISCARD" if step.kind == "small_discard" else "RING_BUFFER",
    )


async def perfetto_session(rig: Rig, step: Step) -> Claim | None:
    await until(lambda: rig.traced.process.poll() is None, "traced to return")
    # A longer session may see the daemon return, but this one would record nothing.
    if step.seconds < 2:
        await until(rig.link, "the daemon to return to traced", RECOVERY_S)
    link, kills, ending = rig.link(), rig.traced_kills, step.details["ending"]
    timeout_ns = now_ns() + round(step.seconds * 1e9)
    session = rig.traced.start_session(config_of(rig, step))
    client = session.process
    # Until then, SIGTERM would end it before it has made its file.
    await until(lambda: "Connected to" in client.err or client.poll() is not None, "perfetto")
    await asyncio.sleep(step.seconds)
    stop_ns = timeout_ns if ending == "timeout" else now_ns()
    if ending != "timeout":
        client.send_signal(signal.SIGKILL if ending == "kill" else signal.SIGTERM)
    status = await exit_of(client)
    if ending == "kill" or kills != rig.traced_kills:
        written = session.path.exists() and session.path.stat().st_size
        return (
            Claim(session.path, has_start=step.kind != "small_ring", torn=True) if written else None
        )
    assert status == 0, client.err
    served = link is not None and link == rig.link()
    return Claim(
        session.path,
        has_start=step.kind != "small_ring",
        has_end=served and step.kind != "small_discard",
        stop_ns=stop_ns,
        rails=steady_rails(step) if served else set(),
        captures=True,
    )


def record_over_bus(rig: Rig, step: Step, path: Path) -> Claim | None:
    start_ns, stop_ns, recording = now_ns(), 0, None
    try:
        with closing(rig.bus.open()) as connection, path.open("wb") as file:
            daemon = rig.bus.daemon_on(connection, introspect=False)
            options = dbus.Dictionary(options_of(step), signature="sv")
            output = dbus.types.UnixFd(file)
            recording = daemon.StartRecording(output, options, timeout=ANSWER_S)
            time.sleep(step.seconds)
            # Off the bus, the daemon ends the recording unasked.
            stop_ns = 0 if rig.was_scarce_since(start_ns) else now_ns()
            if step.details["ending"] != "kill":
                daemon.StopRecording(dbus.UInt64(recording), timeout=TIMEOUT_S)
    except dbus.DBusException:
        # Short of descriptors it may refuse, or lose the bus, but it must finish what it began.
        if not rig.was_scarce_since(start_ns):
            raise
    claim = Claim(path, has_end=True, stop_ns=stop_ns, rails=steady_rails(step), captures=True)
    return claim if recording else None


async def bus_recording(rig: Rig, step: Step) -> Claim | None:
    path = rig.folder / f"bus-{time.monotonic_ns()}.pftrace"
    claim = await asyncio.to_thread(record_over_bus, rig, step, path)
    if claim:
        await until(lambda: b"complete" in path.read_bytes()[-64:], f"the end of {path}")
    return claim


async def snapshot_by_bus(rig: Rig, step: Step) -> Claim | None:
    path, start_ns = rig.folder / f"snapshot-{step.at_s}.pftrace", now_ns()
    client = rig.processes.start(RAILTRACE, "snapshot", "-o", path, env=rig.agent.environment)
    if await exit_of(client) == 0:
        return Claim(path, has_start=False, rails=set(STEADY))
    assert rig.was_scarce_since(start_ns), client.err
    return None


async def snapshot_by_signal(rig: Rig, step: Step) -> Claim | None:
    """The daemon must save one, unless a fault is in its way."""
    start, start_ns = len(rig.daemon.err), now_ns()
    rig.daemon.send_signal(signal.SIGUSR1)
    await until(
        lambda: any(word in rig.daemon.err[start:] for word in ("saved /", "cannot save")),
        "a snapshot",
    )
    if "saved /" not in rig.daemon.err[start:]:
        assert rig.could_not_write_since(start_ns), rig.daemon.err[start:]
        return None
    newest = max((rig.disk / "snapshots").glob("*.pftrace"))
    copy = shutil.copy(newest, rig.folder / f"saved-{step.at_s}.pftrace")
    return Claim(Path(copy), has_start=False, rails=set(STEADY))


def ask_status(rig: Rig) -> Any:
    """Gives None if the daemon is off the bus for want of descriptors."""
    start_ns = now_ns()
    try:
        with closing(rig.bus.open()) as connection:
            return rig.bus.daemon_on(connection, introspect=False).GetStatus(timeout=ANSWER_S)
    except dbus.DBusException as error:
        if "Did not receive" in str(error) or not rig.was_scarce_since(start_ns):
            raise
    return None


CLIENTS = {
    "bus": bus_recording,
    "snapshot_by_bus": snapshot_by_bus,
    "snapshot_by_signal": snapshot_by_signal,
}
