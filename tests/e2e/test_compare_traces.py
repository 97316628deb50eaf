# SPDX-License-Identifier: Apache-2.0
"""`compare` of traces: what it ranks first, what it leaves out as noise, and its gate."""

import gzip
import json
import random
import re
import subprocess
import sys
from html.parser import HTMLParser
from itertools import accumulate

import numpy
import pytest
from fixtures import laptop
from fixtures.agent import Agent
from fixtures.laptop import CAMERA, FAULTS, HEALTHY, with_fault
from fixtures.synthetic import S, describe, rails, region
from fixtures.sysfs import Sysfs
from fixtures.system import RAILTRACE
from fixtures.system_trace import Machine, bundle, ns, power_rail
from pytest import approx
from scipy import stats


@pytest.fixture
def compare(reader):
    def run(a, b, *flags, **more):
        return reader.run("compare", reader.save(a), reader.save(b), *flags, **more)

    return run


@pytest.fixture
def result(compare):
    return lambda a, b, *flags, **more: json.loads(compare(a, b, "--json", *flags, **more).out)


def keys(changes):
    return [(change["kind"], change["name"]) for change in changes]


def values(changes):
    return {(change["kind"], change["name"]): (change["a"], change["b"]) for change in changes}


def exact(state=HEALTHY, **options):
    return laptop.trace(state, **({"noise": 0, "seconds": 2} | options))


def power(watts, name="cpu", uuid=7, stamped=True, **description):
    """A counter that is read once a second, and has each of these powers for that long."""
    return [describe(name, uuid, method="counter", stamped=stamped, **description)] + [
        rails((100 + t) * S, {0: round(joules * 1e6)}, {0: name}, uuid)
        for t, joules in enumerate(accumulate(watts, initial=0))
    ]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_cause_comes_before_its_side_effects(result, fault):
    good, bad = laptop.trace(seed=1, seconds=6), laptop.trace(with_fault(fault), seed=2, seconds=2)
    for a, b in ((good, bad), (bad, good)):
        changes = result(a, b)["changes"]
        assert keys(changes)[0] == FAULTS[fault][1]
        assert len(changes) > 4 and changes[0]["with_power"]


def test_repeats_of_a_slow_battery_are_not_evidence_of_a_change(result):
    """It updates every 30 s, so each trace has only two or three readings."""
    a = power_rail("BAT0", [5.0] * 20 + [5.1] * 30 + [4.9] * 11, 1)
    b = power_rail("BAT0", [5.6] * 25 + [5.4] * 30 + [5.5] * 6, 1)
    found = result(a, b)
    assert found["rails"][0]["verdict"] == "too_short" and found["changes"] == []


def test_two_runs_of_one_thing_show_no_change(result, compare):
    traces = [laptop.trace(seed=seed, seconds=3 + seed) for seed in range(4)]
    for a, b in zip(traces, traces[1:]):
        found = result(a, b)
        assert found["changes"] == [] and found["compared"] > 20
        assert found["rails"][0]["verdict"] == "no_clear_difference"
    assert "No change stands out from the noise." in compare(*traces[:2]).out


# Other processes of this machine would be real changes. From a pid namespace they cannot be seen.
ALONE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def test_real_recordings_of_the_four_faults(folder, processes, live, result):
    (folder / "ticker").symlink_to(sys.executable)
    ticker = "import time\nfor _ in range(250): time.sleep(0.01)"
    recordings = {}
    for name in ["good", "again", *FAULTS]:
        (folder / name).mkdir()
        agent = Agent(folder / name, Sysfs(folder / name / "sys"), processes)
        laptop.plant(agent.sysfs, live, with_fault(name) if name in FAULTS else HEALTHY)
        command = [folder / "ticker", "-IS", "-c", ticker] if name == "timer" else ["sleep", 2.5]
        flags = ["--system", "--rate", 10, "-o", folder / name / "trace", "--", *command]
        recordings[name] = agent.start("record", *flags, wrapper=ALONE)
    for recording in recordings.values():
        recording.finish()
    found = {name: result(folder / "good/trace", folder / name / "trace") for name in recordings}
    assert found["again"]["changes"] == [] and found["again"]["not_compared"] == []
    for name, (_, cause) in FAULTS.items():
        assert keys(found[name]["changes"])[0] == cause
        assert len(found[name]["changes"]) > 2


