# SPDX-License-Identifier: Apache-2.0
"""RAPL zones wrap, nest and repeat, and none of that may change the joules."""

import pytest
from fixtures.sysfs import overwrite
from fixtures.system import WITHOUT_PRIVILEGE
from pytest import approx

INTEL_RANGE = 262143328850
START_UJ = 118821284256


def zone(sysfs, place, name, energy_uj=START_UJ, range_uj=INTEL_RANGE):
    """Gives the counter's file. `enabled` is about limiting, so the zone counts all the same."""
    files = dict(name=name, energy_uj=energy_uj, max_energy_range_uj=range_uj, enabled=0)
    files |= dict(constraint_0_name="long_term", constraint_0_power_limit_uw=28_000_000)
    return sysfs.powercap(place, **files) / "energy_uj"


def count_up(agent, steps_uj, *flags):
    recording = agent.start_recording(*flags)
    for path, step in steps_uj.items():
        overwrite(path, START_UJ + step)
    return {rail.name: rail.joules for rail in recording.stop().rails}, recording.table


def parents(agent):
    return {name: rail["parent"] for name, rail in agent.rails().items()}


@pytest.mark.parametrize(
    "range_uj, unit_uj, before, after",
    [
        (INTEL_RANGE, 61, 261439421273, 708461094),
        (262143999938, 61, 262143000000, 500_000),
        (65712999613, 15, 65712000000, 500_000),
        (65532610987, 15, 65532000000, 500_000),
        (4294967295000000, 10**6, 4294967294000000, 1_000_000),
    ],
    ids=["Intel", "Intel on old kernels", "server DRAM", "AMD", "Sapphire Rapids psys"],
)
def test_wrap_adds_what_was_counted(agent, sysfs, live, range_uj, unit_uj, before, after):
    counter = live.new().text(before)
    zone(sysfs, "intel-rapl:0", "package-0", counter.path, range_uj)
    recording = agent.start_recording()
    counter.text(after).wait_for_reads(4)
    rail = recording.stop()["package-0"]
    # The range is the last value, so zero comes one count later.
    assert rail.joules == approx((range_uj + unit_uj - before + after) / 1e6, abs=1e-7)
    assert rail.gaps == []


def test_nested_and_repeated_zones_are_counted_once(agent, sysfs):
    steps = {
        zone(sysfs, "intel-rapl:0", "package-0"): 3_780_000,
        zone(sysfs, "intel-rapl:0:0", "core"): 840_000,
        zone(sysfs, "intel-rapl:0:1", "uncore"): 210_000,
        zone(sysfs, "intel-rapl:1", "psys"): 9_610_000,
        zone(sysfs, "intel-rapl-mmio:0", "package-0"): 3_790_000,
    }
    expected = {"psys": None, "package-0": "psys", "core": "package-0", "uncore": "package-0"}
    assert parents(agent) == expected
    (skipped,) = agent.listing()["skipped"]
    assert "intel-rapl-mmio:0" in skipped["device"]
    assert skipped["reason"] == "the same counter is read through intel-rapl:0"
    joules, table = count_up(agent, steps)
    assert joules == {"psys": 9.61, "package-0": 3.78, "core": 0.84, "uncore": 0.21}
    assert table["total"][0] == 9.61


def test_dram_is_listed_under_its_package_but_adds_to_it(agent, sysfs):
    steps = {
        zone(sysfs, "intel-rapl:0", "package-0"): 4_000_000,
        zone(sysfs, "intel-rapl:0:0", "core"): 3_000_000,
        zone(sysfs, "intel-rapl:0:1", "dram"): 500_000,
        zone(sysfs, "intel-rapl-mmio:0", "package-0"): 4_000_000,
        zone(sysfs, "intel-rapl-mmio:0:0", "dram"): 500_000,
    }
    joules, table = count_up(agent, steps)
    assert joules == {"package-0": 4, "core": 3, "dram": 0.5}
    assert table["total"][0] == 4 + 0.5


def test_zone_that_only_mmio_has_is_recorded(agent, sysfs):
    zone(sysfs, "intel-rapl:0", "package-0")
    zone(sysfs, "intel-rapl-mmio:0", "package-0")
    joules, _ = count_up(agent, {zone(sysfs, "intel-rapl-mmio:0:0", "dram"): 500_000})
    assert joules == {"package-0": 0, "dram": 0.5}


@pytest.mark.parametrize(
    "packages", [["package-1", "package-0"], ["package-0-die-0", "package-0-die-1"]]
)
def test_children_are_named_after_their_package_and_not_its_number(agent, sysfs, packages):
    expected = {}
    for number, package in zip("9a", packages):
        zone(sysfs, f"intel-rapl:{number}", package)
        zone(sysfs, f"intel-rapl:{number}:0", "core")
        expected |= {package: None, f"core@{package}": package}
    assert parents(agent) == expected


def test_numbered_psys_gives_no_total_that_counts_its_package_twice(agent, sysfs):
    steps = {
        zone(sysfs, "intel-rapl:0", "package-0"): 4_000_000,
        zone(sysfs, "intel-rapl:1", "psys-0"): 9_000_000,
    }
    joules, table = count_up(agent, steps)
    assert joules == {"package-0": 4, "psys-0": 9}
    assert "total" not in table


@pytest.mark.parametrize("kind", ["dtpm", "arm-scmi"])
def test_zones_with_only_power_sum_their_children(agent, sysfs, kind):
    for place, name, uw in [("0", "soc", 3_000_000), ("0:0", "cpu", 2_000_000)]:
        sysfs.powercap(f"{kind}:{place}", name=name, power_uw=uw, max_power_range_uw=9_000_000)
    sysfs.powercap(f"{kind}:1", name="cap", constraint_0_power_limit_uw=1_000_000)
    assert parents(agent) == {"soc": None, "cpu": "soc"}
    assert [each["reason"] for each in agent.listing()["skipped"]] == ["this zone only sets limits"]
    recording = agent.start_recording("-d", "200ms")
    assert recording.finish().watts == approx({"soc": 3, "cpu": 2}, rel=1e-3)
    assert recording.table["total"][1] == approx(3, rel=1e-3)


def test_lack_of_privilege_is_said_once_and_other_meters_are_recorded(agent, sysfs):
    for place, name in [(":0", "package-0"), (":0:0", "core"), ("-mmio:0", "package-0")]:
        zone(sysfs, f"intel-rapl{place}", name).chmod(0)
    sysfs.meter("other", 2_000_000)
    recording = agent.start_recording("-d", "200ms", wrapper=WITHOUT_PRIVILEGE)
    assert recording.finish().watts == approx({"other": 2}, rel=1e-3)
    assert list(recording.table) == ["other", "total"]
    assert recording.process.err.count("Permission denied") == 1
    assert "and 2 more: Permission denied; run as root" in recording.process.err


def test_lack_of_privilege_with_no_other_meter_is_a_failure(agent, sysfs, folder):
    zone(sysfs, "intel-rapl:0", "package-0").chmod(0)
    path = folder / "trace"
    process = agent.run("record", "-o", path, "-d", "200ms", wrapper=WITHOUT_PRIVILEGE, status=1)
    assert "energy_uj (package-0): Permission denied; run as root" in process.err
    assert not path.exists()
