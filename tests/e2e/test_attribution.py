# SPDX-License-Identifier: Apache-2.0
"""`report --by` gives each process, thread or cgroup its part of a rail."""

import math
import os
import random
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from fixtures import rapl
from fixtures.programs import LAUNCHER, ProgramMeter, rows_by_name
from fixtures.random_machine import random_trace, rows_outside_bounds
from fixtures.synthetic import BEGIN, describe, event, field, note, packet, rails
from fixtures.system import RAILTRACE, ROOT, wait_for
from fixtures.system_trace import Machine, Switch, android_trace, bundle, ftrace, ns
from fixtures.system_trace import process_name, sched_switch
from pytest import approx


def splits(reader, packets, *flags, by="process"):
    """Each rail's split, after checking what holds for all of them."""
    report = reader.report(packets, "--by", by, *flags)
    joules = {rail["name"]: rail["energy_j"] for rail in report["rails"]}
    for each in report["by"]:
        known = [row for row in each["rows"] if row["energy_j"] is not None]
        assert math.fsum(row["energy_j"] for row in known) == approx(joules[each["rail"]], rel=1e-8)
        for row in known:
            low, high = row["bounds_j"]
            assert 0 <= low <= row["energy_j"] <= (math.inf if high is None else high)
        each["warnings"] = "\n".join(report["warnings"])
        each["named"] = {row["name"]: row for row in each["rows"]}
    return {each["rail"]: each for each in report["by"]}


def split(reader, packets, *flags, **more):
    (only,) = splits(reader, packets, *flags, **more).values()
    return only


def column(found, key="energy_j"):
    return {name: row[key] for name, row in found["named"].items()}


def tasks(found, *keys):
    rows = [row for row in found["rows"] if row["kind"] == "task"]
    return sorted(tuple(round(r[k], 3) if k[-2] == "_" else r[k] for k in keys) for r in rows)


def two_programs(**options):
    """48 J from 1 s to 5 s, and 12 J from 3 s to 7 s, over 16 J of idle."""
    machine = Machine(8, **options)
    machine.run(machine.task("big", 12), 1, 5, cpu=0)
    machine.run(machine.task("small", 3), 3, 7, cpu=1)
    return machine


TWO_PROGRAMS = {"big": 48, "small": 12, "idle": 16, "unknown": 0}


def stolen_s():
    """The time that a hypervisor or interrupts took, which the kernel charges to no task."""
    ticks = Path("/proc/stat").read_text().split()[6:9]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def test_two_real_programs_that_overlap_get_their_own_joules(agent, live, sysfs, processes):
    meter = ProgramMeter(live, sysfs)
    # Other tests may leave no CPU idle, and then nothing shows the idle power. The namespace hides
    # them. LeakSanitizer needs a /proc that has its process.
    recording = agent.start_recording(
        *("--system", "--", *LAUNCHER),
        wrapper=["unshare", "--pid", "--fork", "--kill-child"],
        env=agent.environment | {"ASAN_OPTIONS": "detect_leaks=0"},
        stdin=subprocess.PIPE,
    )
    big, small = meter.attach(agent.folder)
    stolen_before_s = stolen_s()
    # Each phase lasts for some CPU time, however long a busy machine takes to give that.
    time.sleep(0.3)
    big.run()
    wait_for(lambda: big.cpu_s > 0.4, "the first program alone")
    small.run()
    wait_for(lambda: big.cpu_s > 0.8 and small.cpu_s > 0.4, "both programs")
    big.stop()
    goal_s = small.cpu_s + 0.5
    wait_for(lambda: small.cpu_s > goal_s, "the second program alone")
    small.stop()
    time.sleep(0.3)
    slack_s = stolen_s() - stolen_before_s
    cpu_s = {program: program.lifetime_cpu_s() for program in (big, small)}
    recording.process.stdin.close()
    recording.process.finish()
    rows = rows_by_name(processes, recording.path)
    mean_w = sum(each.watts * cpu_s[each] for each in cpu_s) / sum(cpu_s.values())
    for program, seconds in cpu_s.items():
        row, joules = rows[program.name], program.watts * seconds
        assert row["energy_j"] == approx(joules, rel=0.1)
        assert row["bounds_j"][0] <= joules <= (row["bounds_j"][1] or math.inf)
        assert 0.97 * seconds <= row["cpu_s"] <= 1.03 * seconds + slack_s
        assert mean_w * seconds != approx(joules, rel=0.25), "CPU time alone must be far off"


