# SPDX-License-Identifier: Apache-2.0
"""NVIDIA GPUs, through a fake NVML."""

import json
import signal
import time

import pytest
from fixtures.fake_nvml import Nvml
from fixtures.perfetto import session_config
from fixtures.sysfs import write
from fixtures.system import wait_for
from pytest import approx
from scipy.stats import theilslopes

FIRST, SECOND, THIRD = (f"gpu@0000:0{number}:00.0" for number in (1, 2, 3))
GPU_LOST = 15


@pytest.fixture
def nvml(agent):
    return Nvml(agent)


def counted_watts(rail):
    """The median slope, which ignores the few reads that a busy machine stamped late."""
    seconds = [(time_ns - rail.times[0]) / 1e9 for time_ns in rail.times]
    return theilslopes(rail.energies_uj, seconds)[0] / 1e6


def wait_for_reads(gpu, count=4, function="energy"):
    goal = gpu.calls.count(function) + count
    wait_for(lambda: gpu.calls.count(function) >= goal, "reads")


@pytest.mark.threads
def test_records_the_counter_or_else_the_power_beside_the_cpu(agent, sysfs, nvml, reader):
    nvml.add(watts=250)
    nvml.add(watts=75.5, has_energy=0)
    sysfs.powercap("intel-rapl:0", name="package-0", power_uw=20_000_000)
    trace = agent.record(duration="1s")
    assert counted_watts(trace[FIRST]) == approx(250, rel=1e-3)
    assert trace[SECOND].watts == approx(75.5, rel=1e-6)
    assert [trace[name].description["method"] for name in (FIRST, SECOND)] == ["counter", "power"]
    assert trace[FIRST].description["period_ns"] == 100_000_000
    assert trace[SECOND].description["resolution_ns"] == 1_000_000_000
    parts = reader.report(trace.path)["total_parts"]
    assert set(parts["rails"]) == {FIRST, SECOND, "package-0"} and not parts["partial"]
    # Opening a real GPU is slow, so the recording takes it over from the search.
    assert nvml.gpus[0].calls.count("open") == 1


def test_list_states_the_source_and_the_resolution(agent, nvml):
    nvml.add(watts=1)
    for major, minor in [(6, 1), (8, 0), (8, 6), (9, 0)]:
        nvml.add(watts=1, has_energy=0, major=major, minor=minor)
    rails = list(agent.rails().values())
    assert [rail["average_ns"] for rail in rails] == [None, None, None, 10**9, 10**9]
    assert [rail["step_j"] for rail in rails] == [0.001, None, None, None, None]
    sources = ["energy counter"] + ["instantaneous"] * 2 + ["one-second mean"] * 2
    assert all(source in rail["measures"] for source, rail in zip(sources, rails))
    assert {(rail["scope"], rail["update_ns"]) for rail in rails} == {("component", 10**8)}


def test_stat_measures_a_command(agent, nvml):
    nvml.add(watts=75.5, has_energy=0, major=6)
    result = json.loads(agent.run("stat", "-n", 2, "--json", "--", "sleep", 0.2).out)
    (rail,) = result["rails"]
    assert rail["energy_j"]["mean"] == approx(75.5 * result["duration_s"]["mean"], rel=1e-3)


def test_only_a_search_of_this_machine_asks_for_gpus_that_sysfs_lacks(agent, sysfs, nvml):
    gpu = nvml.add(watts=30, has_energy=0, listed=False)
    nvml.add(watts=40, has_energy=0, listed=False)
    machine = sysfs.as_the_machines()
    assert agent.rails() == {}
    assert len(agent.listing("--sim", wrapper=machine)["rails"]) == 7
    named = ["--meter", "exec:while echo power=2W; do sleep 0.01; done"]
    assert len(agent.listing(*named, wrapper=machine)["rails"]) == 1
    assert gpu.calls == []
    trace = agent.record("--sysfs", "/sys", wrapper=machine)
    assert trace.watts == approx({"gpu@GPU-01": 30, "gpu@GPU-02": 40}, rel=1e-6)
    nvml.fail_init(9)
    listing = agent.listing("--sysfs", "/sys", wrapper=machine)
    assert (listing["rails"], listing["skipped"]) == ([], [])


