# SPDX-License-Identifier: Apache-2.0
"""A row for each suspend. Recordings see a simulated one: their CLOCK_BOOTTIME jumps."""

import re
import signal
import time
from pathlib import Path

import pytest
from fixtures.synthetic import S, describe, note, rails, steady
from fixtures.sysfs import overwrite, write
from fixtures.system import BUILD, RAILTRACE, wait_for
from pytest import approx


def sleeper(name, joules, uuid=7, gaps=(), **facts):
    """`joules` has the rail's energy at each second, and `gaps` the starts of its suspends."""
    packets = [rails(s * S, {0: round(j * 1e6)}, {0: name}, uuid=uuid) for s, j in joules.items()]
    packets += [describe(name, uuid, stamped=True, **facts)]
    gap = {"rail": name, "session_uuid": uuid, "cause": "suspend"}
    return packets + [note("gap", start * S, start_ns=start * S, **gap) for start in gaps]


def suspend(start_s, end_s, asleep_s, **more):
    values = {"session_uuid": 7, "start_ns": start_s * S, "asleep_ns": round(asleep_s * S)}
    return [note("suspend", end_s * S, **values, **more)]


def test_gaps_alone_give_rows_and_unknown_energy_is_null(reader):
    counted = {100: 0, 101: 2, 111: 3, 112: 5, 132: 5, 133: 7}
    polled = {100: 0, 101: 2, 111: 2, 112: 4, 132: 4, 133: 6}
    packets = sleeper("soc", counted, gaps=(101, 112))
    packets += sleeper("shunt", polled, 8, (101, 112), method="power")
    first, second = reader.report(packets)["suspends"]
    assert (first["start_ns"], first["duration_ns"]) == (101 * S, 10 * S)
    assert (first["asleep_ns"], first["woken_by"], first["total_j"]) == (None, None, None)
    assert first["energy_j"] == {"soc": 1, "shunt": None}
    assert first["source"] == {"soc": "counter", "shunt": None}
    assert first["bounds_j"] == {"soc": approx([1, 1], abs=1e-5), "shunt": [0, None]}
    # A counter that stood still may have been switched off.
    assert second["energy_j"] == {"soc": None, "shunt": None}
    text = reader.run("report", packets).out
    assert re.search(r"1.000 s +10.00 +s +soc +1.000 +J .* 100.0 mW +-\n", text)
    assert re.search(r"12.000 s +20.00 +s( +-){6}\n", text)
    assert [row["start_ns"] for row in reader.report(packets, "--from", "12s")["suspends"]] == [
        112 * S
    ]
    assert reader.report(steady({"soc": 1}))["suspends"] == []


def test_slow_rail_does_not_give_one_gap_to_two_suspends(reader):
    packets = sleeper("soc", {100: 0, 101: 2, 111: 3, 112: 5, 132: 7, 133: 9}, gaps=(101, 112))
    packets += sleeper("slow", {90: 0, 100: 5, 133: 9}, 8, (100,))
    assert [row["energy_j"] for row in reader.report(packets)["suspends"]] == [
        {"soc": 1, "slow": None},
        {"soc": 2, "slow": None},
    ]


def test_rig_measures_the_suspend_of_a_device(reader):
    device = sleeper("shunt", {100: 0, 102: 2, 108: 2, 110: 4}, gaps=(102,), method="power")
    device += suspend(101, 109, 5.5, reason="\x1b[2Jlid")
    rig = reader.save(steady({"rig": 0.5}, 20, 500, uuid=8))
    out = reader.folder / "all.pftrace"
    merge = [RAILTRACE, "merge", "-o", out, rig, "--offset", "405s", reader.save(device)]
    reader.processes.start(*merge).finish()
    (row,) = reader.report(out)["suspends"]
    assert (row["start_ns"], row["end_ns"]) == approx((507 * S, 513 * S), abs=1000)
    assert (row["asleep_ns"], row["woken_by"]) == (5.5 * S, "\x1b[2Jlid")
    assert row["energy_j"] == {"rig": approx(3), "shunt": None}
    assert row["source"]["rig"] == "meter"
    assert "\\x1b[2Jlid" in reader.run("report", out).out


def record_suspend(agent, sysfs, changes, seconds=100):
    """The files change while the recorder is stopped, and then its clock has jumped."""
    asleep = agent.folder / "asleep"
    asleep.touch()
    agent.environment |= {
        "FAKE_SUSPEND": str(asleep),
        "LD_PRELOAD": str(BUILD / "tests/libfake_suspend.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    recording = agent.start_recording("--rate", 100)
    time.sleep(0.3)
    recording.process.send_signal(signal.SIGSTOP)
    threads = list(Path(f"/proc/{recording.process.pid}/task").glob("*/status"))
    wait_for(lambda: all("(stopped)" in path.read_text() for path in threads), "the stop")
    for path, value in changes.items():
        overwrite(sysfs.root / path, value)
    asleep.write_bytes(bytes(seconds))
    recording.process.send_signal(signal.SIGCONT)
    recording.stop()
    return recording.path


def laptop(sysfs):
    files = dict(type="Battery", present=1, status="Discharging", voltage_now=12_000_000)
    sysfs.power_supply("BAT0", **files, power_now=1_000_000, energy_now=40_000_000)
    for number, name in enumerate(["PNP0C0D:00", "alarmtimer", "BAT0"]):
        counts = {"name": name, "wakeup_count": 3, "event_count": 9, "last_change_ms": 10**12}
        write(sysfs.root / f"class/wakeup/wakeup{number}", counts)
    write(sysfs.root, {"power/pm_wakeup_irq": "", "kernel/irq/9/actions": "acpi"})


def test_fuel_gauge_knows_what_a_laptop_used_asleep(agent, sysfs, reader):
    laptop(sysfs)
    changes = {
        "class/power_supply/BAT0/energy_now": 40_000_000 - 100_000,
        "class/wakeup/wakeup0/wakeup_count": 4,
        "class/wakeup/wakeup2/event_count": 10,
        "power/pm_wakeup_irq": 9,
    }
    report = reader.report(record_suspend(agent, sysfs, changes, 3600), "--battery", "50Wh")
    (row,) = report["suspends"]
    assert row["asleep_ns"] == approx(3600 * S, abs=S) and row["asleep_ns"] <= row["duration_ns"]
    assert row["woken_by"] == "acpi (IRQ 9), PNP0C0D:00"
    assert (row["source"], row["total_j"]) == ({"BAT0": "gauge"}, approx(360, rel=0.02))
    assert report["battery"]["life_s"] == approx(50 * 3600 / 0.1, rel=0.02)


@pytest.mark.parametrize(
    "changes, reason",
    [({}, None), ({"class/wakeup/wakeup1/event_count": 10}, "perhaps alarmtimer")],
)
def test_what_the_kernel_does_not_say_is_unknown(agent, sysfs, reader, changes, reason):
    laptop(sysfs)
    report = reader.report(record_suspend(agent, sysfs, changes), "--battery", "50Wh")
    (row,) = report["suspends"]
    assert (row["woken_by"], row["energy_j"], row["total_j"]) == (reason, {"BAT0": None}, None)
    assert any("stays awake" in warning for warning in report["warnings"])
