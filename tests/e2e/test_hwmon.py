# SPDX-License-Identifier: Apache-2.0
"""Each hwmon driver's files, laid out as the driver does, make the right rails."""

import errno
import os

import pytest
from fixtures.sysfs import i2c, overwrite, write
from fixtures.system import WITHOUT_PRIVILEGE, now_ns
from pytest import approx

GPU = "pci0000:00/0000:03:00.0"

# 12 V and 0.5 A. The power is a little off their product, to show which was read.
INA2XX = dict(
    in0_input=5,
    in0_crit=81,
    in0_lcrit=0,
    in1_input=12000,
    in1_crit=40000,
    in1_crit_alarm=0,
    curr1_input=500,
    power1_input=6_025_000,
    power1_crit=90_000_000,
    shunt_resistor=10000,
)
AMDGPU = dict(
    name="amdgpu",
    in0_input=850,
    in0_label="vddgfx",
    power1_label="PPT",
    temp1_input=45000,
    power1_cap=150_000_000,
    power1_cap_max=180_000_000,
    power1_cap_min=0,
    freq1_input=300_000_000,
)


def ina3221(sysfs, address, *channels, **more):
    """A channel is a label, millivolts and milliamps, or None if it is disabled."""
    files = dict(name="ina3221", in7_label="sum of shunt voltages", in7_input=9000, samples=1)
    files |= dict(curr4_input=1800, curr4_crit=131040, update_interval=7)
    for n, channel in enumerate(channels, 1):
        label, mv, ma = channel or (None, 0, 0)
        files |= {f"in{n}_label": label} if label else {}
        files |= {f"in{n}_input": mv, f"in{n}_enable": int(bool(channel)), f"curr{n}_input": ma}
        files |= {f"in{n + 3}_input": 5 * ma, f"shunt{n}_resistor": 5000, f"curr{n}_max": 32760}
    return sysfs.hwmon(i2c(address), **(files | more))


def pmbus(sysfs, **readings):
    """Numbers each type's labels in order, as the PMBus core does. `_` stands for a dot."""
    files, counts = {"name": "tps53679"}, {}
    for label, value in readings.items():
        kind = {"v": "in", "i": "curr", "p": "power"}[label[0]]
        counts[kind] = counts.get(kind, 0) + 1
        stem = f"{kind}{counts[kind]}"
        files |= {f"{stem}_label": label.replace("_", "."), f"{stem}_input": value}
        files |= {f"{stem}_max": 2 * value, f"{stem}_max_alarm": 0}
    return sysfs.hwmon(i2c("3-0058"), **files)


def column(agent, key):
    return {name: rail[key] for name, rail in agent.rails().items()}


def reasons(agent):
    return [skipped["reason"] for skipped in agent.listing()["skipped"]]


def record(agent, *flags):
    recording = agent.start_recording("-d", "200ms", *flags)
    return recording.finish(), recording.table


def count_up(agent, steps_uj):
    """Records while each counter file makes one step."""
    recording = agent.start_recording()
    for path, step in steps_uj.items():
        overwrite(path, int(path.read_text()) + step)
    return {rail.name: rail.joules for rail in recording.stop().rails}, recording.table


@pytest.mark.parametrize(
    "chip", ["ina219", "ina220", "ina226", "ina230", "ina231", "ina260", "ina237", "ina238"]
)
def test_ina2xx_is_one_rail_from_its_power(agent, sysfs, chip):
    sysfs.hwmon(i2c("1-0040"), name=chip, **INA2XX)
    trace, _ = record(agent)
    assert trace.watts == approx({f"{chip}@1-0040.power1": 6.025}, rel=1e-3)
    assert trace.rails[0].description["method"] == "power"


def test_ina2xx_takes_the_direction_of_its_unsigned_power_from_the_current(agent, sysfs):
    sysfs.hwmon(i2c("1-0040"), name="ina226", label="pack", **(INA2XX | {"curr1_input": -500}))
    assert record(agent)[0].watts == approx({"pack": 0, "pack.reverse": 6.025}, rel=1e-3)