def test_watts_are_learned_where_cpu_time_is_far_off(reader):
    trace = reader.save(two_programs().packets(period_s=0.05))
    found = split(reader, trace)
    assert found["model"] == "regression" and found["interval_s"] == approx(0.05)
    assert column(found) == approx(TWO_PROGRAMS, abs=0.01)
    assert column(found, "cpu_s") == approx({"big": 4, "small": 4, "idle": 8, "unknown": 0})
    assert [row["power_w"] for row in found["rows"][:3]] == approx([12, 3, 2], abs=0.01)
    assert [(row["pid"], row["kind"]) for row in found["rows"]] == [
        (1000, "task"),
        (1001, "task"),
        (None, "idle"),
        (None, "other"),
    ]
    # Each has what it drew alone, and none or all of the 30 J that they drew together.
    assert found["named"]["big"]["bounds_j"] == approx([24, 54], abs=0.01)
    assert found["named"]["small"]["bounds_j"] == approx([6, 36], abs=0.01)
    by_time = split(reader, trace, "--model", "cpu_time")
    assert by_time["model"] == "cpu_time"
    assert column(by_time) == approx(TWO_PROGRAMS | {"big": 39, "small": 21}, abs=0.01)


def test_table_names_the_model_and_adds_up(reader):
    machine = Machine(5)
    for i in range(25):
        machine.run(machine.task(f"job{i}\x1b[2J", 25 - i), 1 + i / 10, 1.1 + i / 10)
    lines = reader.run("report", machine.packets(period_s=0.1), "--by", "process").out.splitlines()
    table = [" ".join(line.split()) for line in lines[lines.index("cpu by process") + 1 :]]
    assert table[0] == "PROCESS PID ENERGY SHARE AT LEAST AT MOST CPU TIME POWER"
    assert table[1] == "job0\\x1b[2J 1000 2.500 J 5.9% 2.500 J 2.500 J 100.0 ms 25.00 W"
    assert table[21].startswith("(5 more, which --json has) 1.500 J 3.5%")
    assert table[22].startswith("(idle) 10.00 J") and table[23].startswith("(unknown) 0.000 J")
    assert "model: regression" in table[24]


def test_tasks_that_always_run_together_share_by_cpu_time(reader):
    machine = Machine(4)
    machine.run(machine.task("big", 12), 1, 3, cpu=0)
    machine.run(machine.task("small", 3), 1, 3, cpu=1)
    found = split(reader, machine.packets(period_s=0.1))
    assert found["model"] == "cpu_time"
    assert column(found) == approx({"big": 15, "small": 15, "idle": 8, "unknown": 0}, abs=0.01)
    for row in found["rows"][:2]:
        assert row["power_w"] is None and row["bounds_j"] == approx([0, 30], abs=0.01)


def test_steady_load_is_not_told_from_idle(reader):
    machine = Machine(4)
    machine.tick(machine.task("timer", 10), hz=10, busy_s=0.01)
    found = split(reader, machine.packets(period_s=0.1))
    assert found["model"] == "cpu_time" and "Record some idle time" in found["warnings"]
    # It has 0.4 s of the 8 s of two CPUs.
    assert column(found)["timer"] == approx(12 * 0.4 / 8, rel=0.01)
    assert not rows_outside_bounds(machine, found["rows"])


@pytest.mark.parametrize("scope", ["machine", "command"])
def test_each_interval_is_split_by_itself(reader, scope):
    """The same process draws 12 W and later 1 W, so no one figure for it fits."""
    machine = Machine(7, scope=scope)
    hot, steady = machine.task("phases", 12), machine.task("steady", 5)
    machine.run(hot, 1, 2)
    machine.run(steady, 2, 4)
    machine.run(machine.task("phases", 1, thread_of=hot), 4, 6)
    found = split(reader, machine.packets(period_s=0.1))
    assert tasks(found, "name", "energy_j") == [("phases", 14), ("steady", 10)]


