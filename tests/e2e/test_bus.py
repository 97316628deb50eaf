# SPDX-License-Identifier: Apache-2.0
"""The D-Bus interface and its clients, on a private bus with the shipped policy."""

import json
import os
import re
import signal
import socket
import time
from pathlib import Path

import dbus
import pytest
from fixtures.bus import MEMBER_UID, NAME, PATH, STRANGER_UID, Bus
from fixtures.perfetto import session_config
from fixtures.sysfs import i2c
from fixtures.system import RAILTRACE, ROOT, now_ns, wait_for
from fixtures.trace import Trace
from pytest import approx

pytestmark = pytest.mark.threads
NO_OPTIONS = dbus.Dictionary({}, signature="sv")


@pytest.fixture(autouse=True)
def two_rails(sysfs):
    sysfs.meter("cpu", 2_000_000)
    sysfs.meter("gpu", 3_000_000)


def join(agent, *flags):
    daemon = agent.start("daemon", *flags)
    daemon.wait_to_say("joined the system bus")
    return daemon


def client(agent, *words, status=0):
    return agent.processes.start(RAILTRACE, *words, env=agent.environment).finish(status)


def refusal(method, *arguments):
    with pytest.raises(dbus.DBusException) as caught:
        method(*arguments)
    return caught.value.get_dbus_name().split(".")[-1], caught.value.get_dbus_message()


def descriptors(process):
    return len(list(Path(f"/proc/{process.pid}/fd").iterdir()))


def test_introspection_matches_the_docs(agent, bus):
    join(agent)
    rows = [line.split() for line in bus.busctl("introspect", NAME, PATH, NAME).stdout.splitlines()]
    documented = re.findall(
        r"^\| `(\w+)` \| (method|signal) \| `?([^`| ]+)`? \| `?([^`| ]+)`? \|",
        (ROOT / "docs/reference/dbus.md").read_text(),
        re.M,
    )
    assert len(documented) == 7
    assert sorted((name[1:], *rest[:3]) for name, *rest in rows[1:]) == sorted(documented)


def test_only_root_and_the_group_get_readings(agent, bus):
    join(agent)
    calls = [["ListRails"], ["GetStatus"], ["StopRecording", "t", "1"]]
    for call in calls:
        assert (
            "Access denied" in bus.busctl("call", NAME, PATH, NAME, *call, uid=STRANGER_UID).stderr
        )
    assert '"cpu"' in bus.busctl("call", NAME, PATH, NAME, "ListRails", uid=MEMBER_UID).stdout
    assert "Snapshot" in bus.busctl("introspect", NAME, PATH, uid=STRANGER_UID).stdout


def test_status_shows_state_and_energy(agent, bus, sysfs, live):
    sysfs.meter("bad\x1b", live.new().text("junk").path)
    start_ns = now_ns()
    join(agent, "--flight-recorder", "1M")
    wait_for(lambda: "power_w" in bus.connect().ListRails()[0], "a whole window")
    status = json.loads(client(agent, "status", "--json").out)
    cpu, _, bad = status["rails"]
    assert (cpu["name"], cpu["state"], cpu["power_w"]) == ("cpu", "ok", approx(2, rel=1e-3))
    assert 2 <= cpu["energy_j"] < 2 * (now_ns() - start_ns) / 1e9
    assert (bad["state"], bad["gaps"], bad["energy_j"]) == ("bad_value", 1, 0)
    assert status["streams"] == 1 and status["flight_recorder"]["size_bytes"] == 2**20
    assert status["traced"] == {"connected": False, "address": str(agent.folder / "producer")}
    text = client(agent, "status").out
    assert re.search(r"cpu +ok +2.000  W", text) and "bad\\x1b" in text
    documented = (ROOT / "docs/reference/dbus.md").read_text()
    keys = {*status, *status["flight_recorder"], *status["traced"], *cpu} - {"rails"}
    assert [key for key in keys if not re.search(rf"[`.]{key}`", documented)] == []


def test_status_shows_each_output_that_fails_until_it_works(agent, bus, small_disk):
    def errors():
        status = json.loads(client(agent, "status", "--json").out)
        flight = status["flight_recorder"]
        return [flight.get("file_error"), status.get("snapshot_error"), status.get("metrics_error")]

    (small_disk / "filler").write_bytes(bytes(64 * 1024))
    agent.config.write_text(
        "[flight_recorder]\nsize = 1M\nfile = disk/flight\nsnapshot_dir = disk\n"
        "[metrics]\nfile = disk/metrics\nperiod = 1s"
    )
    daemon = join(agent)
    daemon.send_signal(signal.SIGUSR1)
    wait_for(lambda: all(errors()), "three errors")
    assert all("No space left on device; free some space" in error for error in errors())
    assert bus.connect().GetStatus()["flight_recorder"]["file_written_bytes"] == 0
    text = client(agent, "status").out
    for heading in ("Flight file", "Snapshots", "Metrics"):
        assert re.search(f"{heading} +cannot .* disk.*No space left", text)

    agent.processes.start("mount", "-o", "remount,size=4M", small_disk).finish()
    daemon.send_signal(signal.SIGUSR1)
    wait_for(lambda: not any(errors()), "the errors to go")
    written = bus.connect().GetStatus()["flight_recorder"]["file_written_bytes"]
    assert 0 < written <= (small_disk / "flight").stat().st_blocks * 512
    daemon.stop()