@pytest.mark.parametrize("gain", [1, -1])
def test_ina2xx_is_not_asked_for_a_direction_that_is_configured(agent, sysfs, live, gain):
    current = live.new().text(500 * gain)
    files = INA2XX | {"curr1_input": current.path}
    sysfs.hwmon(i2c("1-0040"), name="ina226", label="load", **files)
    agent.config.write_text(f"[rail *]\nbidirectional = no\ngain = {gain}\n")
    agent.rails()
    reads_to_find_it = current.reads
    assert record(agent)[0].watts == approx({"load": 6.025}, rel=1e-3)
    assert current.reads == 2 * reads_to_find_it
    agent.config.write_text("[rail *]\nbidirectional = no\n[rail load]\nbidirectional = yes\n")
    assert ("load.reverse" in record(agent)[0].names) == (gain < 0)


def test_ina2xx_direction_follows_the_current_through_a_pause(agent, sysfs, live):
    power, current = live.new().text(6_000_000), live.new().text(500)
    files = INA2XX | {"power1_input": power.path, "curr1_input": current.path}
    sysfs.hwmon(i2c("1-0040"), name="ina226", label="pack", **files)
    recording = agent.start_recording()
    power.text(0).wait_for_reads(2)
    reads = current.reads
    current.text(-500)
    power.wait_for_reads(15)
    assert current.reads == reads
    paused_ns = now_ns()
    power.text(6_000_000).wait_for_reads(4)
    trace = recording.stop()
    assert trace["pack"].joules_at(paused_ns) == trace["pack"].energies_uj[-1] / 1e6
    assert trace["pack.reverse"].joules > 0


@pytest.mark.parametrize(
    "chip, milliamps, flags",
    [
        ("ina226", 500, ["--volts-amps"]),
        ("ina3221", 500, ["--volts-amps"]),
        ("ina3221", 0, ["--volts-amps"]),
        ("ina3221", 0, []),
    ],
)
def test_a_sample_reads_what_it_needs_once(agent, sysfs, live, chip, milliamps, flags):
    voltage, current = live.new().text(12000), live.new().text(milliamps)
    files = dict(in1_input=voltage.path, curr1_input=current.path)
    files |= dict(power1_input=6_000_000) if chip == "ina226" else {}
    sysfs.hwmon(i2c("1-0040"), name=chip, label="dut", **files)
    recording = agent.start_recording("--rate", 50, *flags)
    current.wait_for_reads(20)
    trace = recording.stop()
    assert trace["dut"].watts == approx(12 * milliamps / 1000, rel=1e-4)
    assert set(trace.counters.get(("dut voltage", "V"), [])) == ({12} if flags else set())
    # The files are also read when they are found.
    assert voltage.reads == approx(current.reads if flags else 0, abs=2)


def test_ina238_is_read_once_for_each_of_its_averages(agent, sysfs):
    sysfs.hwmon(i2c("1-0040"), name="ina238", label="rail", **INA2XX)
    assert record(agent)[0]["rail"].description["period_ns"] == 50 * 10**6


def test_sy24655_average_is_never_read_since_a_read_clears_it(agent, sysfs, live):
    average = live.new().text(1_000_000)
    sysfs.hwmon(i2c("1-0040"), name="sy24655", label="rail", power1_average=average.path, **INA2XX)
    assert record(agent)[0].watts == approx({"rail": 6.025}, rel=1e-3)
    assert average.reads == 0


@pytest.mark.parametrize("chip", ["ina228", "ina700", "ina780", "sq52206"])
def test_ina238_family_prefers_its_counter(agent, sysfs, chip):
    meter = sysfs.hwmon(i2c("1-0040"), name=chip, label="rail", energy1_input=2**33, **INA2XX)
    joules, _ = count_up(agent, {meter / "energy1_input": 1_500_000})
    assert joules == {"rail": 1.5}


