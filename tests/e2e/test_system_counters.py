# SPDX-License-Identifier: Apache-2.0
"""The kernel's counters in `record --system`."""

import re
from pathlib import Path

import pytest
from fixtures.recorded_system import RecordedSystem
from fixtures.synthetic import S
from fixtures.sysfs import write
from fixtures.trace import Trace
from pytest import approx

CPU = "devices/system/cpu"
POLICY = f"{CPU}/cpufreq/policy2"
WIFI = "devices/pci0000:00/0000:00:14.3"
INTERRUPTS = """\
           CPU0       CPU2
  9:         {}          0   IO-APIC   9-fasteoi   acpi
 30:          1          1   PCI-MSI 1-edge      i2c-1, touch pad
LOC:       1000        {}   Local timer interrupts
IPI0:         7          7       Rescheduling interrupts
ERR:          {}
"""
FIXED = {
    "kernel/irq/40/actions": "nvme0q1",
    "kernel/irq/41/actions": "nvme0q1",
    "kernel/irq/42/actions": "",
    "kernel/irq/42/per_cpu_count": "0,0",
    f"{CPU}/cpu0/cpuidle/state3/name": "C6 deep",
    f"{CPU}/cpu2/cpuidle/state3/name": "C6 deep",
    f"{POLICY}/affected_cpus": "2 3",
    "class/thermal/thermal_zone0/type": "acpitz",
    "class/thermal/thermal_zone1/type": "acpitz",
    "class/thermal/thermal_zone2/type": "outside",
    "class/thermal/thermal_zone3/type": "off",
    "class/thermal/thermal_zone3/mode": "disabled",
    "class/thermal/thermal_zone3/temp": 1000,
    "class/wakeup/wakeup4/name": "modem",
    f"{WIFI}/power/runtime_status": "active",
    "devices/platform/pwm/power/runtime_status": "unsupported",
    "devices/platform/pwm/power/runtime_active_time": 0,
}
# Each file's text at the start and at the end.
CHANGING = {
    "kernel/irq/40/per_cpu_count": ("10,5", "110,25"),
    "kernel/irq/41/per_cpu_count": ("0,1", "0,4"),
    "../proc/interrupts": (INTERRUPTS.format(1, 500, 0), INTERRUPTS.format(9, 750, 2)),
    "../proc/softirqs": ("CPU0 CPU1\n NET_RX: 1 2", "CPU0 CPU1\n NET_RX: 11 22"),
    f"{CPU}/cpu0/cpuidle/state3/time": (5_000_000, 5_200_000),
    f"{CPU}/cpu2/cpuidle/state3/time": (9_000_000, 9_050_000),
    f"{CPU}/cpu0/cpuidle/state3/usage": (70, 75),
    f"{CPU}/cpu2/cpuidle/state3/usage": (80, 81),
    f"{POLICY}/scaling_cur_freq": (800_000, 2_400_000),
    f"{POLICY}/stats/time_in_state": ("800000 50\n2400000 7", "800000 50\n2400000 37"),
    "class/devfreq/gpu/cur_freq": (200_000_000, 600_000_000),
    "class/thermal/thermal_zone0/temp": (40_000, 41_250),
    "class/thermal/thermal_zone1/temp": (50_000, 55_750),
    "class/thermal/thermal_zone2/temp": (-5_000, -5_500),
    "class/wakeup/wakeup4/event_count": (3, 10),
    "class/wakeup/wakeup4/total_time_ms": (1000, 1125),
    f"{WIFI}/power/runtime_active_time": (60_000, 60_300),
    "power/suspend_stats/success": (4, 5),
    "power/suspend_stats/fail": (1, 1),
}


@pytest.fixture(autouse=True)
def one_rail(sysfs):
    sysfs.meter("cpu", 1_000_000)


def record_change(agent, before, after):
    root = agent.sysfs.root
    write(root, before)
    recording = agent.start_recording("--system")
    for name, text in after.items():
        write(root, {f"{name}.new": text})
        (root / f"{name}.new").replace(root / name)
    return RecordedSystem(recording.stop())


