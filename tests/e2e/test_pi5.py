# SPDX-License-Identifier: Apache-2.0
"""The PMIC of a Raspberry Pi 5, through a fake mailbox."""

import json
import shutil
import time

import pytest
from fixtures.fake_vcio import REPLY, WATTS, Pi
from fixtures.perfetto import session_config
from fixtures.sysfs import i2c
from fixtures.system import WITHOUT_PRIVILEGE
from pytest import approx

NOT_IN_TOTAL = "The total does not include USB, HATs and NVMe"
REFUSAL = 'error=1 error_msg="Command not registered"'


@pytest.fixture
def pi(agent):
    return Pi(agent)


def assert_exact(trace):
    for name, watts in WATTS.items():
        rail = trace[name]
        assert rail.joules == approx(watts * (rail.seconds - rail.gap_seconds), abs=3e-6)


def reason(agent, **more):
    listing = agent.listing(**more)
    (skipped,) = listing["skipped"]
    assert listing["rails"] == []
    return skipped["reason"]


@pytest.mark.parametrize("node", ["vcio_gencmd", "vcio"])
def test_records_each_rail_and_says_what_the_total_lacks(agent, reader, node):
    Pi(agent, node)
    recording = agent.start_recording("-d", "300ms", "--volts-amps")
    trace = recording.finish()
    assert trace.names == sorted(WATTS)
    assert_exact(trace)
    assert trace["HDMI"].description["period_ns"] == 100_000_000
    assert trace["HDMI"].description["device"] == f"/dev/{node}"
    assert set(trace.counters["VDD_CORE current", "A"]) == {10.5}
    report = reader.report(trace.path)
    assert report["total"]["mean_w"] == approx(sum(WATTS.values()), rel=1e-4)
    assert NOT_IN_TOTAL in report["total_parts"]["description"]
    assert NOT_IN_TOTAL in recording.process.out + recording.process.err


def test_stat_measures_a_command(agent, pi):
    result = json.loads(agent.run("stat", "-n", 2, "--json", "--", "sleep", 0.2).out)
    joules = {rail["name"]: rail["energy_j"]["mean"] for rail in result["rails"]}
    assert joules["VDD_CORE"] == approx(0.9 * 10.5 * result["duration_s"]["mean"], rel=1e-3)
    assert NOT_IN_TOTAL in result["total_parts"]["description"]


def test_a_session_has_the_rails_beside_a_hat_that_is_not_added(agent, sysfs, pi, traced, reader):
    sysfs.hwmon(i2c("1-0040"), name="ina226", power1_label="hat", power1_input=14_000_000)
    agent.start("daemon").wait_to_say("connected to traced")
    trace = traced.record(session_config(ms=400))
    assert_exact(trace)
    assert trace["hat"].joules > 0 and reader.report(trace.path)["total"] is None


@pytest.mark.threads
def test_faults_leave_gaps_and_the_rails_come_back(agent, pi):
    recording = agent.start_recording()
    pi.answer(REPLY.replace("10.50000000A", "10.5########"))
    recording.process.wait_to_say("reply cannot be understood; see what 'vcgencmd")
    pi.answer(REPLY)
    time.sleep(0.3)
    pi.node.unlink()
    recording.process.wait_to_say("rail HDMI went")
    pi.plug()
    recording.process.wait_to_say("rail HDMI came")
    time.sleep(0.3)
    trace = recording.stop()
    assert "bad_value" in trace["VDD_CORE"].causes and "bad_value" not in trace["HDMI"].causes
    assert "removed" in trace["HDMI"].causes
    assert trace["HDMI"].times[-1] > trace["HDMI"].gaps[-1]["start_ns"]
    assert_exact(trace)


def test_a_line_that_is_missing_from_the_start_makes_the_total_partial(agent, pi, reader):
    pi.answer(REPLY.replace("VDD_CORE_A", "????"))
    parts = reader.report(agent.record().path)["total_parts"]
    assert parts["partial"] and [rail["name"] for rail in parts["left_out"]] == ["VDD_CORE"]


def test_each_fault_has_its_cause_and_cure(agent, pi):
    pi.answer("\x01\x02 noise")
    assert "cannot be understood; see what" in reason(agent)
    pi.answer(REFUSAL)
    assert "refuses to read the PMIC" in reason(agent)
    pi.node.chmod(0)
    assert "Permission denied; add this user to the group video" in reason(
        agent, wrapper=WITHOUT_PRIVILEGE
    )
    pi.node.unlink()
    assert "Raspberry Pi's own kernel" in reason(agent)


def test_an_older_pi_is_told_so_with_or_without_a_device_tree(agent, pi):
    pi.set_soc("bcm2711")
    assert "before the 5" in reason(agent)
    shutil.rmtree(pi.root / "firmware")
    for reply in (REFUSAL, "EXT5V_V volt(24)=5.1V"):
        pi.answer(reply)
        assert "before the 5" in reason(agent)


def test_only_a_search_of_this_machine_opens_a_mailbox_that_sysfs_lacks(agent, sysfs, pi):
    for folder in ("firmware", "class/misc"):
        shutil.rmtree(pi.root / folder)
    machine = sysfs.as_the_machines()
    assert agent.rails() == {}
    assert len(agent.listing("--sim", wrapper=machine)["rails"]) == 7
    assert len(agent.listing("--sysfs", "/sys", wrapper=machine)["rails"]) == len(WATTS)
