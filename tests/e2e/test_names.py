# SPDX-License-Identifier: Apache-2.0
"""A rail's name is unique, the same at every boot, and safe to print."""

import pytest
from fixtures.sysfs import i2c
from pytest import approx


def watts(agent):
    return agent.record(duration="200ms").watts


def test_name_is_the_channels_label_else_the_devices_else_its_place(agent, sysfs):
    sysfs.hwmon(i2c("1-0040"), name="chip", label="board", power1_label="cpu", power1_input=10**6)
    sysfs.hwmon(i2c("1-0041"), name="chip", label="modem", power1_input=2 * 10**6)
    sysfs.hwmon(
        i2c("1-0042"), name="chip", label="io", power1_input=3 * 10**6, power2_input=10**6
    )
    sysfs.hwmon(i2c("1-0043"), name="chip", power1_label=" ", power1_input=4 * 10**6)
    sysfs.hwmon(None, name="virtual", power3_input=5 * 10**6)
    expected = {"cpu": 1, "modem": 2, "io.power1": 3, "io.power2": 1}
    expected |= {"chip@1-0043.power1": 4, "virtual.power3": 5}
    assert watts(agent) == approx(expected, rel=1e-3)


@pytest.mark.parametrize("order", [1, -1])
def test_names_do_not_depend_on_the_order_of_probing(agent, sysfs, order):
    for address, uw in [("1-0040", 1_000_000), ("2-0040", 2_000_000)][::order]:
        sysfs.meter("VDD", uw, i2c(address))
        sysfs.iio(i2c(address.replace("40", "41")), name="adc", in_power0_input=3 * uw // 1000)
    expected = {"VDD@1-0040": 1, "VDD@2-0040": 2, "adc@1-0041.power0": 3, "adc@2-0041.power0": 6}
    assert watts(agent) == approx(expected, rel=1e-3)


def test_equal_labels_on_one_chip_are_told_apart_by_channel(agent, sysfs):
    files = dict(
        power1_label="VDD", power1_input=10**6, power2_label="VDD", power2_input=2 * 10**6
    )
    sysfs.hwmon(i2c("1-0040"), name="chip", **files)
    assert watts(agent) == approx({"VDD.power1": 1, "VDD.power2": 2}, rel=1e-3)


def test_twins_with_no_address_are_told_apart_by_order(agent, sysfs):
    sysfs.meter("VDD", 1_000_000)
    sysfs.meter("VDD", 2_000_000)
    assert watts(agent) == approx({"VDD": 1, "VDD#2": 2}, rel=1e-3)


@pytest.mark.parametrize(
    "label, name",
    [("x" * 200, "x" * 200), ("x" * 4000, "x" * 200), ("€" * 100, "€" * (200 // 3))],
    ids=["at the limit", "over it", "within a character"],
)
def test_long_label_is_shortened_on_a_character_boundary(agent, sysfs, label, name):
    sysfs.meter(label, 1_000_000)
    assert list(agent.rails()) == list(watts(agent)) == [name]


def test_long_labels_that_differ_only_past_the_limit_keep_their_address(agent, sysfs):
    sysfs.meter("x" * 300 + "a", 1_000_000, i2c("1-0040"))
    sysfs.meter("x" * 300 + "b", 2_000_000, i2c("1-0041"))
    stem = "x" * (200 - len("@1-0040"))
    assert watts(agent) == approx({f"{stem}@1-0040": 1, f"{stem}@1-0041": 2}, rel=1e-3)


def test_invalid_utf8_becomes_question_marks(agent, sysfs):
    sysfs.meter(b"VDD\xff\xc3\n", 1_000_000)
    sysfs.hwmon(None, name=b"bad\xfe\n", in0_input=5)
    assert list(agent.rails()) == list(watts(agent)) == ["VDD??"]
    assert agent.listing()["skipped"][0]["device"].endswith("(bad?)")


def test_label_cannot_take_the_name_of_a_reverse_rail(agent, sysfs):
    sysfs.meter("pack", -1_000_000)
    sysfs.meter("pack.reverse", 2_000_000)
    assert watts(agent) == approx({"pack": 0, "pack.reverse": 1, "pack.reverse#2": 2}, rel=1e-3)
