# SPDX-License-Identifier: Apache-2.0
"""`check`, on traces of known power and on results of `stat`. junitparser reads its XML."""

import itertools
import json

import junitparser
import pytest
from fixtures.synthetic import BEGIN, END, S, describe, gap, mark, note, rails, steady
from fixtures.system import ROOT
from pytest import approx
from scipy import stats

ODD = "<b a=\"1\">&amp; ]]> µ\uffff\x1b[2J"


def budget(name="b", **keys):
    return f"[budget {name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def region(number, name, start_s, end_s, **end):
    return [mark(BEGIN, 100 + start_s, name, id=number), mark(END, 100 + end_s, id=number, **end)]


def board():
    """For 20 s, cpu draws 2 W. rf draws 0.1 W, but 1 W from 2 to 4 s and 3 W from 10 to 12 s."""
    watts = [1 if 2 <= t < 4 else 3 if 10 <= t < 12 else 0.1 for t in range(20)]
    sums = enumerate(itertools.accumulate(watts, initial=0))
    names = {0: "cpu", 1: "rf"}
    return [
        *(describe(name, scope="board", method="counter", stamped=True) for name in ("cpu", "rf")),
        *(rails((100 + t) * S, {0: 2_000_000 * t, 1: round(j * 1e6)}, names) for t, j in sums),
        *region(1, "tx", 2, 4, items=10),
        *region(2, "tx", 10, 12, items=30),
        *region(3, "wait", 5.5, 8.5),
    ]


@pytest.fixture
def check(reader, folder):
    """Returns the JSON's checks, or with text=True the process."""

    def run(source, budgets, status, *flags, text=False):
        (folder / "b.ini").write_bytes(budgets if isinstance(budgets, bytes) else budgets.encode())
        if isinstance(source, dict):
            source = [json.dumps(source).encode()]
        flags = ["--budget", "b.ini", *flags, *([] if text else ["--json"])]
        done = reader.run("check", source, *flags, status=status)
        if text:
            return done
        result = json.loads(done.out)
        assert result["verdict"] == {0: "pass", 1: "fail", 3: "inconclusive"}[status]
        return result["error"] or result["checks"]

    return run


def test_each_limit_passes_just_above_its_figure_and_fails_just_below(check):
    figures = [
        ({"rail": "rf"}, {"energy": 9.6, "mean": 0.48, "peak": 3}),
        ({"rail": "total"}, {"energy": 49.6, "mean": 2.48, "peak": 5}),
        ({"rail": "rf", "region": "tx"}, {"energy": 6, "mean": 2, "peak": 3, "per_item": 0.2}),
        ({"rail": "total", "region": "tx"}, {"energy": 10, "mean": 4, "peak": 5, "per_item": 0.4}),
        ({"rail": "rf", "region": "wait"}, {"peak": 0.1}),
    ]
    for factor, status, verdict in ((1.001, 0, "pass"), (0.999, 1, "fail")):
        text = ""
        for number, (subject, limits) in enumerate(figures):
            for key, value in limits.items():
                subject[key] = f"{value * factor * 1000} m{'W' if key in ('mean', 'peak') else 'J'}"
            text += budget(number, **subject)
        checks = check(board(), text, status)
        expected = [value for _, limits in figures for value in limits.values()]
        assert [each["value"] for each in checks] == approx(expected, rel=1e-5)
        assert {each["verdict"] for each in checks} == {verdict}


def test_limit_within_the_bounds_is_inconclusive_unless_another_fails(check):
    # The region has two whole samples of 2 J, and half of two more.
    text = budget(region="wait", rail="cpu", energy="7J")
    (found,) = check(board(), text, 3)
    assert (found["value"], found["bounds"]) == (approx(6), approx([4, 8], abs=1e-4))
    shown = check(board(), text + budget("c", rail="cpu", mean="1W"), 1, text=True).out
    assert "on cpu may be above the limit of 7.000 J: it is between 4.000 J and 8.000 J" in shown
    assert shown.endswith("Failed. Of 2 limits: 1 inconclusive, 1 exceeded.\n")


def test_many_short_regions_have_the_upper_bound_of_the_span_that_holds_them(check):
    frames = [region(10 + n, "frame", 13 + n / 10, 13.09 + n / 10, items=1) for n in range(50)]
    text = budget(region="frame", rail="cpu", per_item="0.21J")
    (found,) = check(sum(frames, board()), text, 0)
    assert (found["value"], found["bounds"][1]) == approx((2 * 0.09, 2 * 5 / 50), rel=1e-4)
    # Regions that overlap count the same energy twice, so that bound does not hold.
    check(sum(frames, board()) + region(99, "frame", 13, 18, items=1), text, 3)


