# SPDX-License-Identifier: Apache-2.0
"""record as a command: its output file, its exit status, and what it shows."""

import errno
import json
import os
import pty
import select
import signal
import time

import pytest
from fixtures.agent import parse_table
from fixtures.system import RAILTRACE, WITHOUT_PRIVILEGE, now_ns, wait_for
from fixtures.trace import Trace
from pytest import approx


@pytest.fixture(autouse=True)
def one_rail(sysfs):
    sysfs.meter("cpu", 2_000_000)


@pytest.fixture
def old_file(folder):
    (folder / "out").mkdir()
    path = folder / "out/old.pftrace"
    path.write_text("precious")
    return path


@pytest.mark.threads
def test_table_gives_joules_mean_and_peak(agent, sysfs, live):
    power = live.new().text(1_000_000)
    sysfs.meter("gpu", power.path)
    recording = agent.start_recording()
    power.text(5_000_000).wait_for_reads(5)
    power.text(1_000_000).wait_for_reads(5)
    trace = recording.stop()
    cpu, gpu = trace["cpu"], trace["gpu"]
    assert recording.table == {
        "cpu": approx([2 * cpu.seconds, 2, 2], rel=1e-3),
        "gpu": approx([gpu.joules, gpu.watts, 5], rel=1e-3),
        "total": approx([cpu.joules + gpu.joules, 2 + gpu.watts], rel=1e-3),
    }


@pytest.mark.parametrize("rate", [10, 100, 1000])
def test_duration_and_rate(agent, rate):
    before_ns = now_ns()
    trace = agent.record("--rate", rate, duration="1s")
    rail = trace["cpu"]
    assert before_ns < rail.times[0] and rail.times[0] + 1e9 <= rail.times[-1] < now_ns()
    assert len(rail.times) > rate / 2
    trace.assert_every_deadline_accounted_for(rate)
    assert trace.packets[0].clock_snapshot.primary_trace_clock == 6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_signal_ends_it_with_a_last_sample(agent, number):
    recording = agent.start_recording(
        "--rate", "0.1", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    signalled_ns = now_ns()
    recording.process.send_signal(number)
    trace = recording.finish()
    assert trace["cpu"].times[-1] > signalled_ns and trace.status["complete"]


def test_sigkill_costs_at_most_a_second(agent):
    recording = agent.start_recording()
    time.sleep(2.2)
    killed_ns = now_ns()
    recording.process.kill()
    recording.process.finish(-signal.SIGKILL)
    trace = Trace(recording.path)
    assert trace["cpu"].times[-1] > killed_ns - 1e9
    assert trace["cpu"].description["method"] == "power" and "complete" not in trace.status


def test_trace_spans_the_command(agent):
    clock = "import time; print(time.clock_gettime_ns(time.CLOCK_BOOTTIME))"
    recording = agent.start_recording("--", "/usr/bin/python3", "-c", clock)
    rail = recording.finish()["cpu"]
    assert rail.times[0] < int(recording.process.out.split()[0]) < rail.times[-1]


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -KILL $$", 128 + 9)])
def test_failing_command_gives_its_status_and_a_trace(agent, folder, script, status):
    agent.run("record", "-o", "t.pftrace", "--", "sh", "-c", script, status=status)
    assert Trace(folder / "t.pftrace").names == ["cpu"]


def test_command_inherits_nothing_of_ours(agent, processes):
    script = "grep -E 'SigBlk|SigIgn' /proc/self/status; ulimit -n; ls /proc/self/fd"
    limit = ["prlimit", "--nofile=100:"]
    alone = processes.start(*limit, "sh", "-c", script).finish().out
    recorded = agent.run("record", "-o", "t.pftrace", "--", "sh", "-c", script, wrapper=limit).out

    def state(text):
        # glibc keeps signals 32 and 33 to itself.
        words = text.split("RAIL")[0].split()
        return [int(word, 16) & 0x7FFFFFFF for word in words if not word.endswith(":")]

    assert state(recorded) == state(alone)


def test_time_up_ends_the_command(agent):
    recording = agent.start_recording("-d", "500ms", "--", "sh", "-c", "echo $$; exec sleep 300")
    recording.finish()
    with pytest.raises(ProcessLookupError):
        os.kill(int(recording.process.out.split()[0]), 0)


@pytest.mark.parametrize(
    "flags, status, message",
    [
        (["--rails", "gpu"], 1, "no rail matches 'gpu'; did you mean 'cpu'?"),
        (["--config", "missing.conf"], 1, "cannot read missing.conf"),
        (["--sysfs", "out"], 1, "no power rails found"),
        (["--", "no-such-command"], 127, "cannot run no-such-command"),
        (["--", "sleep 1"], 127, "put 'sh -c' before it"),
        (["--", "/"], 126, "cannot run /"),
        (["--rate", "20001"], 2, "from 0.01 to 20000 Hz"),
        (["--rate", "0"], 2, "from 0.01 to 20000 Hz"),
        (["-d", "3x"], 2, "such as 500ms"),
        (["-d", "-1s"], 2, "such as 500ms"),
        (["sleep", "1"], 2, "a command after --"),
        (["--sim", "--local"], 2, "--sim stands in for all real meters"),
        (["--sysfs", "missing"], 2, "No such file"),
    ],
)
def test_failure_to_start_spares_the_old_file(agent, old_file, flags, status, message):
    assert message in agent.run("record", "-o", old_file, *flags, status=status).err
    assert old_file.read_text() == "precious"
    assert list(old_file.parent.iterdir()) == [old_file]


def test_measuring_nothing_fails_and_spares_the_old_file(agent, sysfs, live, old_file):
    sysfs.meter("bad", live.new().error(errno.EIO).path)
    result = agent.run("record", "-o", old_file, "-d", "300ms", "--rails", "bad", status=1)
    assert "Input/output error" in result.err and "nothing was measured" in result.err
    assert old_file.read_text() == "precious"


def test_success_replaces_the_target_of_a_link_and_keeps_its_mode(agent, folder, old_file):
    old_file.chmod(0o600)
    (folder / "link").symlink_to(old_file)
    agent.run("record", "-o", "link", "-d", "100ms")
    assert Trace(old_file).names == ["cpu"] and old_file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "path, cause",
    [
        ("missing/t.pftrace", "No such file or directory; create the folder"),
        ("out", "Is a directory"),
        ("out/old.pftrace", "Permission denied"),
        ("locked/t.pftrace", "Permission denied"),
        ("/dev/full", "No space left on device; free some space"),
    ],
)
def test_unwritable_path_fails_before_the_command_runs(agent, folder, old_file, path, cause):
    old_file.chmod(0o444)
    (folder / "locked").mkdir(0o555)
    result = agent.run(
        "record", "-o", path, "--", "touch", "ran", wrapper=WITHOUT_PRIVILEGE, status=1
    )
    assert f"cannot write {path}: {cause}" in result.err
    assert not (folder / "ran").exists() and old_file.read_text() == "precious"


