# SPDX-License-Identifier: Apache-2.0
"""The scripts for exec:, with the real sigrok-cli and ipmitool, and stand-ins for the hardware."""

import shlex
import time
from pathlib import Path

import pytest
from fixtures.bmc import CHASSIS, PASSWORD, USER, Ipmi, Redfish
from fixtures.scpi import MULTIMETER, RIGOL
from fixtures.system import RAILTRACE, ROOT, wait_for
from fixtures.trace import Trace
from pytest import approx

SCRIPTS = ROOT / "packaging/scripts"
SIGROK, REDFISH, IPMI = (SCRIPTS / f"railtrace-{name}" for name in ("sigrok", "redfish", "ipmi"))
FAST = ["--interval", "0.05"]
DEMO = ["-d", "demo:logic_channels=0", "-c", "samplerate=50"]


class Scripts:
    def __init__(self, agent):
        self.agent = agent

    def start(self, *command):
        return self.agent.processes.start(*command, env=self.agent.environment)

    def rows(self, *command):
        """Returns the heading, and the rows without their times. The script must flush them."""
        script = self.start(*command)
        wait_for(lambda: script.out.count("\n") > 4 or script.poll() is not None, "rows")
        assert script.poll() is None, script.err
        script.kill()
        self.last = script
        heading, *rows = (line.split(",") for line in script.out.splitlines())
        times = [float(row[0]) for row in rows]
        assert heading[0] == "time (s)" and times == sorted(times)
        assert times[-1] == approx(time.time(), abs=30)
        return heading[1:], {tuple(map(float, row[1:])) for row in rows}

    def imported_watts(self):
        self.start(RAILTRACE, "import", self.last.out_path, "-o", "log.pftrace").finish()
        return Trace(self.agent.folder / "log.pftrace").watts

    def error(self, *command, status=1):
        script = self.start(*command).finish(status)
        assert "Traceback" not in script.err and script.out.count("\n") <= 1
        return script.err

    def record_through_an_outage(self, command, unplug, plug_in, progress):
        def wait_for_progress():
            goal = progress() + 8
            wait_for(lambda: progress() >= goal, "readings")

        recording = self.agent.start_recording("--meter", f"exec:{shlex.join(map(str, command))}")
        wait_for_progress()
        unplug()
        recording.process.wait_to_say("is gone")
        plug_in()
        wait_for_progress()
        wait_for_progress()
        (rail,) = recording.stop().rails
        assert rail.gap_seconds > 0
        return rail.joules / (rail.seconds - rail.gap_seconds), recording.process.err


@pytest.fixture
def scripts(agent):
    return Scripts(agent)


@pytest.fixture
def supply(instrument):
    instrument.identity = RIGOL
    return instrument


@pytest.fixture
def redfish(folder):
    with Redfish(folder) as server:
        (folder / "password").write_text(f"\ufeff{PASSWORD}\r\n")
        server.login = [REDFISH, server.address, *FAST, "--user", USER]
        server.command = [*server.login, "--password-file", "password", "--ca", server.certificate]
        yield server
        server.shutdown()


@pytest.fixture
def ipmi(agent, folder):
    agent.environment["IPMI_DUMMY_SOCK"] = str(folder / "bmc")
    with Ipmi(folder / "bmc") as server:
        server.command = [IPMI, *FAST, "-I", "dummy"]
        yield server
        server.shutdown()


def driver(name, instrument):
    return ["-d", f"{name}:conn=tcp-raw/127.0.0.1/{instrument.port}"]


