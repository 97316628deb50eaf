# SPDX-License-Identifier: Apache-2.0
"""The grid's CPU times as one picture."""

from pathlib import Path

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

from .grid import CONTENDERS, RAILS, RATES, series
from .tables import hertz

# The markers and line styles differ too, for readers who cannot see the colours.
STYLES = [
    ("#555555", "h", ":"),
    ("#0072b2", "o", "-"),
    ("#56b4e9", "s", "--"),
    ("#009e73", "^", "-"),
    ("#e69f00", "D", "-"),
    ("#cc79a7", "v", "-"),
]


def draw(path: Path) -> None:
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "railtrace", "font.size": 9}
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, len(RAILS), sharey=True)
    for panel, rails in zip(panels, RAILS):
        for kind, (colour, marker, line) in zip(CONTENDERS, STYLES, strict=True):
            cells = series(kind, rails)
            costs = [cell.ratio for cell in cells]
            ranges = [
                [cell.ratio - min(cell.trials.ratios) for cell in cells],
                [max(cell.trials.ratios) - cell.ratio for cell in cells],
            ]
            style = {"color": colour, "marker": marker, "linestyle": line, "markersize": 5}
            panel.errorbar([c.rate for c in cells], costs, ranges, label=kind.name, **style)
            for cell in cells:
                if not cell.kept_up:
                    panel.plot(cell.rate, cell.ratio, markerfacecolor="white", zorder=3, **style)
        panel.set(xscale="log", yscale="log", xlim=(6, 16000))
        panel.set_title(f"{rails} rail{'s' * (rails > 1)}")
        panel.set_xticks(RATES, [hertz(rate) for rate in RATES])
        panel.yaxis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_major_formatter("{x:g}×")
        panel.minorticks_off()
        panel.grid(axis="y", color="#dddddd")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("CPU time a sample, against the floor")
    figure.get_layout_engine().set(rect=(0, 0, 1, 0.92))
    names = panels[0].get_legend_handles_labels()
    figure.legend(*names, loc="upper center", ncols=len(CONTENDERS), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