def test_500_short_processes_each_get_a_row(reader):
    machine = Machine(3)
    for i in range(500):
        machine.run(machine.task("true", 8), 0.5 + i * 0.004, 0.502 + i * 0.004)
    trace = reader.save(machine.packets())
    assert tasks(split(reader, trace), "cpu_s", "energy_j") == [(0.002, 0.016)] * 500
    assert tasks(split(reader, trace, by="program"), "name", "energy_j") == [("true", 8)]


@pytest.mark.parametrize("seed", range(16))
def test_bounds_hold_the_truth(reader, seed):
    machine, packets = random_trace(seed)
    found = split(reader, packets)
    assert not rows_outside_bounds(machine, found["rows"])
    ran = {task.name: machine.cpu_s(task) for task in machine.tasks if machine.cpu_s(task)}
    assert {name: found["named"][name]["cpu_s"] for name in ran} == approx(ran)


def test_slow_counter_is_split_at_its_own_updates(reader):
    packets = two_programs().packets(read_at=lambda time: time - (time + 33_000_000) % 250_000_000)
    found = split(reader, packets)
    assert found["interval_s"] == approx(0.25, rel=0.02)
    assert column(found)["big"] == approx(48, rel=0.01)
    assert column(found)["small"] == approx(12, rel=0.02)


@pytest.mark.parametrize("name, seconds", [("cpu", 120), ("BAT0", 120), ("BAT0", 20)])
def test_power_that_updates_slowly_is_not_given_to_whoever_runs_next(reader, name, seconds):
    """The driver does not say that the meter repeats each value for 4 s."""
    machine = Machine(seconds)
    big, small = machine.task("big", 12), machine.task("small", 3)
    for start_s in range(4, seconds - 10, 19):
        machine.run(big, start_s, start_s + 4)
        machine.run(small, start_s + 4, start_s + 9, cpu=1)
    found = split(reader, machine.schedule() + machine.slow_polled_rail(name, 4))
    assert not rows_outside_bounds(machine, found["rows"])
    assert "repeats each value for 4 s" in found["warnings"]
    if seconds > 100:
        assert column(found)["big"] == approx(machine.joules(big), rel=0.25)


def test_steady_load_on_a_fast_meter_is_not_taken_for_slow_updates(reader):
    blinking = Machine(8)
    blinking.tick(blinking.task("big", 12), hz=1, busy_s=0.5)
    for machine in (two_programs(), blinking):
        found = split(reader, machine.schedule() + machine.polled_rail())
        assert found["interval_s"] < 0.1 and "repeats" not in found["warnings"]


def test_model_is_named_for_how_it_split(reader):
    """With no idle time no row's watts are certain, but their differences are."""
    draw, machine = random.Random(1), Machine(4, cpus=1)
    both = machine.task("big", 12), machine.task("small", 3)
    for step in range(100):
        machine.run(draw.choice(both), step * 0.04, (step + 1) * 0.04)
    found = split(reader, machine.packets(period_s=0.1))
    assert column(found)["big"] == approx(14 * machine.cpu_s(both[0]), rel=0.1)
    assert found["model"] == "regression" and found["named"]["big"]["power_w"] is None


def test_no_row_may_have_spent_more_than_the_rail(reader):
    """Each interval may be off by a step, but their sum is off by only one."""
    machine = Machine(4, cpus=1)
    machine.run(machine.task("big", 8), 0, 4)
    found = split(reader, machine.packets(period_s=0.1, step_j=0.1))
    assert found["named"]["big"]["bounds_j"][1] == approx(40.1)


def test_late_samples_do_not_move_energy_to_idle(reader):
    """The tasks change faster than the meter's time is known."""
    draw, machine = random.Random(1), Machine(12, cpus=1)
    big, small = machine.task("big", 12), machine.task("small", 3)
    for step in range(4000):
        task = draw.choice([big, None] if step < 2000 else [small, None])
        if task and 200 < step < 3800:
            machine.run(task, step * 0.003, (step + 1) * 0.003)
    packets = machine.packets(
        read_at=lambda time: time + draw.randrange(-4_000_000, 4_000_000),
        time_uncertainty_ns=4_000_000,
    )
    found = split(reader, packets)
    assert [found["named"][name]["power_w"] for name in ("big", "small")] == approx([12, 3], 0.03)
    assert not rows_outside_bounds(machine, found["rows"])


