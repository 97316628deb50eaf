# SPDX-License-Identifier: Apache-2.0
"""The board files, each on a tree with that board's compatible strings and labels."""

import pytest
from fixtures.sysfs import i2c, write
from fixtures.system import ROOT
from pytest import approx

# A rail is its label: (watts, name, subsystem, parent).
NANO = {
    "POM_5V_IN": (4, "module", "Input", None),
    "POM_5V_GPU": (1, "gpu", "GPU", "module"),
    "POM_5V_CPU": (2, "cpu", "CPU", "module"),
}
TX2_MODULE = {
    "VDD_SYS_GPU": (1, "gpu", "GPU", "module"),
    "VDD_SYS_SOC": (2, "soc", "SoC", "module"),
    "VDD_4V0_WIFI": (0.5, "wifi", "Wi-Fi", "module"),
    "VDD_IN": (9, "module", "Input", None),
    "VDD_SYS_CPU": (3, "cpu", "CPU", "module"),
    "VDD_SYS_DDR": (1.5, "memory", "Memory", "module"),
}
TX2 = TX2_MODULE | {
    "VDD_MUX": (4, "carrier", "Input", None),
    "VDD_5V0_IO_SYS": (2, "carrier_5v", "Carrier", "carrier"),
    "VDD_3V3_SYS": (1, "carrier_3v3", "Carrier", "carrier"),
    "VDD_3V3_IO_SLP": (0.25, "carrier_3v3_sleep", "Carrier", "carrier_3v3"),
    "VDD_1V8_IO": (0.5, "carrier_1v8", "Carrier", "carrier_5v"),
    "VDD_3V3_SYS_M2": (0.125, "carrier_m2", "Carrier", "carrier"),
}
MAINLINE = {
    "VDD_4V0_WIFI": "VDD_3V8_WIFI",
    "VDD_SYS_DDR": "VDD_5V0_DDR",
    "VDD_3V3_SYS_M2": "VDD_M2_IN",
}
TX2_MAINLINE = {MAINLINE.get(label, label): rail for label, rail in TX2.items()}
NX = {
    "VDD_IN": (5, "module", "Input", None),
    "VDD_CPU_GPU_CV": (1, "cpu_gpu_cv", "Compute", "module"),
    "VDD_SOC": (1.5, "soc", "SoC", "module"),
}
AGX_XAVIER = {
    "GPU": (8, "gpu", "GPU", None),
    "CPU": (4, "cpu", "CPU", None),
    "SOC": (2, "soc", "SoC", None),
    "CV": (0.25, "cv", "Compute", None),
    "VDDRQ": (0.5, "memory", "Memory", None),
    "SYS5V": (1, "system_5v", "System", None),
}
AGX_ORIN = {
    "VDD_GPU_SOC": (8, "gpu_soc", "Compute", None),
    "VDD_CPU_CV": (2, "cpu_cv", "Compute", None),
    "VIN_SYS_5V0": (4, "system_5v", "System", None),
    "VDDQ_VDD2_1V8AO": (1, "memory", "Memory", "system_5v"),
}
THOR = {
    "VDD_GPU": (8, "gpu", "GPU", "board"),
    "VDD_CPU_SOC_MSS": (4, "cpu_soc_mss", "Compute", "board"),
    "VIN_SYS_5V0": (2, "system_5v", "System", "board"),
    "VIN": (20, "board", "Input", None),
}
THOR_MODULE = {label: (*rail[:3], None) for label, rail in THOR.items() if label != "VIN"}
PIXEL = {
    "S2M_VDD_CPUCL2": (0, "S2M_VDD_CPUCL2", "CPU(BIG)", "battery"),
    "L2S_VDD_AOC_RET": (0, "L2S_VDD_AOC_RET", "AOC", "battery"),
    "VSYS_PWR_MODEM": (0, "VSYS_PWR_MODEM", "Modem", "battery"),
    "battery": (2, "battery", "battery", None),
    "usb": (0, "usb", "charger", "battery"),
}


def in_threes(rails):
    watts = [(label, rail[0]) for label, rail in rails.items()]
    return [(i2c(f"1-004{n // 3}"), watts[n : n + 3]) for n in range(0, len(watts), 3)]