def test_ina238_wrap_has_no_known_range_so_it_is_a_reset(agent, sysfs, live):
    counter = live.new().text(2**40 * 3200 - 1_000_000)
    sysfs.hwmon(i2c("1-0040"), name="ina228", label="rail", energy1_input=counter.path, **INA2XX)
    recording = agent.start_recording()
    counter.text(500_000).wait_for_reads(4)
    counter.text(750_000).wait_for_reads(4)
    rail = recording.stop()["rail"]
    assert (rail.joules, rail.causes) == (0.75 - 0.5, ["reset"])


def test_counter_that_overflows_a_32_bit_long_loses_nothing(agent, sysfs):
    meter = sysfs.hwmon(None, name="scmi_sensors", energy1_label="soc", energy1_input=2**31 - 400)
    joules, _ = count_up(agent, {meter / "energy1_input": 1000 - 2**32})
    assert joules == {"soc": 1000e-6}


def test_ina3221_pairs_three_channels_and_never_the_shunts_or_sums(agent, sysfs):
    ina3221(sysfs, "1-0040", ("A", 5000, 400), ("B", 3304, 1000), (None, 1800, 200))
    trace, table = record(agent)
    expected = {"A": 5 * 0.4, "B": 3.304 * 1, "ina3221@1-0040.in3": 1.8 * 0.2}
    assert trace.watts == approx(expected, rel=1e-3)
    assert table["total"][1] == approx(sum(expected.values()), rel=1e-3)
    assert set(column(agent, "method").values()) == {"voltage_current"}


def test_no_current_beside_a_garbage_voltage_is_unknown_and_not_zero(agent, sysfs):
    ina3221(sysfs, "1-0040", ("broken", 2**32 - 1, 0), ("off", 5000, 0), ("on", 5000, 400))
    trace = agent.record()
    assert {(gap["rail"], gap["cause"]) for gap in trace.named("gap")} == {("broken", "bad_value")}
    assert "broken" not in trace.names
    assert trace["off"].joules == 0 < trace["off"].seconds


def test_jetson_orin_nx_input_contains_the_other_rails(agent, sysfs):
    channels = ("VDD_IN", 5000, 1060), ("VDD_CPU_GPU_CV", 5000, 155), ("VDD_SOC", 5000, 285)
    ina3221(sysfs, "1-0040", *channels)
    parents = {"VDD_IN": None, "VDD_CPU_GPU_CV": "VDD_IN", "VDD_SOC": "VDD_IN"}
    assert column(agent, "parent") == parents
    assert record(agent)[1]["total"][1] == approx(5 * 1.06, rel=1e-3)
    assert record(agent, "--rails", "!VDD_IN")[1]["total"][1] == approx(5 * 0.44, rel=1e-3)


def test_jetson_agx_orin_has_no_input_rail_and_some_unused_channels(agent, sysfs):
    channels = ("VDD_GPU_SOC", 20000, 120), ("VDD_CPU_CV", 20000, 40), ("VIN_SYS_5V0", 5000, 600)
    ina3221(sysfs, "1-0040", *channels)
    ina3221(sysfs, "1-0041", ("NC", 0, 0), ("VDDQ_VDD2_1V8AO", 5000, 100), None)
    assert column(agent, "parent") == {
        "VDD_GPU_SOC": None,
        "VDD_CPU_CV": None,
        "VIN_SYS_5V0": None,
        "VDDQ_VDD2_1V8AO": "VIN_SYS_5V0",
    }
    assert reasons(agent) == [
        "labelled NC: not connected",
        "disabled; write 1 to in3_enable to use it",
    ]
    assert record(agent)[1]["total"][1] == approx(20 * 0.12 + 20 * 0.04 + 5 * 0.6, rel=1e-3)


