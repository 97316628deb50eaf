# SPDX-License-Identifier: Apache-2.0
"""Nothing of the user's is lost: each case is tried on each command that writes a file."""

import errno
import fcntl
import os
import re
import shutil
import signal
import stat
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from fixtures.agent import parse_table
from fixtures.faulty_disk import FaultyDisk
from fixtures.outputs import CALLS, Command, assert_two_watts, samples_in
from fixtures.synthetic import steady
from fixtures.system import RAILTRACE, ROOT, TIMEOUT_S, WITHOUT_PRIVILEGE, wait_for
from fixtures.trace import Trace

OLD = b"precious\n"
OTHER_USER = 901
WITHOUT_CHOWN = ["setpriv", "--bounding-set=-chown"]
FLIGHT = ROOT / "tests/fixtures/format-1.flight"


def only(*names):
    return pytest.mark.parametrize("command", names, indirect=True)


def all_but(*names):
    return only(*(name for name in CALLS if name not in names))


every_command = all_but()
# stat reads its trace back, so it takes only a regular file.
streaming_commands = all_but("stat")
measuring_calls = pytest.mark.parametrize(
    "call", [["record"], ["stat", "-n", 1]], ids=["record", "stat"]
)


@pytest.fixture(autouse=True)
def one_rail(sysfs):
    sysfs.meter("cpu", 2_000_000)


def start_flight_recorder(agent, bus):
    daemon = agent.start("daemon", "--flight-recorder", "64K", "--rate", 100)
    daemon.wait_to_say("joined the system bus")
    wait_for(lambda: bus.connect().ListRails()[0].get("energy_j"), "samples")


@pytest.fixture
def command(request, agent):
    if request.param == "snapshot":
        start_flight_recorder(agent, request.getfixturevalue("bus"))
    return Command(request.param, agent)


@pytest.fixture
def out(folder):
    """An older file, alone in its folder."""
    (folder / "out").mkdir()
    (folder / "out/file").write_bytes(OLD)
    return folder / "out/file"


@pytest.fixture
def faulty(folder, processes):
    disk = FaultyDisk(folder, processes)
    yield disk
    disk.close()


@pytest.fixture
def fifo(folder):
    os.mkfifo(folder / "fifo")
    return folder / "fifo"


@contextmanager
def full_pipe():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    yield writer
    os.close(reader)
    os.close(writer)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def fill(disk):
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(1 << 20))


def has_open(process, prefix):
    with suppress(FileNotFoundError):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(os.readlink(link).startswith(str(prefix)) for link in links)


def obey_sigint():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


# Links, owners and modes


@streaming_commands
def test_log_behind_a_descriptor_keeps_its_lines(command, folder, out):
    (folder / "link").symlink_to("/dev/stdout")
    for name in ("link", "-", out, "/proc/self/fd/{}", "/dev/fd/{}"):
        out.write_bytes(OLD)
        with out.open("ab") as log:
            how = {"pass_fds": [log.fileno()]} if "{}" in str(name) else {"stdout": log}
            assert "wrote" not in command.run(str(name).format(log.fileno()), **how).err
        assert out.read_bytes().startswith(OLD)
        command.check(out.read_bytes().removeprefix(OLD))
    assert (folder / "link").is_symlink()


@only("stat")
def test_stat_refuses_what_it_cannot_read_back(command, out, fifo):
    with out.open("ab") as log:
        for name in ("-", "/dev/stdout", out, fifo):
            assert "-o must name a file" in command.run(name, 2, stdout=log).err
        command.run(f"/dev/fd/{log.fileno()}", 2, pass_fds=[log.fileno()])
    assert out.read_bytes() == OLD


