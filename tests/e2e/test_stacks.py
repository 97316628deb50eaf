# SPDX-License-Identifier: Apache-2.0
"""`record --stacks`, with the real perf and with stand-ins that fail."""

import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from fixtures.stacks import ALONE, WATTS, Sample, TwoFunctions, read_pprof, samples_in
from fixtures.synthetic import field
from fixtures.system import RAILTRACE, ROOT, wait_for
from fixtures.trace import Trace
from pytest import approx

PERF = shutil.which("perf")
NO_RIGHTS = ["setpriv", "--bounding-set=-perfmon,-sys_admin"]
# A stand-in for `perf record` that starts and stops as the real one does.
RECORDS = 'read -r _ <&2; trap "exit 0" INT; printf "ack\\n\\0" >&2; while :; do sleep 0.02; done'


@pytest.fixture
def program(folder, sysfs, processes):
    made_up = TwoFunctions(folder, sysfs, processes)
    yield made_up
    made_up.close()


@pytest.fixture
def one_rail(sysfs):
    sysfs.meter("cpu", 1_000_000)


def replace_perf(agent, record=f'exec {PERF} "$@"', script=f'exec {PERF} "$@"'):
    path = agent.folder / "bin/perf"
    path.parent.mkdir()
    path.write_text(f'#!/bin/sh\nif [ "$1" = record ]; then\n{record}\nelse\n{script}\nfi\n')
    path.chmod(0o755)
    agent.environment["PATH"] = f"{path.parent}:{os.environ['PATH']}"


def script_prints(agent, text):
    (agent.folder / "text").write_bytes(text)
    replace_perf(agent, RECORDS, f"cat {agent.folder}/text")


def record(agent, *flags, **more):
    recording = agent.start_recording("--stacks", *flags, **more)
    return recording.finish(), recording.process


def parse_perf_script(text):
    """With perf's own choice of fields, and the process ids."""
    for block in text.strip().split("\n\n"):
        heading, *lines = block.split("\n")
        *ids, s, ns = re.search(r"(\d+)/(\d+) +\[(\d+)\] +(\d+)\.(\d+):", heading).groups()
        pid, tid, cpu = map(int, ids)
        frames = [re.fullmatch(r"\s+\w+ (.*?)(?:\+0x\w+)? \((.*)\)", x).groups() for x in lines]
        frames[1:] = [frame for frame in frames[1:] if frame != ("[unknown]", "[unknown]")]
        yield Sample(int(s + ns), cpu, pid, tid, tuple(frames))


def test_two_functions_get_their_joules_and_perf_script_agrees(agent, program, reader, processes):
    replace_perf(agent, script=f'tee {agent.folder}/perf.data | {PERF} "$@"')
    command = program.command(2, turn_ms=20)
    trace, process = record(agent, "--rate", 50, "--", *command, wrapper=ALONE)
    truth = program.true_joules(process.out)

    def errors(model):
        (split,) = reader.report(trace.path, "--by", "function", "--model", model)["by"]
        assert sum(row["energy_j"] for row in split["rows"]) == approx(trace["cpu"].joules)
        rows = {row["name"]: row for row in split["rows"] if row["process"] == "two_functions"}
        return [abs(rows[name]["energy_j"] / truth[name] - 1) for name in WATTS]

    assert max(errors("regression")) < 0.1
    assert max(errors("cpu_time")) > 0.25

    with open(agent.folder / "perf.data") as data:
        peer = processes.start(PERF, "script", "-i-", "--ns", "--no-inline", "-F+pid", stdin=data)
    ours = list(samples_in(trace.path.read_bytes()))
    # railtrace is process 1.
    assert ours == [each for each in parse_perf_script(peer.finish().out) if each.pid != 1]
    # The samples are on the rails' clock.
    own = [each for each in ours if each.frames and each.frames[0][0] in WATTS]
    assert len(own) > 1500
    assert trace["cpu"].times[0] + 100e6 < own[0].time_ns < trace["cpu"].times[-1] - 1.9e9
    assert ["heavy", "take_turns", "main"] in [[name for name, _ in x.frames[:3]] for x in own]
    assert "wakes each idle CPU" not in process.err
    assert trace.named("stacks")[-1]["scope"] == "command" and trace.named("system")


