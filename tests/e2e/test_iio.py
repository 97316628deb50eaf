# SPDX-License-Identifier: Apache-2.0
"""IIO channels make the right rails, in the ABI's units or in their driver's own."""

import errno

import pytest
from fixtures.sysfs import i2c, overwrite
from pytest import approx

INA226 = dict(
    name="ina226",
    in_voltage0_raw=2000,
    in_voltage0_scale="0.002500000",
    in_voltage1_raw=9600,
    in_voltage1_scale="1.250000000",
    in_power2_raw=964,
    in_power2_scale="6.250000000",
    in_current3_raw=2000,
    in_current3_scale="0.250000000",
    in_shunt_resistor="0.010000000",
    in_oversampling_ratio=4,
    in_sampling_frequency=114,
    in_allow_async_readout=0,
    in_voltage0_integration_time="0.001100",
    in_voltage1_integration_time="0.001100",
)
RTQ6056 = dict(
    name="rtq6056",
    in_voltage0_raw=2000,
    in_voltage0_scale="0.002500000",
    in_voltage0_label="Vshunt",
    in_voltage1_raw=9600,
    in_voltage1_scale="1.250000000",
    in_voltage1_label="Vbus",
    in_power2_raw=241,
    in_power2_scale=25,
    in_power2_label="Power",
    in_power2_sampling_frequency=28,
    in_current3_raw=500,
    in_current3_label="Current",
    oversampling_ratio=16,
)
PAC1921 = dict(
    name="pac1921",
    in_voltage0_raw=384,
    in_voltage0_scale="31.280547409",
    in_voltage0_label="vbus",
    in_voltage1_raw=51,
    in_voltage1_scale="0.097751710",
    in_voltage1_label="vsense",
    in_current_raw=51,
    in_current_scale="9.775171000",
    in_current_label="current",
    in_power_raw=19,
    in_power_scale="312.805474090",
    in_power_label="power",
    oversampling_ratio=1,
    sampling_frequency=366,
)
MAX9611 = dict(
    name="max9611",
    in_temp_raw=60,
    in_temp_scale="480.076812289",
    in_voltage0_input="5.000000",
    in_voltage1_raw=857,
    in_voltage1_scale=14,
    in_voltage1_offset=1,
    in_shunt_resistor="0.010000",
    in_current_input="500.000000",
    in_power_input="6012.500000",
)


