# SPDX-License-Identifier: Apache-2.0
"""A rig's trace, merged with those of a device that reboots."""

import pytest
from fixtures.synthetic import BOOTTIME, INSTANT, REALTIME, S, clocks, mark, note, region, steady
from fixtures.system import RAILTRACE
from pytest import approx

NOON = 1_800_000_000 * S
# The rig's time at which each boot's own clock is 0.
BOOTS = (1000, 1031.5, 1060.25)


def start(boot_id, own_s, rig_s):
    """`rig_s` is None for a device with no real-time clock."""
    wall_ns = own_s * S if rig_s is None else NOON + round(rig_s * S)
    return [clocks({BOOTTIME: own_s * S, REALTIME: wall_ns}), note("status", boot_id=boot_id)]


def rig(*sync_times):
    syncs = [region(n + 1, "sync", s - 0.004, s + 0.006) for n, s in enumerate(sync_times)]
    return start(99, 1000, 1000) + steady({"supply": 2}, 90, 1000, uuid=99) + sum(syncs, [])


def boot(number, *sync_times, has_clock=False):
    """It records from 5 s to 25 s after it starts, with a job from 10 s to 13 s."""
    origin = BOOTS[number]
    packets = start(number + 1, 5, origin + 5 if has_clock else None)
    packets += steady({"cpu": 1}, 20, 5, uuid=number + 1) + region(50 + number, "job", 10, 13)
    return packets + [mark(INSTANT, s - origin, "sync") for s in sync_times]


def merge(reader, *arguments, status=0):
    words = [reader.save(word) if isinstance(word, list) else word for word in arguments]
    out = reader.folder / "all.pftrace"
    return out, reader.processes.start(RAILTRACE, "merge", "-o", out, *words).finish(status).err


def assert_jobs_are_in_place(reader, out, numbers=(0, 1, 2)):
    report = reader.report(out)
    jobs = [entry for entry in report["regions"] if entry["name"] == "job"]
    assert [job["start_ns"] / S for job in jobs] == approx(
        [BOOTS[number] + 10 for number in numbers], abs=0.006
    )
    assert [job["energy_j"]["supply"] for job in jobs] == approx([6] * len(jobs), rel=1e-3)
    return report


def test_spacing_pairs_the_marks_though_some_never_arrived(reader):
    marks = rig(1006, 1011, 1015, 1024, 1030, 1038, 1045, 1058, 1067, 1078.5)
    boots = boot(2, 1067, 1078.5), boot(0, 1006, 1015, 1024), boot(1, 1038, 1045)
    out, _ = merge(reader, "--mark", "sync", marks, *boots)
    assert len(assert_jobs_are_in_place(reader, out)["clocks"]) == 3


def test_order_of_the_files_decides_between_equal_spacings(reader):
    marks = rig(1010, 1020, 1040, 1050, 1070)
    boots = boot(0, 1010, 1020), boot(1, 1040, 1050), boot(2, 1070)
    out, said = merge(reader, "--mark", "sync", marks, *boots)
    assert_jobs_are_in_place(reader, out)
    assert "boots named in order" in said
    assert "fits in 2 ways" in merge(reader, "--mark", "sync", marks, boots[1], status=1)[1]


def test_wall_clock_decides_for_one_boot_and_exposes_a_wrong_order(reader):
    first, second = boot(0, 1010, has_clock=True), boot(1, 1040, has_clock=True)
    out, _ = merge(reader, rig(1010, 1040), "--mark", "sync", second)
    assert_jobs_are_in_place(reader, out, [1])
    assert "order of their boots" in merge(reader, "--mark=sync", rig(1010, 1040), second, first)[1]


def test_files_of_one_boot_share_their_marks(reader):
    later = start(2, 26, None) + steady({"gpu": 1}, 2, 26, uuid=12)
    out, _ = merge(reader, "--mark=sync", rig(1010, 1040), boot(0, 1010), boot(1, 1040), later)
    gpu = assert_jobs_are_in_place(reader, out, [0, 1])["rails"][-1]
    assert (gpu["name"], gpu["first_ns"] / S) == ("gpu", approx(BOOTS[1] + 26, abs=0.006))


@pytest.mark.parametrize("flags", [[], ["--mark", "sync"]])
def test_file_that_holds_all_boots_is_split(reader, flags):
    times = 1010, 1040, 1070
    joined = sum((boot(n, s, has_clock=not flags) for n, s in enumerate(times)), [])
    out, said = merge(reader, rig(*times), *flags, joined)
    assert_jobs_are_in_place(reader, out)
    assert "(boot 3)" in said
    assert "has 3 boots" in merge(reader, rig(*times), "--offset", "1s", joined, status=1)[1]