def test_label_that_only_contains_nc_is_a_rail(agent, sysfs):
    ina3221(sysfs, "1-0040", ("VDD_ENC", 5000, 100), ("NC_1V8", 1800, 100), ("NC", 0, 0))
    assert list(agent.rails()) == ["VDD_ENC", "NC_1V8"]


@pytest.mark.parametrize("label, total", [({"label": "VIN"}, "VIN"), ({}, "ina238@2-0044.power1")])
def test_jetson_agx_thor_input_is_its_ina238(agent, sysfs, label, total):
    channels = ("VDD_GPU", 12000, 100), ("VDD_CPU_SOC_MSS", 12000, 150), ("VIN_SYS_5V0", 5000, 200)
    ina3221(sysfs, "2-0040", *channels)
    sysfs.hwmon(i2c("2-0044"), name="ina238", **INA2XX, **label)
    usb = dict(type="USB", online=1, voltage_now=20_000_000, current_now=5_000_000)
    supply = sysfs.power_supply("ucsi-source-psy-1-00081", i2c("1-0008"), **usb)
    mirror = dict(name="ucsi_source_psy_1_00081", in0_input=20000, curr1_input=5000)
    sysfs.hwmon(str(supply.relative_to(sysfs.root / "devices")), **mirror)
    assert column(agent, "parent") == {total: None} | {name: total for name, _, _ in channels}
    assert record(agent)[1]["total"][1] == approx(6.025, rel=1e-3)


def test_pmbus_input_power_contains_the_outputs(agent, sysfs):
    pmbus(
        sysfs,
        vin=12000,
        vout1=900,
        vout2=1200,
        iin=4000,
        iout1=30000,
        iout2=10000,
        pin=47_000_000,
        pout1=27_500_000,
        pout2=12_500_000,
    )
    assert column(agent, "parent") == {"pin": None, "pout1": "pin", "pout2": "pin"}
    trace, table = record(agent)
    assert trace.watts == approx({"pin": 47, "pout1": 27.5, "pout2": 12.5}, rel=1e-3)
    assert table["total"][1] == approx(47, rel=1e-3)


def test_pmbus_without_power_pairs_by_label_and_not_by_number(agent, sysfs):
    pmbus(
        sysfs,
        vin=12000,
        vmon=3300,
        vcap=48000,
        vout1=900,
        iin=2500,
        iout1=30000,
        iout1_0=14000,
        iout1_1=16000,
        iout2=1000,
    )
    assert record(agent)[0].watts == approx({"vin": 12 * 2.5, "vout1": 0.9 * 30}, rel=1e-3)
    assert column(agent, "parent") == {"vin": None, "vout1": "vin"}
    assert reasons(agent) == [
        "iout1.0 is one phase of iout1",
        "iout1.1 is one phase of iout1",
        "iout2 has no voltage vout2 to go with it",
    ]


def test_pmbus_output_lies_within_the_input_of_its_page(agent, sysfs):
    pmbus(sysfs, pin1=20_000_000, pin2=9_000_000, pout1=18_000_000, pout2=8_000_000)
    assert column(agent, "parent") == {"pin1": None, "pin2": None, "pout1": "pin1", "pout2": "pin2"}


@pytest.mark.parametrize(
    "files, watts",
    [
        (dict(power1_average=31_000_000), 31),
        (dict(power1_input=33_000_000), 33),
        (dict(power1_average=31_000_000, power1_input=33_000_000), 33),
    ],
    ids=["average", "input", "both"],
)
def test_amdgpu_is_one_rail_from_whichever_file_it_has(agent, sysfs, files, watts):
    sysfs.hwmon(GPU, **AMDGPU, **files)
    trace, _ = record(agent)
    assert trace.watts == approx({"PPT": watts}, rel=1e-3)
    assert trace["PPT"].subsystem == "gpu"


def test_amdgpu_on_van_gogh_is_its_slow_average(agent, sysfs):
    files = dict(power1_label="slowPPT", power1_average=9_000_000)
    files |= dict(power2_label="fastPPT", power2_average=11_000_000, power2_cap=15_000_000)
    sysfs.hwmon(GPU, **(AMDGPU | files))
    assert record(agent)[0].watts == approx({"slowPPT": 9}, rel=1e-3)


