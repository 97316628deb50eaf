# SPDX-License-Identifier: Apache-2.0
"""check-drivers names the drivers that the tables lack, and the rows that cite no file."""

import pytest
from fixtures.sysfs import write
from fixtures.system import ROOT

SCRIPT = ROOT / "tests/tools/check-drivers"
HWMON = "devm_hwmon_device_register_with_info();"
METERS = {
    "drivers/hwmon/table.c": f"HWMON_CHANNEL_INFO(power, HWMON_P_INPUT) {HWMON}",
    "drivers/hwmon/attribute.c": f"SENSOR_DEVICE_ATTR_RO(curr1_input, show, 0); {HWMON}",
    "drivers/hwmon/pmbus/brick.c": "return pmbus_do_probe(client, &info);",
    "drivers/net/card.c": f'sprintf(name, "energy%d_input", n); {HWMON}',
    "drivers/iio/adc/shunt.c": ".type = IIO_CURRENT, devm_iio_device_register();",
    "drivers/power/supply/gauge.c": "POWER_SUPPLY_PROP_CURRENT_NOW power_supply_register();",
    "arch/arm/board.c": f"case hwmon_energy: {HWMON}",
}
OTHERS = {
    "drivers/hwmon/hwmon.c": f"[hwmon_power] {HWMON}",
    "drivers/hwmon/thermometer.c": f"HWMON_CHANNEL_INFO(temp, HWMON_T_INPUT) {HWMON}",
    "drivers/iio/adc/volts.c": ".type = IIO_VOLTAGE, devm_iio_device_register();",
    "drivers/power/supply/mains.c": "POWER_SUPPLY_PROP_ONLINE power_supply_register();",
    "tools/sample.c": f"case hwmon_power: {HWMON}",
}
ROWS = ["hwmon/table", "hwmon/attribute", "hwmon/pmbus/brick", "net/card", "iio/adc/shunt"]
ROWS += ["../arch/arm/board", "someone/repository:drivers/hwmon/theirs.c"]


@pytest.fixture
def check(folder, processes):
    write(folder / "linux", METERS | OTHERS)

    def run(rows, supply_rows, *trees, status):
        tables = {"driver_table.c": rows, "power_supply_drivers.c": supply_rows}
        for name, sources in tables.items():
            write(folder, {name: "".join(f'\t{{ "{each}", "chip" }},\n' for each in sources)})
        process = processes.start(SCRIPT, "--hal", folder, folder / "linux", *trees)
        return process.finish(status).out.splitlines()

    return run


def test_it_names_each_kind_of_driver_that_has_no_row(check):
    assert check([], [], status=1) == [f"no row: {file}" for file in sorted(METERS)]


def test_complete_tables_pass(check):
    assert check(ROWS, ["power/supply/gauge"], status=0) == []


def test_row_in_the_wrong_table_does_not_count(check):
    lacking = check([*ROWS, "power/supply/gauge"], [], status=1)
    assert lacking == ["no row: drivers/power/supply/gauge.c"]


def test_cited_file_must_be_in_one_of_the_trees(check, folder):
    rows = [*ROWS, "misc/moved"], ["power/supply/gauge"]
    assert check(*rows, status=1) == ["no file: drivers/misc/moved.c"]
    write(folder / "older", {"drivers/misc/moved.c": ""})
    assert check(*rows, folder / "older", status=0) == []


def test_folder_that_is_no_kernel_tree_is_refused(folder, processes):
    assert "has no drivers/" in processes.start(SCRIPT, folder).finish(2).err
