# SPDX-License-Identifier: Apache-2.0
"""The peak memory of `report --json` and `report --html` for a million regions."""

import json
import math
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from fixtures import many_regions
from fixtures.many_regions import RAIL_WATTS, TOTAL_WATTS, Region
from fixtures.system import RAILTRACE

from .rig import new_rig
from .tables import Target

REGIONS = 1_000_000
RATE_HZ = 1000
LIMIT_MIB = 64
# The JSON has gigabytes, so only some of its regions are parsed. The sums cover all of them.
PARSE_EVERY = 101
ROW_END = b"\n    }"


def start_report(folder: Path, *arguments: str | Path) -> subprocess.Popen[bytes]:
    time: list[str | Path] = ["/usr/bin/time", "-f", "%M", "-o", folder / "kib"]
    return subprocess.Popen([*time, RAILTRACE, "report", *arguments], stdout=subprocess.PIPE)


def peak_mib(folder: Path, process: subprocess.Popen[bytes]) -> float:
    assert process.wait() == 0
    return int((folder / "kib").read_text()) / 1024


def rows_of_lists(stream: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yields the text of each object in a top-level list, with that list's key."""
    rest, key = b"", ""
    while data := stream.read(1 << 20):
        *rows, rest = (rest + data).split(ROW_END)
        for row in rows:
            if not row.startswith(b",\n    {"):
                head, _, row = row.rpartition(b'": [\n    {')
                key, row = head.rpartition(b'"')[2].decode(), b",{" + row
            yield key, row[1:] + b"}"


def check_joules(row: dict[str, Any], length_us: int) -> None:
    assert row["duration_ns"] == 1000 * length_us
    for rail, watts in RAIL_WATTS.items():
        assert math.isclose(row["energy_j"][rail], watts * length_us / 1e6, rel_tol=1e-6), row


def check_json(stream: IO[bytes], regions: list[Region]) -> None:
    sums: Counter[tuple[str, str | None]] = Counter()
    for region in regions:
        sums["names", region.name] += region.length_us
        sums["sets", region.set] += region.length_us
    del sums["sets", None]
    counts: Counter[str] = Counter()
    for key, text in rows_of_lists(stream):
        if key == "regions" and counts[key] % PARSE_EVERY == 0:
            row, region = json.loads(text), regions[counts[key]]
            assert (row["name"], row["set"], row["items"]) == region[2:]
            check_joules(row, region.length_us)
        elif key in ("names", "sets"):
            row = json.loads(text)
            check_joules(row, sums.pop((key, row["name"])))
        counts[key] += 1
    assert counts["regions"] == len(regions) and not sums


def check_page(page: str, regions: list[Region]) -> None:
    rows = json.loads(re.findall(r'class="region-data">(.*?)</script>', page)[0])["regions"]
    assert f"only {len(rows)} of {len(regions)} regions" in page and len(page) < 5e6
    longest = sorted((region.length_us for region in regions), reverse=True)[: len(rows)]
    assert sorted((row[3] // 1000 for row in rows), reverse=True) == longest
    assert all(math.isclose(row[7][0], TOTAL_WATTS * row[3] / 1e9, rel_tol=1e-6) for row in rows)


def target(flags: str, trace: str, mib: float) -> Target:
    subject = f"Peak memory of `report {flags}`, a million regions on 16 rails{trace}"
    return Target(subject, f"under {LIMIT_MIB} MiB", f"{mib:.1f} MiB", mib < LIMIT_MIB)


def page_mib(folder: Path, trace: Path, regions: list[Region]) -> float:
    process = start_report(folder, trace, "--html", "-")
    check_page(process.communicate()[0].decode(), regions)
    return peak_mib(folder, process)


def million_regions(count: int = REGIONS) -> Iterator[Target]:
    with new_rig() as rig:
        trace = many_regions.write_trace(rig.folder / "regions.pftrace", count, RATE_HZ)
        regions = many_regions.regions(count)
        process = start_report(rig.folder, trace, "--json")
        assert process.stdout
        check_json(process.stdout, regions)
        yield target("--json", "", peak_mib(rig.folder, process))
        yield target("--html", "", page_mib(rig.folder, trace, regions))

        many_regions.write_trace(trace, count, RATE_HZ, "distinct", "shuffled")
        worst = ", each with its own name and set, in shuffled blocks"
        yield target("--html", worst, page_mib(rig.folder, trace, regions))