def test_a_saved_tree_does_not_lead_to_this_machines_gpu(agent, sysfs, nvml):
    gpu = nvml.add()
    sysfs.meter("cpu", 1_000_000)
    assert list(agent.rails("--save", "copy")) == ["cpu"] and gpu.calls == []


def test_nvml_gets_no_chance_to_load_the_driver_for_a_gpu(agent, sysfs, nvml):
    gpu = nvml.add(listed=False)
    write(sysfs.root / "bus/pci/devices" / gpu.device.name, {"vendor": "0x10de"})
    listing = agent.listing("--sysfs", "/sys", wrapper=sysfs.as_the_machines())
    assert (listing["rails"], listing["skipped"], gpu.calls) == ([], [], [])


def test_each_fault_has_its_cause_and_cure(agent, sysfs, nvml, reader):
    def reasons():
        return [skipped["reason"] for skipped in agent.listing()["skipped"]]

    sysfs.meter("cpu", 1_000_000)
    nvml.add(status=GPU_LOST)
    nvml.add(has_energy=0, has_power=0)
    nvml.add().file.unlink()
    lost, unsupported, hidden = reasons()
    assert "--gpu-reset" in lost and "neither energy" in unsupported and "container" in hidden
    for status, words in {4: "permission", 9: "nvidia-smi", 17: "nvml.conf", 18: "reboot"}.items():
        nvml.fail_init(status)
        assert words in reasons()[0]
    write(nvml.folder, {"libnvidia-ml.so.1": "not a library"})
    agent.environment["LD_LIBRARY_PATH"] = str(nvml.folder)
    recording = agent.start_recording("-d", "100ms")
    assert reader.report(recording.finish().path)["total_parts"]["partial"]
    assert "libnvidia-ml.so.1 cannot be loaded; install" in recording.process.err


def test_zero_watts_is_unknown(agent, nvml):
    gpu = nvml.add(watts=10, has_energy=0)
    recording = agent.start_recording()
    for watts in (0, 10):
        gpu.set(watts=watts)
        wait_for_reads(gpu, 2, "power")
    assert "no_data" in recording.stop()["gpu"].causes


@pytest.mark.threads
def test_a_lost_gpu_leaves_a_gap_and_comes_back(agent, nvml):
    counter, power = nvml.add(watts=250), nvml.add(watts=60, has_energy=0)
    nvml.add(watts=30, has_energy=0)
    recording = agent.start_recording()
    wait_for_reads(counter)
    for gpu in (counter, power):
        gpu.set(status=GPU_LOST)
    recording.process.wait_to_say(" went", 2)
    for gpu in (counter, power):
        gpu.set(status=0)
    recording.process.wait_to_say(" came", 2)
    wait_for_reads(counter)
    trace = recording.stop()
    assert f"{FIRST}: the GPU is lost; reset it" in recording.process.err
    assert "removed" in trace[FIRST].causes and "removed" not in trace[THIRD].causes
    assert counted_watts(trace[FIRST]) == approx(250, rel=1e-3)
    rail = trace[SECOND]
    assert rail.gap_seconds > 0
    assert rail.joules == approx(60 * (rail.seconds - rail.gap_seconds), rel=1e-6)


@pytest.mark.threads
def test_a_call_that_hangs_holds_up_no_other_meter(agent, sysfs, live, nvml):
    hung, other = nvml.add(watts=250), nvml.add(watts=30)
    cpu = live.new().text(1_000_000)
    sysfs.meter("cpu", cpu.path)
    recording = agent.start_recording()
    hung.set(hangs=1)
    recording.process.wait_to_say("was not read in time")
    reads = cpu.reads
    wait_for_reads(other)
    wait_for(lambda: cpu.reads > reads, "the other meter")
    hung.set(hangs=0)
    wait_for_reads(hung, 2)
    assert "stall" in recording.stop()[FIRST].causes