def test_report_bounds_many_short_regions_by_their_rail(reader):
    frames = [region(10 + n, "frame", 13 + n / 10, 13.09 + n / 10, items=1) for n in range(50)]
    report = json.loads(reader.run("report", sum(frames, board()), "--json").out)
    (frame,) = (row for row in report["names"] if row["name"] == "frame")
    # Each region may have a whole sample of 2 J, but cpu has only 40 J in all.
    assert frame["bounds_j"]["cpu"][1] == approx(40, rel=1e-4)
    assert frame["per_item_bounds_j"]["cpu"][1] == approx(40 / 50, rel=1e-4)


def test_energy_that_regions_share_does_not_fail_a_limit_per_item(check):
    # Four threads handle 20 items each in 4 s, for 8 J in all. At most four regions are open.
    calls = [region(10 + n, "call", 13 + n % 2 * 2, 15 + n % 2 * 2, items=10) for n in range(8)]
    trace = sum(calls, board())
    (found,) = check(trace, budget(region="call", rail="cpu", per_item="0.11J"), 3)
    assert found["bounds"] == approx([0.1, 0.4], rel=1e-4) and "overlap" in found["message"]
    check(trace, budget(region="call", rail="cpu", per_item="0.09J"), 1)


def test_region_that_outlasts_the_samples_has_no_mean_or_energy_per_item(check):
    text = budget(region="late", rail="cpu", mean="3W", per_item="3J")
    mean, per_item = check(board() + region(9, "late", 18, 26, items=4), text, 3)
    assert (mean["value"], mean["bounds"]) == (None, [approx(0.5, rel=1e-4), None])
    assert (per_item["value"], per_item["bounds"]) == (None, [approx(1, rel=1e-4), None])


def test_stat_says_that_regions_overlap(agent, sysfs, check):
    sysfs.meter("cpu", 2_000_000)
    script = (
        "from railtrace import region; import time\n"
        "with region('call', items=1), region('call', items=1): time.sleep(0.05)"
    )
    work = ["-n", 1, "--", "env", f"PYTHONPATH={ROOT}/python", "/usr/bin/python3", "-Sc", script]
    assert "overlaps count twice" in agent.run("stat", *work).out
    result = json.loads(agent.run("stat", "--json", *work).out)
    figure = result["regions"][0]["total"]["per_item_j"]["mean"]
    (found,) = check(result, budget(region="call", rail="cpu", per_item=f"{0.6 * figure}J"), 3)
    assert "overlap" in found["message"]


def test_what_cannot_be_measured_fails(check):
    trace = [*board(), mark(BEGIN, 115, "open", id=9)]
    cases = {
        "there is no rail 'cpy'; did you mean 'cpu'?": {"rail": "cpy"},
        "there is no region 'wiat'; did you mean 'wait'?": {"rail": "cpu", "region": "wiat"},
        "no region 'open' has both a begin and an end": {"rail": "cpu", "region": "open"},
    }
    text = "".join(budget(n, energy="1kJ", **keys) for n, keys in enumerate(cases.values()))
    text += budget(rail="cpu", region="wait", per_item="1kJ")
    for found, words in zip(check(trace, text, 1), [*cases, "count of items"], strict=True):
        assert (found["verdict"], found["value"], found["bounds"]) == ("not_measured", None, None)
        assert words in found["message"]

    overlapping = [describe(name, may_overlap=True) for name in "ab"] + steady({"a": 1, "b": 0})
    text = budget(1, rail="total", mean="1kW") + budget(2, rail="b", mean="1kW")
    total, dead = check(overlapping, text, 1)
    assert "there is no total" in total["message"] and "b is 0 J throughout" in dead["message"]


