# SPDX-License-Identifier: Apache-2.0
"""`compare`, against SciPy's Welch test."""

import json
import random
import re
import statistics

import pytest
from fixtures.system import RAILTRACE, ROOT
from scipy import stats


def result(**rails):
    """The least that a result of `stat` has."""
    rows = []
    for name, values in rails.items():
        deviation = statistics.stdev(values) if len(values) > 1 else None
        rows.append(
            {"name": name, "energy_j": {"mean": statistics.mean(values), "stddev": deviation}}
        )
    return {"runs": len(values), "rails": rows}


def with_total(**rails):
    made = result(**rails)
    for rail in made["rails"]:
        rail["in_total"] = True
    return made | {"total": {"energy_j": {"mean": len(rails), "stddev": 0.001}}}


@pytest.fixture
def compare(folder, processes):
    def run(a, b, *flags, status=0):
        for name, content in (("a.json", a), ("b.json", b)):
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            (folder / name).write_bytes(data)
        return processes.start(RAILTRACE, "compare", "a.json", "b.json", *flags).finish(status)

    return run


@pytest.mark.parametrize("runs_a, runs_b", [(2, 2), (3, 20), (10, 10), (400, 250)])
def test_intervals_and_p_values_are_scipys(compare, runs_a, runs_b):
    draw = random.Random(runs_a)

    def sample(runs):
        mean, deviation = draw.gauss(10, 0.3), 10 ** draw.uniform(-2, 0.5)
        return [draw.gauss(mean, deviation) for _ in range(runs)]

    a, b = ({f"r{n}": sample(runs) for n in range(50)} for runs in (runs_a, runs_b))
    rails = json.loads(compare(result(**a), result(**b), "--json").out)["rails"]
    assert {rail["verdict"] for rail in rails} == {"more", "less", "no_clear_difference"}
    for rail in rails:
        before, after = a[rail["name"]], b[rail["name"]]
        test = stats.ttest_ind(after, before, equal_var=False)
        assert rail["p_value"] == pytest.approx(test.pvalue, rel=1e-9, abs=1e-300)
        clear = "more" if test.statistic > 0 else "less"
        assert rail["verdict"] == (clear if test.pvalue < 0.05 else "no_clear_difference")
        # An interval ends where the test would just reject that difference.
        for end, percent in zip(rail["energy_j"]["ci95"], rail["percent"]["ci95"], strict=True):
            moved = stats.ttest_ind([value - end for value in after], before, equal_var=False)
            assert moved.pvalue == pytest.approx(0.05, abs=1e-9)
            assert percent == pytest.approx(100 * end / abs(statistics.mean(before)))


def test_the_gate_fails_only_for_a_rise_that_is_clearly_above_it(compare):
    # cpu rises by 10 +- 2.776 * sqrt(2 / 3), so by at least 7.73%.
    a = result(cpu=[99, 100, 101], noisy=[1, 10, 19], gpu=[50, 51, 52])
    b = result(cpu=[109, 110, 111], noisy=[6, 15, 24], gpu=[10, 11, 12])
    passed = compare(a, b, "--fail-above", "7.8").out
    assert "Passed" in passed and passed.count("no clear difference") == 1
    failed = compare(a, b, "--fail-above", "7.7%", "--json", status=1)
    assert "cpu rose by at least 7.73%" in failed.err
    verdict = json.loads(failed.out)
    assert [rail["fails"] for rail in verdict["rails"]] == [True, False, False]
    assert verdict["gate"]["passed"] is False
    compare(a, b, "--fail-above", "0", "--rails", "!cpu")
    assert "percentage" in compare(a, b, "--fail-above", "5,5", status=2).err


