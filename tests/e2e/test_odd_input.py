# SPDX-License-Identifier: Apache-2.0
"""Meters, marks, options and traces that are out of the ordinary."""

import pytest
from fixtures.marks import send
from fixtures.perfetto import session_config
from fixtures.synthetic import compressed, steady
from fixtures.sysfs import i2c
from fixtures.system import RAILTRACE
from pytest import approx


@pytest.mark.parametrize(
    "kind, files, watts",
    [
        ("hwmon", dict(power1_input=2_000_000), [2]),
        ("hwmon", dict(name="ina226", power1_input=1_000_000, power2_input=3_000_000), [1, 3]),
        ("hwmon", dict(name="amdgpu", in0_input=800, curr1_input=5000), [4]),
        ("iio", dict(in_power0_input=1500), [1.5]),
        (
            "iio",
            dict(name="ina219", in_voltage0_raw=9, in_voltage1_raw=5000, in_current3_raw=400),
            [2],
        ),
        (
            "iio",
            dict(in_voltage0_raw=5000, in_current0_raw=200, in_voltage1_raw=3000)
            | dict(in_current1_raw=1000),
            [1, 3],
        ),
    ],
    ids=["nameless", "two powers", "no power", "nameless IIO", "bus, not shunt", "pairs"],
)
def test_meter_that_lacks_its_usual_files(agent, sysfs, kind, files, watts):
    getattr(sysfs, kind)(i2c("1-0040"), **files)
    assert sorted(agent.record().watts.values()) == approx(watts, rel=1e-3)


def test_only_counter_and_only_power_of_a_chip_are_one_rail(agent, sysfs):
    sysfs.hwmon(i2c("1-0040"), name="meter", energy1_input=5, power1_input=1_000_000)
    assert [rail["method"] for rail in agent.rails().values()] == ["counter"]


def test_id_in_use_is_refused_and_the_first_region_stands(agent, reader, folder):
    recording = agent.start_recording("--sim", "--marks", "own")
    send(folder / "own", "begin 1 0 first", "begin 1 0 second", "end 1 0", "begin 1 0 third")
    regions = reader.report(recording.stop().path)["regions"]
    assert [(r["name"], r["missing_end"]) for r in regions] == [("first", False), ("third", True)]
    assert "a region of its id is still open" in recording.process.err


def test_long_bad_option_is_quoted_up_to_a_whole_character(agent, traced):
    agent.start("daemon", "--sim").wait_to_say("connected to traced")
    # Perfetto's text format takes bytes in octal.
    config = session_config("x@", ms=300).replace("@", r"\303\251" * 40)
    assert f"bad option 'x{'é' * 29}':" in traced.record(config).named("warning")[0]["message"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("[rail a]\nname = b.reverse", "kept for reverse flow"),
        ("[rail a]\nmax_power = 0W", "must be above 0 W"),
        ("[sampling]\nrails = , ,", "write names or patterns"),
        ("[flight_recorder]\nwrite_budget = 0", "write a size above 0"),
        ("[metrics]\nfile =", "must not be empty"),
        ("\nspeed = 5", "needs a heading above it"),
    ],
)
def test_value_that_could_do_no_good_is_refused(agent, text, message):
    agent.config.write_text(text)
    error = agent.run("list", "--sim", status=1).err
    assert ".conf:2: " in error and message in error


def test_compression_within_compression_is_damage(reader):
    nested = compressed("zlib", [compressed("zstd", steady({"inner": 1}, uuid=8))])
    report = reader.report([nested, *steady({"cpu": 2})])
    assert [(rail["name"], rail["energy_j"]) for rail in report["rails"]] == [("cpu", 20)]
    assert "a compressed packet is damaged at byte 0" in report["warnings"][0]


def test_endless_input_that_is_no_trace_is_given_up(processes):
    with open("/dev/zero") as zeros:
        dump = processes.start(RAILTRACE, "dump", "-", stdin=zeros).finish(1)
    assert "is not a Perfetto trace" in dump.err


def test_folder_is_no_trace(reader, folder):
    assert "Is a directory" in reader.run("report", folder, status=1).err
