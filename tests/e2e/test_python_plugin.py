# SPDX-License-Identifier: Apache-2.0
"""The pytest fixture energy_budget, in a pytest of its own."""

import shlex
import sys
from xml.etree import ElementTree

from fixtures.system import RAILTRACE, ROOT

# The rail draws 2 W, so a sleep of 20 ms takes at least 40 mJ, and less than 60 J.
TESTS = """
import time
import pytest
import railtrace

def spend(energy_budget, **limits):
    with energy_budget(margin=0.02, **limits):
        with railtrace.region("a; b #c"):
            time.sleep(0.02)

def test_within(energy_budget):
    spend(energy_budget, mean="30W", peak="2.1W", energy="60J", per_item="6mJ", items=10_000)
    assert list(energy_budget.trace.report["total_parts"]["rails"]) == ["cpu"]

def test_file(energy_budget, tmp_path):
    (tmp_path / "b.ini").write_text("[budget b]\\nrail = cpu\\npeak = 2.1W\\n")
    spend(energy_budget, file=tmp_path / "b.ini")

def test_over(energy_budget):
    spend(energy_budget, rail="cpu", region="a; b #c", energy="1uJ")

def test_misspelt_region(energy_budget):
    spend(energy_budget, region="a", energy="60J")

def test_no_items(energy_budget):
    spend(energy_budget, per_item="60J")

def test_no_unit(energy_budget):
    spend(energy_budget, energy=60)

def test_no_limit(energy_budget):
    spend(energy_budget)

def test_never_entered(energy_budget):
    energy_budget(energy="60J")

def test_second_never_entered(energy_budget):
    spend(energy_budget, energy="60J")
    energy_budget(energy="1uJ")

@pytest.fixture
def whole_test(energy_budget):
    with energy_budget(energy="60J", margin=0.02):
        yield

def test_in_a_fixture(whole_test):
    time.sleep(0.02)

def test_own_failure(energy_budget):
    with energy_budget(energy="60J", margin=0):
        raise KeyError("mine")
"""
# With only a first and a last sample, the block has between 0 and all of 1 J.
INCONCLUSIVE = """
def test_inconclusive(energy_budget):
    with energy_budget(energy="300mJ", margin=0.25):
        pass
"""


def run_pytest(agent, tests, *flags):
    """Returns the results by name."""
    (agent.folder / "test_energy.py").write_text(tests)
    meters = [] if "--sim" in flags else ["--sysfs", agent.sysfs.root]
    words = map(str, ["--config", agent.config, *meters, *flags])
    (agent.folder / "pytest.ini").write_text(f"[pytest]\nrailtrace_flags = {shlex.join(words)}\n")
    environment = {key: value for key, value in agent.environment.items() if "PYTEST" not in key}
    environment |= {"PYTHONPATH": str(ROOT / "python"), "RAILTRACE_PROGRAM": str(RAILTRACE)}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = ["pytest", "-p", "railtrace.pytest_plugin", "--junitxml=out.xml", "--basetemp=tmp"]
    command = [sys.executable, "-m", *command, "test_energy.py"]
    agent.processes.start(*command, env=environment).finish(1)
    cases = ElementTree.parse(agent.folder / "out.xml").iter("testcase")
    return {case.get("name"): case for case in cases}


def test_only_a_block_that_is_measured_within_its_budget_passes(agent, sysfs):
    sysfs.meter("cpu", 2_000_000)
    cases = run_pytest(agent, TESTS, "--rate=1000")
    assert not [name for name, case in cases.items() if case.find("error") is not None]
    failures = {name: case.findtext("failure") for name, case in cases.items()}
    for name in ("test_within", "test_file", "test_in_a_fixture"):
        assert failures.pop(name) is None
    expected = {
        "test_over": "a; b #c on cpu is at least",
        "test_misspelt_region": "not measured: ",
        "test_no_items": "not measured: ",
        "test_no_unit": "unit",
        "test_no_limit": "needs a limit",
        "test_never_entered": "nothing was measured",
        "test_second_never_entered": "nothing was measured",
        "test_own_failure": "KeyError: 'mine'",
    }
    assert failures.keys() == expected.keys()
    for name, text in expected.items():
        assert text in failures[name]
    figures = {row.get("name"): row.get("value") for row in cases["test_within"].iter("property")}
    assert abs(float(figures["energy_budget: mean of total (W)"]) - 2) < 0.01


def test_inconclusive_fails(agent, sysfs):
    sysfs.meter("cpu", 2_000_000)
    (case,) = run_pytest(agent, INCONCLUSIVE, "--rate=0.01").values()
    assert case.findtext("failure").startswith("inconclusive")


def test_pass_on_simulated_data_says_so(agent):
    tests = INCONCLUSIVE.replace("300mJ", "1kJ").replace("0.25", "0.02")
    tests += "import pytest\npytestmark = pytest.mark.filterwarnings('error:This is simulated')"
    (case,) = run_pytest(agent, tests, "--sim").values()
    assert "MeasurementWarning: This is simulated data" in case.findtext("failure")


def test_machine_without_a_meter_fails(agent, sysfs):
    sysfs.root.mkdir(exist_ok=True)
    (case,) = run_pytest(agent, INCONCLUSIVE).values()
    assert "no power rails" in case.findtext("failure")