def test_sigrok_reads_its_demo_device_and_ends_with_the_script(scripts):
    # The channel A0 is a square wave of 10 V.
    heading, rows = scripts.rows(SIGROK, "--rail", "a=A0,250mA", *DEMO)
    assert heading == ["a power (W)"] and {abs(watts) for (watts,) in rows} == {2.5}

    script = scripts.start(SIGROK, "--rail", "a=A0,1A", "-d", "demo", "-c", "samplerate=1")
    children = Path(f"/proc/{script.pid}/task/{script.pid}/children")
    child = Path("/proc", wait_for(children.read_text, "sigrok-cli").strip(), "cmdline")
    wait_for(lambda: child.read_text().startswith("sigrok-cli"), "sigrok-cli")
    script.kill()
    wait_for(lambda: not child.exists() or not child.read_text(), "sigrok-cli to end")


def test_sigrok_reads_a_supplys_outputs(scripts, supply):
    scripts.rows(SIGROK, "--rail", "board=V1,I1", "--rail", "fan=P2", *driver("scpi-pps", supply))
    assert scripts.imported_watts() == approx({"board": 5 * 0.25, "fan": 12 * 0.5}, rel=1e-3)


def test_sigrok_reads_a_multimeters_microamps(scripts, supply):
    supply.identity, supply.outputs[1] = MULTIMETER, (0, 125e-6)
    command = [SIGROK, *driver("scpi-dmm", supply), "--rail"]
    assert scripts.rows(*command, "mcu=3.3V,P1")[1] == {(412.5e-6,)}
    assert "give it watts, or volts and amps" in scripts.error(*command, "mcu=P1")
    supply.function = "CURR:AC"
    assert "P1 is AC" in scripts.error(*command, "mcu=3.3V,P1")
    supply.function = "RES"
    assert "set it to plain volts" in scripts.error(*command, "mcu=3.3V,P1")


def test_sigrok_warns_of_rounding_and_explains_faults(scripts, supply):
    supply.outputs[1] = (5, 0.000123)
    command = [SIGROK, *driver("scpi-pps", supply), "--rail"]
    scripts.rows(*command, "a=V1,I1")
    assert scripts.last.err.count("I1 reads '0.1 mA DC', which may be rounded") == 1
    supply.outputs[1] = (0, 0)
    assert scripts.rows(*command, "a=V1,I1")[1] == {(0,)}
    assert "--show" in scripts.error(*command, "a=V9,I9")
    assert "write it as in" in scripts.error(*command, "V1", status=2)
    assert "and a channel" in scripts.error(*command, "a=3V,1A", status=2)


def test_redfish_prefers_the_newer_resource_of_each_chassis(scripts, redfish):
    redfish.hangs_up = True
    heading, rows = scripts.rows(*redfish.command)
    assert (heading, rows) == (["1U power (W)", "Old power (W)"], {(374.5, 120)})
    assert scripts.imported_watts() == approx({"1U": 374.5, "Old": 120}, rel=1e-3)
    assert scripts.rows(*redfish.command, "--chassis", "Old")[1] == {(120,)}


def test_redfish_guards_the_password(scripts, agent, redfish):
    agent.environment["REDFISH_PASSWORD"] = PASSWORD
    assert "give its certificate with --ca" in scripts.error(*redfish.login)
    plain = [REDFISH, f"http://{redfish.address}", "--user", USER]
    assert "in the clear" in scripts.error(*plain, status=2)
    assert "every user can see" in scripts.error(REDFISH, f"a:b@{redfish.address}", status=2)
    assert "unrecognized" in scripts.error(*redfish.login, "--password", "x", status=2)
    assert redfish.requests == []
    assert scripts.rows(*redfish.login, "--insecure")[1] == {(374.5, 120)}


def test_redfish_explains_faults(scripts, folder, redfish):
    assert "by Cage; switch the server on, or choose from: 1U, Old, Cage" in scripts.error(
        *redfish.command, "--chassis", "Cage"
    )
    redfish.pages[CHASSIS] = b"<html>"
    assert "is not JSON" in scripts.error(*redfish.command)
    (folder / "password").write_text("wrong")
    assert "refused the login" in scripts.error(*redfish.command)
    (folder / "password").unlink()
    assert "No such file" in scripts.error(*redfish.command)


