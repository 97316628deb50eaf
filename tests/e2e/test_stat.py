# SPDX-License-Identifier: Apache-2.0
"""`stat`, against meters of known power and SciPy's statistics."""

import json
import os
import pty
import re
import signal

import pytest
from fixtures.system import RAILTRACE, wait_for
from fixtures.trace import Trace
from scipy import stats

# Sets N to the number of this call, from 1.
COUNT = "echo >>calls; N=$(wc -l <calls); "


def stat(agent, *flags, script, **more):
    done = agent.run("stat", "--json", *flags, "--", "sh", "-c", script, **more)
    return json.loads(done.out)


def warning(result, words):
    (found,) = [text for text in result["warnings"] if words in text]
    return found


def test_each_run_is_a_region_and_the_interval_is_students(agent, sysfs, folder, reader):
    sysfs.meter("cpu", 2_000_000)
    sysfs.meter("gpu", 500_000)
    flags = ["-n", 4, "-w", 2, "-p", "echo prepare >>log; sleep 0.02", "-o", "kept.pftrace"]
    script = f"echo run >>log; echo noise; cat; {RAILTRACE} mark instant inside; sleep 0.05"
    result = stat(agent, *flags, script=script)
    assert (folder / "log").read_text().split() == ["prepare", "run"] * 6
    assert (result["runs"], result["warmup_runs"], result["simulated"]) == (4, 2, False)

    trace = Trace(folder / "kept.pftrace")
    assert len(trace.named("inside")) == 6
    ends = [trace.named(f"run {number}")[-1] for number in range(1, 5)]
    seconds = [(end["time_ns"] - end["start_ns"]) / 1e9 for end in ends]
    assert result["duration_s"]["values"] == pytest.approx(seconds) and min(seconds) > 0.05
    sets = {row["name"]: row["count"] for row in reader.report(trace.path)["sets"]}
    assert sets == {"runs": 4, "warm-ups": 2, "prepare": 6}

    for row, watts in zip([*result["rails"], result["total"]], [2, 0.5, 2.5], strict=True):
        energy = row["energy_j"]
        values = energy["values"]
        assert values == pytest.approx([watts * each for each in seconds], abs=5e-6)
        assert row["mean_w"] == pytest.approx(watts, rel=1e-3)
        assert row["bounds_j"][0] < energy["mean"] < row["bounds_j"][1]
        assert energy["stddev"] == pytest.approx(stats.tstd(values), rel=1e-8)
        interval = stats.t.interval(0.95, 3, stats.tmean(values), stats.sem(values))
        assert energy["ci95"] == pytest.approx(interval, rel=1e-8)


def test_idle_power_is_subtracted_with_its_doubt(agent, folder):
    flags = ["--sim", "--rails", "sim.sine", "--idle", "400ms", "-n", 3, "-o", "kept.pftrace"]
    result = stat(agent, *flags, script="sleep 0.03")
    trace = Trace(folder / "kept.pftrace")

    def measure(name):
        end, rail = trace.named(name)[-1], trace["sim.sine"]
        joules = rail.joules_at(end["time_ns"]) - rail.joules_at(end["start_ns"])
        return joules, (end["time_ns"] - end["start_ns"]) / 1e9

    idle = [joules / seconds for joules, seconds in (measure(f"idle {n + 1}") for n in range(10))]
    runs = [measure(f"run {n + 1}") for n in range(3)]
    net = [joules - stats.tmean(idle) * seconds for joules, seconds in runs]
    # The mean is that of `net`, less an error in the idle energy that is like this sample's mean.
    errors = [(watts - stats.tmean(idle)) * result["duration_s"]["mean"] for watts in idle]
    (rail,) = result["rails"]
    energy = rail["energy_j"]
    assert rail["idle_w"]["mean"] == pytest.approx(stats.tmean(idle))
    assert energy["values"] == pytest.approx(net, abs=1e-9)
    for end in energy["ci95"]:
        test = stats.ttest_ind([value - end for value in net], errors, equal_var=False)
        assert test.pvalue == pytest.approx(0.05, abs=1e-6)
    assert result["simulated"] and rail["simulated"]


@pytest.mark.parametrize(
    "flags, ending, status, words",
    [
        ([], "exit 7", 7, "run 2 failed with status 7"),
        ([], "kill -SEGV $$", 139, "run 2 failed with status 139"),
        (["-w", 3], "exit 1", 1, "warm-up 2 failed"),
        (["-p", "[ ! -e calls ] || { echo why >&2; exit 5; }"], ":", 5, "--prepare for run 2"),
    ],
)
def test_a_failure_gives_its_status_and_no_result(agent, folder, flags, ending, status, words):
    script = f"{COUNT}echo early$N >&2; [ $N = 1 ] || {{ echo why >&2; {ending}; }}"
    done = agent.run("stat", "--sim", "--json", *flags, "--", "sh", "-c", script, status=status)
    assert done.out == ""
    assert words in done.err and "| why" in done.err and "early1" not in done.err
    assert (folder / "calls").read_text().count("\n") <= 2