def test_what_cannot_be_judged_is_said_and_fails_the_gate(compare):
    a, b = result(cpu=[1, 2], old=[1, 2]), result(cpu=[1, 2], new=[1, 2])
    rails = json.loads(compare(a, b, "--json").out)["rails"]
    assert [rail["verdict"] for rail in rails] == ["no_clear_difference", "only_in_a", "only_in_b"]
    assert "old cannot be judged" in compare(a, b, "--fail-above", 5, status=1).err
    only_new = compare(a, b, "--fail-above", 5, "--rails", "!old", status=1).err
    assert "new cannot be judged, since a.json lacks it" in only_new
    compare(a, b, "--fail-above", 5, "--rails", "!old,!new")
    assert "no rail in common" in compare(a, result(other=[1, 2]), status=1).err

    single = compare(result(cpu=[1]), result(cpu=[2, 2.1]))
    assert "too few runs" in single.out and "a.json has one run" in single.err
    compare(result(cpu=[1]), result(cpu=[1, 1]), "--fail-above", 5, status=1)
    assert "only b.json has the idle" in compare(a, a | {"idle_s": 1}, status=1).err


def test_no_variance_and_no_energy(compare):
    a, b = result(same=[1, 1], up=[1, 1], off=[0, 0]), result(same=[1, 1], up=[2, 2], off=[1, 1])
    done = compare(a, b, "--json", "--fail-above", 200, status=1)
    same, up, off = json.loads(done.out)["rails"]
    assert (same["verdict"], same["p_value"]) == ("no_clear_difference", 1)
    assert (up["verdict"], up["percent"]["ci95"], up["fails"]) == ("more", [100, 100], False)
    assert (off["percent"]["change"], off["fails"]) == (None, True)
    assert "its interval has no width" in done.err


def test_totals_of_different_rails_are_not_compared(compare):
    done = compare(with_total(cpu=[1, 2]), with_total(cpu=[1, 2], gpu=[1, 2]), "--json")
    assert json.loads(done.out)["total"]["energy_j"]["change"] is None
    assert "totals are of different rails" in done.err


STEADY = [10, 10.01, 9.99]
GOOD = with_total(cpu=STEADY, gpu=STEADY)
NULL = {"energy_j": {"mean": None, "stddev": None}}


def with_gpu(changes):
    cpu, gpu = GOOD["rails"]
    return GOOD | {"rails": [cpu, gpu | changes]}


@pytest.mark.parametrize(
    "bad, rails, words",
    [
        (with_gpu(NULL), "cpu,gpu", "gpu cannot be judged, since .* has no value"),
        (with_gpu(NULL), "gpu", "gpu cannot be judged, since .* has no value"),
        (with_gpu({"energy_j": {"mean": 0, "stddev": 0}}), "*", "since it is 0 J in"),
        (with_gpu({"too_short": True, "shortest_run_s": 12}), "gpu", "last at least 12 s"),
        (with_gpu({"too_short": True}), "total", "total cannot be judged, .* too short"),
        (with_gpu({"frozen": True}), "gpu", "gpu cannot be judged, .* may have frozen"),
        (with_gpu({"in_total": False}), "*", "total cannot be judged, .* different rails"),
        (GOOD | {"total": None}, "*", "total cannot be judged, since .* lacks it"),
        (GOOD | {"total": NULL}, "*", "total cannot be judged, since .* has no value"),
        (GOOD, "cpu,gpv", "no rail matches 'gpv'; did you mean 'gpu'"),
        (GOOD, "dram*", "no rail matches 'dram\\*'"),
    ],
)
def test_the_gate_never_passes_on_nothing(compare, bad, rails, words):
    for a, b in ((GOOD, bad), (bad, GOOD)):
        done = compare(a, b, "--fail-above", 5, "--rails", rails, status=1)
        assert re.search(words, done.err) and "Passed" not in done.out


def test_nothing_on_both_sides_fails_too(compare):
    for both in (with_gpu(NULL), with_gpu({"energy_j": {"mean": 0, "stddev": 0}})):
        assert "gpu cannot be judged" in compare(both, both, "--fail-above", 5, status=1).err
    flags = ["--fail-above", 5, "--rails"]
    no_total, reverse = GOOD | {"total": None}, with_gpu({"reverse": True})
    assert "matches 'total'" in compare(no_total, no_total, *flags, "cpu,total", status=1).err
    assert "only reverse rails" in compare(reverse, reverse, *flags, "gpu", status=1).err
    compare(no_total, no_total, *flags, "*")
    partial = GOOD | {"total_parts": {"partial": True}}
    assert "total of b.json is partial" in compare(GOOD, partial, *flags, "total").err
    assert "no rail matches 'gpv'" in compare(GOOD, GOOD, *flags, "!gpv").err


