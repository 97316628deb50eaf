# SPDX-License-Identifier: Apache-2.0
"""What `list` says of a rail, and the copy that `list --save` makes."""

import errno
import json
import os
import re
import shutil
import signal
import stat

import pytest
from fixtures.sysfs import i2c, write
from fixtures.system import TIMEOUT_S
from pytest import approx
from test_iio import DEVICES, INA226

COMPATIBLE = b"nvidia,p3737-0000+p3701-0000\0nvidia,tegra234\0"
GPU = "pci0000:00/0000:00:01.1/0000:03:00.0"
# Root reads every file, unless it lacks these two capabilities.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]


@pytest.fixture
def copy(folder):
    return folder / "copy"


def listing_of(agent, root, **more):
    text = agent.run("list", "--json", "--sysfs", root, **more).out
    return json.loads(text.replace(str(root), "ROOT"))


def snapshot(root):
    """Every name, with its mode, and a file's content or a link's target."""
    found = {}
    for path in root.rglob("*"):
        mode = path.lstat().st_mode
        data = os.readlink(path) if stat.S_ISLNK(mode) else ""
        found[str(path.relative_to(root))] = mode, path.read_text() if stat.S_ISREG(mode) else data
    return found


def lay_out_a_machine(sysfs):
    write(
        sysfs.root,
        {
            "firmware/devicetree/base/compatible": COMPATIBLE,
            "devices/system/cpu/modalias": "cpu:type:x86,ven0002fam0019mod0001:feature:,0000",
        },
    )
    for zone, name in {"0": "package-0", "0:0": "core", "1": "psys"}.items():
        sysfs.powercap(f"intel-rapl:{zone}", name=name, energy_uj=5, max_energy_range_uj=2**38)
    sysfs.powercap("intel-rapl-mmio:0", name="package-0", energy_uj=5)
    battery = dict(type="Battery", status="Discharging", present=1, voltage_now=12_000_000)
    sysfs.power_supply("BAT0", "LNXSYSTM:00/PNP0C0A:00", **battery, power_now=9_000_000)
    sysfs.power_supply("BAT1", "LNXSYSTM:00/PNP0C0A:01", type="Battery", present=0)
    sysfs.hwmon("LNXSYSTM:00/PNP0C0A:00/power_supply/BAT0", name="BAT0", in0_input=12_000)
    labels = dict(in1_label="VDD_GPU_SOC", in2_label="VIN_SYS_5V0", in3_label="NC")
    readings = {f"{kind}{i}_input": 1000 * i for kind in ("in", "curr") for i in (1, 2, 3)}
    sysfs.hwmon(i2c("1-0040"), name="ina3221", update_interval=2, samples=4, **labels, **readings)
    acpi = sysfs.hwmon("LNXSYSTM:00/ACPI000D:00")
    write(
        acpi / "device",
        dict(
            name="power_meter",
            power1_average=90_000_000,
            power1_average_interval=300_000,
            power1_oem_info="Module Power Socket 0",
        ),
    )
    mirror = sysfs.hwmon("platform/adc-bridge", name="adc_bridge", in1_input=5, curr1_input=5)
    (sysfs.root / "bus/platform/drivers/iio_hwmon").mkdir(parents=True)
    (mirror / "device/driver").symlink_to("../../../bus/platform/drivers/iio_hwmon")
    sysfs.hwmon(i2c("1-0048"), name="sensor", curr1_input=5, curr2_input=5, temp1_input=40_000)
    sysfs.iio(i2c("1-0050"), name="mma9553", in_energy_raw=5, in_energy_scale=1, in_steps_input=5)
    for number, (files, _) in enumerate(DEVICES.values()):
        sysfs.iio(i2c(f"2-00{number + 10}"), **files)
    (sysfs.root / "class/powercap/intel-rapl:7").symlink_to("../../devices/hidden/intel-rapl:7")