@pytest.mark.parametrize(
    "more, keys, cause",
    [
        ([gap("cpu", 103)], {"region": "tx"}, "has a gap"),
        ([gap("cpu", 115)], {}, "has a gap"),
        ([mark(BEGIN, 119, "tx", id=9)], {"region": "tx"}, "no begin or no end"),
        ([note("status", lost_marks=1, complete=True)], {"region": "tx"}, "marks were lost"),
        ([note("status", format_version=1)], {}, "no proper end"),
        ([note("left_out", name="gpu", reason="unreadable")], {"rail": "total"}, "is partial"),
        (steady({"long": 1}, 40, uuid=8), {}, "only part of the trace"),
    ],
)
def test_missing_data_never_passes_but_can_fail(check, more, keys, cause):
    keys = {"rail": "cpu"} | keys
    text = budget(1, energy="1kJ", peak="1kW", **keys) + budget(2, energy="1J", **keys)
    *high, low = check(board() + more, text, 1)
    for found in high:
        assert found["verdict"] == "inconclusive" and found["bounds"][1] is None
        assert cause in found["message"]
    assert low["verdict"] == "fail"


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "b.ini has no budget"),
        ("# [budget a]\n", "b.ini has no budget"),
        (budget(rail="cpu"), "b.ini:1: this budget has no limit"),
        (budget(energy="1J"), "b.ini:1: this budget names no rail"),
        (budget(rail="cpu", enrgy="1J"), "b.ini:3: unknown key 'enrgy'; did you mean 'energy'?"),
        (budget(rail="cpu", energy="200"), "with its unit"),
        (budget(rail="cpu", energy="2W"), "write an energy"),
        (budget(rail="cpu", peak="2MW"), "write a power"),
        (budget(rail="cpu", energy="1,500mJ"), "decimal point"),
        (budget(rail="cpu", per_item="1J"), "needs the region"),
        (budget(rail="cpu", mean="9W") * 2, "b.ini:4: another budget has this name"),
        (budget(rail="cpu", mean="9W") + "\0", "is not text"),
        pytest.param("#\n" * 600_000, "over the limit of 1 MiB", id="huge"),
    ],
)
def test_bad_budget_file_fails(check, text, words):
    assert words in check(board(), text, 1)


def test_budget_file_as_windows_saves_it(check):
    text = budget("my radio", Rail='"rf"', Energy="2.7 mWh ; a comment").replace("\n", "\r\n")
    (found,) = check(board(), text.encode("utf-16"), 0)
    assert (found["budget"], found["limit"]) == ("my radio", approx(9.72))


def test_junit_has_a_case_for_each_limit_and_text_stays_text(check, folder):
    trace = [*board(), *region(7, ODD, 14, 16), note("metadata", kind="label", name=ODD, text=ODD)]
    text = budget(f"'{ODD}'", rail="cpu", region=f"'{ODD}'", energy="5J", mean="1W")
    text += budget("unsure", rail="cpu", region="wait", energy="7J")
    text += budget("typo", rail="cpy", energy="7J")
    assert "\x1b" not in check(trace, text, 1, "--junit", "out.xml", text=True).out
    (suite,) = junitparser.JUnitXml.fromfile(str(folder / "out.xml"))
    shown = ODD.replace("\uffff", r"\uffff").replace("\x1b", r"\x1b")
    assert [(case.name, [type(each) for each in case.result]) for case in suite] == [
        (f"{shown}: energy", []),
        (f"{shown}: mean", [junitparser.Failure]),
        ("unsure: energy", [junitparser.Skipped]),
        ("typo: energy", [junitparser.Failure]),
    ]
    assert (suite.tests, suite.failures, suite.skipped, suite.errors) == (4, 2, 1, 0)
    assert list(suite)[1].result[0].message.startswith(f"the mean power of {shown} on cpu is at")
    assert {each.name: each.value for each in suite.properties()}[f"label.{shown}"] == shown

    # An input that cannot be read must not leave the earlier file in place.
    assert "cannot be read" in check(folder / "absent", text, 1, "--junit", "out.xml")
    (suite,) = junitparser.JUnitXml.fromfile(str(folder / "out.xml"))
    assert [type(case.result[0]) for case in suite] == [junitparser.Error]


def test_wrong_calls(check, reader):
    text = budget(rail="cpu", mean="9W")
    assert "--budget" in reader.run("check", board(), status=2).err
    assert "one budget file" in check(board(), text, 2, "--budget", "b.ini", text=True).err
    assert "the budget file itself" in check(board(), text, 2, "--junit", "b.ini", text=True).err


def test_released_result_is_judged_by_its_bounds_and_its_interval(check):
    path = ROOT / "tests/fixtures/stat-0.1.0-slow-counter.json"
    (cpu,) = [rail for rail in json.loads(path.read_text())["rails"] if rail["name"] == "cpu"]
    margin = stats.t.ppf(0.975, 7) * stats.sem(cpu["energy_j"]["values"])
    (found,) = check(path, budget(rail="cpu", energy="0.5J"), 0)
    assert found["bounds"] == approx([cpu["bounds_j"][0] - margin, cpu["bounds_j"][1] + margin])

    text = budget(1, rail="cpu", mean="1W", peak="9W") + budget(2, rail="slow", energy="1kJ")
    text += budget(3, rail="cpu", region="tx", energy="1kJ")
    verdicts = [each["verdict"] for each in check(path, text, 1)]
    assert verdicts == ["fail", "not_measured", "inconclusive", "not_measured"]


