# SPDX-License-Identifier: Apache-2.0
"""The driver table gives each channel its meaning: scope, parent and period, or why it is none."""

import pytest
from fixtures.sysfs import i2c, write
from pytest import approx
from test_hwmon import amd_energy, column, count_up, pmbus, reasons, record

CHARGER = "a charger's ADC, whose voltages and currents are at different points"
UNPAIRED = "the driver does not say which voltage goes with this current"
AC = "it is AC, where volts times amps is not power"


def sensors(kind, first, readings):
    """Numbers labelled readings in order."""
    files = {}
    for n, (label, value) in enumerate(readings.items(), first):
        files |= {f"{kind}{n}_label": label, f"{kind}{n}_input": value}
    return files


def packages(sysfs, count):
    for n in range(count):
        sysfs.powercap(f"intel-rapl:{n}", name=f"package-{n}", energy_uj=1)


def bind(sysfs, chip, driver):
    folder = sysfs.root / "bus/platform/drivers" / driver
    folder.mkdir(parents=True)
    write(sysfs.root / "devices" / chip, {"driver": folder})


def test_corsair_total_contains_its_outputs(agent, sysfs):
    watts = {"power total": 300, "power +12v": 270, "power +5v": 20, "power +3.3v": 10}
    files = sensors("power", 1, {label: w * 10**6 for label, w in watts.items()})
    files |= sensors("in", 0, {"v_in": 230000, "v_out +12v": 12000, "v_out +5v": 5000})
    files |= sensors("curr", 1, {"curr in": 1500, "curr +12v": 22500, "curr +5v": 4000})
    sysfs.hwmon("usb1/0003:1B1C:1C07.0001", name="corsairpsu", **files)
    assert column(agent, "parent") == dict.fromkeys(watts, "power total") | {"power total": None}
    assert set(column(agent, "scope").values()) == {"supply"}
    assert reasons(agent) == [AC]
    trace, table = record(agent, "--volts-amps")
    assert trace.watts == approx(watts, rel=1e-3)
    assert table["total"][1] == approx(300, rel=1e-3)
    firsts = {name: values[0] for (name, _), values in trace.counters.items()}
    assert (firsts["power +12v voltage"], firsts["power +12v current"]) == (12, 22.5)


def test_zenergy_cores_lie_within_their_socket(agent, sysfs):
    files = sensors("energy", 1, dict.fromkeys(["Ecore000", "Ecore001", "Esocket0"], 10**9))
    meter = sysfs.hwmon("platform/zenergy.0", name="zenergy", **files)
    steps = {meter / f"energy{n}_input": j * 10**6 for n, j in enumerate([7, 9, 36], 1)}
    joules, table = count_up(agent, steps)
    assert joules == {"Ecore000": 7, "Ecore001": 9, "Esocket0": 36}
    assert table["total"][0] == 36


@pytest.mark.parametrize(
    "chips, sockets, parents",
    [
        (
            {"19": ["cpu1 SVI2_P_Core"], "18": ["cpu0 SVI2_P_Core", "cpu0 SVI2_P_SoC"]},
            2,
            {"cpu0 SVI2_P_Core": 0, "cpu0 SVI2_P_SoC": 0, "cpu1 SVI2_P_Core": 1},
        ),
        (
            {"19": ["SVI2_P_Core"], "18": ["SVI2_P_Core"]},
            2,
            {"SVI2_P_Core@0000:00:18.3": 0, "SVI2_P_Core@0000:00:19.3": 1},
        ),
        (
            {"19": ["cpu0 SVI2_P_Core"], "1d": ["cpu1 SVI2_P_Core"]},
            2,
            {"cpu0 SVI2_P_Core": 0, "cpu1 SVI2_P_Core": 1},
        ),
        ({"18": ["SVI2_P_SoC"], "19": ["SVI2_P_Core"]}, 1, {"SVI2_P_SoC": 0, "SVI2_P_Core": 0}),
    ],
    ids=["labelled", "by address", "four dies a socket", "two dies in one socket"],
)
def test_zenpower_lies_within_its_own_package(agent, sysfs, chips, sockets, parents):
    packages(sysfs, sockets)
    for slot, labels in chips.items():
        files = sensors("power", 1, dict.fromkeys(labels, 10**7))
        sysfs.hwmon(f"pci0000:00/0000:00:{slot}.3", name="zenpower", **files)
    found = {name: parent for name, parent in column(agent, "parent").items() if parent}
    assert found == {name: f"package-{n}" for name, n in parents.items()}


