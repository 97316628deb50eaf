# SPDX-License-Identifier: Apache-2.0
"""Reports on more regions than railtrace keeps in memory."""

import json
import os
import re

import pytest
from fixtures import many_regions
from fixtures.many_regions import TOTAL_WATTS
from pytest import approx

# On four rails, the marks, the running sums, the regions, the names and the sets each need a file.
COUNT = 40_000


def page_data(page, kind):
    return json.loads(re.findall(rf'class="{kind}-data">(.*?)</script>', page)[0])


def test_page_keeps_the_costliest_of_many_shuffled_regions(reader, folder):
    trace = many_regions.write_trace(folder / "many", COUNT, 10, "distinct", "shuffled")
    page = reader.run("report", trace, "--html", "-", "--rails", "rail[1-4]").out
    regions = {region.name: region for region in many_regions.regions(COUNT, distinct=True)}
    data = page_data(page, "region")
    for key, whole in ("regions", COUNT + 1), ("sets", COUNT), ("names", COUNT + 1):
        rows = data[key]
        assert f"only {len(rows)} of {whole} {key}, and keeps those with the most energy" in page
        kept = [regions[row[0]] for row in rows]
        assert [(row[2] / 1000, row[3] / 1000, *row[:2], row[6]) for row in rows] == kept
        assert [row[7][0] for row in rows] == approx([10 * r.length_us / 1e6 for r in kept])
        lengths = [r.length_us for r in regions.values() if key != "sets" or r.set]
        assert sorted(r.length_us for r in kept) == sorted(lengths)[-len(kept) :]
        order = [row[{"regions": 2, "sets": 1, "names": 0}[key]] for row in rows]
        assert len(order) > 5000 and order == sorted(order)


def test_sums_of_many_regions(reader, folder):
    count = 12_000
    trace = many_regions.write_trace(folder / "many", count, 10)
    names = page_data(reader.run("report", trace, "--html", "-").out, "region")["names"]
    assert [row[0] for row in names] == sorted([*many_regions.NAMES, "whole run"])
    regions = many_regions.regions(count)
    for name, _, _, _, counted, _, _, total, *_ in names:
        lengths = [region.length_us for region in regions if region.name == name]
        assert (counted, total[0]) == (len(lengths), approx(TOTAL_WATTS * sum(lengths) / 1e6))


def test_json_is_indented_like_one_object(reader, folder):
    text = reader.run("report", many_regions.write_trace(folder / "few", 7, 10), "--json").out
    again = json.dumps(json.loads(text), indent=2) + "\n"
    assert re.sub(r"[-+.e\d]+", "0", text) == re.sub(r"[-+.e\d]+", "0", again)
    assert len(json.loads(text)["regions"]) == 8


@pytest.mark.parametrize("count", [6000, 12_000, 20_000], ids=["regions", "sums", "marks"])
def test_full_temporary_folder_is_one_clear_error(reader, folder, small_disk, count):
    """The id says what is the first to need a file."""
    trace = many_regions.write_trace(folder / "many", count, 10)
    full = os.environ | {"TMPDIR": str(small_disk)}
    result = reader.run("report", trace, "--json", status=1, env=full)
    assert result.out == "" and len(result.err.splitlines()) == 1
    assert f"{small_disk}: No space left on device; set TMPDIR" in result.err