@pytest.mark.parametrize("apu", [False, True])
def test_amdgpu_adds_to_a_total_unless_it_is_an_apu(agent, sysfs, apu):
    northbridge = dict(in1_input=700, in1_label="vddnb") if apu else {}
    sysfs.hwmon(GPU, power1_input=10_000_000, **AMDGPU, **northbridge)
    sysfs.hwmon("pci0000:00/0000:00:18.4", name="fam15h_power", power1_input=2_000_000)
    _, table = record(agent)
    assert table["PPT"][1] == approx(10, rel=1e-3)
    assert table.get("total", [0, None])[1] == (None if apu else approx(10 + 2, rel=1e-3))


@pytest.mark.parametrize(
    "chip, file", [("amdgpu", "power1_average"), ("i915", "energy1_input"), ("xe", "energy1_input")]
)
def test_sleeping_gpu_is_never_read(agent, sysfs, live, chip, file):
    status, reading = live.new().text("suspended\n"), live.new().text(3_000_000)
    sysfs.hwmon(GPU, name=chip, label="gpu", **{file: reading.path})
    write(sysfs.root / "devices" / GPU, {"power/runtime_status": status.path})
    sysfs.meter("other", 1_000_000)
    assert list(agent.rails()) == ["gpu", "other"]
    recording = agent.start_recording()
    status.wait_for_reads(10)
    assert reading.reads == 0

    status.text("active\n")
    reading.wait_for_reads(10)
    status.text("suspended\n").wait_for_reads(2)
    reads_awake = reading.reads
    status.wait_for_reads(10)
    rail = recording.stop()["gpu"]
    assert reading.reads == reads_awake
    assert rail.causes == ["asleep", "asleep"]
    assert rail.watts == approx(3 if chip == "amdgpu" else 0, rel=1e-3)


def test_i915_card_contains_its_tiles(agent, sysfs):
    limits = dict(power1_max=190_000_000, power1_rated_max=190_000_000, power1_max_interval=28000)
    card = sysfs.hwmon(GPU, name="i915", in0_input=700, energy1_input=9 * 10**10, **limits)
    tile = sysfs.hwmon(GPU, name="i915_gt0", energy1_input=5 * 10**10)
    steps = {card / "energy1_input": 3_000_000, tile / "energy1_input": 2_000_000}
    joules, table = count_up(agent, steps)
    assert joules == {"i915@0000:03:00.0.energy1": 3, "i915_gt0@0000:03:00.0.energy1": 2}
    assert table["total"][0] == 3


@pytest.mark.parametrize(
    "steps, total", [({"card": 3, "pkg": 2}, 3), ({"card": 3}, 3), ({"pkg": 2}, 2)], ids=str
)
def test_xe_package_lies_within_the_card(agent, sysfs, steps, total):
    stems = {"card": "energy1", "pkg": "energy2"}
    files = dict(name="xe", power2_label="pkg", power2_max=190_000_000, in1_input=700)
    for label in steps:
        files |= {f"{stems[label]}_label": label, f"{stems[label]}_input": 10**9}
    gpu = sysfs.hwmon(GPU, **files)
    steps_uj = {gpu / f"{stems[label]}_input": j * 10**6 for label, j in steps.items()}
    joules, table = count_up(agent, steps_uj)
    assert joules == steps
    assert table["total"][0] == total


def amd_energy(sysfs, cores, sockets):
    labels = [f"Ecore{n:03}" for n in range(cores)] + [f"Esocket{n}" for n in range(sockets)]
    files = {f"energy{n}_label": label for n, label in enumerate(labels, 1)}
    files |= {f"energy{n}_input": 10**9 for n in range(1, len(labels) + 1)}
    return sysfs.hwmon("platform/amd_energy.0", name="amd_energy", **files)