def test_values_are_rates_whatever_the_lengths(result):
    found = result(exact(seconds=5), exact(with_fault("storm")))
    assert found["rails"][0]["mean_w"]["ci95"] == approx([1.5, 1.5])
    assert [side["duration_s"] for side in found["inputs"]] == [5, 2]
    expected = {
        ("interrupt", "i2c_hid"): (1, 1000),
        ("process_wakeups", "compositor"): (30, 300),
        ("wakeup_source_held", "touchpad"): (0, 1),
        ("idle_state", "C6"): (0.9, 0),
        ("wakeup_source_events", "touchpad"): (0, 1000),
        ("kernel_thread_wakeups", "irq/i2c_hid"): (0, 1000),
        ("cpu_interrupt", laptop.TIMER): (80, 1000),
        ("frequency", "policy0"): (0.8e9, 2.4e9),
        ("idle_entries", "all states"): (125, 3005),
        ("idle_state", "C1"): (0.06, 0.8),
        ("rail", "board"): (2, 3.5),
        ("temperature", "x86_pkg_temp"): (40, 52),
    }
    measured = values(found["changes"])
    assert measured == {key: approx(pair) for key, pair in expected.items()}
    assert all(change["with_power"] for change in found["changes"])


def test_what_moved_against_the_power_comes_last(result, compare):
    a = exact({**HEALTHY, ("interrupts", "iwlwifi"): 5000})
    b = exact(with_fault("idle"))
    changes = result(a, b)["changes"]
    assert (keys(changes)[0], keys(changes)[-1]) == (("idle_state", "C6"), ("interrupt", "iwlwifi"))
    assert changes[-1]["with_power"] is False
    text = compare(a, b).out
    assert "moved the other way" in text and "does not show what caused what" in text

    same_power = exact({**HEALTHY, ("interrupts", "iwlwifi"): 25})
    assert [change["with_power"] for change in result(a, same_power)["changes"]] == [None]
    assert "but the power shows no clear difference" in compare(a, same_power).out


def test_one_burst_is_left_out_unless_asked_for(result, compare):
    quiet, busy = Machine(), Machine()
    busy.run(busy.task("updatedb", 0), 3, 4)
    a, b = quiet.packets(period_s=0.5), busy.packets(period_s=0.5)
    assert (result(a, b)["changes"], result(a, b)["within_noise"]) == ([], 1)
    assert "1 difference that could be noise" in compare(a, b).out
    (change,) = result(a, b, "--all")["changes"]
    assert (change["kind"], change["b"]) == ("process_cpu", approx(0.1))
    assert change["verdict"] == "no_clear_difference"


def test_a_large_burst_of_interrupts_is_reported(result):
    def with_burst(count):
        series = {("interrupts", "gpio"): [0.0] * 7 + [count] + [0.0] * 12}
        return power([2] * 20) + list(laptop.counter_packets(series, 1))

    assert result(with_burst(0), with_burst(8000))["changes"] == []
    changes = result(with_burst(0), with_burst(12000))["changes"]
    assert values(changes) == {("interrupt", "gpio"): approx((0, 600))}


def test_a_short_trace_does_not_pass_for_no_change(compare):
    text = compare(power([2] * 5), power([3] * 5)).out
    assert "too little data to tell whether the power changed" in text and "No change" not in text


def test_a_traces_warnings_and_label_are_passed_on(compare):
    done = compare(power([2] * 20), power([2] * 20, simulated=True))
    assert "This is simulated data." in done.out and "This is simulated" not in done.err
    assert "input-1.pftrace: a stream has no closing event" in done.err


def test_processes_are_matched_by_name_and_added_up(result):
    a, b = Machine(seconds=2), Machine(seconds=4)
    a.tick(a.task("sensord", 0), 10, 0.001)
    for cpu in range(2):
        b.tick(b.task("sensord", 0), 50, 0.001, cpu)
    changes = result(a.packets(period_s=0.1), b.packets(period_s=0.1))["changes"]
    assert values(changes) == {
        ("process_wakeups", "sensord"): approx((10, 100)),
        ("process_cpu", "sensord"): approx((0.01, 0.1)),
    }