def test_one_slow_read_does_not_blur_the_whole_rail(reader):
    packets = two_programs().packets(read_at=lambda time: time, time_uncertainty_ns=10**9)
    assert split(reader, packets)["interval_s"] == approx(0.02, rel=0.01)


def test_threads_and_cgroups(reader):
    machine = Machine(6)
    main = machine.task("server", 4, "/system.slice/a.service")
    machine.run(main, 1, 2)
    machine.run(machine.task("worker", 10, thread_of=main), 2, 4)
    machine.run(machine.task("shell", 1, "/user.slice"), 4, 5)
    machine.run(machine.task("stray", 2), 5, 5.5)
    # The server moves while its worker runs.
    moved = note("cgroup", ns(3), pid=main.pid, path="/user.slice")
    trace = reader.save([*machine.packets(period_s=0.1), moved])
    assert column(split(reader, trace))["server"] == approx(24, abs=0.01)
    assert tasks(split(reader, trace, by="thread"), "tid", "pid", "name", "process")[:2] == [
        (1000, 1000, "server", "server"),
        (1001, 1000, "worker", "server"),
    ]
    assert tasks(split(reader, trace, by="cgroup"), "name", "cpu_s", "energy_j") == [
        ("/system.slice/a.service", 2, 14),
        ("/user.slice", 2, 11),
        ("unknown cgroup", 0.5, 1),
    ]


def test_exec_renames_a_process_and_a_reused_pid_is_another(reader):
    machine = Machine(5)
    task = machine.task("sh", 5)
    machine.run(task, 1, 2)
    machine.run(task, 3, 3.5)
    names = [process_name(ns(1.5), 1000, "make"), process_name(ns(2.9), 1000, "cc", new=True)]
    found = split(reader, machine.packets(period_s=0.1) + names)
    assert tasks(found, "name", "pid", "energy_j") == [("cc", 1000, 2.5), ("make", 1000, 5)]


def test_order_of_the_file_does_not_matter(reader):
    machine, packets = random_trace(0)
    expected = column(split(reader, packets))
    middle = packets[1:]
    random.Random(1).shuffle(middle)
    assert column(split(reader, packets[:1] + middle)) == approx(expected)


def test_from_and_to_cut_intervals(reader):
    found = split(reader, two_programs().packets(period_s=0.1), "--from", "0.55s", "--to", "4.05s")
    assert column(found) == approx({"big": 36.6, "small": 3.15, "idle": 7, "unknown": 0}, abs=0.01)


def with_loss(machine, lose):
    """CPU 0 switches to big at 1 s, and its next bundle, from 5 s on, comes after a loss."""
    lost = bundle(0, [Switch(ns(5), 0)])
    packets = machine.packets(period_s=0.1)
    assert lost in packets
    return [lose if each == lost else each for each in packets]


@pytest.mark.parametrize(
    "lose",
    [
        bundle(0, [Switch(ns(5), 0)], lost=True),
        bundle(0, [Switch(ns(5), 0)], previous_packet_dropped=True),
        b"\xff" * 40 + bundle(0, [Switch(ns(5), 0)]),
    ],
    ids=["kernel", "traced", "file"],
)
def test_time_of_lost_switches_is_unknown(reader, lose):
    machine = Machine(8, cpus=1)
    machine.run(machine.task("big", 12), 0.4, 0.6)
    machine.run(machine.tasks[0], 1, 5)
    found = split(reader, with_loss(machine, lose))
    assert column(found) == approx({"big": 2.4, "idle": 8, "unknown": 56}, abs=0.01)
    assert column(found, "cpu_s")["unknown"] == approx(4)
    assert not rows_outside_bounds(machine, found["rows"])
    assert "missing in 1 place" in found["warnings"] and "84.3%" in found["warnings"]