def test_disk_that_fills_leaves_a_whole_trace(agent, small_disk):
    result = agent.run("record", "-o", small_disk / "t.pftrace", "--rate", 1000, status=1)
    assert "No space left on device" in result.err and "did not keep up" not in result.err
    assert len(Trace(small_disk / "t.pftrace")["cpu"].times) > 100
    assert parse_table(result.out)["cpu"][1] == 2


def test_disk_that_is_full_spares_the_old_file(agent, small_disk):
    old = small_disk / "t.pftrace"
    old.write_bytes(b"x" * 65536)
    assert "No space left on device" in agent.run("record", "-o", old, status=1).err
    assert old.read_bytes() == b"x" * 65536


def test_trace_on_standard_output(agent):
    result = agent.run("record", "-o", "-", "--", "echo", "from the command")
    assert Trace(result.out_path).names == ["cpu"]
    assert "from the command" in result.err and "RAIL" in result.err


def test_default_name_never_replaces_a_trace(agent, folder):
    for _ in range(2):
        agent.run("record", "-d", "50ms")
    assert len(list(folder.glob("railtrace-*.pftrace"))) == 2


def test_progress_only_on_a_terminal(agent):
    terminal, device = pty.openpty()
    agent.run("record", "--sim", "-o", "t.pftrace", "-d", "600ms", stderr=device)
    assert b"\r7 simulated rails: 0 of 0.6 s" in os.read(terminal, 4096)
    piped = agent.run("record", "--sim", "-o", "t.pftrace", "-d", "300ms")
    assert "simulated rails" not in piped.err and "This is simulated data." in piped.out


@pytest.mark.parametrize(
    "words, status, text",
    [
        ([], 2, "Usage"),
        (["--help"], 0, "record"),
        (["help", "record"], 0, "--duration"),
        (["--version"], 0, "railtrace 0."),
        (["recrod"], 2, "did you mean 'record'?"),
        (["list", "--jsno"], 2, "unrecognized option"),
        (["list", "--si"], 2, "is ambiguous; possibilities: '--sim' '--sim-buffer'"),
        (["list", "--js=1"], 2, "option '--json' doesn't allow an argument"),
        (["record", "--dur"], 2, "option '--duration' requires an argument"),
        (["record", "-d1x"], 2, "bad --duration '1x'"),
        (["record", "-o"], 2, "option requires an argument -- 'o'"),
        (["record", "-x"], 2, "invalid option -- 'x'"),
        (["mark", "instant", "-5dB"], 2, "put -- before an argument that starts with -"),
        (["report", "trace", "-h"], 0, "--html"),
        (["status", "--", "--json"], 2, "Too many arguments"),
    ],
)
def test_calls(processes, words, status, text):
    result = processes.start(RAILTRACE, *words).finish(status)
    assert text in (result.err if status else result.out)


def test_interrupted_command_has_failed(agent):
    recording = agent.start_recording("--", "sleep", "300")
    recording.process.terminate()
    recording.process.finish(128 + signal.SIGTERM)


def test_signal_ends_it_even_if_its_pipe_is_not_read(agent):
    reader, writer = os.pipe()
    process = agent.start("record", "--sim", "--rate", 5000, "-o", "-", stdout=writer)
    wait_for(lambda: not select.select([], [writer], [], 0)[1], "the pipe to fill")
    time.sleep(1)
    process.terminate()
    assert "has stopped reading" in process.finish(1).err
    os.close(reader)
    os.close(writer)


def test_compressed_trace_is_smaller_and_reads_the_same(agent, processes):
    trace = agent.record("--sim", "--rate", 1000, "--compress", duration="1s")
    assert trace["sim.constant"].watts == pytest.approx(1.5, rel=1e-4)
    assert trace.status["complete"]
    assert trace.path.stat().st_size < sum(packet.ByteSize() for packet in trace.packets) / 2
    report = json.loads(processes.start(RAILTRACE, "report", "--json", trace.path).finish().out)
    assert {rail["name"]: rail["energy_j"] for rail in report["rails"]} == pytest.approx(
        {rail.name: rail.joules for rail in trace.rails}, rel=0, abs=1e-6
    )