def test_amd_energy_cores_lie_within_their_socket_past_256_rails(agent, sysfs):
    meter = amd_energy(sysfs, cores=256, sockets=2)
    parents = {f"Ecore{n:03}": f"Esocket{n // 128}" for n in range(256)}
    assert column(agent, "parent") == parents | {"Esocket0": None, "Esocket1": None}
    steps = {256: 1_000_000, 257: 4_000_000, 258: 5_000_000}
    joules, table = count_up(agent, {meter / f"energy{n}_input": uj for n, uj in steps.items()})
    assert joules == dict.fromkeys(parents, 0) | {"Ecore255": 1, "Esocket0": 4, "Esocket1": 5}
    assert table["total"][0] == 4 + 5


def test_amd_energy_socket_is_left_to_rapl(agent, sysfs):
    amd_energy(sysfs, cores=1, sockets=1)
    sysfs.powercap("intel-rapl:0", name="package-0", energy_uj=1, max_energy_range_uj=65532610987)
    assert column(agent, "parent") == {"package-0": None, "Ecore000": "package-0"}
    assert reasons(agent) == ["the same counter is read through powercap"]


def test_zenpower_is_its_two_powers_within_the_package(agent, sysfs):
    files = dict(in1_label="SVI2_Core", in1_input=1200, curr1_label="SVI2_C_Core", curr1_input=9000)
    files |= dict(power1_label="SVI2_P_Core", power1_input=10_800_000)
    files |= dict(power2_label="SVI2_P_SoC", power2_input=7_000_000)
    sysfs.hwmon("pci0000:00/0000:00:18.3", name="zenpower", **files)
    assert record(agent)[0].watts == approx({"SVI2_P_Core": 10.8, "SVI2_P_SoC": 7}, rel=1e-3)
    sysfs.powercap("intel-rapl:0", name="package-0", energy_uj=1, max_energy_range_uj=65532610987)
    assert column(agent, "parent")["SVI2_P_SoC"] == "package-0"


def test_scmi_matches_counters_and_powers_by_label_and_not_by_number(agent, sysfs):
    files = dict(energy1_label="BIG", energy1_input=10**9, power1_label="GPU")
    files |= dict(power1_input=2_000_000, power2_label="BIG", power2_input=900_000)
    meter = sysfs.hwmon("platform/firmware:scmi/scmi_dev.4", name="scmi_sensors", **files)
    assert column(agent, "method") == {"BIG": "counter", "GPU": "power"}
    joules, table = count_up(agent, {meter / "energy1_input": 250_000})
    assert joules["BIG"] == 0.25
    assert table["GPU"][1] == approx(2, rel=1e-3)
    assert "total" not in table


def test_macsmc_gives_no_total_since_it_lists_totals_beside_parts(agent, sysfs):
    files = dict(power1_label="Total System Power", power1_input=8_000_000)
    files |= dict(power2_label="Heatpipe Power", power2_input=3_000_000)
    sysfs.hwmon("platform/soc/macsmc-hwmon", name="macsmc_hwmon", **files)
    recording = agent.start_recording("-d", "200ms")
    watts = recording.finish().watts
    assert watts == approx({"Total System Power": 8, "Heatpipe Power": 3}, rel=1e-3)
    assert "total" not in recording.table
    assert "No total: Total System Power may overlap" in recording.process.out


def test_acpi_power_meter_is_in_the_legacy_folder_and_may_not_know(agent, sysfs, live):
    power = live.new().text(142_000_000)
    chip = "LNXSYSTM:00/LNXSYBUS:00/ACPI000D:00"
    sysfs.hwmon(chip, **{"power/runtime_status": "unsupported"})
    files = dict(name="power_meter", power1_average=power.path, power1_average_interval=1000)
    files |= dict(power1_average_min=0, power1_cap=500_000_000, power1_accuracy="90.0%")
    write(sysfs.root / "devices" / chip, files)
    recording = agent.start_recording("--rate", 100)
    power.wait_for_reads(5)
    power.text(4294967295000).wait_for_reads(10)
    power.text(142_000_000).wait_for_reads(5)
    rail = recording.stop()["power_meter@ACPI000D:00.power1"]
    assert rail.causes == ["no_data"]
    assert rail.joules == approx(142 * (rail.seconds - rail.gap_seconds), abs=2e-6)