def test_dwarf_finds_the_callers_of_a_program_without_frame_pointers(agent, one_rail):
    command = ["--", "/usr/bin/python3", "-c", "sum(range(8_000_000))"]
    trace, _ = record(agent, "--call-graph", "dwarf", "--stack-rate", 199, "--compress", *command)
    stacks = [{name for name, _ in each.frames} for each in samples_in(trace.path.read_bytes())]
    assert sum("Py_RunMain" in stack for stack in stacks) > 5
    assert trace.named("stacks")[-1]["period_ns"] == 10**9 // 199


def test_whole_machine_says_if_it_wakes_idle_cpus(agent, one_rail, processes):
    busy = processes.start("sh", "-c", "while :; do :; done")
    trace, process = record(agent, "-d", "300ms")
    busy.kill()
    event = trace.named("stacks")[-1]
    pids = {each.pid for each in samples_in(trace.path.read_bytes())}
    assert event["scope"] == "machine" and busy.pid in pids and 0 not in pids
    warned = "wakes each idle CPU 997 times a second" in process.err
    assert warned == event["method"].startswith("cpu-clock")


def test_without_rights_a_command_is_sampled_outside_the_kernel(agent, program, reader):
    # perf knows nothing of a time namespace.
    wrapper = ["unshare", "--time", "--boottime", 5000, "--fork", "--kill-child", *NO_RIGHTS]
    trace, _ = record(agent, "--", *program.command(0.1, turn_ms=10), wrapper=wrapper)
    report = reader.report(trace.path, "--by", "function")
    assert {"heavy", "light"} <= {row["name"] for row in report["by"][0]["rows"]}
    assert any("not allowed to sample the kernel" in text for text in report["warnings"])


def assert_power_is_kept(trace, process, reader, message):
    assert trace["cpu"].watts == approx(1, rel=0.01) and trace.status["complete"]
    assert message in process.err
    assert message in reader.run("report", trace.path, "--by", "function", status=1).err


def test_missing_perf(agent, one_rail, reader):
    (agent.folder / "sh").symlink_to(shutil.which("sh"))
    agent.environment["PATH"] = str(agent.folder)
    trace, process = record(agent, "-d", "100ms")
    assert_power_is_kept(trace, process, reader, "perf is not installed; it is in the package")


def test_refused_perf(agent, one_rail):
    trace, process = record(agent, "-d", "100ms", wrapper=NO_RIGHTS)
    assert "the kernel refused perf; run as root, or lower" in process.err
    assert trace["cpu"].watts == approx(1, rel=0.01)


@pytest.mark.parametrize(
    "stand_in, message",
    [
        ({"record": "echo Error: >&2; echo odd >&2; exit 3"}, "status 3 and said: odd"),
        ({"record": "echo unknown option control >&2; exit 129"}, "this perf is too old"),
        (
            {"record": 'printf "perf_event_paranoid\\nack\\n\\0" >&2; kill -9 $$', "script": ":"},
            "the stacks end early: perf was ended by signal 9",
        ),
        (
            {"record": RECORDS, "script": "kill -SEGV $$"},
            "no stacks could be named: perf was ended by signal 11",
        ),
        ({"record": RECORDS, "script": "echo news"}, "1 line from perf script had an unknown form"),
    ],
)
def test_failing_perf_loses_no_power(agent, one_rail, reader, stand_in, message):
    replace_perf(agent, **stand_in)
    assert_power_is_kept(*record(agent, "-d", "150ms"), reader, message)


def test_perf_leaves_half_of_the_disk_free(agent, program, small_disk):
    agent.environment["TMPDIR"] = str(small_disk)
    trace, process = record(agent, "--call-graph", "dwarf", "--", *program.command(0.1, 10))
    assert "perf's file took half of the free space; set TMPDIR" in process.err
    assert trace["cpu"].joules > sum(program.true_joules(process.out).values())


def test_first_signal_keeps_the_stacks_and_the_next_leaves_out_the_rest(agent, one_rail):
    sample = "7/7 [000] 1.000000000: cpu-clock: \\n\\t1 main (/app)\\n\\n"
    replace_perf(agent, RECORDS, f"printf '{sample}'; exec sleep 60")
    recording = agent.start_recording("--stacks", "-d", "1h")
    recording.process.send_signal(signal.SIGINT)
    recording.process.wait_to_say("perf is naming the stacks")
    recording.process.send_signal(signal.SIGINT)
    trace = recording.finish()
    assert len(list(samples_in(trace.path.read_bytes()))) == 1
    assert "not all stacks could be named" in trace.named("stacks")[-1]["reason"]