def test_wrong_calls(agent, folder):
    (folder / "old").write_text("older")
    assert "cannot run" in agent.run("stat", "--sim", "-o", "old", "--", "./no", status=127).err
    assert (folder / "old").read_text() == "older"
    assert "goes after --" in agent.run("stat", "--sim", "true", status=2).err
    assert "name the command" in agent.run("stat", "--sim", status=2).err
    assert "from 1 to 10000" in agent.run("stat", "-n", 0, "--", "true", status=2).err
    assert "must name a file" in agent.run("stat", "-o", "-", "--", "true", status=2).err
    assert "no power rails" in agent.run("stat", "--", "true", status=1).err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_keeps_the_finished_runs_and_leaves_nothing_behind(agent, folder, number):
    (folder / "tmp").mkdir()
    agent.environment["TMPDIR"] = str(folder / "tmp")
    # It ends well when told to, which must not make it a whole run.
    script = (
        COUNT + "[ $N != 3 ] || { trap 'exit 0' TERM; touch third; while sleep 0.02; do :; done; }"
    )
    running = agent.start(
        *["stat", "--sim", "--json", "--", "sh", "-c", script],
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    wait_for((folder / "third").exists, "the third run")
    running.send_signal(number)
    result = json.loads(running.finish(128 + number).out)
    assert (result["runs"], result["interrupted"]) == (2, True)
    assert len(result["rails"][0]["energy_j"]["values"]) == 2
    assert "interrupted after 2 of 10 runs" in running.err
    assert list((folder / "tmp").iterdir()) == []


def test_a_run_with_a_gap_is_left_out_for_that_rail(agent, sysfs):
    sysfs.meter("steady", 1_000_000)
    path = sysfs.meter("flaky", 1_000_000) / "power1_input"
    spoil = f"printf x 1<>{path}; sleep 0.3; printf 1 1<>{path}; sleep 0.3"
    result = stat(agent, "-n", 3, "-p", "sleep 0.1", script=f"{COUNT}[ $N != 2 ] || {{ {spoil}; }}")
    energy = {rail["name"]: rail["energy_j"] for rail in result["rails"]}
    assert None not in energy["steady"]["values"]
    for spoilt in (energy["flaky"], result["total"]["energy_j"]):
        first, second, third = spoilt["values"]
        assert (second, spoilt["runs"]) == (None, 2)
        assert spoilt["mean"] == pytest.approx((first + third) / 2)
    assert "flaky has gaps in 1 of 3 runs" in warning(result, "gaps")


def test_an_outlier_and_a_short_run_are_told_of(agent, sysfs):
    sysfs.meter("cpu", 1_000_000)
    result = stat(agent, "-n", 9, "--rate", 5, script=COUNT + "[ $N != 4 ] || sleep 1.5")
    assert "run 4 is an outlier" in warning(result, "outlier")
    assert "too short for cpu" in warning(result, "a run of")


def slow_counter(sysfs, live, update_ms, watts=10):
    counter = live.new().counter(watts, update_ms=update_ms)
    sysfs.hwmon(None, name="meter", energy1_label="slow", energy1_input=counter.path)


def advised_s(text):
    amount, unit = re.search(r"at least ([\d.]+) (m?s)", text).groups()
    return float(amount) / (1000 if unit == "ms" else 1)


def test_counter_that_moves_once_a_second_gives_no_false_interval(agent, sysfs, live, folder):
    slow_counter(sysfs, live, 1000)
    done = agent.run("stat", "--json", "-n", 25, "--", "sleep", 0.15)
    result = json.loads(done.out)
    assert 9 <= advised_s(warning(result, "too short for slow")) <= 12
    for row in (result["rails"][0], result["total"]):
        assert row["too_short"] and row["energy_j"]["ci95"] is None
        true_j = 10 * result["duration_s"]["mean"]
        assert row["energy_j"]["mean"] == pytest.approx(true_j, rel=0.2)
        assert row["bounds_j"][0] <= true_j <= (row["bounds_j"][1] or true_j)
    (folder / "r.json").write_text(done.out)
    gate = agent.processes.start(RAILTRACE, "compare", "r.json", "r.json", "--fail-above", 5)
    assert "too short for its meter; make each last at least" in gate.finish(1).err


def test_counter_that_never_moves_is_unknown_and_not_zero(agent, sysfs, live):
    slow_counter(sysfs, live, 3_600_000)
    result = stat(agent, "-n", 2, script="sleep 0.15")
    (rail,) = result["rails"]
    assert rail["energy_j"]["values"] == [None, None] and rail["too_short"]
    assert {rail["energy_j"]["mean"], rail["energy_j"]["ci95"], rail["mean_w"]} == {None}
    assert advised_s(warning(result, "slow did not move")) >= 10
    assert not [text for text in result["warnings"] if "gaps" in text]
    table = agent.run("stat", "-n", 2, "--", "sleep", 0.15).out
    assert re.search(r"\nslow( +-){4} +too short +-\n", table)


def test_one_or_two_moves_of_a_counter_give_no_value(agent, sysfs, live):
    slow_counter(sysfs, live, 1000)
    result = stat(agent, "-n", 8, script="sleep 0.15")
    assert result["rails"][0]["energy_j"]["mean"] is None and warning(result, "too short for slow")
    assert "Record for" not in agent.run("stat", "-n", 8, "--", "sleep", 0.15).out


def test_still_counter_of_a_quick_meter_is_dead_or_switched_off(agent, sysfs, live):
    sysfs.powercap("intel-rapl:0", name="package-0", energy_uj=live.new().counter(20).path)
    sysfs.powercap("intel-rapl:0:0", name="dram", energy_uj=5)
    sysfs.hwmon("i2c-1/1-0040", name="ina228", label="off", energy1_input=5, update_interval=4)
    result = stat(agent, "-n", 2, "--rails", "!off", script="sleep 0.3")
    assert result["rails"][1]["energy_j"]["mean"] is None and warning(result, "dram never moved")
    assert result["total"]["mean_w"] == pytest.approx(20, rel=0.1)
    assert result["total_parts"]["partial"]
    result = stat(agent, "-n", 2, "--rails", "off", script="sleep 0.3")
    assert result["rails"][0]["energy_j"]["values"] == [0, 0] and not result["warnings"]


def test_counter_that_freezes_is_told_of(agent, sysfs, live, folder):
    counter = live.new().counter(20)
    sysfs.powercap("intel-rapl:0", name="package-0", energy_uj=counter.path)
    script = COUNT + "[ $N = 1 ] || touch second; sleep 0.8"
    running = agent.start("stat", "--json", "-n", 3, "--", "sh", "-c", script)
    wait_for((folder / "second").exists, "the second run")
    counter.text(int(counter.path.read_text()) + 1_000_000)
    result = json.loads(running.finish().out)
    assert warning(result, "package-0 stood still for")
    assert result["rails"][0]["frozen"] and result["total"]["frozen"]
    assert result["total"]["bounds_j"][1] is None


def test_job_as_long_as_advised_is_measured(agent, sysfs, live):
    slow_counter(sysfs, live, 50)
    short = stat(agent, "-n", 5, script="sleep 0.2")
    seconds = advised_s(warning(short, "too short for slow"))
    assert seconds == short["rails"][0]["shortest_run_s"] >= 0.45
    result = stat(agent, "-n", 2, script=f"sleep {1.3 * seconds}")
    (rail,) = result["rails"]
    assert not rail["too_short"] and rail["energy_j"]["ci95"]
    assert rail["mean_w"] == pytest.approx(10, rel=0.1)


def test_stated_update_period_sets_the_shortest_run(agent, sysfs):
    sysfs.hwmon(None, name="meter", power1_label="slow", power1_input=10**6, update_interval=500)
    sysfs.meter("quick", 1_000_000)
    result = stat(agent, "-n", 2, script="sleep 0.3")
    slow, quick = result["rails"]
    assert (slow["too_short"], slow["energy_j"]["ci95"], slow["shortest_run_s"]) == (True, None, 5)
    assert not quick["too_short"] and quick["energy_j"]["ci95"]


def test_drift_is_told_of(agent, sysfs):
    sysfs.meter("cpu", 1_000_000)
    result = stat(agent, "-n", 16, script=COUNT + "sleep $((N * 15))e-3")
    seconds = result["duration_s"]["values"]
    line = stats.linregress(range(16), seconds)
    share = 100 * line.slope * 15 / stats.tmean(seconds)
    told = [text for text in result["warnings"] if "the duration drifts" in text]
    assert len(told) == (line.pvalue < 0.001)
    assert all(f"up by {share:.1f}%" in text for text in told)


def test_text_and_progress_on_a_terminal(agent):
    screen, terminal = pty.openpty()
    done = agent.run("stat", "--sim", "-n", 2, "--", "echo", "a\033[2J b", stderr=terminal)
    os.close(terminal)
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    assert re.search(r"\[#{10} {10}\] run 2 of 2, about \d+ s left \(simulated\)", shown)
    assert done.out.startswith("2 runs of echo 'a\\x1b[2J b'\n")
    assert re.search(r"\n  sim\.constant .* 1\.50\d  W\n", done.out)
    assert "\ntotal " in done.out and "\nduration " in done.out
    assert "This is simulated data." in done.out


def test_one_run_has_no_interval_and_output_can_be_shown(agent, sysfs):
    sysfs.meter("cpu", 1_000_000)
    done = agent.run("stat", "-n", 1, "--json", "--show-output", "--", "echo", "hello")
    energy = json.loads(done.out)["rails"][0]["energy_j"]
    assert energy["mean"] > 0 and (energy["stddev"], energy["ci95"]) == (None, None)
    assert "hello\n" in done.err and "one run has no deviation" in done.err


def test_a_full_disk_stops_the_runs_and_gives_no_result(agent):
    flags = ["--sim", "--rate", 1000, "-n", 1000, "-o", "kept.pftrace", "--", "sleep", "0.1"]
    done = agent.run("stat", *flags, wrapper=["prlimit", "--fsize=8192"], status=1)
    assert done.out == "" and "cannot write kept.pftrace" in done.err