def hwmon(sysfs, rails):
    for chip, channels in in_threes(rails):
        files = {}
        for n, (label, watts) in enumerate(channels, 1):
            files |= {f"in{n}_label": label, f"in{n}_input": 5000}
            files |= {f"curr{n}_input": round(watts * 200)}
        sysfs.hwmon(chip, name="ina3221", **files)


def old_iio(sysfs, rails):
    for chip, channels in in_threes(rails):
        files = {}
        for n, (label, watts) in enumerate(channels):
            files |= {f"rail_name_{n}": label, f"in_power{n}_input": round(watts * 1000)}
        sysfs.iio(chip, name="ina3221x", **files)


def thor_unlabelled(sysfs, rails, **label):
    hwmon(sysfs, THOR_MODULE)
    sysfs.hwmon(i2c("2-0044"), name="ina238", power1_input=rails["VIN"][0] * 10**6, **label)


def thor(sysfs, rails):
    thor_unlabelled(sysfs, rails, label="VIN")


def pixel(sysfs, rails):
    odpm = list(enumerate(list(rails.values())[:3]))
    enabled = "\n".join(f"CH{n}[{rail[1]}]:{rail[2]}" for n, rail in odpm)
    energy = "t=1000\n" + "\n".join(f"CH{n}(T=1000)[{rail[1]}], 5" for n, rail in odpm)
    sysfs.iio("platform/meter", name="s2mpg10-odpm", enabled_rails=enabled, energy_value=energy)
    cell = dict(status="Discharging", voltage_now=4_000_000, current_now=-500_000)
    sysfs.power_supply("battery", type="Battery", **cell)
    sysfs.power_supply("usb", type="USB", voltage_now=0, current_now=0)


def set_compatible(sysfs, compatible):
    strings = compatible.replace(";", "\0") + "\0"
    write(sysfs.root, {"firmware/devicetree/base/compatible": strings.encode()})


ORIN_NANO = "nvidia,p3768-0000+p3767-0005;nvidia,p3767-0005;nvidia,tegra234"
THOR_KIT = "nvidia,p4071-0000+p3834-0008;nvidia,p3834-0008;nvidia,tegra264"
# The file, the machine's strings, its meters, its rails, and the total in watts.
BOARDS = [
    ("jetson-nano", "nvidia,p3450-0000;nvidia,tegra210", old_iio, NANO, 4),
    ("jetson-nano", "nvidia,jetson-nano;nvidia,tegra210", old_iio, NANO, 4),
    ("jetson-tx2", "nvidia,quill;nvidia,tegra186", old_iio, TX2, 9 + 4),
    ("jetson-tx2", "nvidia,p2771-0000;nvidia,tegra186", hwmon, TX2_MAINLINE, 9 + 4),
    ("jetson-tx2", "nvidia,storm;nvidia,tegra186", old_iio, TX2_MODULE, 9),
    ("jetson-xavier-nx", "nvidia,p3509-0000+p3668-0001;nvidia,tegra194", hwmon, NX, 5),
    ("jetson-xavier-nx", "nvidia,p3668-0000;nvidia,tegra194", old_iio, NX, 5),
    ("jetson-agx-xavier", "nvidia,p2972-0000;nvidia,tegra194", hwmon, AGX_XAVIER, 15.75),
    ("jetson-agx-xavier", "nvidia,jetson-xavier;nvidia,tegra194", old_iio, AGX_XAVIER, 15.75),
    ("jetson-orin-nx-nano", ORIN_NANO, hwmon, NX, 5),
    ("jetson-orin-nx-nano", "maker,carrier;nvidia,p3767-0000;nvidia,tegra234", hwmon, NX, 5),
    ("jetson-agx-orin", "nvidia,p3737-0000+p3701-0005;nvidia,tegra234", hwmon, AGX_ORIN, 8 + 2 + 4),
    ("jetson-agx-thor", THOR_KIT, thor, THOR, 20),
    ("jetson-agx-thor", THOR_KIT, thor_unlabelled, THOR, 20),
    ("jetson-agx-thor", "maker,carrier;nvidia,p3834-0008", hwmon, THOR_MODULE, 8 + 4 + 2),
    ("pixel", "google,GS101 Oriole;google,GS101", pixel, PIXEL, 2),
    ("pixel", "google,GS201 CHEETAH;google,GS201", pixel, PIXEL, 2),
    ("pixel", "google,ZUMA AKITA;google,ZUMA", pixel, PIXEL, 2),
    ("pixel", "google,ZUMA PRO TEGU;google,ZUMA PRO", pixel, PIXEL, 2),
]