def test_ipmi_reads_the_present_power(scripts, ipmi):
    assert scripts.rows(*ipmi.command) == (["system power (W)"], {(312,)})
    assert scripts.imported_watts() == approx({"system": 312}, rel=1e-3)


def test_ipmi_explains_faults_and_takes_no_password(scripts, ipmi):
    for secret in ("-P", "-vPx", "-k"):
        assert "every user can see" in scripts.error(*ipmi.command, secret, "x", status=2)
    ipmi.watts = 0
    assert "reports 0 W" in scripts.error(*ipmi.command)
    ipmi.is_active = False
    assert "measurement is off" in scripts.error(*ipmi.command)
    ipmi.has_dcmi = False
    assert "that the BMC has DCMI" in scripts.error(*ipmi.command)


def test_exec_records_sigrok_through_an_outage(scripts, supply):
    command = [SIGROK, "--rail", "board=V1,I1", *driver("scpi-pps", supply)]
    watts, said = scripts.record_through_an_outage(
        command, supply.unplug, supply.plug_in, lambda: len(supply.received) // 8
    )
    assert watts == approx(5 * 0.25, rel=1e-3) and "check the connection" in said


def test_exec_records_redfish_through_an_outage(scripts, redfish):
    watts, said = scripts.record_through_an_outage(
        [*redfish.command, "--chassis", "1U"],
        lambda: setattr(redfish, "status", 503),
        lambda: setattr(redfish, "status", 0),
        lambda: len(redfish.requests),
    )
    assert watts == approx(374.5, rel=1e-3) and "HTTP 503" in said


def record_while_one_rail_fails(agent, command, fail, mend, progress):
    def wait_for_progress():
        goal = progress() + 40
        wait_for(lambda: progress() >= goal, "readings")

    recording = agent.start_recording("--meter", f"exec:{shlex.join(map(str, command))}")
    wait_for_progress()
    fail()
    recording.process.wait_to_say("the command said")
    mend()
    wait_for_progress()
    return recording.stop()


def assert_only_one_has_a_gap(rail, watts, other):
    assert rail.gap_seconds > 0 and other.gaps == [] and rail.times[-1] == other.times[-1]
    assert rail.joules / (rail.seconds - rail.gap_seconds) == approx(watts, rel=1e-3)


def test_chassis_without_a_reading_comes_back_and_spares_the_others(agent, redfish):
    def set_watts(watts):
        redfish.add("1", "Power", {"PowerControl": [{"PowerConsumedWatts": watts}]})

    redfish.pages[CHASSIS]["Members"][1:] = [{"@odata.id": f"{CHASSIS}/1"}]
    set_watts(90)
    trace = record_while_one_rail_fails(
        agent,
        [*redfish.command, "--interval", "0.02"],
        lambda: set_watts(None),
        lambda: set_watts(90),
        lambda: len(redfish.requests),
    )
    assert_only_one_has_a_gap(trace["chassis1"], 90, trace["1U"])


def test_sigrok_overload_spares_the_other_rails(agent, supply):
    trace = record_while_one_rail_fails(
        agent,
        [SIGROK, "--rail", "board=V1,I1", "--rail", "fan=P2", *driver("scpi-pps", supply)],
        lambda: supply.replies.update({":MEAS:CURR?": "inf"}),
        supply.replies.clear,
        lambda: len(supply.received),
    )
    assert_only_one_has_a_gap(trace["board"], 5 * 0.25, trace["fan"])


def test_exec_records_ipmi_through_an_outage(scripts, ipmi):
    watts, said = scripts.record_through_an_outage(
        ipmi.command,
        lambda: setattr(ipmi, "is_active", False),
        lambda: setattr(ipmi, "is_active", True),
        lambda: ipmi.readings,
    )
    assert watts == approx(312, rel=1e-3) and "measurement is off" in said