def test_known_tasks_keep_their_share_while_another_cpu_is_unknown(reader):
    machine = two_programs()
    found = split(reader, with_loss(machine, bundle(0, [Switch(ns(5), 0)], lost=True)))
    assert column(found) == approx({"small": 12, "idle": 16, "unknown": 48}, abs=0.05)


def test_killed_recording_is_known_up_to_its_last_event(reader):
    machine = two_programs()
    packets = machine.schedule()[:-1] + [note("system", ns(6), scope="machine", cpus=2)]
    found = split(reader, packets + machine.rail(period_s=0.1))
    assert column(found) == approx({"big": 48, "small": 9, "idle": 12, "unknown": 7}, abs=0.01)


def with_gap(machine, cause):
    """The counter is not read, and does not count, from 2 s to 4 s."""
    packets = machine.schedule() + [describe("cpu", method="power")]
    values = {"rail": "cpu", "session_uuid": 7, "cause": cause, "start_ns": ns(2)}
    packets.append(event("railtrace", BEGIN, ns(2), "gap", **values))
    times = [ns(i / 10) for i in range(61) if not 20 < i < 40]
    uj = dict(zip(times, machine.microjoules(times)))
    missed = uj[ns(4)] - uj[ns(2)]
    return packets + [rails(t, {0: round(uj[t] - missed * (t > ns(2)))}, {0: "cpu"}) for t in times]


def test_energy_in_a_gap_is_unknown_and_not_zero(reader):
    machine = Machine(6)
    machine.run(machine.task("across", 5), 1, 5)
    machine.run(machine.task("inside", 5), 2.5, 3.5, cpu=1)
    rows = split(reader, with_gap(machine, "read_error"))["named"]
    assert (rows["inside"]["energy_j"], rows["inside"]["cpu_s"]) == (None, approx(1))
    assert rows["across"]["energy_j"] == approx(10, rel=0.02)
    assert [rows[name]["bounds_j"][1] for name in ("across", "inside", "idle")] == [None] * 3


def test_suspend_is_not_cpu_time_of_the_task_that_asked_for_it(reader):
    machine = Machine(6)
    machine.run(machine.task("systemd-sleep", 5), 1, 5)
    assert tasks(split(reader, with_gap(machine, "suspend")), "cpu_s") == [(2,)]


def test_unrecorded_processes_are_not_called_idle(reader):
    found = split(reader, two_programs(scope="command").packets(period_s=0.1))
    assert found["rows"][2]["name"] == "idle and other processes"
    assert [row["kind"] for row in found["rows"]] == ["task", "task", "other", "other"]
    assert found["named"]["big"]["energy_j"] == approx(48, abs=0.01)
    assert found["named"]["big"]["bounds_j"][0] == 0
    assert "Only some processes" in found["warnings"]


def board(*described):
    """Takes each rail's name, its subsystem and the rest of its description."""
    machine = Machine(2)
    packets = machine.schedule()
    for index, (name, subsystem, more) in enumerate(described):
        descriptor = {"index": index, "rail_name": name, "subsys_name": subsystem}
        body = {"rail_descriptor": [descriptor], "session_uuid": 7}
        packets += [packet(power_rails=body), describe(name, **more)]
    return packets + [rails(ns(t), dict.fromkeys(range(len(described)), t * 99)) for t in range(3)]


BATTERY = ("BAT0", "battery", {"scope": "supply"})
RADIO, DISPLAY = ("VDD_RF", "Modem", {}), ("VSYS_PWR_DISPLAY", "Display", {})
RAPL = [("package-0", "cpu", {}), ("core", "cpu", {"parent": "package-0"}), ("dram", "memory", {})]


@pytest.mark.parametrize(
    "described, chosen",
    [
        ([BATTERY, RADIO, *RAPL], ["package-0"]),
        ([BATTERY, RADIO, DISPLAY, ("BAT0.reverse", "battery", {"reverse_of": "BAT0"})], ["BAT0"]),
        ([("S2M", "CPU(BIG)", {}), ("S4M", "CPU(LITTLE)", {}), DISPLAY], ["S2M", "S4M"]),
        ([("VDD_CORE", "pmic", {}), ("vcore", "gpu", {}), RADIO], ["VDD_CORE"]),
    ],
)
def test_only_rails_that_feed_the_cpu_are_split_by_default(reader, described, chosen):
    assert sorted(splits(reader, board(*described))) == chosen


