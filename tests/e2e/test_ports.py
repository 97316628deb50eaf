# SPDX-License-Identifier: Apache-2.0
"""Other processors, libcs, releases and kernels. tests/ports/run.sh builds them."""

import os
import re
import shlex
import signal
import subprocess
import sys
from itertools import accumulate

import pytest
from fixtures import agent as agent_module
from fixtures.perfetto import session_config
from fixtures.sysfs import i2c, write
from fixtures.system import BUILD, ROOT, now_ns, wait_for
from fixtures.trace import SLICE_END, Trace
from pytest import approx

# The default is what tests/run.sh builds.
PORTS = os.environ.get("RAILTRACE_PORTS", "arm64 armhf-musl arm64-musl-record linux-3.10").split()
STATIC = [name for name in PORTS if not name.startswith(("debian", "linux"))]
EMULATORS = {"arm64": ["qemu-aarch64"], "armhf": ["qemu-arm"]}
RECORDING_COMMANDS = ["list", "record", "mark", "daemon", "status", "snapshot"]


def only(names):
    """Runs a test on these ports alone."""
    if names:
        return pytest.mark.parametrize("port", names)
    return lambda test: None


def command_of(port):
    if port == "linux-3.10":
        return [BUILD / "tests/old_kernel", BUILD / "railtrace"]
    if port.startswith("debian"):
        root = ROOT / f"build/ports/{port}/root"
        (loader,) = root.glob("lib/*-linux-gnu*/ld-linux*")
        path = f"{loader.parent}:{root}/usr/lib/{loader.parent.name}"
        return [loader, "--library-path", path, root / "build/railtrace"]
    return [*EMULATORS.get(port.split("-")[0], []), ROOT / f"build/static-{port}/railtrace"]


@pytest.fixture(params=PORTS)
def port(request):
    return request.param


@pytest.fixture(autouse=True)
def railtrace(port, folder, monkeypatch):
    """Makes `agent` run this port's binary."""
    command = command_of(port)
    assert command[-1].exists(), f"run tests/ports/run.sh --build {port}"
    launcher = folder / "railtrace"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(agent_module, "RAILTRACE", launcher)
    return launcher


@only(STATIC)
def test_binary_is_static_stripped_and_small(port):
    binary = command_of(port)[-1]
    command = ["readelf", "--wide", "--segments", "--sections", binary]
    words = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert {"LOAD", ".text"} <= set(words)
    assert not {"INTERP", "DYNAMIC", ".symtab", ".debug_info"} & set(words)
    assert (b"GLIBC_TUNABLES" in binary.read_bytes()) == ("musl" not in port)
    if port.endswith("-musl-record"):
        assert binary.stat().st_size < 1024 * 1024


@only([name for name in PORTS if name == "linux-3.10"])
def test_without_getrandom_the_uuid_comes_from_urandom(processes, railtrace, folder):
    noise, pipe, path = os.urandom(4096), folder / "urandom", folder / "trace"
    os.mkfifo(pipe)
    with pipe.open("r+b", buffering=0) as writer:
        writer.write(noise)
        script = 'mount --bind "$0" /dev/urandom && exec "$@"'
        words = [railtrace, "record", "--sim", "-d", "50ms", "-o", path]
        processes.start("unshare", "-m", "sh", "-c", script, pipe, *words).finish(0)
    assert Trace(path).rails[0].uuid.to_bytes(8, sys.byteorder) in noise


