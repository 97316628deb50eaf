# SPDX-License-Identifier: Apache-2.0
"""--meter and [meter NAME], whatever the kind of meter."""

import json
import signal

import pytest
from fixtures.perfetto import session_config
from fixtures.system import RAILTRACE, ROOT, wait_for
from pytest import approx


def on_the_machine(agent, sysfs, command, *flags):
    """Runs without --sysfs, with the test's tree as /sys."""
    words = [*sysfs.as_the_machines(), RAILTRACE, command, "--config", agent.config, *flags]
    return agent.processes.start(*words, env=agent.environment)


def names_on_the_machine(agent, sysfs, *flags):
    listing = json.loads(on_the_machine(agent, sysfs, "list", "--json", *flags).finish().out)
    return {rail["name"] for rail in listing["rails"]}


def test_named_meter_stands_in_for_the_machines_own(agent, sysfs, instrument):
    sysfs.meter("cpu", 2_000_000)
    assert names_on_the_machine(agent, sysfs, "--meter", instrument.device) == {"PS3"}
    assert names_on_the_machine(agent, sysfs, "--meter", instrument.device, "--local") == {
        "PS3",
        "cpu",
    }
    agent.config.write_text(f"[meter dut]\ndevice = {instrument.device}\n")
    assert names_on_the_machine(agent, sysfs) == {"dut"}
    assert names_on_the_machine(agent, sysfs, "--meter", f"{instrument.device},name=x") == {"x"}
    assert "dut" not in agent.rails("--sim")
    agent.config.write_text(f"[sampling]\nlocal = yes\n[meter dut]\ndevice = {instrument.device}\n")
    assert names_on_the_machine(agent, sysfs) == {"dut", "cpu"}


def test_total_adds_an_outside_meter_only_when_told(agent, sysfs, instrument, reader):
    sysfs.meter("cpu", 500_000)

    def total(config):
        agent.config.write_text(config)
        return reader.report(agent.record("--local", "--meter", instrument.device).path)["total"]

    assert total("") is None
    assert total("[rail cpu]\nparent = PS3\n")["mean_w"] == approx(1.25, rel=1e-3)
    assert total("[rail *]\nparent = none\n")["mean_w"] == approx(1.75, rel=1e-3)


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--meter", "visa:x"], "scpi:HOST[:PORT]"),
        (["--meter", "scpi"], "write scpi:HOST[:PORT]"),
        (["--meter", "scpi:localhost:99999"], "write HOST or HOST:PORT"),
        (["--meter", "scpi:localhost,volt=3V"], "scpi has no key 'volt'; did you mean 'volts'?"),
        (["--meter", "scpi:localhost,volts"], "bad volts '': write volts=VOLTS"),
        (["--meter", "scpi:localhost,volts=3A"], "bad volts '3A'"),
        (["--meter", "scpi:localhost,volts=3V,VOLTS=5V"], "'volts' is given twice"),
        (["--meter", "scpi:localhost,channels=1,1"], "listed twice"),
        (["--meter", "scpi:localhost,channels=1,2,power_query=READ?"], "write {} in each query"),
        (["--meter", "scpi:localhost", "--meter", "scpi:localhost"], "given twice"),
        (["--meter", "scpi:localhost", "--sysfs", "."], "add --local to use both"),
        (["--meter-option", "volts=3V"], "after the --meter that it is for"),
        ([f"--meter=scpi:localhost:{n}" for n in range(1, 66)], "64 times at most"),
    ],
)
def test_wrong_flag_is_explained(agent, flags, words):
    assert words in agent.run("list", *flags, status=2).err