def test_status_says_that_the_old_configuration_is_in_use(agent, bus):
    daemon = join(agent)
    for text, outcome, failed in [("[oops]", "keeping the old", True), ("", "reloaded", False)]:
        agent.config.write_text(text)
        daemon.send_signal(signal.SIGHUP)
        daemon.wait_to_say(outcome)
        assert bus.connect().GetStatus()["reload_failed"] == failed
        assert ("old configuration is still in use" in client(agent, "status").out) == failed


def test_recording_goes_to_the_callers_descriptor(agent, bus, folder):
    daemon, proxy = join(agent), bus.connect()
    assert proxy.ListRails()[0]["state"] == "idle"
    with (folder / "t.pftrace").open("wb") as file:
        number = proxy.StartRecording(file.fileno(), {"rate": 200.0, "rails": "cpu"})
    time.sleep(0.7)
    stop_ns = now_ns()
    assert proxy.StopRecording(number) == (folder / "t.pftrace").stat().st_size
    trace = Trace(folder / "t.pftrace")
    assert trace.watts == approx({"cpu": 2}, rel=1e-3) and trace["cpu"].times[-1] > stop_ns
    trace.assert_every_deadline_accounted_for(200)
    assert refusal(proxy.StopRecording, number)[0] == "NoSuchRecording"
    daemon.stop()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"path": "/etc/passwd"}, "unknown key 'path'"),
        ({"rate": -1}, "from 0.01 to 20000 Hz"),
        ({"rate": float("nan")}, "write a rate in hertz"),
        ({"rate": ["a"]}, "bad rate"),
        ({"rate": dbus.UInt32(5000)}, "over the daemon's cap of 1000 Hz"),
        ({"rails": "cpv"}, "did you mean 'cpu'?"),
        ({"rails": "x" * 9000}, "8192 bytes at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_options_are_refused(agent, bus, folder, options, message):
    daemon, proxy = join(agent), bus.connect()
    with (folder / "t.pftrace").open("wb") as file:
        name, text = refusal(proxy.StartRecording, file.fileno(), options)
    assert name == "InvalidArgs" and message in text
    assert proxy.GetStatus()["streams"] == 0
    daemon.stop()


def test_bad_arguments_are_refused(agent, bus, folder):
    daemon, proxy = join(agent, "--flight-recorder", "64K"), bus.connect()
    with open("/dev/null") as unwritable, open("/dev/full", "w") as full:
        assert refusal(proxy.Snapshot, unwritable.fileno())[0] == "InvalidArgs"
        assert refusal(proxy.StartRecording, unwritable.fileno(), NO_OPTIONS)[0] == "InvalidArgs"
        assert refusal(proxy.Snapshot, full.fileno()) == (
            "WriteFailed",
            "cannot write the trace: No space left on device",
        )
        number = proxy.StartRecording(full.fileno(), NO_OPTIONS)
    assert refusal(bus.connect().StopRecording, number)[0] == "NoSuchRecording"
    assert refusal(proxy.StopRecording, number)[0] == "WriteFailed"
    for method in ("GetStatus", "ListRails", "StartRecording", "StopRecording", "Snapshot"):
        assert (
            "Invalid arguments"
            in bus.busctl("call", NAME, PATH, NAME, method, "s", "/tmp/x").stderr
        )
    daemon.stop()


def test_recordings_are_limited_and_end_with_their_client(agent, bus, folder):
    daemon, watcher, proxy = join(agent), bus.connect(), bus.connect()
    wait_for(lambda: watcher.GetStatus()["uptime_s"] > 0.5, "the first search to end")
    idle = descriptors(daemon)
    for number in range(16):
        with (folder / f"t{number}").open("wb") as file:
            proxy.StartRecording(file.fileno(), NO_OPTIONS)
    with open("/dev/null", "w") as file:
        assert refusal(proxy.StartRecording, file.fileno(), NO_OPTIONS)[0] == "LimitsExceeded"
    bus.connections[-1].close()
    wait_for(lambda: watcher.GetStatus()["streams"] == 0 and descriptors(daemon) <= idle, "the end")
    assert Trace(folder / "t0").status["complete"]
    daemon.stop()


def test_client_that_stops_reading_stalls_nobody_and_leaks_nothing(agent, bus, traced):
    daemon, proxy = join(agent, "--flight-recorder", "1M", "--rate", 1000), bus.connect()
    daemon.wait_to_say("connected to traced")
    traced.record(session_config(ms=500))
    idle = descriptors(daemon)
    reader, writer = socket.socketpair()
    writer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
    number = proxy.StartRecording(writer.fileno(), NO_OPTIONS)
    snapshot = agent.processes.start(
        RAILTRACE, "snapshot", "-o", "-", env=agent.environment, stdout=writer
    )
    trace = traced.record(session_config(ms=1000))
    trace.assert_every_deadline_accounted_for(1000)
    assert snapshot.poll() is None and proxy.GetStatus()["streams"] == 2
    assert "its reader stopped reading" in snapshot.finish(1).err
    assert refusal(proxy.StopRecording, number)[0] == "WriteFailed"
    wait_for(lambda: descriptors(daemon) <= idle, "the descriptors to be closed")
    assert os.get_blocking(writer.fileno())
    daemon.stop()


def test_closed_pipe_ends_the_recording(agent, bus):
    daemon, proxy = join(agent), bus.connect()
    reader, writer = os.pipe()
    number = proxy.StartRecording(writer, NO_OPTIONS)
    os.close(reader)
    os.close(writer)
    wait_for(lambda: proxy.GetStatus()["streams"] == 0, "the stream to end")
    assert "Broken pipe" in refusal(proxy.StopRecording, number)[1]
    daemon.stop()


def test_sigterm_flushes_a_recording(agent, bus, folder):
    daemon = join(agent)
    with (folder / "t.pftrace").open("wb") as file:
        bus.connect().StartRecording(file.fileno(), NO_OPTIONS)
    stop_ns = now_ns()
    daemon.stop()
    trace = Trace(folder / "t.pftrace")
    assert trace["cpu"].times[-1] > stop_ns and trace.status["complete"]


def test_snapshot_command(agent, bus, folder):
    (folder / "t.pftrace").write_text("precious")
    assert "systemctl start railtrace" in client(agent, "snapshot", "-o", "t.pftrace", status=1).err
    daemon = join(agent)
    assert "flight recorder is off" in client(agent, "snapshot", "-o", "t.pftrace", status=1).err
    assert (folder / "t.pftrace").read_text() == "precious"
    agent.config.write_text("[flight_recorder]\nsize = 256K\n")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("reloaded")
    time.sleep(0.5)
    asked_ns = now_ns()
    client(agent, "snapshot", "-o", "t.pftrace")
    trace = Trace(folder / "t.pftrace")
    assert trace.watts == approx({"cpu": 2, "gpu": 3}, rel=1e-3)
    assert trace["cpu"].times[-1] > asked_ns - 0.3e9
    trace.assert_every_deadline_accounted_for(10)
    daemon.stop()


def test_signals_tell_of_rails_that_come_and_go(agent, bus, sysfs, processes):
    daemon = join(agent)
    monitor = processes.start("dbus-monitor", "--address", bus.address, f"interface={NAME}")
    wait_for(lambda: "NameLost" in monitor.out, "the monitor")
    meter = sysfs.meter("npu", 1, i2c("1-0040"))
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: 'member=RailAdded\n   string "npu"' in monitor.out, "RailAdded")
    sysfs.remove(meter)
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: 'member=RailRemoved\n   string "npu"' in monitor.out, "RailRemoved")
    assert bus.connect().ListRails()[2]["state"] == "removed"
    daemon.stop()


def test_daemon_feeds_traced_with_no_bus_and_joins_each_that_appears(
    agent, folder, processes, traced
):
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    assert "cannot reach the system bus" in client(agent, "status", status=1).err
    assert traced.record(session_config(ms=300)).names == ["cpu", "gpu"]
    bus = Bus(folder, processes)
    for life in (1, 2):
        bus.start()
        daemon.wait_to_say("joined the system bus", life)
        with (folder / "t.pftrace").open("wb") as file:
            bus.connect().StartRecording(file.fileno(), NO_OPTIONS)
        assert json.loads(client(agent, "status", "--json").out)["streams"] == 1
        bus.process.kill()
        bus.process.wait()
    bus.close()
    daemon.stop()


def test_missing_policy_is_named_and_can_be_added(agent, folder, processes):
    bus = Bus(folder, processes, policy=False)
    bus.start()
    daemon = agent.start("daemon")
    daemon.wait_to_say("install the bus policy")
    assert f"bus policy: install {NAME}.conf" in client(agent, "status", status=1).err
    bus.install_policy()
    bus.busctl("call", "org.freedesktop.DBus", "/", "org.freedesktop.DBus", "ReloadConfig")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("joined the system bus")
    daemon.stop()