def test_odpm_counters_keep_all_64_bits(agent, sysfs, live):
    # Each rail's first value, and its steps, in microjoules.
    rails = {
        "S2M_VDD_CPUCL2": (192_612_469_095, [1_000_001, 7, 250_000]),
        "crosses_31_bits": (2**31 - 10, [9, 1, 1]),
        "crosses_32_bits": (2**32 - 1000, [999, 1, 123_456]),
        "long_steps": (5, [2**32 + 3, 2**31 + 1, 2**32 - 1]),
        "beyond_a_double": (2**60 + 1, [1, 3, 5]),
    }
    # Far enough apart for a step of 4,295 J to stay below the default max_power.
    start_ms = now_ns() // 10**6 - 1300
    times_ms = [start_ms + offset for offset in (0, 400, 823, 1250)]
    energy = live.new()

    def show(step):
        lines = [f"t={times_ms[step]}\n"]
        for n, (name, (first, steps)) in enumerate(rails.items()):
            lines.append(f"CH{n}(T={times_ms[step]})[{name}], {first + sum(steps[:step])}\n")
        return energy.text("".join(lines))

    show(0)
    enabled = "\n".join(f"CH{n}[{name}]:CPU(BIG)" for n, name in enumerate(rails))
    files = dict(enabled_rails=enabled, energy_value=energy.path, sampling_rate="125.000000")
    sysfs.iio("platform/meter", name="s2mpg14-odpm", **files)
    recording = agent.start_recording("--rate", 100)
    for step in (1, 2, 3):
        show(step).wait_for_reads(4)
    trace = recording.stop()
    for name, (_, steps) in rails.items():
        rail = trace[name]
        gained = [each - rail.energies_uj[0] for each in rail.energies_uj[1:]]
        assert (name, gained, rail.gaps) == (name, list(accumulate(steps)), [])
        assert rail.times == [ms * 10**6 for ms in times_ms]
    total_j = sum(sum(steps) for _, steps in rails.values()) / 1e6
    assert recording.table["total"][0] == approx(total_j, abs=1)


def test_powers_of_every_other_backend(agent, sysfs):
    sysfs.meter("above_32_bits", 5_000_000_000)
    sysfs.hwmon(i2c("1-0040"), name="ina3221", in1_label="pair", in1_input=19000, curr1_input=2500)
    files = dict(in_power2_raw=960, in_power2_scale="6.25")
    sysfs.iio(i2c("2-0040"), name="ina226", label="scaled", **files)
    cell = dict(status="Discharging", voltage_now=12_600_000, current_now=-756_000)
    sysfs.power_supply("BAT0", type="Battery", **cell)
    expected = {"above_32_bits": 5000, "pair": 19 * 2.5, "scaled": 6, "BAT0": 12.6 * 0.756}
    assert agent.record().watts == approx(expected, rel=1e-4)


def test_counters_of_every_other_backend(agent, sysfs, live):
    wrap = 262_143_328_850
    rapl, hwmon = live.new().text(wrap - 300), live.new().text(2**33 - 100)
    sysfs.powercap("intel-rapl:0", name="package-0", max_energy_range_uj=wrap, energy_uj=rapl.path)
    sysfs.hwmon(None, name="meter", energy1_label="card", energy1_input=hwmon.path)
    recording = agent.start_recording()
    rapl.text(700).wait_for_reads(4)
    hwmon.text(2**33 + 1900).wait_for_reads(4)
    trace = recording.stop()
    assert {rail.description["backend"]: (rail.joules, rail.gaps) for rail in trace.rails} == {
        # The range is one unit of 61 uJ short of the register's period.
        "powercap": (approx((300 + 61 + 700) * 1e-6), []),
        "hwmon": (2000e-6, []),
    }


def test_board_files_are_built_in(agent, sysfs):
    write(sysfs.root, {"firmware/devicetree/base/compatible": b"nvidia,p3767-0000\0"})
    sysfs.hwmon(i2c("1-0040"), name="ina3221", in1_label="VDD_IN", in1_input=5000, curr1_input=1)
    assert list(agent.rails()) == ["module"]


def test_record_runs_a_command_and_gives_its_status(agent, sysfs, folder):
    sysfs.meter("cpu", 2_000_000)
    path = folder / "command.pftrace"
    agent.run("record", "-o", path, "--", "sh", "-c", "sleep 0.2; exit 7", status=7)
    rail = Trace(path)["cpu"]
    assert rail.seconds >= 0.2 and rail.watts == approx(2, rel=1e-4)