def tree(listing):
    return {rail["name"]: (rail["subsystem"], rail["parent"]) for rail in listing["rails"]}


@pytest.mark.parametrize(
    "board, compatible, add_meters, rails, total_w",
    BOARDS,
    ids=[f"{case[1].split(';')[0]}-{case[2].__name__}" for case in BOARDS],
)
def test_board_gives_names_parents_and_total(
    agent, sysfs, board, compatible, add_meters, rails, total_w
):
    set_compatible(sysfs, compatible)
    add_meters(sysfs, rails)
    listing = agent.listing()
    assert listing["board"] == board
    assert tree(listing) == {rail[1]: rail[2:] for rail in rails.values()}

    recording = agent.start_recording("-d", "200ms")
    trace = recording.finish()
    expected = {name: watts for watts, name, _, _ in rails.values() if watts}
    assert {name: trace[name].watts for name in expected} == approx(expected, rel=1e-3)
    assert recording.table["total"][1] == approx(total_w, rel=1e-3)
    assert "no rail matches" not in recording.process.err


def test_every_board_file_is_tested_and_documented():
    files = {path.stem for path in ROOT.glob("config/boards/*.conf")}
    assert files == {case[0] for case in BOARDS}
    page = (ROOT / "docs/reference/boards.md").read_text()
    assert [name for name in files if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    "compatible",
    [
        "nvidia,p2371-2180;nvidia,jetson-cv;nvidia,tegra210",
        "nvidia,p3509-0000+p3636-0001;nvidia,tegra186",
        "nvidia,tegra234-vdk;nvidia,tegra234",
        "google,kevin;google,gru;rockchip,rk3399",
    ],
)
def test_related_machines_get_no_board(agent, sysfs, compatible):
    set_compatible(sysfs, compatible)
    hwmon(sysfs, NX)
    listing = agent.listing()
    assert listing["board"] is None
    assert list(tree(listing)) == list(NX)


def test_users_file_overrules_the_board_key_by_key(agent, sysfs):
    set_compatible(sysfs, "nvidia,quill")
    old_iio(sysfs, TX2)
    agent.config.write_text(
        "[rail VDD_MUX]\nname = kit\n[rail gpu]\nsubsystem = Graphics\n[rail wifi]\nparent = none\n"
    )
    rails = tree(agent.listing())
    assert rails["kit"] == ("Input", None) and "carrier" not in rails
    assert rails["carrier_5v"] == ("Carrier", "kit")
    assert rails["gpu"] == ("Graphics", "module")
    assert rails["wifi"] == ("Wi-Fi", None)


def test_user_may_take_a_name_that_the_board_gives(agent, sysfs):
    set_compatible(sysfs, ORIN_NANO)
    hwmon(sysfs, NX)
    agent.config.write_text("[rail VDD_IN]\nname = soc\n[rail VDD_SOC]\nname = core\n")
    assert tree(agent.listing())["core"] == ("SoC", "soc")


def test_board_no_keeps_the_hardware_names(agent, sysfs):
    set_compatible(sysfs, ORIN_NANO)
    hwmon(sysfs, NX)
    agent.config.write_text("[sampling]\nboard = no\n")
    listing = agent.listing()
    assert listing["board"] is None
    assert list(tree(listing)) == list(NX)


def test_rails_may_be_chosen_by_either_name(agent, sysfs):
    set_compatible(sysfs, ORIN_NANO)
    hwmon(sysfs, NX)
    assert list(agent.rails("--rails", "VDD_IN,soc")) == ["module", "soc"]