def test_copy_gives_the_same_rails_reasons_and_watts(agent, sysfs, copy, folder):
    lay_out_a_machine(sysfs)
    before, original = snapshot(sysfs.root), listing_of(agent, sysfs.root)
    assert original["board"] and len(original["rails"]) > 10 and len(original["skipped"]) > 5
    watts = agent.record().watts
    agent.run("list", "--save", copy)
    assert snapshot(sysfs.root) == before
    shutil.rmtree(sysfs.root)
    moved = copy.rename(folder / "moved")
    assert listing_of(agent, moved) == original
    assert agent.record("--sysfs", moved).watts == approx(watts, rel=0.01)


def test_modes_are_kept_and_an_unreadable_meter_stays_so(agent, sysfs, copy):
    zone = sysfs.powercap("intel-rapl:0", name="package-0", energy_uj=5)
    os.chown(zone / "energy_uj", 1, 1)
    (zone / "energy_uj").chmod(0o400)
    (zone / "name").chmod(0o444)
    original = listing_of(agent, sysfs.root, wrapper=AS_A_USER)
    assert "Permission denied" in original["skipped"][0]["reason"]
    agent.run("list", "--save", copy, wrapper=AS_A_USER)
    assert listing_of(agent, copy, wrapper=AS_A_USER) == original
    assert (copy / "class/powercap/intel-rapl:0/name").stat().st_mode & 0o777 == 0o444
    assert "energy_uj: Permission denied" in (copy / "README").read_text()


def test_copy_holds_no_serial_numbers(agent, sysfs, copy):
    secrets = ["SN77123", "PSU-90210", "c8:3f:26:11:ab:01", "C8:3F:26:11:AB:02", "F0T2-4417", "Z9"]
    secrets += ["00e04c680123", "Living room", "FVAA21904A7C"]
    sysfs.power_supply(
        "BAT0",
        "LNXSYSTM:00/PNP0C0A:00",
        type="Battery",
        power_now=7_712_300,
        serial_number=" SN77123",
        model_name="Pack SN77123",
        uevent="POWER_SUPPLY_NAME=BAT0\nPOWER_SUPPLY_SERIAL_NUMBER= SN77123",
    )
    meter = sysfs.hwmon("LNXSYSTM:00/ACPI000D:00")
    attributes = dict(name="power_meter", power1_average=1, power1_serial_number="PSU-90210")
    write(meter / "device", attributes | {"uevent": "HID_UNIQ=Z9", "serial": "SN77123"})
    names = [f"hid-{serial}-battery" for serial in (secrets[2], secrets[4], secrets[5])]
    names.append("steam-controller-FVAA21904A7C-battery")
    for number, name in enumerate([*names, f"ps-controller-battery-{secrets[3]}"]):
        chip = f"virtual/misc/uhid/0005:054C:0CE6.000{number}"
        sysfs.power_supply(name, chip, type="Battery", scope="Device", model_name="Living room")
        sysfs.hwmon(f"{chip}/power_supply/{name}", name=name.replace("-", "_"), in0_input=4000)
    sysfs.hwmon("usb1/1-1/net/enx00e04c680123", name="phy", temp1_input=1)
    original = agent.listing()
    result = agent.run("list", "--save", copy)
    everything = (repr(snapshot(copy)) + result.out + result.err).lower().replace("_", "-")
    assert [secret for secret in secrets if secret.lower() in everything] == []
    replayed = listing_of(agent, copy)
    for key, field in {"rails": "name", "skipped": "reason"}.items():
        assert sorted(x[field] for x in replayed[key]) == sorted(x[field] for x in original[key])


def test_sleeping_gpu_alarms_and_disks_are_not_read(agent, sysfs, copy, live):
    power, speed, alarm, temperature = (live.new().text(1) for _ in range(4))
    gpu = sysfs.hwmon(GPU, name="amdgpu", power1_average=power.path, power1_label="PPT")
    write(gpu / "device", {"power/runtime_status": "suspended", "current_link_speed": speed.path})
    sysfs.hwmon(i2c("1-0040"), name="ina226", power1_input=5, power1_crit_alarm=alarm.path)
    sysfs.hwmon("ata1/0:0:0:0", name="drivetemp", temp1_input=temperature.path)
    original = listing_of(agent, sysfs.root)
    agent.run("list", "--save", copy)
    assert [file.reads for file in (power, speed, alarm, temperature)] == [0, 0, 0, 0]
    assert listing_of(agent, copy) == original
    assert (copy / "class/hwmon/hwmon0/device/power/runtime_status").read_text() == "suspended\n"