def at(moment, files):
    return {name: texts[moment] for name, texts in files.items()}


def test_each_kind_of_counter_has_its_increase_or_level_in_its_unit(agent, sysfs, reader):
    (sysfs.root / "bus/pci/drivers/iwlwifi").mkdir(parents=True)
    driver = {f"{WIFI}/driver": sysfs.root / "bus/pci/drivers/iwlwifi"}
    system = record_change(agent, FIXED | driver | at(0, CHANGING), at(1, CHANGING))
    assert system.values() == approx(
        {
            ("interrupts", "nvme0q1"): 123,
            ("interrupts", "Local timer interrupts"): 250,
            ("interrupts", "Rescheduling interrupts"): 0,
            ("interrupts", "ERR"): 2,
            ("soft_interrupts", "NET_RX"): 30,
            ("idle_time", "C6 deep"): 0.25,
            ("idle_entries", "C6 deep"): 6,
            ("cpu_frequency", "policy2"): 2.4e9,
            ("frequency_time", "policy2 800000 kHz"): 0,
            ("frequency_time", "policy2 2400000 kHz"): 0.3,
            ("device_frequency", "gpu"): 6e8,
            ("temperature", "acpitz"): 55.75,
            ("temperature", "outside"): -5.5,
            ("wakeup_events", "modem"): 7,
            ("wakeup_time", "modem"): 0.125,
            ("device_active_time", "pci0000:00/0000:00:14.3"): 0.3,
            ("suspends", "success"): 1,
            ("suspends", "fail"): 0,
        }
    )
    assert system.counters["device_active_time", "pci0000:00/0000:00:14.3"]["detail"] == "iwlwifi"
    assert system.counters["interrupts", "Local timer interrupts"]["detail"] == "LOC"
    idle = system.counters["idle_time", "C6 deep"]
    assert (idle["cpus"], idle["detail"]) == (2, "state3")

    stats = system.stats[-1]
    assert {each.irq: each.count for each in stats.num_irq} == {40: 135, 41: 4}
    assert stats.cpufreq_khz == [0, 0, 2_400_000, 2_400_000]
    assert [(each.key, each.value) for each in stats.devfreq] == [("gpu", 600_000_000)]
    zones = {each.name: (each.type, each.temp) for each in stats.thermal_zone}
    assert zones == {"thermal_zone0": ("acpitz", 41), "thermal_zone1": ("acpitz", 56)}
    idle_us = {cpu.cpu_id: cpu.cpuidle_state_entry[0].duration_us for cpu in stats.cpuidle_state}
    assert idle_us == {0: 5_200_000, 2: 9_050_000}
    dump = reader.run("dump", system.trace.path).out
    for line in ("interrupt irq=40 count=135", 'idle cpu=2 us=9050000 state="C6 deep"'):
        assert f"\n  {line}\n" in dump


def test_without_kernel_irq_the_names_come_from_proc(agent):
    table = {"../proc/interrupts": CHANGING["../proc/interrupts"]}
    values = record_change(agent, at(0, table), at(1, table)).values()
    assert (values["interrupts", "acpi"], values["interrupts", "i2c-1, touch pad"]) == (8, 0)


def test_wraps_new_cpus_and_garbage_add_nothing_but_new_wakeup_sources_do(agent):
    files = {
        "kernel/irq/5/actions": ("wraps", "wraps"),
        "kernel/irq/5/per_cpu_count": (f"{2**32 - 5},{10**9}", f"5,{10**9}"),
        "../proc/softirqs": ("CPU1\nTIMER: 5", "CPU0 CPU1\nTIMER: 900000 6"),
        "kernel/irq/6/actions": (b"\xff" * 5000, b"\xff" * 5000),
        "kernel/irq/6/per_cpu_count": ("none", "9" * 100),
        "../proc/interrupts": (":\n:::\n\0", "CPU\n1:\nX: 1 2 3\n 2:  "),
        f"{POLICY}/affected_cpus": ("x", "9" * 30),
        f"{POLICY}/scaling_cur_freq": ("<unknown>", 5),
        f"{POLICY}/stats/time_in_state": ("a b", "-1 -1\n\n5"),
        "class/wakeup/wakeup0/name": ("old", "old"),
        "class/wakeup/wakeup0/event_count": (7, 7),
        "class/wakeup/wakeup0/total_time_ms": (7, 7),
    }
    new = {"class/wakeup/wakeup9/event_count": 4, "class/wakeup/wakeup9/name": "alarm"}
    values = record_change(agent, at(0, files), at(1, files) | new).values()
    assert {key: value for key, value in values.items() if value} == {
        ("soft_interrupts", "TIMER"): 1,
        ("wakeup_events", "alarm"): 4,
    }


