# SPDX-License-Identifier: Apache-2.0
"""Bursts of marks, and the ways in which programs that mark are built and run."""

import signal
import socket
import sys
from contextlib import contextmanager

import pytest
from fixtures.marks import marks_in
from fixtures.perfetto import session_config
from fixtures.system import BUILD, ROOT, few_descriptors_for, wait_for

MARKER = BUILD / "tests/marker"
WARNINGS = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
PYTHON = [sys.executable, "-B", "-Werror", "-c"]
# Loads the one module, which needs nothing else of the package.
IMPORT = f"""import os, runpy, sys, threading, types
marks = types.SimpleNamespace(**runpy.run_path({str(ROOT / "python/railtrace/_transport.py")!r}))
"""


def stop(capture):
    capture.process.stop()
    return marks_in(capture.path)


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    yield
    process.send_signal(signal.SIGCONT)


def start_marker(agent, regions, *more, **settings):
    environment = agent.environment | {f"MARKER_{k.upper()}": str(v) for k, v in settings.items()}
    return agent.processes.start(MARKER, regions, *more, env=environment, stdin=-1, bufsize=0)


def wait_for_rounds(marker, count):
    wait_for(lambda: marker.out.count("\n") == count, "the marks")


def sums(report):
    return {entry["name"]: (entry["count"], entry["left_out"]) for entry in report["names"]}


@pytest.fixture
def recording(agent):
    return agent.start_recording("--sim", "--rails", "sim.constant", "--marks", "marks")


@pytest.mark.parametrize("threads", [1, pytest.param(4, marks=pytest.mark.threads)])
def test_burst_arrives_although_the_recorder_sleeps_until_the_sender_is_gone(
    agent, recording, threads
):
    with frozen(recording.process):
        start_marker(agent, 50_000, threads=threads).finish()
    assert stop(recording) == 100_000
    assert "marks were lost" not in recording.process.err


def test_burst_waits_for_traced_instead_of_dropping_blocks(agent, traced, folder):
    daemon = agent.start("daemon", "--sim")
    daemon.wait_to_say("connected to traced")
    session = traced.start_session(session_config())
    wait_for((folder / "marks").exists, "the socket")
    with frozen(traced.process):
        # Ten times as much as traced's shared memory holds.
        start_marker(agent, 10_000).finish()
    session.process.terminate()
    session.process.finish()
    assert marks_in(session.path) == 20_000
    daemon.wait_to_say("a session ended")
    assert "did not keep up" not in daemon.err
    assert not list(folder.glob("marks*"))


def test_snapshots_have_current_marks_across_a_restart(agent, reader, folder):
    marker = None
    for run in (1, 2):
        daemon = agent.start(
            "daemon", "--sim", "--flight-recorder", "1M", "--snapshot-dir", f"run{run}"
        )
        daemon.wait_to_say("serving")
        if marker:
            marker.stdin.write(b"\n")
        marker = marker or start_marker(agent, 100, "wait", threads=4)
        wait_for_rounds(marker, 2 * run - 1)
        # Unlike the first marks of a ring, these do not wake the daemon.
        marker.stdin.write(b"\n")
        wait_for_rounds(marker, 2 * run)
        daemon.send_signal(signal.SIGUSR1)
        (snapshot,) = wait_for(lambda: list(folder.glob(f"run{run}/*.pftrace")), "a snapshot")
        assert sums(reader.report(snapshot)) == {"step": (200, 0)}
        daemon.kill()
        daemon.wait()


def test_ring_waits_while_the_recorder_has_no_descriptor_for_it(agent, recording):
    with few_descriptors_for(recording.process, 1):
        before = recording.process.descriptors
        marker = start_marker(agent, 100, "wait")
        wait_for_rounds(marker, 1)
        wait_for(lambda: recording.process.descriptors != before, "the connection")
    assert stop(recording) == 200


PROGRAM = """#include "railtrace_mark.h"
#include <signal.h>
#include <sys/wait.h>
void finish(uint64_t id);
int main(void) {
    uint64_t id = railtrace_begin("across fork", NULL);
    for (int child = 0; child < 3; child++)
        if (!fork()) {
            for (int i = 0; i < 200; i++, usleep(10))
                finish(railtrace_begin("child", NULL));
            raise(SIGKILL);
        }
    while (wait(NULL) > 0) {}
    for (int fd = 3; fd < 20; fd++)
        close(fd);
    for (int i = 0; i < 200; i++, usleep(10))
        finish(railtrace_begin("after close", NULL));
    railtrace_end(id);
    _exit(0);
}
"""
OTHER_FILE = """#include "railtrace_mark.h"
void finish(uint64_t id) { railtrace_end_items(id, UINT64_C(5000000000)); }
"""