def test_time_with_lost_switches_does_not_lower_a_rate(result):
    machine = Machine(seconds=4, cpus=1)
    machine.tick(machine.task("ticker", 0), 100, 0.001)
    switches = machine.switches(0)
    start, *names, _, _, _, _, end = machine.schedule()
    kept = [
        bundle(0, [switch for switch in switches if switch.time_ns < ns(1)]),
        bundle(0, [switch for switch in switches if switch.time_ns >= ns(3)], lost=True),
    ]
    rail = machine.rail(period_s=0.2)
    found = result(machine.schedule() + rail, [start, *names, *kept, end, *rail], "--all")
    assert found["changes"] == [] and found["not_compared"] == []
    assert any("context switches were lost" in warning for warning in found["warnings"])


def test_what_one_trace_lacks_is_unknown(result, compare):
    def without(*parts):
        return {key: value for key, value in HEALTHY.items() if not set(parts) & set(key)}

    found = result(exact(without("interrupts", CAMERA)), exact(with_fault("device")))
    assert not {"interrupt", "cpu_interrupt"} & {change["kind"] for change in found["changes"]}
    assert "interrupts (not in A)" in found["not_compared"]
    assert values(found["unmatched"]) == {("device_awake", CAMERA): (None, approx(1))}

    found = result(exact(scope="command"), exact(with_fault("timer")))
    assert found["not_compared"] == ["processes (A has only some)"]
    assert ("process_wakeups", "ticker") not in keys(found["changes"])

    plain = power([2] * 20, "board")
    assert result(plain, exact())["changes"] == []
    text = compare(exact(), plain).out
    assert "processes (not in B)" in text and "measure both with --system" in text


def test_an_idle_state_or_interrupt_that_does_not_exist_has_none(result):
    state = {key: value for key, value in with_fault("idle").items() if key[1] != "C6"}
    changes = result(exact(), exact(state | {("interrupts", "new_driver"): 60}))["changes"]
    assert (keys(changes)[0], changes[0]["b"]) == (("idle_state", "C6"), 0)
    assert values(changes)["interrupt", "new_driver"] == approx((0, 60))


def test_frequency_comes_from_the_time_at_each(result):
    def at(slow):
        times = {"policy0 1000000 kHz": slow, "policy0 3000000 kHz": 1 - slow}
        return exact({**HEALTHY, **{("frequency_time", name): t for name, t in times.items()}})

    assert values(result(at(0.9), at(0.25))["changes"]) == {
        ("frequency", "policy0"): approx((1.2e9, 2.5e9))
    }


def test_regions_are_compared_by_rate_duration_and_energy(result):
    def regions(name, period_s, length_s):
        starts = [100.25 + i * period_s for i in range(round(40 / period_s))]
        ids = range(ord(name[0]) * 1000, 10**6)
        return [p for i, s in zip(ids, starts) for p in region(i, name, s, s + length_s)]

    a = power([2] * 40) + regions("tx", 2, 0.25) + regions("decode", 10, 4)
    b = power([2] * 40) + regions("tx", 0.5, 0.25) + regions("decode", 10, 8)
    b += regions("new", 40, 3)
    found = result(a, b)
    assert values(found["changes"]) == {
        ("region_rate", "tx"): approx((0.5, 2)),
        ("region_energy", "decode"): approx((8, 16)),
        ("region_duration", "decode"): approx((4, 8)),
    }
    assert values(found["unmatched"]) == {("region_energy", "new"): (None, approx(6))}


def test_a_rails_interval_is_welchs_over_ten_slices(result):
    draw = random.Random(1)
    a, b = ([draw.gauss(mean, 0.2) for _ in range(n)] for mean, n in ((2, 30), (2.2, 50)))
    (rail,) = result(power(a), power(b))["rails"]
    a, b = (numpy.reshape(watts, (10, -1)).mean(axis=1) for watts in (a, b))
    assert rail["p_value"] == approx(stats.ttest_ind(a, b, equal_var=False).pvalue, rel=1e-3)
    assert rail["mean_w"]["change"] == approx((sum(b) - sum(a)) / 10, abs=1e-5)


def test_the_gate_judges_mean_power(compare, result):
    a, longer, higher = power([2] * 20), power([2] * 60), power([2.03] * 20)
    assert "Passed" in compare(a, longer, "--fail-above", 1).out
    assert result(a, higher)["rails"][0]["verdict"] == "no_clear_difference"
    failed = result(a, higher, "--fail-above", 1, status=1)
    assert failed["rails"][0]["verdict"] == "more"
    assert "cpu rose by at least 1.50%" in failed["gate"]["failures"][0]
    noisy = power([1, 1, 3, 3] * 5)
    assert "inconclusive" in compare(a, noisy, "--fail-above", 5).out