def test_perf_ends_when_railtrace_is_killed(agent, one_rail):
    replace_perf(agent, f'echo $$ >{agent.folder}/pid; exec {PERF} "$@"')
    recording = agent.start_recording("--stacks", "--stack-rate", 10)
    state = Path(f"/proc/{int((agent.folder / 'pid').read_text())}/cmdline")
    assert b"record" in state.read_bytes()
    recording.process.kill()

    def has_ended():
        try:
            return not state.read_bytes()
        except OSError:
            return True

    wait_for(has_ended, "perf to end")
    assert Trace(recording.path)["cpu"].times


def test_odd_names_and_lost_records(agent, one_rail):
    seeds = ROOT / "tests/fuzz/seeds/perf/samples"
    script_prints(agent, seeds.read_bytes() + b"9/9 [0] 1.000000000: x:\n\t1 \xff\x1b (/a)\n\n")
    trace, process = record(agent, "-d", "50ms")
    first = (
        ("std::function<void (int)>::operator()", "/opt/my (old) app (deleted)"),
        ("[unknown]", "/usr/lib/libc.so.6"),
    )
    second = (("read_tsc", "[kernel.kallsyms]"), ("main", "/opt/app"))
    assert list(samples_in(trace.path.read_bytes())) == [
        Sample(5031_123456789, 1, 412, 413, first),
        Sample(5031_023456789, 0, 412, 412, second),
        Sample(5031_523456789, 0, 412, 412, ()),
        Sample(10**9, 0, 9, 9, (("?\x1b", "/a"),)),
    ]
    assert "perf lost 12 records" in process.err
    assert trace.named("stacks")[-1]["lost_records"] == 12


def test_each_block_has_its_names_and_huge_stacks_keep_their_inner_frames(agent, one_rail, reader):
    def sample(number, depth, length):
        frames = "".join(f"\t1 {f'f{i}_'.ljust(length, 'x')} (/app)\n" for i in range(depth))
        return f"7/7 [000] {number + 1}.000000000: cpu-clock: \n{frames}\n"

    shapes = [(3, 5)] * 2500 + [(300, 5), (200, 5000)]
    script_prints(agent, "".join(sample(i, *shape) for i, shape in enumerate(shapes)).encode())
    trace, _ = record(agent, "-d", "50ms")
    packets = [each for each in trace.packets if each.HasField("perf_sample")]
    starts = [i for i, each in enumerate(packets) if each.sequence_flags & 1]
    assert len(starts) >= 3
    rest = b"".join(field(1, each.SerializeToString()) for each in packets[starts[1] :])
    *usual, deep, long = samples_in(rest)
    assert {each.frames for each in usual} == {tuple((f"f{i}_xx", "/app") for i in range(3))}
    assert (len(deep.frames), deep.frames[0][0]) == (256, "f0_xx")
    assert len(long.frames) > 50 and long.frames[0][0] == "f0_".ljust(1024, "x")
    assert reader.run("dump", trace.path).out.count(" perf_sample ") == len(shapes)


def test_commands_of_the_guide(agent, one_rail, processes):
    (agent.folder / "app").write_text("#!/bin/sh\nwhile :; do :; done\n")
    (agent.folder / "app").chmod(0o755)
    guide = (ROOT / "docs/guides/which-process.md").read_text().replace("60s", "200ms")
    lines = re.findall(r"^(?:sudo )?railtrace (.*app\.pftrace.*)$", guide, re.M)
    first, *others = (shlex.split(line, comments=True) for line in lines)
    agent.run(*first)
    outputs = [processes.start(RAILTRACE, *words).finish().out for words in others]
    assert "cpu by function" in outputs[0]
    assert 'class="flame-data"' in (agent.folder / "app.html").read_text()
    assert any(x[0] == "app" for x in read_pprof((agent.folder / "app.pprof").read_bytes()).samples)


@pytest.mark.parametrize("flags", [["--stack-rate", 99], ["--stacks", "--call-graph", "lbr"]])
def test_wrong_calls(agent, flags):
    assert flags[-2] in agent.run("record", *flags, status=2).err
