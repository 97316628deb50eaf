# SPDX-License-Identifier: Apache-2.0
"""`record --system` and `stat --system`, on this machine's real scheduler."""

import ctypes
import fcntl
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

import pytest
from fixtures.recorded_system import RecordedSystem
from fixtures.synthetic import S, field, packet, steady
from fixtures.system import BUILD, now_ns, wait_for
from fixtures.system_trace import Machine, Switch, bundle
from fixtures.trace import Trace
from pytest import approx

WORKLOAD = BUILD / "tests/workload"
CPUS = sorted(os.sched_getaffinity(0))
# Such a process has the rights of an ordinary user to perf events, but can read root's files.
NO_RIGHTS = ["setpriv", "--bounding-set=-perfmon,-sys_admin"]
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
# Makes perf_event_open() fail as a container's seccomp filter does.
FORBID_PERF = """
import ctypes, os, platform, struct, sys
number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, number), (6, 0, 0, 0x50000 + int(sys.argv[1]))]
steps += [(6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def one_rail(sysfs):
    sysfs.meter("cpu", 1_000_000)


def record(agent, *command, **more):
    recording = agent.start_recording("--system", "--", *command, **more)
    return RecordedSystem(recording.finish()), recording.process


def kernel_cpu_ns(output):
    """What each workload printed."""
    return {int(pid): int(ns) for pid, ns in re.findall(r"^(\d+) (\d+)$", output, re.M)}


def stolen_ns():
    """A hypervisor's time passes in a thread's slices, but the kernel does not charge it."""
    return int(Path("/proc/stat").read_text().split()[8]) * S // os.sysconf("SC_CLK_TCK")


def named(folder, name):
    (folder / name).symlink_to(WORKLOAD)
    return folder / name


@pytest.mark.parametrize("wrapper, scope", [([], "machine"), (NO_RIGHTS, "command")])
def test_cpu_time_of_a_process_and_its_threads_is_the_kernels(agent, wrapper, scope):
    before_ns = stolen_ns()
    system, process = record(agent, WORKLOAD, "threads", 150, wrapper=wrapper)
    stolen = stolen_ns() - before_ns
    ((pid, cpu_ns),) = kernel_cpu_ns(process.out).items()
    assert system.status["scope"] == scope and system.status["complete"]
    assert 0.97 * cpu_ns < system.process_cpu_ns()[pid] < 1.03 * cpu_ns + stolen
    threads = {each.name: tid for tid, each in system.threads.items() if each.tgid == pid}
    assert set(threads) == {"workload", "left", "right"}
    assert 0.97 * 150e6 < system.thread_cpu_ns()[threads["left"]] < 1.03 * 150e6 + stolen
    assert (system.name(pid), system.processes[pid].ppid) == ("workload", process.pid)


def test_500_processes_of_2_ms_are_all_seen_and_named(agent, folder):
    system, process = record(agent, WORKLOAD, "children", 500, named(folder, "brief"))
    *children, parent = kernel_cpu_ns(process.out)
    assert len(children) == 500 and "lost_records" not in system.status
    assert {(system.name(pid), system.processes[pid].ppid) for pid in children} == {
        ("brief", parent)
    }
    cpu_ns = system.process_cpu_ns()
    assert min(cpu_ns[pid] for pid in children) > 0.97 * 2e6
    assert median(cpu_ns[pid] for pid in children) < 3e6
    assert all(pid in system.cgroups for pid in children)


def test_every_cpu_is_covered_from_before_the_first_sample_to_after_the_last(agent, processes):
    busy = processes.start("taskset", "-c", CPUS[-1], WORKLOAD, "spin", 30_000)
    wait_for(lambda: Path(f"/proc/{busy.pid}/comm").read_text() == "workload\n", "its exec")
    trace = agent.record("--system", "--compress")
    busy.kill()
    system = RecordedSystem(trace)
    start_ns, end_ns = trace.named("system")[0]["time_ns"], system.status["time_ns"]
    assert start_ns < trace["cpu"].times[0] and trace["cpu"].times[-1] < end_ns
    assert system.status["cpus"] > CPUS[-1] and "reason" not in system.status
    for cpu in range(system.status["cpus"]):
        own = [each for each in system.slices if each.cpu == cpu]
        assert (own[0].start_ns, own[-1].end_ns) == (start_ns, end_ns)
    assert {each.cpu for each in system.slices if each.tid == busy.pid} == {CPUS[-1]}
    assert system.name(busy.pid) == "workload"
    # Processes that never ran stay out of the trace.
    ran = {system.threads[each.tid].tgid for each in system.slices if each.tid in system.threads}
    assert set(system.processes) == ran


def test_perf_script_reports_the_same_switches(agent, folder, processes):
    flags = ["-q", "-a", "-e", "dummy", "--switch-events", "-k", "boottime", "--synth=no", "-B"]
    flags += ["-N", "--no-bpf-event", "-o", folder / "perf.data"]
    system, process = record(agent, "perf", "record", *flags, WORKLOAD, "pipe", 200)
    (pid,) = kernel_cpu_ns(process.out)
    command = ["perf", "script", "-i", folder / "perf.data", "--ns", "--show-switch-events"]
    text = processes.start(*command, "-F", "tid,cpu,time").finish().out
    line = rf"^ *{pid} +\[(\d+)\] +(\d+)\.(\d+): PERF_RECORD_SWITCH_CPU_WIDE OUT( preempt)?"
    theirs = re.findall(line, text, re.M)
    first_ns = int(theirs[0][1] + theirs[0][2])
    ours = sorted((each for each in system.slices if each.tid == pid), key=lambda s: s.end_ns)
    # Each event reads the clock for itself. perf starts later, and omits the exiting process.
    start = min(range(len(ours)), key=lambda i: abs(ours[i].end_ns - first_ns))
    pairs = list(zip(ours[start:], theirs))
    assert len(pairs) == len(theirs) > 20
    for each, (cpu, _, _, preempted) in pairs:
        assert (each.cpu, each.preempted) == (int(cpu), bool(preempted))
    assert median(abs(each.end_ns - int(s + ns)) for each, (_, s, ns, _) in pairs) < 20_000


@pytest.fixture
def cgroup(folder):
    """Makes cgroups, which have no controllers. Returns a name's folder and its path."""
    mount = folder / "cgroup"
    mount.mkdir()
    subprocess.run(["mount", "-t", "cgroup2", "none", mount], check=True)
    yield lambda name: (mount / f"{folder.name}-{name}", f"/{folder.name}-{name}")
    for made in mount.glob(f"{folder.name}-*"):
        wait_for(lambda: not (made / "cgroup.procs").read_text(), "the cgroup to empty")
        made.rmdir()
    subprocess.run(["umount", mount], check=True)