def test_a_sleeping_gpu_is_not_touched_until_something_wakes_it(agent, sysfs, nvml, reader):
    sleeper, awake = nvml.add("auto", "suspended", watts=40), nvml.add(watts=250)
    assert "asleep" in agent.rails()[FIRST]["measures"]
    recording = agent.start_recording("-d", "200ms")
    parts = reader.report(recording.finish().path)["total_parts"]
    assert parts["partial"] and parts["rails"] == [SECOND]
    assert "is not read while its device sleeps" in recording.process.err
    assert sleeper.calls == [] and "energy" in awake.calls

    recording = agent.start_recording()
    sleeper.set_status("active")
    wait_for_reads(sleeper, 8)
    sleeper.set_status("suspended")
    wait_for_reads(awake, 3)
    calls = sleeper.calls
    wait_for_reads(awake, 3)
    rail = recording.stop()[FIRST]
    assert sleeper.calls == calls and "asleep" in rail.causes
    assert counted_watts(rail) == approx(40, rel=1e-3)


def test_a_gpu_that_wakes_without_a_counter_is_read_by_its_power(agent, sysfs, nvml):
    sysfs.meter("cpu", 1_000_000)
    gpu = nvml.add("auto", "suspended", watts=12, has_energy=0, utilization=50)
    recording = agent.start_recording()
    gpu.set_status("active")
    wait_for_reads(gpu, 5, "power")
    rail = recording.stop()["gpu"]
    assert rail.joules == approx(12 * (rail.seconds - rail.gap_seconds), rel=1e-6) and rail.joules


def test_an_idle_gpu_is_left_alone_so_that_it_can_sleep(agent, nvml):
    idle = nvml.add("auto", watts=8)
    others = [nvml.add("auto", watts=90, utilization=30), nvml.add("auto", watts=20, processes=1)]
    others += [nvml.add("on", watts=20), nvml.add("auto", watts=20), nvml.add("auto", watts=20)]
    states = "Enabled (fine-grained)", "Disabled by default", "Not supported"
    for gpu, state in zip([idle, *others[-2:]], states):
        text = f"Runtime D3 status:          {state}\nVideo Memory:               Active"
        write(nvml.root.parent / "proc/driver/nvidia/gpus" / gpu.device.name, {"power": text})
    recording = agent.start_recording()
    recording.process.wait_to_say(f"{FIRST}: it is not read for a while")
    calls = idle.calls
    assert (nvml.folder / "calls").read_text().count("shutdown") == 1
    for gpu in others:
        wait_for_reads(gpu, 3)
    assert idle.calls == calls
    trace = recording.stop()
    assert ["asleep" in trace[name].causes for name in trace.names] == [True] + [False] * 5
    # It stayed awake, so the last read finds the energy of the pause.
    rail = trace[FIRST]
    assert rail.times[-1] > rail.gaps[-1]["start_ns"]
    assert rail.watts == approx(8, rel=0.05)


@pytest.mark.threads
def test_the_daemon_holds_nvml_open_only_during_a_session(agent, sysfs, nvml, traced):
    gpu = nvml.add(watts=250)
    sysfs.meter("cpu", 1_000_000)
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    wait_for(lambda: not nvml.is_open_in(daemon), "NVML to be closed")

    nvml.delay_init(0.6)
    session = traced.start_session(session_config())
    wait_for_reads(gpu, 10)
    assert nvml.is_open_in(daemon)
    trace = session.stop()
    assert counted_watts(trace["gpu"]) == approx(250, rel=1e-3) and "cpu" in trace.names
    # A first sample stamped in the middle of the opening would be off by 0.3 s.
    assert trace["gpu"].joules / 250 == approx(trace["gpu"].seconds, abs=0.2)
    nvml.delay_init(0)
    wait_for(lambda: not nvml.is_open_in(daemon), "NVML to be closed")

    daemon.send_signal(signal.SIGHUP)
    wait_for_reads(gpu, 1, "name")
    wait_for(lambda: not nvml.is_open_in(daemon), "NVML to be closed")
    calls = gpu.calls
    time.sleep(0.3)
    assert gpu.calls == calls
    daemon.stop()


def test_a_gpu_is_not_added_to_the_grace_module_that_holds_it(agent, sysfs, nvml):
    nvml.add(watts=250)
    acpi = sysfs.hwmon("LNXSYSTM:00/ACPI000D:00")
    module = {"power1_average": 400_000_000, "power1_oem_info": "Module Power Socket 0"}
    write(acpi / "device", {"name": "power_meter"} | module)
    assert agent.rails()["gpu"]["may_overlap"]