def test_k10temp_pairs_core_and_soc_within_the_package(agent, sysfs):
    files = sensors("in", 0, {"Vcore": 1200, "Vsoc": 1000})
    files |= sensors("curr", 1, {"Icore": 30000, "Isoc": 8000})
    sysfs.hwmon("pci0000:00/0000:00:18.3", name="k10temp", temp1_input=45000, **files)
    assert record(agent)[0].watts == approx({"Vcore": 1.2 * 30, "Vsoc": 1 * 8}, rel=1e-3)
    packages(sysfs, 1)
    assert column(agent, "parent") == {"package-0": None, "Vcore": "package-0", "Vsoc": "package-0"}


def test_zenergy_socket_is_not_added_to_the_dies_that_rapl_shows(agent, sysfs):
    for die in range(2):
        sysfs.powercap(f"intel-rapl:{die}", name=f"package-0-die-{die}", energy_uj=1)
    files = sensors("energy", 1, dict.fromkeys(["Ecore000", "Esocket0"], 10**9))
    sysfs.hwmon("platform/zenergy.0", name="zenergy", **files)
    assert column(agent, "parent")["Ecore000"] == "package-0-die-0"
    assert "Esocket0" not in agent.rails()


def test_second_meter_of_a_socket_lies_below_the_first(agent, sysfs):
    amd_energy(sysfs, cores=0, sockets=2)
    for n in range(2):
        sysfs.hwmon(f"platform/AMDI0097:0{n}", name="amd_hsmp_hwmon", power1_input=90_000_000)
    assert column(agent, "parent") == {
        "Esocket0": None,
        "Esocket1": None,
        "amd_hsmp_hwmon@AMDI0097:00.power1": "Esocket0",
        "amd_hsmp_hwmon@AMDI0097:01.power1": "Esocket1",
    }


def power_meter(sysfs, number, watts, window_ms, oem_info):
    chip = f"LNXSYSTM:00/LNXSYBUS:00/ACPI000D:{number:02}"
    sysfs.hwmon(chip)
    files = dict(name="power_meter", power1_average=watts * 10**6, power1_oem_info=oem_info)
    write(sysfs.root / "devices" / chip, files | {"power1_average_interval": window_ms})


def test_grace_meters_have_their_firmwares_names_and_nest(agent, sysfs):
    kinds = {"Module": (400, None), "Grace": (90, "Module"), "CPU": (60, "Grace")}
    kinds |= {"SysIO": (5, "Grace")}
    parents = {}
    for socket in range(2):
        for kind, (watts, parent) in kinds.items():
            name = f"{kind} Power Socket {socket}"
            power_meter(sysfs, len(parents), watts, 50, name)
            parents[name] = parent and f"{parent} Power Socket {socket}"
    assert column(agent, "parent") == parents
    assert set(column(agent, "update_ns").values()) == {50 * 10**6}
    assert record(agent)[1]["total"][1] == approx(2 * 400, rel=1e-3)


def test_servers_meter_says_that_it_is_a_five_minute_mean(agent, sysfs):
    power_meter(sysfs, 0, 250, 300_000, "Vendor Inc.")
    rail = agent.rails()["power_meter@ACPI000D:00.power1"]
    assert (rail["scope"], rail["average_ns"]) == ("system", 300 * 10**9)
    assert rail["measures"] == "the whole machine, as a mean over 5 min"


@pytest.mark.parametrize("chip", ["power_meter", "amdgpu"])
def test_meter_that_always_reads_zero_makes_the_total_partial(agent, sysfs, live, reader, chip):
    sysfs.powercap("intel-rapl:0", name="package-0", energy_uj=live.new().counter(70).path)
    sysfs.hwmon("platform/chip", name=chip, power1_average=0)
    report = reader.report(agent.record().path)
    assert report["total_parts"]["rails"] == ["package-0"] and report["total"]["partial"]
    assert any("it reads 0 W" in warning for warning in report["warnings"])