def test_a_pass_says_where_noise_could_hide_a_rise(compare):
    # The change is 0 +- 2.776 * 9 * sqrt(2 / 3) J, which is 204% of 10 J.
    noisy = result(quiet=STEADY, noisy=[1, 10, 19])
    done = compare(noisy, noisy, "--fail-above", 5)
    assert "noise could hide a rise in noisy of up to 204.0" in done.err
    assert "That is inconclusive" in done.out and "in quiet" not in done.err
    verdict = json.loads(compare(noisy, noisy, "--fail-above", 5, "--json").out)
    assert [rail["inconclusive"] for rail in verdict["rails"]] == [False, True]
    assert verdict["gate"]["passed"] and verdict["gate"]["inconclusive"]
    clear = compare(noisy, noisy, "--fail-above", 205)
    assert "inconclusive" not in clear.out and clear.err == ""


def test_results_of_version_0_1_0_are_read_and_judged(compare):
    """Each has `cpu`, a polled 2 W, and `slow`, a counter of 10 W that moves once a second."""
    slow, short = (
        (ROOT / f"tests/fixtures/stat-0.1.0-{name}.json").read_bytes()
        for name in ("slow-counter", "short-runs")
    )
    verdict = json.loads(compare(slow, slow, "--json", "--fail-above", 5, status=1).out)
    assert {rail["name"]: rail["fails"] for rail in verdict["rails"]} == dict(slow=True, cpu=False)
    total = verdict["total"]
    assert (total["verdict"], total["energy_j"]["ci95"]) == ("too_short", None)
    assert "Passed" in compare(slow, slow, "--fail-above", 5, "--rails", "cpu").out
    assert "too short" in compare(short, short, "--fail-above", 5, "--rails", "cpu", status=1).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_from_windows_reads_the_same(compare, encoding):
    a = result(**{"µ\033rail": [1, 2]})
    text = "\ufeff" + json.dumps(a, indent=4, ensure_ascii=False).replace("\n", "\r\n")
    shown = compare(text.encode(encoding), a).out
    assert shown == compare(a, a).out and "µ\\x1brail" in shown


@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "b.json is empty"),
        (b"10 runs of make\n", "b.json:1: this is not JSON"),
        ([1], 'no count of "runs"'),
        ({"rails": [], "regions": []}, "it is a report"),
        ({"runs": 2, "rails": [{"name": "cpu", "energy_j": 1}]}, "cpu has no energy_j with a mean"),
        ({"runs": 2, "rails": [{"name": "cpu", "energy_j": {"mean": "1"}}]}, "the mean of cpu"),
        ({"runs": 2, "rails": result(cpu=[1, 2])["rails"] * 2}, "two rails named cpu"),
    ],
)
def test_other_files_are_refused(compare, content, words):
    message = compare(result(cpu=[1, 2]), content, status=1).err
    assert words in message and "railtrace stat --json" in message


def test_results_of_stat_keep_their_idle_doubt_and_their_label(compare, agent):
    flags = ["--sim", "--json", "-n", 3, "--idle", "200ms", "--", "true"]
    a, b = (json.loads(agent.run("stat", *flags).out) for _ in "ab")
    change = json.loads(compare(a, b, "--json").out)
    sides = [side["total"]["energy_j"] for side in (b, a)]
    # A sample of df + 1 values with this deviation has the same doubt in its mean.
    samples = [(e["mean"], e["sem"] * (e["df"] + 1) ** 0.5, e["df"] + 1) for e in sides]
    test = stats.ttest_ind_from_stats(*samples[0], *samples[1], equal_var=False)
    assert change["total"]["p_value"] == pytest.approx(test.pvalue)
    assert change["simulated"] and change["duration"]["duration_s"]["a"] == a["duration_s"]["mean"]
    assert "This is simulated data." in compare(a, b).out