def test_attribute_that_hangs_or_fails_is_saved_empty(agent, sysfs, copy, live):
    sysfs.meter("hung", live.new().text(1, delay_ms=300_000).path)
    sysfs.meter("broken", live.new().error(errno.EIO).path)
    sysfs.meter("good", live.new().text(2_000_000).path)
    assert "2 attributes are saved empty" in agent.run("list", "--save", copy).err
    notes = (copy / "README").read_text()
    assert "hwmon0/power1_input: Connection timed out" in notes
    assert "hwmon1/power1_input: Input/output error" in notes
    assert list(agent.rails("--sysfs", copy)) == ["hung", "broken", "good"]
    assert agent.record("--sysfs", copy).watts == approx({"good": 2}, rel=1e-3)


def test_nothing_of_the_users_is_overwritten(agent, sysfs, copy, folder):
    sysfs.meter("cpu", 1)
    write(copy, {"README": "mine"})
    (folder / "link").symlink_to(copy)
    before = snapshot(copy), snapshot(sysfs.root)
    for target in (copy, folder / "link", copy / "README"):
        assert "name a new or an empty folder" in agent.run("list", "--save", target, status=1).err
    assert "inside itself" in agent.run("list", "--save", sysfs.root / "copy", status=1).err
    assert "own meters" in agent.run("list", "--sim", "--save", folder / "new", status=2).err
    assert (snapshot(copy), snapshot(sysfs.root)) == before and not (folder / "new").exists()
    (copy / "README").unlink()
    assert "saved 1 device" in agent.run("list", "--save", copy).err


def test_dangling_link_is_followed_unless_it_leads_into_the_tree(agent, sysfs, copy, folder):
    sysfs.meter("cpu", 1)
    (folder / "link").symlink_to(copy)
    agent.run("list", "--save", "link")
    assert (folder / "link").is_symlink() and (copy / "README").exists()
    (folder / "inward").symlink_to(sysfs.root / "copy")
    assert "inside itself" in agent.run("list", "--save", "inward", status=1).err


def test_signal_leaves_no_half_of_a_tree(agent, sysfs, copy):
    lay_out_a_machine(sysfs)
    process = agent.start("list", "--save", copy)
    while process.poll() is None and not copy.exists():
        pass
    process.terminate()
    assert process.wait(TIMEOUT_S) in (0, -signal.SIGTERM)
    # The README is written last.
    assert not copy.exists() or (copy / "README").exists()


def test_full_disk_leaves_nothing(agent, sysfs, small_disk):
    lay_out_a_machine(sysfs)
    assert "No space left" in agent.run("list", "--save", small_disk / "copy", status=1).err
    assert not list(small_disk.iterdir())


def test_this_machines_own_sys_replays(agent, copy):
    original = listing_of(agent, "/sys")
    agent.run("list", "--sysfs", "/sys", "--save", copy)
    replayed = listing_of(agent, copy)
    assert [rail["name"] for rail in replayed["rails"]] == [r["name"] for r in original["rails"]]
    assert len(replayed["skipped"]) == len(original["skipped"])


def test_meaning_and_resolution_are_null_where_unknown(agent, sysfs):
    sysfs.meter("mystery", 1)
    sysfs.iio(i2c("1-0040"), **(INA226 | {"label": "cpu", "in_sampling_frequency": 125}))
    rails = agent.rails()
    keys = ["scope", "measures", "update_ns", "average_ns", "step_j"]
    assert [rails["mystery"][key] for key in keys] == [None] * 5
    assert (rails["cpu"]["scope"], rails["cpu"]["update_ns"]) == ("board", 8_000_000)
    text = agent.run("list").out
    assert text.count("\nmystery ") == 1 and re.search(r"\ncpu +board +8 ms +- +- ", text)