def test_apu_that_gives_milliwatts_for_watts_needs_a_gain(agent, sysfs):
    files = sensors("in", 0, {"vddgfx": 1200, "vddnb": 1100}) | sensors("power", 1, {"PPT": 15000})
    sysfs.hwmon("pci0000:00/0000:74:00.0", name="amdgpu", **files)
    refused = agent.run("record", "-d", "100ms", "-o", agent.folder / "trace", status=1)
    assert "set gain = 1000" in refused.err
    agent.config.write_text("[rail PPT]\ngain = 1000\n")
    trace = agent.record()
    assert trace.watts == approx({"PPT": 15}, rel=1e-3) and not trace["PPT"].causes


def test_gpu_that_has_shown_a_real_power_may_round_down_to_zero(agent, sysfs, live):
    power = live.new().text(1_000_000)
    sysfs.hwmon("pci0000:00/0000:03:00.0", name="amdgpu", label="gpu", power1_input=power.path)
    recording = agent.start_recording()
    power.text(0).wait_for_reads(5)
    assert recording.stop()["gpu"].causes == []


@pytest.mark.parametrize("enabled, channel", [(1, "energy1"), (0, "power1")])
def test_ltc4282_is_one_rail_with_its_conversion_time(agent, sysfs, enabled, channel):
    files = sensors("in", 0, {"VSOURCE": 12000, "VDD": 12050, "VGPIO": 900})
    files |= sensors("curr", 1, {"ISENSE": 8333}) | sensors("power", 1, {"Power": 10**8})
    sysfs.hwmon(i2c("1-0044"), name="ltc4282", energy1_input=5, energy1_enable=enabled, **files)
    assert column(agent, "update_ns") == {f"ltc4282@1-0044.{channel}": 65_535_000}


def test_aem_has_counters_in_millijoules_and_its_caps_are_no_rails(agent, sysfs):
    files = dict(name="aem2", energy1_input=9000, energy2_input=8000)
    files |= {f"power{n}_average": 4 * 10**8 for n in range(1, 8)}
    sysfs.hwmon("platform/aem.0")
    write(sysfs.root / "devices/platform/aem.0", files)
    assert column(agent, "step_j") == {f"aem2@aem.0.energy{n}": approx(1e-3) for n in (1, 2)}
    assert reasons(agent) == ["a power cap, not a measurement"] * 5


@pytest.mark.parametrize(
    "chip, scope", [("dps920ab", "supply"), ("tps53679", "board"), ("pmbus", None)]
)
def test_pmbus_supply_is_told_from_a_regulator_by_its_name(agent, sysfs, chip, scope):
    write(pmbus(sysfs, pin=300_000_000, pout1=280_000_000), {"name": chip})
    assert column(agent, "scope") == {"pin": scope, "pout1": scope}
    assert column(agent, "parent") == {"pin": None, "pout1": "pin"}


def test_pmbus_mains_volts_and_amps_are_not_multiplied(agent, sysfs):
    pmbus(sysfs, vin=230_000, iin=1500, vout1=12000, iout1=20000)
    assert record(agent)[0].watts == approx({"vout1": 12 * 20}, rel=1e-3)
    assert reasons(agent) == [AC]


# A chip's name, its files, and each rail's watts and parent.
HWMON_RAILS = {
    "ltc4222": (
        dict(in1_input=12000, in2_input=700, in3_input=5000, curr1_input=100, curr2_input=400),
        {"curr1": (12 * 0.1, None), "curr2": (5 * 0.4, None)},
    ),
    "max5970": (
        dict(in0_input=12000, in1_input=3300, curr1_input=1000, curr2_input=2000),
        {"curr1": (12 * 1, None), "curr2": (3.3 * 2, None)},
    ),
    "nfp": (
        dict(power1_input=20_000_000, power2_input=17_000_000, power3_input=3_000_000),
        {"power1": (20, None), "power2": (17, "power1"), "power3": (3, "power1")},
    ),
    "nzxtsmart2": (
        sensors("in", 0, {"FAN 1 Voltage": 12000, "FAN 2 Voltage": 7000})
        | sensors("curr", 1, {"FAN 1 Current": 100, "FAN 2 Current": 50}),
        {"FAN 1 Voltage": (12 * 0.1, None), "FAN 2 Voltage": (7 * 0.05, None)},
    ),
    "d5005bmc_hwmon": (
        sensors("in", 0, {"FPGA Core Voltage": 900, "12v AUX Voltage": 12000})
        | sensors("curr", 1, {"FPGA Core Current": 20000, "12v AUX Current": 3000}),
        {"12v AUX Voltage": (12 * 3, None)},
    ),
    "occ": (
        sensors("power", 1, {"0_system": 9 * 10**8, "0_proc": 2 * 10**8, "0_vdd": 10**8}),
        {"0_system": (900, None), "0_proc": (200, "0_system"), "0_vdd": (100, "0_proc")},
    ),
}


