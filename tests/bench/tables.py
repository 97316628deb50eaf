# SPDX-License-Identifier: Apache-2.0
"""Formats the figures as Markdown tables, and writes them into the docs."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from fixtures.system import ROOT

DOCS = ROOT / "docs/development"
PAGES = sorted((ROOT / "docs").rglob("*.md"))
END = "<!-- end -->"

# Markdown text, by the NAME in the page's <!-- measured: NAME --> comment.
Sections = dict[str, str]


@dataclass
class Target:
    """A figure without a `limit` is shown only for comparison."""

    subject: str
    limit: str | None
    measured: str
    met: bool

    @property
    def row(self) -> list[str]:
        if self.limit is None:
            return [self.subject, "none", self.measured, "–"]
        return [self.subject, self.limit, self.measured, "met" if self.met else "**missed**"]


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def target_table(targets: list[Target]) -> str:
    return table(["Figure", "Target", "Measured", "Verdict"], [target.row for target in targets])


def figure(value: float) -> str:
    """About three digits, and no exponent."""
    return f"{value:,.{2 if abs(value) < 10 else 1 if abs(value) < 100 else 0}f}"


def spread(values: Sequence[float]) -> str:
    return f"{figure(statistics.median(values))} ({figure(min(values))}–{figure(max(values))})"


def hertz(rate: int) -> str:
    return f"{rate} Hz" if rate < 1000 else f"{rate // 1000} kHz"


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[len(values) * percent // 100]


def write_docs(sections: Sections) -> None:
    """Replaces what lies between <!-- measured: NAME --> and <!-- end -->."""
    pages = {path: path.read_text() for path in PAGES}
    for name, text in sections.items():
        place = re.compile(rf"(?<=<!-- measured: {name} -->\n).*?{END}", re.DOTALL)
        assert any(map(place.search, pages.values())), f"the docs have no place for {name}"
        filled = f"\n{text}\n\n{END}"
        pages = {path: place.sub(lambda _: filled, page) for path, page in pages.items()}
    for path, page in pages.items():
        path.write_text(page)