def test_another_rail_must_be_named(reader):
    trace = reader.save(board(RADIO, DISPLAY))
    error = reader.run("report", trace, "--by", "process", status=1).err
    assert "--rails" in error and "VDD_RF" in error
    found = split(reader, trace, "--rails", "vdd_rf")
    assert found["rail"] == "VDD_RF" and "not known to feed the CPU" in found["warnings"]


def test_rail_of_some_cpus_goes_only_to_their_tasks(reader):
    machine = two_programs()
    packets = machine.schedule()
    machine.runs.pop()
    trace = reader.save(packets + machine.rail(period_s=0.1))
    found = split(reader, trace, "--cpus", "0,4-5")
    assert found["cpus"] == "0,4-5" and tasks(found, "name", "energy_j") == [("big", 48)]
    assert "0 to 1" in reader.run("report", trace, "--by", "process", "--cpus", "2", status=1).err


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--by", "user"], "process, program, thread, cgroup or function"),
        (["--by", "process", "--model", "magic"], "regression or cpu_time"),
        (["--by", "process", "--cpus", "3-1"], "0-3,6"),
        (["--cpus", "1"], "need --by"),
    ],
)
def test_wrong_flags(reader, flags, message):
    assert message in reader.run("report", board(RADIO), *flags, status=2).err


def test_trace_without_switches_says_how_to_get_them(reader):
    rail = Machine(1).rail()
    assert "record --system" in reader.run("report", rail, "--by", "process", status=1).err
    assert "record --stacks" in reader.run("report", rail, "--by", "function", status=1).err
    why = note("system", ns(0), scope="counters", reason="run it as root")
    assert "run it as root" in reader.run("report", [why, *rail], "--by", "thread", status=1).err


def test_android_trace(reader):
    trace = reader.save(android_trace())
    found = split(reader, trace)
    assert found["cpus"] == "1"
    assert column(found) == approx({"com.example.app": 4, "idle": 0.6, "unknown": 0}, abs=0.01)
    threads = split(reader, trace, "--cpus", "0-1", by="thread")
    assert tasks(threads, "name", "process", "cpu_s") == [
        ("RenderThread", "com.example.app", 0.5),
        ("example.app", "com.example.app", 1.5),
        ("logd", "logd", 5),
    ]


def test_ftrace_on_another_clock(reader):
    """The clock is 2 s ahead, and its second reading is 0.5 ms off."""
    machine = Machine(4, cpus=1)
    machine.run(machine.task("app", 5), 1, 2)

    def clock(error_ns):
        return field(5, 2) + field(6, ns(9) + error_ns) + field(7, ns(7))

    first = [sched_switch(2, 0, ""), sched_switch(3, 9, "app"), sched_switch(3.9999, 9, "app")]
    second = [sched_switch(4, 0, ""), sched_switch(6, 0, "")]
    bundles = [ftrace(0, *first, more=clock(0)), ftrace(0, *second, more=clock(500_000))]
    found = split(reader, bundles + machine.rail(period_s=0.1))
    assert tasks(found, "name", "cpu_s", "energy_j") == [("app", 1, 5)]
    raw = [ftrace(0, *first, more=field(5, 4)), *machine.rail(period_s=1)]
    assert "cannot be converted" in reader.run("report", raw, "--by", "process", status=1).err


def test_commands_of_the_guide(agent, sysfs, processes):
    rapl.zone(sysfs, 0, "package-0", 0)
    sysfs.meter("BAT0", 5_000_000)
    guide = (ROOT / "docs/guides/which-process.md").read_text()
    commands = re.findall(r"^(?:sudo |\$ )?railtrace (\w+) (.*?)(?: +#.*)?$", guide, re.M)
    assert len(commands) > 5
    for command, flags in commands:
        words = shlex.split(flags.replace("60s", "300ms").replace("10s", "100ms"))
        if "--stacks" in words or "function" in words or command == "export":
            continue  # test_stacks.py has these.
        if command == "report":
            processes.start(RAILTRACE, command, *words).finish()
        else:
            agent.run(command, *words)