@pytest.mark.parametrize("chip", HWMON_RAILS)
def test_row_pairs_and_nests_a_chips_sensors(agent, sysfs, chip):
    files, rails = HWMON_RAILS[chip]
    sysfs.hwmon(None, name=chip, **files)
    prefix = f"{chip}."
    watts = {name.removeprefix(prefix): w for name, w in record(agent)[0].watts.items()}
    assert watts == approx({name: w for name, (w, _) in rails.items()}, rel=1e-3)
    parents = [name and name.removeprefix(prefix) for name in column(agent, "parent").values()]
    assert parents == [parent for _, parent in rails.values()]


HWMON_NON_RAILS = {
    "steamdeck_hwmon": (
        sensors("in", 0, {"PD Contract Voltage": 20000})
        | sensors("curr", 1, {"PD Contract Current": 3000}),
        ["a USB-PD contract: what the charger offers, not what flows"],
    ),
    "sfp_eth3": (
        sensors("in", 0, {"VCC": 3300})
        | sensors("curr", 1, {"bias": 6})
        | sensors("power", 1, {"TX_power": 560, "RX_power": 410}),
        ["the power of the light in the fibre, not a load"] * 2
        + ["the laser's bias current, not the module's supply"],
    ),
    "highflownext": (
        sensors("power", 1, {"Dissipated power": 250_000_000}),
        ["the heat that the coolant carries, not a load"],
    ),
    "acpi_fan": (
        dict(fan1_input=1200, power1_input=800_000),
        ["a rating from the firmware's table of fan speeds, not a measurement"],
    ),
    "ltc2990": (
        dict(in0_input=3300, curr1_input=9000, temp3_input=40000),
        ["its voltage pins may be wired to anything"],
    ),
    "unknown": (sensors("in", 0, {"battery": 4000}) | sensors("curr", 1, {"usb": 500}), [UNPAIRED]),
}


@pytest.mark.parametrize("chip", HWMON_NON_RAILS)
def test_hwmon_chip_with_no_rail_says_why(agent, sysfs, chip):
    files, expected = HWMON_NON_RAILS[chip]
    sysfs.hwmon("platform/chip", name=chip, **files)
    assert (agent.rails(), reasons(agent)) == ({}, expected)


def test_unknown_chip_is_recorded_with_no_scope_and_a_guess_says_so(agent, sysfs):
    sysfs.meter("power", 2_000_000)
    sysfs.hwmon(None, name="single", label="pair", in0_input=5000, curr1_input=100)
    assert column(agent, "scope") == {"power": None, "pair": None}
    assert "assumed to belong together" in column(agent, "measures")["pair"]
    assert record(agent)[0].watts == approx({"power": 2, "pair": 5 * 0.1}, rel=1e-3)


@pytest.mark.parametrize(
    "add, files, words",
    [
        ("hwmon", dict(in1_input=230_000, curr1_input=1000), "if that is AC"),
        ("hwmon", dict(in1_input=54_000, curr1_input=1000), None),
        ("iio", dict(in_voltage0_raw=512, in_current0_raw=300), "raw counts with no scale"),
        ("iio", dict(in_power0_raw=512, in_power_scale=2), None),
    ],
    ids=["mains", "rack bus", "counts", "scaled"],
)
def test_unknown_chip_that_may_not_give_watts_gets_a_warning(agent, sysfs, add, files, words):
    getattr(sysfs, add)(i2c("1-0058"), name="novel", **files)
    messages = [event["message"] for event in agent.record().named("warning")]
    found = {message for message in messages if "its chip" in message}
    assert [words in message for message in found] == ([True] if words else [])


def test_unknown_charger_gets_a_warning(agent, sysfs):
    sysfs.power_supply("novel", type="USB", online=1, voltage_now=5 * 10**6, current_now=2 * 10**6)
    assert "may show a limit" in agent.record().named("warning")[0]["message"]