def test_daemon_feeds_traced(agent, sysfs, traced):
    sysfs.meter("cpu", 6_000_000)
    daemon = agent.start("daemon")
    traced.wait_for_source("railtrace")
    start_ns = now_ns()
    session = traced.start_session(session_config("rate=50"))
    daemon.wait_to_say("a session began")
    wait_for(lambda: now_ns() > start_ns + 1e9, "a second")
    trace = session.stop()
    rail = trace["cpu"]
    assert rail.watts == approx(6, rel=1e-3)
    assert start_ns < rail.times[0] < rail.times[-1] < now_ns()
    assert trace.status["complete"]
    daemon.stop()


def test_sigusr1_saves_a_snapshot(agent, sysfs, live, folder):
    power = live.new().text(3_000_000)
    sysfs.meter("cpu", power.path)
    daemon = agent.start("daemon", "--flight-recorder", "1M", "--snapshot-dir", folder)
    power.wait_for_reads(6)
    daemon.send_signal(signal.SIGUSR1)
    (path,) = wait_for(lambda: list(folder.glob("snapshot-*.pftrace")), "a snapshot")
    daemon.stop()
    rail = Trace(path)["cpu"]
    assert len(rail.times) >= 4
    assert rail.watts == approx(3, rel=1e-3)


def test_a_program_as_a_meter_with_marks_and_compression(agent, railtrace):
    program = "exec:echo board_w; while sleep 0.02; do echo 2.5; done"
    script = f"sleep 0.3; {railtrace} mark instant once; {BUILD}/tests/marker 3; sleep 0.3"
    flags = ["--meter", program, "--compress", "--", "sh", "-c", script]
    trace = agent.start_recording(*flags).finish()
    assert trace.watts == approx({"board": 2.5}, rel=1e-4)
    assert sum(packet.track_event.type == SLICE_END for packet in trace.packets) == 3
    assert trace.named("once")


@only([name for name in PORTS if not name.endswith("-record")])
def test_import_and_report(processes, railtrace, folder):
    # The year 2040 does not fit into 32 bits of seconds.
    rows = "2040-01-01 00:00:00Z,3\n2040-01-01 00:00:01Z,3\n2040-01-01 00:00:02Z,3\n"
    (folder / "log.csv").write_text("time,board_w\n" + rows)
    processes.start(railtrace, "import", folder / "log.csv", "-o", folder / "trace").finish(0)
    report = processes.start(railtrace, "report", folder / "trace").finish(0).out
    assert re.search(r"^board +6\.0+ +J", report, re.M)


@only(STATIC)
def test_missing_libraries_say_so(agent, processes, railtrace):
    status = processes.start(railtrace, "status", env=agent.environment).finish(1)
    assert "this build has no" in status.err
    assert "D-Bus" not in processes.start(railtrace, "--help").finish(0).out
    remote = agent.run("record", "-d", "1s", "--iio-uri", "ip:127.0.0.1", status=1)
    assert "this build has no libiio" in remote.err


@only([name for name in PORTS if name.endswith("-record")])
def test_a_recorder_offers_only_its_commands(port, processes, railtrace):
    offered = processes.start(railtrace, "--help").finish(0).out
    assert re.findall(r"^  ([a-z]+)  ", offered, re.M) == RECORDING_COMMANDS
    page = (ROOT / f"build/static-{port}/packaging/man/railtrace.1").read_text()
    assert re.findall(r"^\.SS ([a-z]+)$", page, re.M) == RECORDING_COMMANDS
    for words in (["report", "trace"], ["help", "top"]):
        assert "-DRAILTRACE_RECORD_ONLY" in processes.start(railtrace, *words).finish(2).err


@only([name for name in PORTS if name == "debian-11"])
def test_without_dygraphs_there_is_no_page(processes, railtrace, folder):
    refusal = processes.start(railtrace, "report", "--html", folder / "page", "trace").finish(2)
    assert "-DRAILTRACE_WITH_DYGRAPHS=ON" in refusal.err