@every_command
def test_descriptor_that_is_open_for_reading_is_not_written(command, out):
    with out.open("rb") as file:
        done = command.start(f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
        assert done.wait(TIMEOUT_S) in (1, 2) and out.read_bytes() == OLD


@every_command
def test_chain_of_links_is_kept_even_if_it_dangles(command, folder, out):
    out.unlink()
    (folder / "first").symlink_to("out/second")
    (folder / "out/second").symlink_to("file")
    for _ in ("creates", "replaces"):
        command.run("first")
        command.check(out)
        assert os.readlink(folder / "first") == "out/second"
        assert os.readlink(folder / "out/second") == "file"
        out.write_bytes(OLD)


@every_command
def test_link_that_loops_or_that_a_stranger_left_in_a_shared_folder(command, folder, out):
    (folder / "loop").symlink_to("loop")
    assert "Too many levels" in command.run("loop", 1).err
    (folder / "shared").mkdir()
    (folder / "shared").chmod(0o1777)
    (folder / "shared/link").symlink_to(out)
    os.lchown(folder / "shared/link", OTHER_USER, OTHER_USER)
    assert "a link that another user made" in command.run("shared/link", 1).err
    assert out.read_bytes() == OLD


@every_command
@pytest.mark.parametrize("wrapper", [[], WITHOUT_CHOWN], ids=["root", "no-chown"])
def test_owner_mode_and_attributes_are_kept(command, out, wrapper):
    os.chown(out, OTHER_USER, OTHER_USER + 1)
    out.chmod(0o606)
    os.setxattr(out, "user.note", b"mine")
    command.run(out, wrapper=wrapper)
    command.check(out)
    status = out.stat()
    assert (status.st_uid, status.st_gid) == (OTHER_USER, OTHER_USER + 1)
    assert stat.S_IMODE(status.st_mode) == 0o606 and os.getxattr(out, "user.note") == b"mine"
    assert names_in(out.parent) == ["file"]


@all_but("stat")
def test_draft_that_may_not_be_linked_is_copied(command, out):
    # With fs.protected_hardlinks, a draft that is another's and unreadable cannot be linked.
    os.chown(out, OTHER_USER, OTHER_USER)
    out.chmod(0o602)
    command.run(out, wrapper=["setpriv", "--bounding-set=-fowner,-dac_override,-dac_read_search"])
    command.check(out)
    assert out.stat().st_uid == OTHER_USER and names_in(out.parent) == ["file"]


@every_command
def test_other_hard_link_keeps_the_old_content(command, out):
    backup = out.with_name("backup")
    backup.hardlink_to(out)
    command.run(out)
    command.check(out)
    assert backup.read_bytes() == OLD and names_in(out.parent) == ["backup", "file"]


@every_command
def test_new_file_follows_the_umask(command, folder):
    command.run("new", umask=0o027)
    assert stat.S_IMODE((folder / "new").stat().st_mode) == 0o640


@every_command
def test_file_that_cannot_be_renamed_over_is_written_in_place(command, folder, out):
    out.parent.chmod(0o555)
    command.run(out, wrapper=WITHOUT_PRIVILEGE)
    command.check(out)

    # This one is longer than the new content, and the first was shorter.
    out.write_bytes(OLD * 100_000)
    (folder / "mounted").touch()
    script = f'mount --bind {out} mounted && exec "$@"'
    command.run("mounted", wrapper=["unshare", "-m", "sh", "-c", script, "sh"])
    command.check(out)
    assert not list(folder.glob(".railtrace*"))


@every_command
def test_read_only_file_is_spared(command, out):
    out.chmod(0o444)
    assert "Permission denied" in command.run(out, 1, wrapper=WITHOUT_PRIVILEGE).err
    assert out.read_bytes() == OLD


# Inputs, and arguments that are forgotten or swapped


@all_but("merge", "snapshot")
def test_input_is_refused_under_any_name(command, folder):
    content = command.input.read_bytes()
    (folder / "soft").symlink_to("input")
    (folder / "hard").hardlink_to(command.input)
    for name in ("input", "sys/../input", "soft", "hard"):
        assert "itself; name another file" in command.run(name, 2).err
    with command.input.open("ab") as file:
        command.run("-", 2, stdout=file)
        command.run("/dev/stdout", 2, stdout=file)
    with command.input.open("rb") as file:
        command.run("input", 2, source="/dev/stdin", stdin=file)
        if command.name in ("export", "import", "report"):
            command.run("input", 2, source="-", stdin=file)
    assert command.input.read_bytes() == content


@pytest.mark.parametrize("name", ["report", "dump", "verify"])
def test_text_is_not_appended_to_the_trace_that_it_is_about(reader, name):
    path = reader.save(packets := steady({"cpu": 2}))
    with path.open("ab") as file:
        assert "the trace itself" in reader.run(name, path, status=2, stdout=file).err
    assert path.read_bytes() == b"".join(packets)


def test_comparison_is_not_appended_to_a_result(reader, out):
    with out.open("ab") as file:
        assert "a result itself" in reader.run("compare", Path("a"), out, status=2, stdout=file).err
    assert out.read_bytes() == OLD


def test_merge_may_replace_an_input_but_not_write_into_one(reader, folder):
    first, second = reader.save(steady({"a": 1})), reader.save(steady({"b": 2}, uuid=8))
    content = first.read_bytes()
    with first.open("ab") as file:
        reader.run("merge", first, second, "-o", "-", status=2, stdout=file)
    assert first.read_bytes() == content

    (folder / "backup").hardlink_to(first)
    reader.run("merge", first, second, "-o", first)
    assert reader.joules(first) == {"a": 10, "b": 20}
    assert (folder / "backup").read_bytes() == content
    with second.open("rb") as file:
        reader.run("merge", folder / "backup", "-", "-o", second, stdin=file)
    assert reader.joules(second) == {"a": 10, "b": 20}


@only("export", "report")
def test_text_never_replaces_a_trace(command, agent, out):
    traces = [ROOT / "tests/fixtures/format-1.pftrace", agent.record("--compress").path]
    # A packet of 2**20 + 7 bytes: a timestamp, and the unknown field 900 with 2**20 bytes.
    large = bytes.fromhex("0a878040 4001 a238808040") + bytes(2**20)
    for content in (large, *(path.read_bytes() for path in traces)):
        out.write_bytes(content)
        assert "is a trace, and would be overwritten" in command.run(out, 2).err
        assert out.read_bytes() == content
    # A trace starts with the byte of a line end, too.
    out.write_text("\n\n" + "time,watts\n1,2\n" * 1000)
    for _ in range(2):
        command.run(out)


@every_command
def test_flight_file_is_never_replaced(command, out):
    shutil.copy(FLIGHT, out)
    assert "is a flight recorder's file" in command.run(out, 2).err
    assert out.read_bytes() == FLIGHT.read_bytes()


@only("import")
def test_import_spares_another_log(command, folder):
    for victim, source in [("a.CSV", "input"), ("a.log", "b.log")]:
        for name in {victim, source} - {"input"}:
            shutil.copy(command.input, folder / name)
        assert "is not a trace" in command.run(victim, 2, source=source).err
        assert (folder / victim).read_bytes() == command.input.read_bytes()


@only("stat")
def test_stat_spares_an_earlier_result(command, folder):
    (folder / "base.json").write_text("{}")
    assert "is not a trace" in command.run("base.json", 2).err
    assert (folder / "base.json").read_text() == "{}"


@measuring_calls
def test_measured_command_keeps_its_files(agent, out, call):
    assert "part of the command" in agent.run(*call, "-o", out, "--", "cat", out, status=2).err
    agent.run(*call, "-o", out, "--", "dd", f"if={out}", "of=copy", status=2)
    with out.open("rb") as file:
        agent.run(*call, "-o", out, "--", "cat", status=2, stdin=file)
    assert out.read_bytes() == OLD
    for _ in range(2):
        agent.run(*call, "-o", "t", "--", "sh", "-c", "sleep 0.05", "t")


# A file that goes away


@measuring_calls
@pytest.mark.parametrize(
    "script, status",
    [
        ("rm -r b", 1),
        ("mv b c", 1),
        ("rm b/t; echo other >b/t", 1),
        ("rm b/t", 0),
        ("rm -r b; mkdir b", 0),
    ],
)
def test_command_that_removes_the_trace(agent, folder, call, script, status):
    (folder / "b").mkdir()
    script = f"until test -e b/t; do sleep 0.02; done; {script}"
    done = agent.run(*call, "-o", "b/t", "--", "sh", "-c", script, status=status)
    assert "cpu" in done.out and ("wrote b/t" in done.err) == (status == 0)
    if status:
        assert "cannot write b/t: it was removed, moved or replaced" in done.err
        assert not (folder / "b/t").exists() or (folder / "b/t").read_text() == "other\n"
    else:
        assert Trace(folder / "b/t").status["complete"]


@measuring_calls
@pytest.mark.parametrize("script", [": >t", "seq 9999 >>t"])
def test_command_that_writes_to_the_trace(agent, call, script):
    script = f"until test -e t; do sleep 0.02; done; {script}"
    done = agent.run(*call, "-o", "t", "--", "sh", "-c", script, status=1)
    assert "cannot write t: another program wrote to it" in done.err and "wrote t;" not in done.err


@only("export", "import")
def test_whole_file_may_be_taken_away_as_it_appears(command, folder):
    for _ in range(3):
        process = command.start("file")
        # With no pause, so as to come before the command's last look at the file.
        while process.poll() is None and not (folder / "file").exists():
            pass
        (folder / "file").rename(folder / "taken")
        process.finish()
        command.check(folder / "taken")
        assert not (folder / "file").exists()


@only("export", "import", "merge", "snapshot-from")
def test_folder_that_goes_away_meanwhile_is_a_failure(command, out):
    process = command.start(out, source="/dev/stdin", stdin=subprocess.PIPE)
    wait_for(lambda: has_open(process, out.parent), "the draft")
    shutil.rmtree(out.parent)
    process.communicate(command.input.read_bytes())
    assert "No such file" in process.finish(1).err


# Full disks


@every_command
def test_full_disk_spares_the_old_file(command, small_disk):
    path = small_disk / "file"
    path.write_bytes(OLD)
    fill(small_disk)
    done = command.run(path, 1)
    assert "No space left on device" in done.err and "wrote" not in done.err
    assert path.read_bytes() == OLD and names_in(small_disk) == ["file", "filler"]


@only("export")
def test_disk_with_no_room_for_the_copy_spares_a_file_written_in_place(command, small_disk):
    # The CSV takes over half of the disk, so the draft fits and its copy does not.
    command.input.write_bytes(b"".join(steady({"cpu": 2}, seconds=600)))
    assert 32768 < len(command.run("-").out) < 61440
    path = small_disk / "file"
    path.write_bytes(OLD)
    os.chown(path, OTHER_USER, OTHER_USER)
    assert "No space left on device" in command.run(path, 1, wrapper=WITHOUT_CHOWN).err
    assert path.read_bytes() == OLD and names_in(small_disk) == ["file"]


@every_command
def test_sync_comes_before_the_rename_and_the_folders_after(command, faulty):
    path = faulty.mount / "file"
    path.write_bytes(OLD)
    faulty.full.touch()
    done = command.run(path, 1)
    assert "No space left on device" in done.err and "wrote" not in done.err
    assert (path.read_bytes(), faulty.names, faulty.calls) == (OLD, ["file"], ["sync"])

    faulty.full.unlink()
    command.run(path)
    command.check(path)
    assert faulty.calls[1:3] == ["sync", "rename"] and faulty.calls[-1] == "sync-folder"
    assert faulty.names == ["file"]


# Signals


@pytest.mark.parametrize(
    "command, number",
    [(name, number) for name in CALLS for number in (signal.SIGINT, signal.SIGTERM)]
    + [("export", signal.SIGHUP), ("export", signal.SIGUSR2), ("record", signal.SIGUSR2)],
    indirect=["command"],
)
def test_signal_removes_a_draft_that_has_a_name(command, faulty, number):
    path = faulty.mount / "file"
    path.write_bytes(OLD)
    faulty.hold.touch()
    process = command.start(path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_for(lambda: faulty.calls, "the sync")
    assert len(faulty.names) == 2
    process.send_signal(number)
    faulty.hold.unlink()
    process.wait(TIMEOUT_S)
    assert faulty.names == ["file"]
    if command.name in ("record", "stat"):
        assert_two_watts(path.read_bytes())
    else:
        assert (process.returncode, path.read_bytes()) == (-number, OLD)


@only("export", "import", "merge", "snapshot-from")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_signal_while_it_waits_for_input_leaves_only_the_old_file(command, out, number):
    with command.start(out, source="/dev/stdin", stdin=subprocess.PIPE) as process:
        wait_for(lambda: has_open(process, out.parent), "the draft")
        process.send_signal(number)
        assert process.wait(TIMEOUT_S) != 0
    assert out.read_bytes() == OLD and names_in(out.parent) == ["file"]


@pytest.mark.parametrize("call", ["record -o out/file", "stat -o out/file", "stat"])
def test_sigkill_before_the_first_sample_leaves_only_the_old_file(agent, sysfs, live, out, call):
    sysfs.meter("bad", live.new().error(errno.EIO).path)
    agent.environment["TMPDIR"] = str(out.parent)
    flags = ["--rails", "bad", "--marks", "own", "--", "sleep", 1]
    process = agent.start(*call.split(), *flags)
    process.wait_to_say("Input/output error")
    process.kill()
    process.wait(TIMEOUT_S)
    assert out.read_bytes() == OLD and names_in(out.parent) == ["file"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("rows, encoding", [(3, "utf-8"), (3, "utf-16"), (20_000, "utf-8")])
def test_piped_import_keeps_its_whole_rows(processes, out, number, rows, encoding):
    text = "t_s,cpu_W\n" + "".join(f"{t},20\n" for t in range(rows)) + f"{rows},2"
    with processes.start(
        *(RAILTRACE, "import", "-", "-o", out, "--mark", f"late=+{rows + 5}s"),
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: has_open(process, "anon_inode:[signalfd]"), "it to read")
        process.stdin.write(text.encode(encoding))
        process.stdin.flush()
        process.send_signal(number)
        assert f"has standard input up to line {rows + 1}" in process.finish().err
    assert samples_in(out.read_bytes())[-1][1] == 20_000_000 * (rows - 1)
    assert "cannot place the mark 'late'" in process.err and names_in(out.parent) == ["file"]


# Pipes


def test_ctrl_c_ends_the_wait_for_a_fifo_or_a_full_pipe(agent, bus, fifo):
    # Each command speaks only after a second, so they all wait together.
    start_flight_recorder(agent, bus)
    with full_pipe() as pipe:
        waiting = []
        for name in CALLS.keys() - {"stat"}:
            command = Command(name, agent, f"{name}.input")
            # record -d 50ms would give up while the others start.
            more = {"preexec_fn": obey_sigint, "flags": ["-d", "60s"] * (name == "record")}
            unopened = command.start(fifo, **more)
            waiting.append((command, unopened, command.start("-", stdout=pipe, **more)))
        for command, unopened, undrained in waiting:
            unopened.wait_to_say(f"waiting for a program to open {fifo}")
            for process in (unopened, undrained):
                assert process.poll() is None, command.name
                process.send_signal(signal.SIGINT)
        for command, *both in waiting:
            for process in both:
                assert process.wait(TIMEOUT_S) in (1, -signal.SIGINT), command.name


@streaming_commands
def test_fifo_gets_all_of_it_when_its_reader_comes(command, fifo):
    process = command.start(fifo)
    time.sleep(0.2)
    command.check(fifo.read_bytes())
    assert "wrote" not in process.finish().err and fifo.is_fifo()


def test_record_ends_if_nobody_opens_or_drains_its_fifo_and_counts_the_loss(agent, folder, fifo):
    os.mkfifo(folder / "unopened")
    unopened = agent.start("record", "-d", "100ms", "-o", "unopened", "--", "touch", "ran")
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        done = agent.run("record", "-d", "2s", "--rate", 500, "-o", fifo, status=1)
        (folder / "cut").write_bytes(reader.read())
    assert "no program has opened the FIFO" in unopened.finish(1).err
    assert not (folder / "ran").exists()
    assert "has stopped reading" in done.err and "wrote" not in done.err
    joules, watts, _ = parse_table(done.out)["cpu"]
    assert watts == 2 and joules >= 4
    lost = int(re.search(r"the last (\d+) samples are not in the trace", done.err)[1])
    missed = re.search(r"(\d+) of \d+ deadlines", done.err)
    # A page holds under 200 samples, and up to 1% of the deadlines are missed with no warning.
    expected = 500 * joules / 2 - (int(missed[1]) if missed else 0)
    assert expected - 220 < lost <= expected + 3


@pytest.mark.parametrize("flags, pause_s", [([], 2.5), (["--compress"], 0)])
def test_record_loses_nothing_to_a_reader_that_pauses(agent, folder, fifo, flags, pause_s):
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        job = ["sh", "-c", "sleep 1; touch ended"]
        process = agent.start("record", "--rate", 1000, "-o", fifo, *flags, "--", *job)
        wait_for((folder / "ended").exists, "the command")
        if pause_s:
            # In all, this is longer than record -d 1s would wait.
            process.wait_to_say("waiting for the trace's reader")
            time.sleep(pause_s)
        os.set_blocking(reader.fileno(), True)
        (folder / "copy").write_bytes(reader.read())
    process.finish()
    trace = Trace(folder / "copy")
    assert trace.status["complete"] and trace.status["dropped_samples"] == 0
    trace.assert_every_deadline_accounted_for(1000)


@measuring_calls
def test_full_pipe_for_the_table_holds_up_neither_the_trace_nor_a_signal(agent, folder, call):
    with full_pipe() as pipe:
        process = agent.start(*call, "-o", "t", "--", "sleep", "0.1", stdout=pipe)
        wait_for(lambda: (folder / "t").exists() and not has_open(process, "socket:"), "the end")
        process.terminate()
        assert process.wait(TIMEOUT_S) != 0
    assert Trace(folder / "t").status["complete"]


def test_one_signal_ends_record_though_its_table_cannot_be_printed(agent):
    with full_pipe() as pipe:
        recording = agent.start_recording(stdout=pipe)
        recording.process.terminate()
        assert "cannot write the result" in recording.process.finish(1).err
    assert Trace(recording.path).status["complete"]


# The daemon's files

DAEMON_FILES = {
    "metrics": "[metrics]\nperiod = 1s\nfile = {}",
    "flight": "[flight_recorder]\nsize = 64K\nfile = {}",
}
daemon_files = pytest.mark.parametrize("kind", DAEMON_FILES)


def start_daemon(agent, kind, path):
    agent.config.write_text(DAEMON_FILES[kind].format(path))
    return agent.start("daemon", umask=0)


@daemon_files
def test_daemon_writes_through_its_own_link(agent, folder, out, kind):
    out.unlink()
    (folder / "link").symlink_to("out/file")
    for _ in range(2):
        daemon = start_daemon(agent, kind, "link")
        daemon.wait_to_say("serving")
        wait_for(lambda: out.exists() and out.stat().st_size, "the file")
        assert stat.S_IMODE(out.stat().st_mode) == 0o640
        assert not re.search("cannot (use|write)", daemon.stop().err)
        assert (folder / "link").is_symlink()
    assert names_in(out.parent) == {"metrics": [], "flight": ["file", "file.previous"]}[kind]


@daemon_files
@pytest.mark.parametrize(
    "name", ["out/file", "link", "strangers", "fifo", "stdout", "railtrace.conf", "out"]
)
def test_daemon_leaves_alone_what_it_did_not_write(agent, folder, out, fifo, kind, name):
    (folder / "link").symlink_to(out)
    (folder / "stdout").symlink_to("/dev/stdout")
    (folder / "strangers").symlink_to("out/new")
    os.lchown(folder / "strangers", OTHER_USER, OTHER_USER)
    daemon = start_daemon(agent, kind, name)
    before = (folder / name).lstat()
    daemon.wait_to_say({"metrics": "cannot write the metrics to ", "flight": "cannot use "}[kind])
    assert daemon.stop().out == ""
    after = (folder / name).lstat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert out.read_bytes() == OLD and names_in(out.parent) == ["file"]


def test_metrics_of_a_crashed_run_are_replaced_but_a_file_put_there_later_is_not(agent, out):
    out.unlink()
    crashed = start_daemon(agent, "metrics", out)
    wait_for(out.exists, "the metrics")
    crashed.kill()
    crashed.wait(TIMEOUT_S)
    daemon = start_daemon(agent, "metrics", out)
    daemon.wait_to_say("held older metrics")
    daemon.send_signal(signal.SIGHUP)
    inode = out.stat().st_ino
    wait_for(lambda: out.stat().st_ino != inode, "the next write")
    out.write_bytes(OLD)
    daemon.wait_to_say("this daemon did not write")
    assert daemon.stop().err.count("older metrics") == 1 and out.read_bytes() == OLD


def test_reload_during_a_write_does_not_disown_the_metrics(agent, faulty):
    daemon = start_daemon(agent, "metrics", faulty.mount / "file")
    wait_for(lambda: faulty.calls, "the first write")
    time.sleep(0.3)
    faulty.server.send_signal(signal.SIGSTOP)
    # The next write begins meanwhile, and hangs.
    time.sleep(1)
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("reloaded")
    faulty.server.send_signal(signal.SIGCONT)
    wait_for(lambda: faulty.calls.count("rename") >= 3, "the write after the reload")
    time.sleep(0.1)
    assert "older metrics" not in daemon.stop().err


def test_flight_file_does_not_push_out_another_file(agent, out):
    out.rename(out.with_suffix(".previous"))
    shutil.copy(FLIGHT, out)
    daemon = start_daemon(agent, "flight", out)
    daemon.wait_to_say(f"something else is at {out}.previous")
    daemon.stop()
    assert out.with_suffix(".previous").read_bytes() == OLD
    assert out.read_bytes() == FLIGHT.read_bytes()


def test_daemon_on_a_full_disk_keeps_its_older_files(agent, small_disk):
    page = small_disk / "metrics"
    agent.config.write_text(
        DAEMON_FILES["metrics"].format(page)
        + f"\n[flight_recorder]\nsize = 64K\nkeep_snapshots = 1\nsnapshot_dir = {small_disk}"
    )
    daemon = agent.start("daemon")
    wait_for(page.exists, "the metrics")
    daemon.send_signal(signal.SIGUSR1)
    daemon.wait_to_say("saved ")
    wait_for(lambda: fill(small_disk) or "cannot write the metrics" in daemon.err, "a full disk")
    daemon.send_signal(signal.SIGUSR1)
    daemon.wait_to_say("cannot save a snapshot")
    _, _, snapshot = names_in(small_disk)
    assert_two_watts((small_disk / snapshot).read_bytes())
    assert page.read_text().endswith("# EOF\n")


def test_daemons_snapshot_is_synced_first_and_drafts_do_not_pile_up(agent, faulty):
    def ask():
        daemon = agent.start("daemon", "--flight-recorder", "64K", "--snapshot-dir", faulty.mount)
        daemon.wait_to_say("serving")
        daemon.send_signal(signal.SIGUSR1)
        return daemon

    faulty.hold.touch()
    crashed = ask()
    wait_for(lambda: faulty.calls, "the sync")
    crashed.kill()
    faulty.full.touch()
    faulty.hold.unlink()
    crashed.wait(TIMEOUT_S)
    assert len(faulty.names) == 1

    daemon = ask()
    daemon.wait_to_say("No space left on device")
    assert faulty.names == [] and "saved" not in daemon.err
    faulty.full.unlink()
    daemon.send_signal(signal.SIGUSR1)
    daemon.wait_to_say("saved ")
    assert faulty.calls[-4:-2] == ["sync", "rename"] and faulty.calls[-1] == "sync-folder"
    (name,) = faulty.names
    assert samples_in((faulty.mount / name).read_bytes())