GOOD = power([2] * 20) + power([1] * 20, "gpu", 8)


@pytest.mark.parametrize(
    "bad, words",
    [
        (power([2] * 20), "gpu cannot be judged, since .* lacks it"),
        (power([2] * 20) + power([0] * 20, "gpu", 8), "gpu cannot be judged, since it is 0 J"),
        (power([2] * 20) + power([1] * 6, "gpu", 8), "gpu .* less than half of the time"),
        (power([2] * 20) + power([1] * 9 + [0] * 11, "gpu", 8, False), "gpu .* may have frozen"),
        (power([2] * 5) + power([1] * 5, "gpu", 8), "too short .* at least 10 s"),
    ],
)
def test_the_gate_never_passes_on_nothing(compare, bad, words):
    for a, b in ((GOOD, bad), (bad, GOOD)):
        done = compare(a, b, "--fail-above", 5, "--rails", "gpu,cpu", status=1)
        assert re.search(words, done.err) and "Passed" not in done.out


def test_traces_with_nothing_to_compare_are_refused(compare):
    misspelt = compare(GOOD, GOOD, "--fail-above", 5, "--rails", "cpu,gpv", status=1)
    assert "no rail matches 'gpv'" in misspelt.err
    assert "no rail in common" in compare(GOOD, power([1] * 20, "other"), status=1).err
    assert "has no samples" in compare(GOOD, Machine().schedule(), status=1).err
    assert "gzip" in compare(GOOD, [gzip.compress(b"".join(GOOD))], status=1).err
    assert "cannot be judged" in compare(GOOD, GOOD[:2], "--fail-above", 5, status=1).err


def test_a_trace_is_compared_with_a_result_of_stat_by_power(result):
    runs = {"mean": 6, "stddev": 3, "values": [3, 6, 9]}
    stat = {"runs": 3, "duration_s": {"mean": 2, "stddev": 1, "values": [1, 2, 3]}}
    stat["rails"] = [{"name": "cpu", "energy_j": runs}]
    found = result(power([2] * 20), [b"\n" + json.dumps(stat).encode()])
    assert found["rails"][0]["mean_w"] == {"a": 2, "b": 3, "change": 1, "ci95": [1, 1]}
    assert [side["type"] for side in found["inputs"]] == ["trace", "stat"]


def test_results_of_stat_with_system_are_explained(folder, agent, live, result):
    (folder / "ticker").symlink_to(sys.executable)
    laptop.plant(agent.sysfs, live, HEALTHY)
    ticker = [folder / "ticker", "-IS", "-c", "import time\nfor _ in range(25): time.sleep(0.01)"]
    flags = ["--system", "--json", "-n", 6, "--"]
    runs = [agent.start("stat", *flags, *c, wrapper=ALONE) for c in (["sleep", 0.25], ticker)]
    a, b = (run.finish().out_path for run in runs)
    found = result(a, b)
    assert "energy_j" in found["rails"][0] and found["not_compared"] == []
    assert values(found["changes"])["process_wakeups", "ticker"][0] == 0
    activity = json.loads(b.read_text())["activity"]
    assert {entry["name"] for entry in activity["idle_state"]} == set(laptop.IDLE_STATES)


def test_either_trace_may_come_from_a_pipe(reader, compare):
    a, b = reader.save(exact()), reader.save(exact(with_fault("idle")))
    command = [RAILTRACE, "compare", a, "-"]
    piped = subprocess.run(command, input=b.read_bytes(), capture_output=True)
    assert piped.stdout.decode().splitlines()[2:] == compare(a, b).out.splitlines()[2:]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_has_the_ranking_and_keeps_names_as_text(compare, reader, folder):
    name = "<script>&amp;\033"
    a = reader.save(exact())
    b = reader.save(exact({**with_fault("idle"), ("interrupts", name): 900}))
    assert compare(a, b, "--html", "page.html", "--fail-above", 5, status=1).out == ""
    page = Page((folder / "page.html").read_text())
    cells = [text.split(" (")[0] for text in page.texts]
    assert cells.index("<script>&amp;\\x1b") < cells.index("C6") and "script" not in page.tags
    assert {"900/s", "90.0%", "+50.00%"} <= set(cells)
    assert any(text.startswith("Failed: board rose") for text in cells)
    assert "\033" not in compare(a, b).out
    assert "itself" in compare(a, b, "--html", b, status=2).err
    assert "share standard output" in compare(a, b, "--html", "-", "--json", status=2).err
