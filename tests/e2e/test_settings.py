# SPDX-License-Identifier: Apache-2.0
"""A meter's settings come back: after slow or failing writes, crashes, and other processes."""

import ctypes
import errno
import os
import shutil
import signal
from pathlib import Path

import pytest
from fixtures.sysfs import Sysfs, i2c, overwrite
from fixtures.system import RAILTRACE, wait_for
from pytest import approx
from test_sampling import INA3221

pytestmark = pytest.mark.threads

CRASHES = ["SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGSYS", "SIGTRAP"]
# A sanitizer would report the crash.
NO_HANDLERS = ":".join(f"handle_{name}=0" for name in "segv abort sigbus sigfpe sigill".split())
REFUSED = "averaging cannot be set to 16: another railtrace process holds this meter's settings"
RESTORED = "restored the settings that an earlier run left changed"
SERVICE, STRANGER = 1001, 1002


class Chip:
    """An ina3221 that averages 1 conversion, and has a new value every 7 ms."""

    def __init__(self, agent, sysfs, samples=1):
        self.agent = agent
        self.folder = sysfs.hwmon(i2c("1-0040"), **(INA3221 | {"samples": samples}))
        self.file = self.folder / "samples"

    @property
    def samples(self):
        return int(self.file.read_text() or 0)

    def wait_for(self, samples):
        wait_for(lambda: self.samples == samples, f"samples to be {samples}")

    def configure(self, averaging, more=""):
        line = f"averaging = {averaging}" if averaging else ""
        self.agent.config.write_text(f"{more}[rail dut]\n{line}\n")

    def start(self, averaging, *flags, **more):
        self.configure(averaging)
        return self.agent.start_recording(*flags, **more)

    def run(self, averaging=None, **more):
        recording = self.start(averaging, "-d", "100ms", **more)
        recording.finish()
        return recording.process

    def leave_changed(self, **more):
        process = self.start(64, **more).process
        self.wait_for(64)
        process.kill()
        process.wait()
        assert self.samples == 64


@pytest.fixture
def chip(agent, sysfs):
    return Chip(agent, sysfs)


@pytest.fixture
def setting(live):
    return live.new().text("1\n").writable((0, 0))


@pytest.fixture
def live_chip(agent, sysfs, setting):
    return Chip(agent, sysfs, setting.path)


def saved_logs(agent):
    return list(Path(agent.environment["RAILTRACE_UNDO_DIR"]).glob("*"))


FLIGHT = "[flight_recorder]\nsize = 1M\n"


@pytest.mark.parametrize("change", ["setting", "stream", "channels"])
def test_main_loop_goes_on_while_a_reload_restores_slowly(agent, live_chip, setting, change):
    live_chip.configure(64, FLIGHT)
    daemon = agent.start("daemon")
    live_chip.wait_for(64)
    setting.writable((4000, 0))
    if change == "channels":
        (live_chip.folder / "in1_input").write_text("5000\n")
        (live_chip.folder / "curr1_input").write_text("100\n")
    live_chip.configure(None if change != "channels" else 64, FLIGHT * (change != "stream"))
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: setting.writes, "the restore to begin")
    setting.writable((0, 0))
    live_chip.configure(None)
    for reloads in (2, 3):
        daemon.send_signal(signal.SIGHUP)
        daemon.wait_to_say("reloaded", reloads)
    assert live_chip.samples == 64, "the reloads had to wait for the write"
    daemon.stop()
    assert live_chip.samples == 1 and "could not put" not in daemon.err


def test_exit_waits_for_a_slow_change_and_then_restores_it(live_chip, setting):
    setting.writable((2500, 0), (0, 0))
    live_chip.configure(64)
    daemon = live_chip.agent.start("daemon", "--flight-recorder", "1M")
    wait_for(lambda: setting.writes, "the change to begin")
    daemon.stop()
    assert (setting.writes, live_chip.samples) == (2, 1)


def test_restore_that_fails_once_is_tried_again(agent, live_chip, setting):
    setting.writable((0, 0), (0, errno.EIO), (0, 0))
    assert "warning" not in live_chip.run(64).err
    assert (setting.writes, live_chip.samples, saved_logs(agent)) == (3, 1, [])