def test_stat_reports_regions_which_check_and_compare_read(agent, sysfs, folder, reader, check):
    sysfs.meter("cpu", 2_000_000)
    # Each run marks two regions, of 40 and 80 ms. With 0, the first run has 1 item, the next 2.
    (folder / "work.py").write_text(
        "import os, socket, sys, time\n"
        "s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)\n"
        "s.connect(os.environ['RAILTRACE_MARKS'])\n"
        "items = int(sys.argv[1]) or 1 + os.path.exists('ran')\n"
        "sys.argv[1] == '0' and open('ran', 'w')\n"
        "start = time.clock_gettime_ns(time.CLOCK_BOOTTIME)\n"
        "for n, (begin, end) in enumerate([(0, 40), (40, 120)]):\n"
        "    s.send(f'begin {start + n} {start + begin * 10**6} infer'.encode())\n"
        "    s.send(f'end {start + n} {start + end * 10**6} items={items}'.encode())\n"
        "time.sleep(0.13)\n"
    )

    def stat(items, *flags):
        work = ["/usr/bin/python3", "-IS", "work.py", items]
        return agent.run("stat", "--rate", 1000, "-n", 2, *flags, "--", *work).out

    result = json.loads(stat(10, "--json", "-w", 1, "-o", "kept.pftrace"))
    (infer,) = result["regions"]
    assert (infer["name"], infer["count"]["mean"], infer["items"]["mean"]) == ("infer", 2, 10)
    assert infer["duration_s"]["mean"] == approx(0.06)
    expected = dict(energy_j=0.12, max_energy_j=0.16, mean_w=2, peak_w=2, per_item_j=0.012)
    for row in (infer["total"], *infer["rails"]):
        for key, value in expected.items():
            assert row[key]["mean"] == approx(value, rel=0.01)
        assert row["per_item_j"]["bounds"][0] <= 0.012 <= row["per_item_j"]["bounds"][1]
    assert result["total"]["peak_w"]["mean"] == approx(2, rel=0.01)

    text = budget(rail="total", region="infer", energy="1J", peak="3W", per_item="1J")
    assert [each["value"] for each in check(result, text, 0)] == approx([0.16, 2, 0.012], rel=0.01)
    check(result, budget(rail="cpu", region="infer", per_item="1mJ"), 1)

    (folder / "a.json").write_text(json.dumps(result))
    (folder / "b.json").write_text(stat(5, "--json"))
    for first in ("a.json", "kept.pftrace"):
        compared = json.loads(reader.run("compare", folder / first, "b.json", "--json").out)
        rows = {row["kind"]: row for row in compared["regions"] if row["name"] == "infer"}
        assert rows["region_energy"]["change"] == approx(0, abs=1e-4)
        assert rows["region_per_item"]["change"] == approx(0.012, rel=0.01)
        assert rows["region_per_item"]["verdict"] == "more"
    assert "infer   total  per item  12.00 mJ  24.00 mJ" in reader.run(
        "compare", folder / "a.json", "b.json"
    ).out

    # The meter is constant, so nothing is left after the idle power.
    (idle,) = json.loads(stat(5, "--json", "--idle", "100ms"))["regions"]
    assert idle["total"]["per_item_j"]["mean"] == approx(0, abs=1e-4)
    assert idle["total"]["peak_w"]["mean"] == approx(2, rel=0.01)
    row = stat(5).splitlines()[-1].split()
    assert row[:7] == "infer 2 60.00 ms total 120.0 mJ".split() and "24.00" in row

    varied = json.loads(stat(0, "--json"))
    interval = stats.t.interval(0.95, 1, 0.09, stats.sem([0.12, 0.06]))
    assert varied["regions"][0]["total"]["per_item_j"]["ci95"] == approx(interval, rel=0.01)
    check(varied, budget(rail="cpu", region="infer", per_item="0.3J"), 3)


def test_result_of_stat_with_runs_missing_or_no_doubt_stated_never_passes(check):
    def result(runs=5, **more):
        energy = {"mean": 1, "stddev": 0.01, "runs": min(runs, 5)} | more.pop("energy", {})
        return {"runs": runs, "rails": [{"name": "cpu", "energy_j": energy, **more}]}

    text = budget(rail="cpu", energy="2J")
    check(result(), text, 0)
    for doubtful in (result(6), result(1), result(frozen=True), result(bounds_j=[1, None])):
        check(doubtful, text, 3)
    check(result(energy={"mean": None}), text, 1)
    (negative,) = check(result(energy={"mean": -1}), text, 1)
    assert negative["verdict"] == "not_measured"