def test_short_processes_get_cgroups_that_are_old_or_new_or_removed(agent, cgroup):
    (old, old_path), (new, new_path) = cgroup("old"), cgroup("new")
    old.mkdir()
    run_in = f"sh -c 'echo $$ >$0/cgroup.procs; exec {WORKLOAD} spin 2'"
    script = f"{run_in} {old}; mkdir {new}; {run_in} {new}; rmdir {new}; {WORKLOAD} spin 2"
    system, process = record(agent, "sh", "-c", script)
    own = re.findall(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[0]
    assert [system.cgroups[pid] for pid in kernel_cpu_ns(process.out)] == [old_path, new_path, own]


def test_names_are_text_and_arguments_are_not_recorded(agent, folder, reader):
    odd = named(folder, "a) b\n\x1b<é")
    # The kernel keeps 15 bytes, which here end within a character.
    broken = named(folder, "a電源管理局")
    script = '"$0" spin 1; "$1" spin 1'
    command = ["sh", "-c", script, odd, broken, "secret-word"]
    recording = agent.start_recording("--system", "--omit", "command", "--", *command)
    system, process = RecordedSystem(recording.finish()), recording.process
    assert [system.name(pid) for pid in kernel_cpu_ns(process.out)] == [odd.name, "a電源管理??"]
    assert b"secret-word" not in system.trace.path.read_bytes()
    dump = reader.run("dump", system.trace.path).out
    assert r'name="a) b\n\u001B<é"' in dump and "\x1b" not in dump
    reader.run("verify", system.trace.path, "--strict")


@pytest.mark.parametrize("wrapper", [[], NO_RIGHTS])
def test_lost_records_are_counted_and_shown(agent, reader, wrapper):
    # The command stops railtrace, and then overfills one CPU's ring buffer.
    script = f"kill -STOP $PPID; taskset -c {CPUS[0]} {WORKLOAD} pipe 24000; kill -CONT $PPID"
    system, process = record(agent, "sh", "-c", script, wrapper=wrapper)
    events = system.trace.named("lost_records")
    lost = sum(event["count"] for event in events)
    assert lost == system.status["lost_records"] > 10_000
    assert {each.cpu for each in system.slices if each.lost} == {event["cpu"] for event in events}
    assert CPUS[0] in {event["cpu"] for event in events}
    message = f"the kernel dropped {lost} scheduling records"
    assert message in process.err and message in reader.run("report", system.trace.path).err


def test_a_killed_recording_has_switches_and_counters(agent, sysfs):
    recording = agent.start_recording("--system")
    goal_ns = now_ns() + 0.3 * S

    def has_reached_goal():
        try:
            return Trace(recording.path).named("counters_read")[-1]["time_ns"] > goal_ns
        except (AssertionError, IndexError):
            return False

    time.sleep(1)
    wait_for(has_reached_goal, "a later reading")
    recording.process.kill()
    recording.process.wait()
    system = RecordedSystem(Trace(recording.path))
    assert "complete" not in system.status and system.status["time_ns"] > goal_ns
    assert system.name(recording.process.pid) == "railtrace"


def test_without_rights_stat_records_each_run_and_nothing_else(agent, folder):
    path = folder / "stat.pftrace"
    command = ["--", "sh", "-c", f"{WORKLOAD} spin 2; true"]
    process = agent.run("stat", "--system", "-n", 5, "-o", path, *command, wrapper=NO_RIGHTS)
    system = RecordedSystem(Trace(path))
    assert Counter(map(system.name, system.processes)) == {"sh": 5, "workload": 5}
    assert len(system.cgroups) == 10
    assert system.status["reason"] in process.err
    assert "only the command's processes" in process.err
    assert f"perf_event_paranoid is {PARANOID}" in process.err and "run as root" in process.err


@pytest.mark.parametrize(
    "wrapper, command, cure",
    [
        (NO_RIGHTS, [], "sysctl kernel.perf_event_paranoid=0"),
        ([sys.executable, "-c", FORBID_PERF, 1], ["--", "sleep", 0.1], "CAP_PERFMON"),
        ([sys.executable, "-c", FORBID_PERF, 38], ["--", "sleep", 0.1], "CONFIG_PERF_EVENTS"),
    ],
    ids=["no command", "seccomp", "old kernel"],
)
def test_counters_alone_are_recorded_as_a_last_resort(agent, wrapper, command, cure):
    recording = agent.start_recording("--system", "-d", "100ms", *command, wrapper=wrapper)
    system = RecordedSystem(recording.finish())
    assert system.status["scope"] == "counters" and not system.slices
    assert len(system.trace.named("counters_read")) >= 2
    assert "only counters are recorded" in recording.process.err and cure in recording.process.err


@pytest.mark.parametrize("flags", [["--mount-proc"], []], ids=["own /proc", "outer /proc"])
def test_a_pid_namespace_has_its_own_ids_and_says_what_it_hides(agent, flags):
    # LeakSanitizer needs a /proc that has its process.
    environment = agent.environment | {"ASAN_OPTIONS": "detect_leaks=0"}
    wrapper = ["unshare", "--pid", "--fork", "--kill-child", *flags]
    system, process = record(agent, WORKLOAD, "spin", 20, wrapper=wrapper, env=environment)
    ((pid, cpu_ns),) = kernel_cpu_ns(process.out).items()
    assert system.status["scope"] == "pid_namespace" and "--pid=host" in process.err
    assert set(system.processes) == {1, pid} and system.name(pid) == "workload"
    assert system.processes[1].cmdline == (["railtrace"] if flags else [])
    assert system.process_cpu_ns()[pid] > 0.97 * cpu_ns


def test_switches_are_on_the_clock_of_a_time_namespace(agent):
    wrapper = ["unshare", "--time", "--boottime", 5000, "--fork", "--kill-child"]
    system, process = record(agent, WORKLOAD, "spin", 20, wrapper=wrapper)
    ((pid, cpu_ns),) = kernel_cpu_ns(process.out).items()
    times = system.trace["cpu"].times
    own = [each for each in system.slices if each.tid == pid]
    assert now_ns() + 4000 * S < times[0] < min(each.start_ns for each in own) < times[-1]
    assert system.process_cpu_ns()[pid] > 0.97 * cpu_ns


def stop_perf_events(process):
    """Stops the process's perf events for good, as the kernel does when their CPUs go offline."""
    pidfd_getfd, disable = 438, 0x2401
    handle = os.pidfd_open(process.pid)
    for number in process.descriptors:
        link = Path(f"/proc/{process.pid}/fd/{number}")
        if link.is_symlink() and "perf_event" in os.readlink(link):
            copy = ctypes.CDLL(None).syscall(pidfd_getfd, handle, number, 0)
            fcntl.ioctl(copy, disable)
            os.close(copy)
    os.close(handle)


def test_a_cpu_that_went_offline_and_came_back_is_recorded_again(agent, folder, processes):
    # Only railtrace sees this list, which makes it look at its CPUs.
    online = folder / "online"
    online.write_text("0-1000\n")
    script = f'mount --bind {online} /sys/devices/system/cpu/online && exec "$@"'
    wrapper = ["unshare", "-m", "sh", "-c", script, "sh"]
    recording = agent.start_recording("--system", wrapper=wrapper)
    recording.process.send_signal(signal.SIGSTOP)
    state = Path(f"/proc/{recording.process.pid}/stat")
    wait_for(lambda: ") T " in state.read_text(), "it to stop")
    stop_perf_events(recording.process)
    unseen = processes.start(WORKLOAD, "spin", 2).finish()
    size = recording.path.stat().st_size
    time.sleep(0.5)
    recording.process.send_signal(signal.SIGCONT)
    wait_for(lambda: b"lost_events" in dump_of(processes, recording.path, size), "new rings")
    seen = processes.start(WORKLOAD, "spin", 20).finish()
    system = RecordedSystem(recording.stop())
    assert system.process_cpu_ns()[seen.pid] > 0.97 * 20e6 and unseen.pid not in system.processes
    unknown_s = {each.cpu: (each.end_ns - each.start_ns) / S for each in system.slices if each.lost}
    assert set(unknown_s) >= set(CPUS) and min(unknown_s.values()) > 0.5


def dump_of(processes, path, size):
    if path.stat().st_size == size:
        return b""
    return processes.start(BUILD / "railtrace", "dump", path).finish().out_path.read_bytes()


def test_dump_prints_switches_and_names(reader):
    machine = Machine(seconds=1, cpus=1)
    machine.run(machine.task("editor", 1), 0.25, 0.5)
    out = reader.run("dump", machine.schedule()).out
    assert '\n  process pid=1000 ppid=1 name="editor"\n  thread tid=1000 pid=1000 name="ed' in out
    assert f'\n  switch time={100.25 * S:.0f} prev_state=1 tid=1000 name="editor"\n' in out


@pytest.mark.parametrize(
    "packets, problem",
    [
        ([bundle(0, [Switch(2 * S, 1)]), bundle(0, [Switch(S, 1)])], "go back in time"),
        ([bundle(1024, [Switch(S, 1)])], "above 1023"),
        ([packet(field(1, field(1, 0) + field(4, field(1, b"\x01\x02"))))], "do not match"),
    ],
)
def test_verify_checks_switches(reader, packets, problem):
    assert problem in reader.run("verify", steady({"cpu": 1}) + packets, "--strict", status=1).out
    reader.run("dump", packets)


def test_merge_keeps_the_system_with_its_own_clock_or_drops_all_of_it(agent, reader, folder):
    system, _ = record(agent, WORKLOAD, "spin", 5)
    other, merged = reader.save(steady({"rig": 2})), folder / "merged.pftrace"
    reader.run("merge", system.trace.path, "--offset", "5s", other, "-o", merged)
    kept = RecordedSystem(Trace(merged))
    assert (kept.slices, kept.cgroups) == (system.slices, system.cgroups)
    assert kept.trace["rig"].joules == approx(20)

    moved = ["--offset", "5s", system.trace.path, "-o", merged]
    assert "name it first" in reader.run("merge", other, *moved, status=1).err
    reader.run("merge", other, "--rails-only", *moved)
    left = Trace(merged)
    assert not {"system", "cgroup", "counters_read"} & {event["event"] for event in left.events}
    assert left.names == ["cpu", "rig"]