@pytest.mark.parametrize(
    "compiler, runner",
    [(["g++", "-xc++"], []), (["arm-linux-gnueabihf-gcc", "-xc", "-static"], ["qemu-arm"])],
)
def test_program_of_two_files_that_forks_and_closes_descriptors(
    agent, processes, reader, folder, compiler, runner
):
    (folder / "main").write_text(PROGRAM)
    (folder / "other").write_text(OTHER_FILE)
    processes.start(*compiler, *WARNINGS, "-I", ROOT / "include", "main", "other").finish()
    recording = agent.start_recording("--sim", "--rails", "sim.constant", "--marks", "marks")
    with frozen(recording.process):
        processes.start(*runner, "./a.out", env=agent.environment).finish()
    assert stop(recording) == 2 * 801
    report = reader.report(recording.path)
    assert sums(report) == {"across fork": (1, 0), "after close": (200, 0), "child": (600, 0)}
    assert report["names"][2]["items"] == 600 * 5_000_000_000


@pytest.mark.parametrize("listens, count", [("marks", 50), ("elsewhere", 0)])
def test_library_that_is_unloaded_leaves_no_descriptor(agent, processes, folder, listens, count):
    (folder / "lib.c").write_text(
        '#include "railtrace_mark.h"\nvoid work(void) { railtrace_instant("loaded"); }'
    )
    processes.start("gcc", *WARNINGS, "-shared", "-fPIC", "-I", ROOT / "include", "lib.c").finish()
    script = """import _ctypes, ctypes, os
before = os.listdir("/proc/self/fd")
for _ in range(50):
    library = ctypes.CDLL("./a.out")
    library.work()
    _ctypes.dlclose(library._handle)
assert os.listdir("/proc/self/fd") == before
assert "memfd:railtrace" not in open("/proc/self/maps").read()
"""
    recording = agent.start_recording("--sim", "--rails", "sim.constant", "--marks", listens)
    processes.start(sys.executable, "-c", script, env=agent.environment).finish()
    assert stop(recording) == count


def test_program_built_with_the_first_header_still_marks(agent, processes, reader, folder):
    (folder / "old.c").write_text(
        '#include "mark-0.1.0.h"\nint main(void) { railtrace_end(railtrace_begin("old", 0)); }'
    )
    processes.start("gcc", "-I", ROOT / "tests/fixtures", "old.c").finish()
    trace = agent.record("--sim", "--", "./a.out", duration="30s")
    assert sums(reader.report(trace.path)) == {"old": (1, 0)}


def test_program_with_a_file_size_limit_sends_datagrams(agent, processes, recording):
    processes.start("prlimit", "--fsize=1000", MARKER, 2, env=agent.environment).finish()
    assert stop(recording) == 4


def test_burst_from_python_threads_and_a_fork_arrives(agent, processes, recording):
    script = """
def work():
    for _ in range(5000):
        marks.end(marks.begin("step", "loop"), 3)
marks.instant("connects")
if not os.fork():
    work()
    os._exit(0)
for _ in range(3):
    threading.Thread(target=work).start()
os.wait()
"""
    with frozen(recording.process):
        processes.start(*PYTHON, IMPORT + script, env=agent.environment).finish()
    assert stop(recording) == 2 * 20_000 + 1
    assert "marks were lost" not in recording.process.err


def test_python_counts_what_a_recorder_of_datagrams_misses(agent, processes, folder):
    script = """
for _ in range(1000):
    marks.end(marks.begin("été", "loop"), 3)
print("sent", flush=True)
sys.stdin.read()
"""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as deaf:
        deaf.bind(str(folder / "marks"))
        python = processes.start(*PYTHON, IMPORT + script, env=agent.environment, stdin=-1)
        wait_for(lambda: python.out, "all marks to be sent")
        lines = []
        with pytest.raises(BlockingIOError):
            while True:
                lines.append(deaf.recv(1024, socket.MSG_DONTWAIT).decode().split(" "))
        python.communicate()
        assert deaf.recv(1024) == b"lost %d 0\n" % (2000 - len(lines))
    assert (lines[0][3], lines[1][3]) == ("été\tloop\n", "items=3\n")
    assert python.finish().err == ""


def test_marks_that_a_frozen_traced_cannot_take_are_counted(agent, traced, folder):
    daemon = agent.start("daemon", "--sim", "--flight-recorder", "2M", "--snapshot-dir", "saved")
    daemon.wait_to_say("connected to traced")
    session = traced.start_session(session_config())
    daemon.wait_to_say("a session began")
    with frozen(traced.process):
        start_marker(agent, 5000).finish()
        daemon.send_signal(signal.SIGUSR1)
        (snapshot,) = wait_for(lambda: list(folder.glob("saved/*.pftrace")), "a snapshot")
    assert marks_in(snapshot) == 10_000
    trace = session.stop()
    assert 0 < trace.status["lost_marks"] == 10_000 - marks_in(trace.path)