def test_ltc2947_is_one_counter_that_may_fall(agent, sysfs, live):
    counter = live.new().text(1_000_000)
    files = dict(in0_label="VP-VM", in0_input=12000, in1_label="DVCC", in1_input=5000)
    files |= dict(curr1_label="IP-IM", curr1_input=500)
    files |= dict(power1_label="Power", power1_input=6_000_000)
    sysfs.hwmon(i2c("1-005c"), name="ltc2947", energy1_input=counter.path, energy2_input=7, **files)
    recording = agent.start_recording()
    counter.text(1_500_000).wait_for_reads(4)
    counter.text(-500_000).wait_for_reads(4)
    joules = {rail.name: rail.joules for rail in recording.stop().rails}
    name = "ltc2947@1-005c.energy1"
    assert joules == {name: 1.5 - 1, f"{name}.reverse": 1.5 + 0.5}


@pytest.mark.parametrize(
    "files, expected",
    [
        (dict(name="rpi_volt", in0_lcrit_alarm=0), ["it has only an under-voltage alarm"]),
        (
            dict(name="nct6779", in0_input=792, in1_input=1024),
            ["it measures voltage but no current"],
        ),
        (
            dict(name="ucsi_source_psy_USBC000:001", in0_input=20000, curr1_input=5000),
            ["it mirrors a power supply, which is read directly"],
        ),
        (dict(name="clamp", curr1_input=500), ["it measures current but no voltage"]),
        (
            dict(name="pmic", in0_input=5000, in1_input=3300, curr1_input=500),
            ["the driver does not say which voltage goes with this current"],
        ),
        (dict(name="coretemp", temp1_input=45000, fan1_input=900), []),
        (
            dict(
                name="limits",
                power1_label="PPT",
                power1_cap=9,
                power1_max=9,
                power1_crit=9,
                power1_input_highest=9,
                power1_average_max=9,
                power1_average_interval=9,
            ),
            [],
        ),
    ],
    ids=lambda value: value["name"] if isinstance(value, dict) else "",
)
def test_device_that_measures_no_rail(agent, sysfs, files, expected):
    sysfs.hwmon("platform/chip", **files)
    device = f"{sysfs.root}/class/hwmon/hwmon0"
    listing = agent.listing()
    assert listing["rails"] == []
    assert [skipped["reason"] for skipped in listing["skipped"]] == expected
    assert all(skipped["device"].startswith(device) for skipped in listing["skipped"])


def test_unknown_driver_pairs_by_label_or_when_there_is_no_choice(agent, sysfs):
    files = dict(in0_label="cpu", in0_input=900, in1_label="ddr", in1_input=1100)
    files |= dict(curr1_label="ddr", curr1_input=2000, curr2_label="cpu", curr2_input=5000)
    sysfs.hwmon(i2c("1-0030"), name="pmic", **files)
    sysfs.hwmon(i2c("1-0031"), name="single", label="usb", in0_input=5000, curr1_input=100)
    expected = {"cpu": 0.9 * 5, "ddr": 1.1 * 2, "usb": 5 * 0.1}
    assert record(agent)[0].watts == approx(expected, rel=1e-3)