def test_restore_that_keeps_failing_is_a_warning_and_left_to_the_next_run(live_chip, setting):
    setting.writable((0, 0), (0, errno.EIO))
    err = live_chip.run(64).err
    assert err.count("Input/output error: could not put samples back; set it to '1'") == 1
    assert live_chip.samples == 64
    setting.writable((0, 0))
    assert RESTORED in live_chip.run().err
    assert live_chip.samples == 1


def test_daemon_keeps_trying_to_restore(agent, live_chip, setting):
    setting.writable((0, 0), (0, errno.EIO))
    live_chip.configure(64, FLIGHT)
    daemon = agent.start("daemon")
    daemon.wait_to_say("serving")
    live_chip.wait_for(64)
    live_chip.configure(None)
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("could not put samples back")
    setting.writable((0, 0))
    live_chip.wait_for(1)
    assert daemon.stop().err.count("could not put") == 1


@pytest.mark.parametrize("first_ends_first", [True, False])
def test_second_process_is_refused_and_the_original_comes_back(chip, first_ends_first):
    first = chip.start(64)
    chip.wait_for(64)
    second = chip.start(16)
    second.process.wait_to_say(REFUSED)
    assert chip.samples == 64
    if first_ends_first:
        first.stop()
    trace = second.stop()
    assert chip.samples == (1 if first_ends_first else 64)
    if not first_ends_first:
        first.stop()
    assert chip.samples == 1
    assert "end that one first" in trace.named("warning")[0]["message"]


def test_process_that_changes_nothing_leaves_anothers_setting_alone(chip):
    first = chip.start(64)
    chip.wait_for(64)
    assert "warning" not in chip.run().err
    assert chip.samples == 64
    first.stop()
    assert chip.samples == 1


def test_command_does_not_inherit_the_lock(chip, folder):
    os.mkfifo(folder / "end")
    chip.configure(64)
    command = "touch started; cat end"
    process = chip.agent.start("record", "-o", "t", "--", "sh", "-c", command)
    wait_for((folder / "started").exists, "the command")
    chip.wait_for(64)
    process.kill()
    process.wait()
    chip.run()
    (folder / "end").write_text("")
    assert chip.samples == 1


@pytest.mark.parametrize("name", CRASHES)
@pytest.mark.parametrize("thread", ["railtrace", "sampler"])
def test_crash_in_any_thread_restores(agent, chip, name, thread):
    options = {f"{kind}SAN_OPTIONS": NO_HANDLERS for kind in ("A", "T")}
    process = chip.start(64, env=agent.environment | options).process
    chip.wait_for(64)
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    task = next(task for task in tasks if (task / "comm").read_text() == f"{thread}\n")
    assert ctypes.CDLL(None).tgkill(process.pid, int(task.name), signal.Signals[name]) == 0
    process.finish(-signal.Signals[name])
    assert (chip.samples, saved_logs(agent)) == (1, [])


@pytest.mark.parametrize("averaging", [None, 16, 64])
def test_next_run_restores_after_sigkill(agent, chip, averaging):
    chip.leave_changed()
    recording = chip.start(averaging)
    recording.process.wait_to_say(RESTORED)
    assert chip.samples == (averaging or 1)
    trace = recording.stop()
    assert (chip.samples, saved_logs(agent), trace.named("warning")) == (1, [], [])
    # A whole number of the default 10 ms that holds 7 ms for each conversion.
    period_ms = {None: 10, 16: 120, 64: 450}[averaging]
    assert trace["dut"].description["period_ns"] == period_ms * 10**6


def test_idle_daemon_restores_after_sigkill_but_list_writes_nothing(agent, chip):
    chip.leave_changed()
    agent.rails()
    assert chip.samples == 64
    daemon = agent.start("daemon")
    daemon.wait_to_say(RESTORED)
    assert chip.samples == 1
    daemon.stop()


def test_value_that_someone_set_after_sigkill_stays(agent, chip):
    chip.leave_changed()
    overwrite(chip.file, 4)
    assert RESTORED not in chip.run(16).err
    assert (chip.samples, saved_logs(agent)) == (4, [])