def test_wakeup_source_that_was_unreadable_at_first_is_not_taken_for_new(agent):
    files = {"class/wakeup/wakeup0/name": ("old",) * 2, "class/wakeup/wakeup0/event_count": ("", 9)}
    assert record_change(agent, at(0, files), at(1, files)).values()["wakeup_events", "old"] == 0


def test_wakeup_sources_that_could_not_be_listed_at_first_are_not_taken_for_new(agent):
    files = {"class/wakeup/wakeup0/name": "old", "class/wakeup/wakeup0/event_count": 9}
    assert record_change(agent, {}, files).values()["wakeup_events", "old"] == 0


def test_a_large_machines_counters_span_blocks(agent, sysfs):
    for number in range(300):
        files = {"actions": f"{number}".ljust(300, "x"), "per_cpu_count": 1}
        write(sysfs.root / f"kernel/irq/{number}", files)
    system = RecordedSystem(agent.record("--system", duration="20ms"))
    assert len(system.counters) == 300
    assert {each.irq for stats in system.stats for each in stats.num_irq} == set(range(300))
    # Counters that stay the same are written once.
    assert [each["count"] for each in system.trace.named("counters_read")[:2]] == [300, 0]


def test_this_machines_own_counters_agree_with_proc(agent):
    def timer_interrupts():
        row = re.findall(r".*(?:Local timer|arch_timer).*", Path("/proc/interrupts").read_text())
        return sum(map(int, re.match(r" *\w+:((?: +\d+\b)+)", row[0])[1].split()))

    before = timer_interrupts()
    system = RecordedSystem(agent.record("--sim", "--system"))
    most = timer_interrupts() - before
    timer = re.compile("Local timer|arch_timer")
    (seen,) = [value for (_, name), value in system.values().items() if timer.match(name)]
    assert 0 < seen <= most


def test_stat_reads_counters_around_runs_and_never_within(agent, folder):
    path = folder / "stat.pftrace"
    agent.run("stat", "--system", "-n", 2, "-w", 1, "-o", path, "--", "sleep", 0.3)
    trace = Trace(path)
    readings = [(event["time_ns"], "read") for event in trace.named("counters_read")]
    edges = [(each["time_ns"], each["set"]) for each in trace.events if "set" in each]
    assert " ".join(what for _, what in sorted(readings + edges)) == (
        "read warm-ups warm-ups read runs runs read runs runs read read"
    )


@pytest.mark.threads
def test_a_hung_thermal_driver_holds_up_neither_the_rails_nor_the_exit(agent, sysfs, live):
    temperature = live.new().text(40_000)
    write(sysfs.root / "class/thermal/thermal_zone0", {"type": "soc", "temp": temperature.path})
    recording = agent.start_recording("--system")
    temperature.text(41_000, delay_ms=60_000)
    temperature.wait_for_reads(1)
    recording.process.terminate()
    recording.process.wait_to_say("counters stop early")
    live.server.kill()
    system = RecordedSystem(recording.finish())
    assert system.status["complete"] and system.values() == {("temperature", "soc"): 40}
    assert system.trace["cpu"].watts == approx(1, rel=1e-3)
    last_read_ns = system.trace.named("counters_read")[-1]["time_ns"]
    assert system.trace["cpu"].times[-1] > last_read_ns + S / 10
