# SPDX-License-Identifier: Apache-2.0
"""The pytest fixture `energy_budget`, which holds a block of a test to `railtrace check`."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pytest

from ._marks import Region
from ._program import Error, StrPath, run, warn
from ._record import record
from ._trace import Trace

FLAGS_HELP = "flags of `railtrace record` for the fixture energy_budget, such as '--rails gpu*'"
# The region around the block.
BLOCK = "energy_budget"
# Long enough for a GPU's counter, which updates every 100 ms, to bound both ends of the block.
MARGIN_S = 0.25
CHECK_STATUSES = (0, 1, 3)


def budget_text(region: str, rail: str, limits: dict[str, str | None]) -> str:
    if not any(limit is not None for limit in limits.values()):
        raise TypeError(f"energy_budget() needs a limit: {', '.join(limits)}, or else file")
    lines = ["[budget test]"]
    for key, value in [("region", region), ("rail", rail), *limits.items()]:
        if value is None:
            continue
        text = str(value)
        quote = "'" if '"' in text else '"'
        if quote in text or "\n" in text:
            raise ValueError(f"a budget file cannot hold {key} = {text!r}")
        lines.append(f"{key} = {text}" if key in limits else f"{key} = {quote}{text}{quote}")
    return "\n".join(lines) + "\n"


class EnergyBudget:
    """The fixture's value. Call it in a `with` statement."""

    def __init__(self, node: pytest.Item, flags: list[str], folder: Path) -> None:
        self._node, self._flags, self._folder = node, flags, folder
        self._blocks = 0
        self._verdicts = 0
        # The traces of the blocks that were asked for but not entered, and of the open ones.
        self._not_entered: set[Path] = set()
        self._open: set[Path] = set()
        #: The trace of the last block that ended.
        self.trace: Trace | None = None

    def __call__(
        self,
        *,
        energy: str | None = None,
        mean: str | None = None,
        peak: str | None = None,
        per_item: str | None = None,
        rail: str | None = None,
        region: str | None = None,
        items: int | None = None,
        file: StrPath | None = None,
        margin: float = MARGIN_S,
    ) -> AbstractContextManager[Region]:
        """Records the block, and fails the test unless it is certainly within the limits.

        Limits have units, as in energy="200mJ". They apply to the total, or to `rail`, and to the
        block, or to the regions named `region` in it. `file` is a budget file to use instead.
        """
        __tracebackhide__ = True
        self._blocks += 1
        path = self._folder / f"block-{self._blocks}.pftrace"
        limits = {"energy": energy, "mean": mean, "peak": peak, "per_item": per_item}
        if file is None:
            file = path.with_suffix(".ini")
            text = budget_text(
                BLOCK if region is None else region, "total" if rail is None else rail, limits
            )
            file.write_text(text, encoding="utf-8")
        elif any(value is not None for value in (rail, region, *limits.values())):
            raise TypeError("energy_budget() takes either a file or limits, not both")
        budget = os.path.abspath(file)
        if int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)) > 1:
            warn("the tests that run in parallel are measured too; run energy tests with -n 0")
        self._not_entered.add(path)
        return self._measure(path, budget, items, margin)

    @contextmanager
    def _measure(
        self, path: Path, budget: str, items: int | None, margin: float
    ) -> Iterator[Region]:
        __tracebackhide__ = True
        self._not_entered.discard(path)
        self._open.add(path)
        try:
            with record(path, *self._flags, margin=margin) as recording:
                with Region(BLOCK, items=items) as block:
                    yield block
        finally:
            self._open.discard(path)
        self.trace = recording
        self._check(path, budget)

    def _is_unchecked(self) -> bool:
        """A block that another fixture holds open is checked when that fixture ends."""
        return bool(self._not_entered) or not (self._verdicts or self._open)

    def _check(self, trace: Path, budget: str) -> None:
        __tracebackhide__ = True
        done = run("check", "--json", f"--budget={budget}", str(trace), accept=CHECK_STATUSES)
        try:
            result = json.loads(done.stdout)
        except ValueError:
            raise Error(done.stderr.decode(errors="replace")) from None
        self._verdicts += 1
        for message in result["warnings"]:
            warn(message)
        if result["simulated"]:
            warn("This is simulated data.")
        lines = [result["error"]] if result["error"] else []
        for check in result["checks"]:
            name = f"{check['region'] or 'trace'}: {check['quantity']} of {check['rail']}"
            self._node.user_properties.append((f"{name} ({check['unit']})", check["value"]))
            if check["verdict"] != "pass":
                lines.append(f"{check['verdict'].replace('_', ' ')}: {check['message']}")
        if done.returncode or not result["checks"]:
            pytest.fail("\n".join([*lines, f"The trace is {trace}"]), pytrace=False)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("railtrace").addoption("--railtrace-flags", metavar="FLAGS", help=FLAGS_HELP)
    parser.addini("railtrace_flags", FLAGS_HELP)


@pytest.fixture
def energy_budget(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> EnergyBudget:
    """`with energy_budget(energy="2J"):` fails the test unless the block used at most that."""
    flags = request.config.getoption("railtrace_flags")
    if flags is None:
        flags = request.config.getini("railtrace_flags")
    return EnergyBudget(request.node, shlex.split(flags), tmp_path_factory.mktemp("railtrace"))


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Fails a test that takes the fixture, but leaves a budget unchecked."""
    report = (yield).get_result()
    budget = (getattr(item, "funcargs", None) or {}).get("energy_budget")
    if report.when == "call" and report.passed and isinstance(budget, EnergyBudget):
        if budget._is_unchecked():
            report.outcome = "failed"
            report.longrepr = "nothing was measured; use `with energy_budget(...):` around the work"