def test_value_that_someone_sets_while_recording_stays(chip):
    recording = chip.start(64)
    chip.wait_for(64)
    overwrite(chip.file, 4)
    recording.stop()
    assert chip.samples == 4


def test_log_is_not_for_a_new_tree_in_the_same_place(agent, sysfs, chip):
    chip.leave_changed()
    shutil.rmtree(sysfs.root)
    other = Chip(agent, Sysfs(sysfs.root), 64)
    other.run()
    assert other.samples == 64


def bound(source, target):
    """Words that run a command with `source` mounted over `target`."""
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    return ["unshare", "-m", "sh", "-c", script, "sh", source, target]


def test_log_is_void_after_a_reboot(chip, folder):
    chip.leave_changed()
    (folder / "boot_id").write_text("0b5e55ed-0000-4000-8000-000000000000\n")
    chip.run(wrapper=bound(folder / "boot_id", "/proc/sys/kernel/random/boot_id"))
    assert chip.samples == 64


def test_log_that_cannot_be_saved_is_a_warning(agent, chip):
    Path(agent.environment["RAILTRACE_UNDO_DIR"]).touch()
    assert "cannot be saved, so SIGKILL would leave them changed: Not a dir" in chip.run(64).err
    assert chip.samples == 1


@pytest.mark.parametrize("fault", ["owner", "mode", "link", "name", "long name", "garbage"])
def test_log_that_is_not_to_be_trusted_writes_nothing(agent, chip, folder, fault):
    chip.leave_changed()
    (log,) = saved_logs(agent)
    outside = chip.folder.parent / "x"
    outside.write_text("64\n")
    if fault == "owner":
        os.chown(log, STRANGER, STRANGER)
    elif fault == "mode":
        log.chmod(0o666)
    elif fault == "link":
        log.symlink_to(log.rename(folder / "elsewhere"))
    elif fault == "name":
        log.write_bytes(log.read_bytes().replace(b"samples", b"../x\0\0\0"))
    elif fault == "long name":
        log.write_bytes(b"a" * 64 + log.read_bytes()[64:])
    else:
        log.write_bytes(b"\xff" * 100_000)
    assert chip.start(None, "-d", "600ms").finish()["dut"].watts == approx(1, rel=1e-4)
    assert (chip.samples, outside.read_text()) == (64, "64\n")


class Service:
    """The daemon's user, with the folder and the group that its unit and udev rule give it."""

    def __init__(self, agent, chip, folder):
        self.agent, self.run = agent, folder / "run"
        (self.run / "railtrace").mkdir(parents=True)
        os.chown(self.run / "railtrace", SERVICE, SERVICE)
        os.chown(chip.file, 0, SERVICE)
        chip.file.chmod(0o664)
        folder.chmod(0o755)
        self.program = shutil.copy(RAILTRACE, folder)
        del agent.environment["RAILTRACE_UNDO_DIR"]
        self.as_root = bound(self.run, "/run")

    def start(self):
        user = ["setpriv", f"--reuid={SERVICE}", f"--regid={SERVICE}", "--clear-groups"]
        flags = ["--config", self.agent.config, "--sysfs", self.agent.sysfs.root]
        words = [*self.as_root, *user, self.program, "daemon", "--flight-recorder", "1M", *flags]
        daemon = self.agent.processes.start(*words, env=self.agent.environment, umask=0o027)
        daemon.wait_to_say("serving")
        return daemon


def test_service_and_root_exclude_and_clean_up_after_each_other(agent, chip, folder):
    service = Service(agent, chip, folder)
    chip.configure(64)
    daemon = service.start()
    chip.wait_for(64)
    assert REFUSED in chip.run(16, wrapper=service.as_root).err
    daemon.kill()
    daemon.wait()
    assert RESTORED in chip.run(wrapper=service.as_root).err
    assert chip.samples == 1

    recording = chip.start(64, wrapper=service.as_root, umask=0o077)
    chip.wait_for(64)
    chip.configure(16)
    assert REFUSED in service.start().stop().err
    recording.process.kill()
    recording.process.wait()
    chip.configure(None)
    assert RESTORED in service.start().stop().err
    assert (chip.samples, list(service.run.glob("*/*"))) == (1, [])