def ina3221x(*rails):
    files = dict(name="ina3221x", running_mode=1)
    for n, (label, mw) in enumerate(rails):
        files |= {f"rail_name_{n}": label, f"in_power{n}_input": mw, f"in_voltage{n}_input": 5000}
        files |= {f"in_current{n}_input": mw // 5, f"crit_current_limit_{n}": "32760 ma"}
        files |= {f"in_power{n}_trigger_input": 0, f"in_current{n}_trigger_input": 0}
    return files


def pac(name, *labels, power_scale="1.192100000", energy_scale="1.192100000"):
    """Shunts of 10 milliohms, at 12 V and 0.5 A."""
    files = dict(name=name, in_sampling_frequency=1024)
    for n, label in enumerate(labels, 1):
        channels = [
            (f"energy{n}", "raw", 2**33, energy_scale, "ENERGY"),
            (f"power{n}", "raw", 5_033_165, power_scale, "POWER"),
            (f"voltage{n}", "raw", 24576, "0.488281250", "VBUS"),
            (f"current{n}", "raw", 3277, "0.152500000", "IBUS"),
            (f"voltage{n + 4}", "mean_raw", 24576, "0.488281250", "VBUS_AVG"),
            (f"current{n + 4}", "mean_raw", 3277, "0.152500000", "IBUS_AVG"),
        ]
        for stem, item, raw, scale, suffix in channels:
            files |= {f"in_{stem}_{item}": raw, f"in_{stem}_scale": scale}
            files |= {f"in_{stem}_label": f"{label}_{suffix}_{n}"}
        files |= {f"in_energy{n}_en": 1, f"in_shunt_resistor{n}": 10000}
    return files


def without(files, prefix):
    return {name: value for name, value in files.items() if not name.startswith(prefix)}


def generic(**files):
    return dict(name="adc", label="rail") | files


# A device's files, and its rails' watts. test_iiod.py reads the same devices through iiod.
DEVICES = {
    "ina226": (INA226 | {"label": "rail"}, {"rail": 964 * 6.25e-3}),
    "ina219": (
        INA226 | dict(name="ina219", label="rail", in_power2_raw=301, in_power2_scale="20.0"),
        {"rail": 301 * 20e-3},
    ),
    "ina226 in reverse": (
        INA226 | dict(label="rail", in_current3_raw=-2000),
        {"rail": 0, "rail.reverse": 964 * 6.25e-3},
    ),
    "rtq6056": (RTQ6056 | {"label": "rail"}, {"rail": 241 * 25e-3}),
    "pac1921": (PAC1921 | {"label": "rail"}, {"rail": 19 * 312.805e-3}),
    "max9611": (MAX9611 | {"label": "rail"}, {"rail": 6012.5e-3}),
    "ina3221x": (
        ina3221x(("POM_5V_IN", 2500), ("POM_5V_GPU", 400), ("POM_5V_CPU", 800)),
        {"POM_5V_IN": 2.5, "POM_5V_GPU": 0.4, "POM_5V_CPU": 0.8},
    ),
    "pac1934 with its counter off": (
        pac("pac1931", "VDD_POWER_IN") | {"in_energy1_en": 0},
        {"VDD_POWER_IN": 5_033_165 * 1.1921e-6},
    ),
    "pac1934 corrected, with its counter off": (
        pac("pac1931", "rail", power_scale="0.001192100") | {"in_energy1_en": 0},
        {"rail": 5_033_165 * 0.0011921e-3},
    ),
    "pac1944 with no counter": (
        without(pac("pac1941", "rail", power_scale="0.0002"), "in_energy"),
        {"rail": 5_033_165 * 0.0002e-3},
    ),
    "no scale": (generic(in_power0_raw=1500), {"rail": 1.5}),
    "own offset and scale": (
        generic(in_power0_raw=1000, in_power0_offset=-200, in_power0_scale="2.500000"),
        {"rail": (1000 - 200) * 2.5e-3},
    ),
    "shared offset and scale": (
        generic(in_power0_raw=1000, in_power1_raw=500, in_power_offset="0.5", in_power_scale=4),
        {"rail.power0": 1000.5 * 4e-3, "rail.power1": 500.5 * 4e-3},
    ),
    "own scale before shared": (
        generic(in_power0_raw=100, in_power0_scale=7, in_power1_raw=100, in_power_scale=3),
        {"rail.power0": 100 * 7e-3, "rail.power1": 100 * 3e-3},
    ),
    "processed takes no scale": (
        generic(in_power0_input="1250.5", in_power0_raw=7, in_power0_scale=100),
        {"rail": 1.2505},
    ),
    "mean": (generic(in_power0_mean_raw=300, in_power0_scale=5), {"rail": 300 * 5e-3}),
    "channel label before the device's": (
        generic(in_power0_raw=1000, in_power0_label="cpu", out_power1_raw=9000),
        {"cpu": 1},
    ),
    "voltage and current": (
        generic(
            in_voltage0_raw=2000,
            in_voltage0_offset=48,
            in_voltage0_scale="2.5",
            in_current0_raw=100,
            in_current0_scale=3,
        ),
        {"rail": (2000 + 48) * 2.5e-3 * 100 * 3e-3},
    ),
    "voltage and current by label": (
        generic(
            in_voltage0_input=3300,
            in_voltage1_input=5000,
            in_voltage1_label="usb",
            in_current0_input=400,
            in_current0_label="usb",
        ),
        {"usb": 5 * 0.4},
    ),
    "extended names": (
        generic(
            in_voltage0_raw=900,
            in_voltage3_supply_raw=2500,
            in_voltage_scale=2,
            in_current0_supply_raw=100,
            in_current0_supply_offset=20,
            in_current0_supply_scale=3,
        ),
        {"supply": 2500 * 2e-3 * (100 + 20) * 3e-3},
    ),
    "modifier": (
        generic(in_power0_active_raw=400, in_power0_apparent_raw=500, in_power_scale=10),
        {"rail": 400 * 10e-3},
    ),
    "differential voltage by label": (
        generic(in_voltage0_input=7, in_current0_input=250)
        | {"in_voltage1-voltage2_raw": 3000, "in_voltage-voltage_scale": 4}
        | {"in_voltage1-voltage2_label": "motor", "in_current0_label": "motor"},
        {"motor": 3000 * 4e-3 * 0.25},
    ),
    "scale shared by all inputs": (generic(in_power0_raw=300, in_scale=5), {"rail": 300 * 5e-3}),
    "da9150": (
        dict(
            name="da9150-gpadc",
            in_voltage0_input=1800,
            in_current4_ibus_input=900,
            in_voltage5_vbus_input=5000,
            in_voltage6_vsys_input=4100,
        ),
        {"vbus": 5 * 0.9},
    ),
}


@pytest.mark.parametrize("files, watts", DEVICES.values(), ids=DEVICES)
def test_watts(agent, sysfs, files, watts):
    sysfs.iio(i2c("1-0040"), **files)
    assert agent.record(duration="200ms").watts == approx(watts, rel=1e-3)


def test_labels_that_only_name_a_quantity_do_not_name_a_rail(agent, sysfs):
    sysfs.iio(i2c("1-0040"), **RTQ6056)
    sysfs.iio(i2c("1-004c"), **PAC1921)
    sysfs.iio(i2c("1-0010"), **pac("pac1932", "(null)", "(null)"))
    assert {name: rail["method"] for name, rail in agent.rails().items()} == {
        "rtq6056@1-0040.power2": "power",
        "pac1921@1-004c.power": "power",
        "pac1932@1-0010.energy1": "counter",
        "pac1932@1-0010.energy2": "counter",
    }


def test_old_jetson_input_is_the_total(agent, sysfs):
    sysfs.iio(i2c("6-0040"), **DEVICES["ina3221x"][0])
    sysfs.iio(i2c("6-0041"), **ina3221x(("NC", 0), ("VDD_WIFI", 100)))
    children = dict.fromkeys(["POM_5V_GPU", "POM_5V_CPU", "VDD_WIFI"], "POM_5V_IN")
    parents = {name: rail["parent"] for name, rail in agent.rails().items()}
    assert parents == {"POM_5V_IN": None} | children
    recording = agent.start_recording("-d", "200ms")
    recording.finish()
    assert recording.table["total"][1] == approx(2.5, rel=1e-3)


@pytest.mark.parametrize(
    "files, before, after, joules",
    [
        (pac("pac1934", "rail", "b", "c", "d"), 2**33, 2**33 + 10**6, 10**6 * 1.1921e-6),
        (
            pac("pac1934", "rail", power_scale="0.001192100", energy_scale="0.000001192"),
            2**33,
            2**33 + 10**6,
            10**6 * 0.000001192,
        ),
        (
            without(pac("pac1944", "rail", energy_scale="83819.031715"), "in_energy1_label"),
            "4.250000000",
            "4.262500000",
            0.0125 * 83819.031715e-3,
        ),
        (generic(in_energy1_scale="0.001"), 5000, 7500, 2500 * 0.001),
    ],
    ids=["pac1934", "pac1934 corrected to the ABI", "pac1944", "ABI"],
)
def test_joules(agent, sysfs, files, before, after, joules):
    device = sysfs.iio(i2c("1-0010"), **(files | {"in_energy1_raw": before}))
    recording = agent.start_recording()
    overwrite(device / "in_energy1_raw", after)
    assert recording.stop()["rail"].joules == approx(joules, abs=2e-6)


def test_pac1934_counter_that_falls_is_reverse_flow(agent, sysfs):
    device = sysfs.iio(i2c("1-0010"), **pac("pac1931", "pack"))
    recording = agent.start_recording()
    overwrite(device / "in_energy1_raw", 2**33 - 10**6)
    joules = {rail.name: rail.joules for rail in recording.stop().rails}
    assert joules == approx({"pack": 0, "pack.reverse": 1.1921}, abs=2e-6)


def test_pac1934_counter_that_is_zeroed_is_not_reverse_flow(agent, sysfs, live):
    counter = live.new().text(2**33)
    sysfs.iio(i2c("1-0010"), **(pac("pac1931", "rail") | {"in_energy1_raw": counter.path}))
    recording = agent.start_recording("--rate", 100)
    counter.text(0).wait_for_reads(4)
    counter.text(10**6).wait_for_reads(4)
    (rail,) = recording.stop().rails
    assert (rail.joules, rail.causes) == (approx(1.1921, abs=2e-6), ["reset"])


@pytest.mark.parametrize(
    "files, file, fail, cause",
    [
        (pac("pac1944", "rail"), "in_energy1_raw", lambda file: file.text(""), "no_data"),
        (PAC1921, "in_power_raw", lambda file: file.error(errno.EBUSY), "read_error"),
        (INA226, "in_power2_raw", lambda file: file.text("nan"), "bad_value"),
    ],
    ids=["pac1944 on a bus error", "pac1921 while it integrates", "not a number"],
)
def test_read_without_a_value_is_a_gap(agent, sysfs, live, files, file, fail, cause):
    raw = live.new().text(19)
    sysfs.iio(i2c("1-0010"), **(files | {file: raw.path}))
    recording = agent.start_recording("--rate", 100)
    fail(raw).wait_for_reads(4)
    raw.text(19).wait_for_reads(4)
    assert [rail.causes for rail in recording.stop().rails] == [[cause]]


def test_scale_that_changes_while_recording_is_followed(agent, sysfs, live):
    raw, scale = live.new().text(1000), live.new().text(2)
    sysfs.iio(i2c("1-0040"), **generic(in_power0_raw=raw.path, in_power0_scale=scale.path))
    recording = agent.start_recording()
    raw.wait_for_reads(3)
    scale.text(5).wait_for_reads(1)
    raw.wait_for_reads(5)
    rail = recording.stop()["rail"]
    times, uj = rail.times, rail.energies_uj
    assert (uj[2] - uj[0]) * 1e3 / (times[2] - times[0]) == approx(1000 * 2e-3, rel=1e-3)
    assert (uj[-1] - uj[-3]) * 1e3 / (times[-1] - times[-3]) == approx(1000 * 5e-3, rel=1e-3)


def test_new_scale_does_not_turn_a_counters_past_into_energy(agent, sysfs, live):
    raw, scale = live.new().text(10_000), live.new().text("0.001")
    sysfs.iio(i2c("1-0040"), **generic(in_energy0_raw=raw.path, in_energy0_scale=scale.path))
    recording = agent.start_recording()
    scale.text("0.002").wait_for_reads(1)
    raw.wait_for_reads(3)
    raw.text(10_500).wait_for_reads(3)
    rail = recording.stop()["rail"]
    assert (rail.joules, rail.causes) == (500 * 0.002, ["reset"])


@pytest.mark.parametrize(
    "files, expected",
    [
        (
            dict(name="mma9553", in_energy_raw=12, in_energy_scale=4184, in_steps_input=900),
            ["a step counter: its energy is the wearer's"],
        ),
        (
            dict(name="ads1015", in_voltage0_raw=1, in_voltage1_raw=2, in_voltage_scale=2),
            ["it measures voltage but no current"],
        ),
        (
            dict(name="axp20x", in_voltage0_raw=1, in_voltage1_raw=2, in_current0_raw=3),
            ["the driver does not say which voltage goes with this current"],
        ),
        (dict(name="dac", out_voltage0_raw=1, out_current0_raw=2), []),
        (dict(name="bmi160", in_accel_x_raw=1, in_temp_raw=2), []),
    ],
    ids=lambda value: value["name"] if isinstance(value, dict) else "",
)
def test_device_that_measures_no_rail(agent, sysfs, files, expected):
    sysfs.iio(i2c("1-0048"), **files)
    (sysfs.root / "bus/iio/devices/trigger0").mkdir()
    listing = agent.listing()
    assert listing["rails"] == []
    assert [skipped["reason"] for skipped in listing["skipped"]] == expected


@pytest.mark.parametrize(
    "files, period_ms",
    [
        (INA226, 10),
        (INA226 | {"in_sampling_frequency": 4}, 250),
        (RTQ6056, 40),
        (PAC1921 | {"sampling_frequency": 10}, 100),
        (pac("pac1931", "rail"), 70),
    ],
    ids=["faster than the default", "ina226", "rtq6056", "pac1921", "pac1934"],
)
def test_default_rate_is_no_faster_than_the_meter(agent, sysfs, files, period_ms):
    sysfs.iio(i2c("1-0040"), **files)
    (rail,) = agent.record(duration="50ms").rails
    assert rail.description["period_ns"] == period_ms * 10**6