def test_other_ina3221_beside_a_jetson_is_not_put_within_its_input(agent, sysfs):
    for address, labels in {"1-0040": ["VDD_IN", "EXTRA"], "7-0040": ["MOTOR"]}.items():
        files = sensors("in", 1, dict.fromkeys(labels, 5000))
        files |= {f"curr{n + 1}_input": 100 for n in range(len(labels))}
        sysfs.hwmon(i2c(address), name="ina3221", **files)
    assert column(agent, "parent") == {"VDD_IN": None, "EXTRA": "VDD_IN", "MOTOR": None}
    assert "total" not in record(agent)[1]


def raw(*channels, scale="1.5"):
    files = {f"in_{channel}_raw": 1000 for channel in channels}
    return files | ({f"in_{channel}_scale": scale for channel in channels} if scale else {})


AXP22X = raw("voltage0", "voltage1", "current1", "current2", "temp")
MRFLD = raw("voltage0", "resistance1", "current2", "temp3", scale=None)
CCS811 = raw("current", "voltage", "concentration_co2", "concentration_voc")

IIO_NON_RAILS = {
    "axp22x": ("axp22x-adc", AXP22X, [CHARGER] * 2),
    "mrfld": ("mrfld_bcove_adc", MRFLD, ["its driver gives raw counts, with no scale"]),
    "like axp22x": ("adc", AXP22X, [UNPAIRED] * 2),
    "like mrfld": ("adc", MRFLD, [UNPAIRED]),
    "like ccs811": ("sensor", CCS811, [UNPAIRED]),
    "differential": ("adc", raw("voltage0-voltage1", "current0"), [UNPAIRED]),
    "no scale": (
        "adc",
        raw("voltage0_usb", "current1") | raw("current0_usb", scale=None),
        ["it has raw counts, but no scale", UNPAIRED],
    ),
    "other names": ("adc", raw("voltage0_battery", "current0_usb"), [UNPAIRED]),
    "AC": ("adc", raw("voltage0", "current0", "altvoltage0_rms", "altcurrent0_rms"), [AC] * 2),
    "radio": ("adc", raw("current0_i"), ["it is one part of a radio signal, not a load"]),
    "no voltage": ("adc", raw("current0_supply"), ["it measures current but no voltage"]),
}


@pytest.mark.parametrize("chip, files, expected", IIO_NON_RAILS.values(), ids=IIO_NON_RAILS)
def test_iio_chip_with_no_rail_says_why(agent, sysfs, chip, files, expected):
    sysfs.iio(i2c("1-0034"), name=chip, **files)
    assert (agent.rails(), reasons(agent)) == ({}, expected)


def test_chip_named_by_its_address_is_known_by_its_driver(agent, sysfs):
    sysfs.iio(i2c("1-0040"), name="1-0040", **raw("current_heater", "temp", "humidityrelative"))
    bind(sysfs, i2c("1-0040"), "si7020")
    assert reasons(agent) == ["the setting of its heater, not a measurement"]


def test_air_sensor_is_never_read(agent, sysfs, live):
    slow = live.new().text(20, delay_ms=1000)
    files = CCS811 | dict.fromkeys(["in_current_raw", "in_voltage_raw"], slow.path)
    sysfs.iio(i2c("1-005a"), name="ccs811", **files)
    sysfs.meter("dut", 2_000_000, i2c("1-0040"))
    assert record(agent)[0].watts == approx({"dut": 2}, rel=1e-3)
    assert reasons(agent)[0].startswith("an air sensor")
    assert slow.reads == 0


def test_ade9000_is_its_active_power_and_asks_for_a_gain(agent, sysfs):
    files = raw("voltage0", "current0", "altvoltage0_rms", "altcurrent0_rms")
    files |= raw("power0_reactive", "power0_apparent", "power0_active", scale="0.25")
    files |= raw("energy0_active", "energy0_reactive", scale=None) | {"in_power0_powerfactor": 1}
    sysfs.iio("platform/spi0/spi0.0", name="ade9000", **files)
    assert reasons(agent) == ["reactive and apparent power are not consumed"] * 3 + [AC] * 2
    recording = agent.start_recording("-d", "300ms")
    assert recording.finish().watts == approx({"ade9000@spi0.0.power0_active": 0.25}, rel=1e-3)
    assert "share of full scale" in recording.process.err


def test_iio_counter_steps_by_its_scale(agent, sysfs):
    sysfs.iio(i2c("1-0040"), name="meter", label="rail", **raw("energy0", scale="0.25"))
    assert column(agent, "step_j") == {"rail": 0.25}