@pytest.mark.parametrize(
    "text, words",
    [
        ("[meter a]\n", ":1: a [meter] section starts with its device"),
        ("[meter a]\nvolts = 3V\n", ":2: a [meter] section starts with its device"),
        ("[meter a]\ndevice = scpi:localhost\n\nvolts = x\n", ":4: bad volts 'x'"),
        ("[meter a]\ndevice = scpi:localhost\nshunt = 1\n", ":1: shunt= needs the voltage"),
        ("[meter a]\ndevice = scpi:localhost\n" * 2, ":3: another meter has this name"),
    ],
)
def test_wrong_section_is_explained_with_its_line(agent, text, words):
    agent.config.write_text(text)
    assert words in agent.run("list", status=1).err


def test_section_as_people_save_it(agent, instrument):
    text = f'[Meter "my psu"]\n  Device : "SCPI:LocalHost:{instrument.port}" ; here\nCHANNELS=2\n'
    agent.config.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert agent.record().watts == approx({"my psu": 6}, rel=1e-3)


def test_reference_has_every_key_of_the_help(agent):
    kinds = agent.run("list", "--meter", "help").out.split("\n\n")[:-1]
    assert {"scpi", "exec"} <= {kind.split(":")[0] for kind in kinds}
    for kind in kinds:
        page = (ROOT / f"docs/reference/{kind.split(':')[0]}.md").read_text()
        keys = [line.split("=")[0].strip() for line in kind.splitlines() if line[2] != " "][1:]
        assert keys and [key for key in keys if f"`{key}" not in page] == []


def test_stat_measures_a_command(agent, instrument):
    flags = ["--meter", f"{instrument.device},update=1ms", "-n", 2, "--json"]
    [rail] = json.loads(agent.run("stat", *flags, "--", "sleep", "0.2").out)["rails"]
    assert rail["name"] == "PS3" and rail["energy_j"]["mean"] >= 1.25 * 0.2 * 0.999
    assert rail["mean_w"] == approx(1.25, rel=1e-3)


@pytest.mark.threads
def test_daemon_finds_a_late_meter_and_follows_reloads(agent, traced, instrument):
    def reload(text):
        agent.config.write_text(text)
        count = daemon.err.count("reloaded")
        daemon.send_signal(signal.SIGHUP)
        daemon.wait_to_say("reloaded", count + 1)

    section = f"[meter dut]\ndevice = {instrument.device}\n"
    instrument.unplug()
    agent.config.write_text(section)
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    assert "(dut): cannot connect" in daemon.err
    session = traced.start_session(session_config("rate=100"))
    daemon.wait_to_say("a session began")
    instrument.plug_in()
    daemon.wait_to_say("rail dut came")
    instrument.wait_to_be_asked()
    # A meter that has not changed keeps its connection.
    reload(section + "[rail dut]\nsubsystem = bench\n")
    instrument.wait_to_be_asked(60)
    assert instrument.received.count("*IDN?") == 1
    rail = session.stop()["dut"]
    assert rail.joules / (rail.seconds - rail.gap_seconds) == approx(1.25, rel=1e-3)
    wait_for(lambda: not instrument.client, "the idle daemon to disconnect")

    reload(section + "channels = 2\n")
    wait_for(lambda: ":INST:NSEL?" in instrument.received, "the new channel")
    daemon.wait_to_say("rail dut came", 2)
    assert traced.record(session_config(ms=400)).watts == approx({"dut": 6}, rel=1e-3)
    daemon.stop()


def test_reload_adds_a_meter_with_its_children_and_removes_it(agent, sysfs, bus, instrument):
    def parents():
        return {str(rail["name"]): str(rail.get("parent", "")) for rail in client.ListRails()}

    sysfs.meter("cpu", 500_000)
    daemon = agent.start("daemon")
    daemon.wait_to_say("joined the system bus")
    client = bus.connect()
    section = f"[meter dut]\ndevice = {instrument.device}\n"
    agent.config.write_text(section + "[rail cpu]\nparent = dut\n")
    assert agent.run("daemon", "--check").err == "" and instrument.received == []
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("rail dut came")
    assert parents() == {"cpu": "dut", "dut": ""}
    agent.config.write_text("")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: parents() == {"cpu": ""}, "the meter to be removed")
    assert "no rail" not in daemon.stop().err