# The driver names its device after the device tree's node, which can be called anything.
@pytest.mark.parametrize("node", ["iio-hwmon", "ina226-u76"])
def test_iio_hwmon_mirror_is_not_a_second_rail(agent, sysfs, node):
    sysfs.iio(i2c("1-0040"), name="ina226", label="rail", in_power2_raw=960, in_power2_scale=6.25)
    mirror = dict(in1_input=5, in2_input=12000, curr1_input=500, power1_input=6_000_000)
    sysfs.hwmon(f"platform/{node}", name=node.replace("-", "_"), **mirror)
    driver = sysfs.root / "bus/platform/drivers/iio_hwmon"
    driver.mkdir(parents=True)
    write(sysfs.root / "devices/platform" / node, {"driver": driver})
    assert column(agent, "backend") == {"rail": "iio"}
    assert reasons(agent) == ["it mirrors an IIO device, which is read directly"]


FAILURES = {
    errno.ENODATA: "no_data",
    errno.EAGAIN: "read_error",
    errno.EPERM: "read_error",
    errno.EBUSY: "read_error",
    errno.EIO: "read_error",
    errno.EREMOTEIO: "read_error",
    errno.ETIMEDOUT: "read_error",
    errno.ENXIO: "read_error",
    errno.ENODEV: "removed",
    errno.EOPNOTSUPP: "read_error",
    errno.EINVAL: "read_error",
}


@pytest.mark.parametrize("error, cause", FAILURES.items(), ids=map(os.strerror, FAILURES))
def test_failing_read_is_a_gap_and_costs_no_other_rail(agent, sysfs, live, error, cause):
    passing, lasting = live.new().text(3_000_000), live.new().error(error)
    files = dict(power1_label="passing", power1_input=passing.path, power2_label="lasting")
    files |= dict(power2_input=lasting.path, power3_label="sound", power3_input=1_000_000)
    sysfs.hwmon(None, name="meter", **files)
    recording = agent.start_recording()
    passing.wait_for_reads(5)
    passing.error(error).wait_for_reads(10)
    passing.text(3_000_000).wait_for_reads(5)
    trace = recording.stop()
    rail, sound = trace["passing"], trace["sound"]
    assert rail.causes == [cause]
    assert rail.gaps[0].get("errno") == (error if cause == "read_error" else None)
    assert rail.joules == approx(3 * (rail.seconds - rail.gap_seconds), abs=2e-6)
    assert (sound.joules, sound.gaps) == (approx(sound.seconds, abs=2e-6), [])
    assert not any(each.times for each in trace.rails if each.name == "lasting")
    assert recording.process.err.count("lasting (") == 1
    # A failing file is tried once a period, and not spun on.
    assert lasting.reads <= sound.seconds * 100 + 20


def test_unreadable_file_is_left_out_with_its_hint(agent, sysfs):
    (sysfs.meter("secret", 1_000_000) / "power1_input").chmod(0)
    sysfs.meter("open", 2_000_000)
    listing = agent.listing(wrapper=WITHOUT_PRIVILEGE)
    assert [rail["name"] for rail in listing["rails"]] == ["open"]
    (skipped,) = listing["skipped"]
    assert skipped["device"].endswith("hwmon0/power1_input (meter)")
    assert skipped["reason"].startswith("Permission denied; run as root")


@pytest.mark.parametrize("flags, period_ms", [([], 140), (["--rate", 200], 5)])
def test_only_an_explicit_rate_outruns_the_update_interval(agent, sysfs, live, flags, period_ms):
    power = live.new().text(6_000_000)
    files = INA2XX | dict(power1_input=power.path, update_interval=140)
    sysfs.hwmon(i2c("1-0040"), name="ina226", label="rail", **files)
    trace = agent.record(*flags, duration="600ms")
    assert trace["rail"].description["period_ns"] == period_ms * 10**6
    # One read for each deadline, rounded up, and one each at discovery, the start and the end.
    assert power.reads <= trace["rail"].seconds * 1000 / period_ms + 4
    trace.assert_every_deadline_accounted_for(1000 / period_ms)


def test_ina3221_update_interval_leaves_out_the_averaging(agent, sysfs):
    ina3221(sysfs, "1-0040", ("rail", 5000, 100), update_interval=7, samples=16)
    assert column(agent, "update_ns") == {"rail": 7 * 16 * 10**6}
