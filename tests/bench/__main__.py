# SPDX-License-Identifier: Apache-2.0
"""Measures railtrace beside the floor and its peers, and prints the figures as Markdown.
The exit status is 1 if a target is missed."""

import argparse
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from . import accuracy, attribution, functions, grid, marks, noise, plot, reading, targets, timing
from .against_pandas import against_pandas
from .buffered import buffered, ppk2
from .fast_rail import fast_rail
from .i2c import i2c
from .regions import million_regions
from .rig import CORES, OTHER_CORES
from .sizes import sizes
from .static_size import static_size
from .system import system
from .tables import DOCS, Sections, Target, target_table, write_docs

Check = Callable[[], Iterator[Target]]
# Each group is a part, and has a table in the docs.
GROUPS: dict[str, dict[str, Check]] = {
    "polling": {
        "cpu": targets.cpu,
        "below-peers": targets.below_peers,
        "wake-ups": targets.wake_ups,
        "calls": targets.system_calls,
        "allocations": targets.allocations,
        "sessions": targets.sessions,
        "rails": targets.more_rails,
        "duration": targets.longer,
    },
    "sources": {"buffered": buffered, "ppk2": ppk2, "system": system},
    "bytes": {"sizes": sizes, "fast-rail": fast_rail, "static": static_size},
    "i2c": {"i2c": i2c},
    "pandas": {"pandas": against_pandas},
    "regions": {"regions": million_regions},
    "timing": {"timing": timing.targets},
}
CHECKS = {name: check for group in GROUPS.values() for name, check in group.items()}

# These parts have no targets.
FIGURES: dict[str, Callable[[], Sections]] = {
    "lateness": lambda: {"lateness": timing.lateness_table()},
    "peers": grid.measure,
    "accuracy": accuracy.measure,
    "attribution": attribution.measure,
    "functions": functions.measure,
    "marks": marks.measure,
    "reading": reading.measure,
    "switches": reading.measure_switches,
    "noise": noise.measure,
}
PARTS = [*GROUPS, *FIGURES]
# These parts measure a user's own commands, so they are not pinned to a core.
ON_ANY_CORE = {"attribution", "functions", "marks", "reading", "switches", "noise"}


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernel = ".".join(platform.release().split(".")[:2])
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    processor = models[0] if models else platform.machine()
    virtual = " in a virtual machine" * ("hypervisor" in Path("/proc/cpuinfo").read_text())
    return f"Measured on {len(CORES)} cores of {processor}{virtual}, Linux {kernel}, {system}."


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/run.sh", description=__doc__)
    kinds = [name for name in CHECKS if name not in GROUPS]
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(PARTS)} (default: all of these); targets, for the first {len(GROUPS)}; "
        f"ratios, for the CPU ratios alone; or one kind of target: {', '.join(kinds)}",
    )
    parser.add_argument("--runs", type=int, default=3, help="of each of the ratios (default: 3)")
    parser.add_argument("--write-docs", action="store_true", help="put the figures in docs/")
    options = parser.parse_args()
    names = options.parts or PARTS
    options.parts = [part for name in names for part in (GROUPS if name == "targets" else [name])]
    for name in options.parts:
        if name not in [*PARTS, *CHECKS, "ratios"]:
            parser.error(f"there is no part '{name}'; see --help")
        if options.write_docs and name not in PARTS:
            parser.error(f"--write-docs takes only whole parts: {', '.join(PARTS)}")
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    return options


def main() -> int:
    options = parse_options()
    checks = CHECKS | {"ratios": lambda: targets.quick_cpu(options.runs)}
    machine = describe_machine()
    missed: list[Target] = []
    print(machine)
    for name in options.parts:
        began = time.monotonic()
        os.sched_setaffinity(0, CORES if name in ON_ANY_CORE else OTHER_CORES)
        if name in FIGURES:
            found = FIGURES[name]()
        else:
            rows = [row for kind in GROUPS.get(name, [name]) for row in checks[kind]()]
            missed += [row for row in rows if not row.met]
            found = {name: target_table(rows)}
        print("", *found.values(), sep="\n\n", flush=True)
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
        # After each part, so that a failure in a later one loses nothing.
        if options.write_docs:
            write_docs({"machine": machine} | found)
            if "peers" in found:
                plot.draw(DOCS / "overhead.svg")
    for row in missed:
        print(f"missed: {row.subject}: {row.measured}, against {row.limit}", file=sys.stderr)
    return 1 if missed else 0


sys.exit(main())
