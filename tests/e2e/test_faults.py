# SPDX-License-Identifier: Apache-2.0
"""One bad meter costs the others nothing."""

import errno
import time
from pathlib import Path

import pytest
from fixtures.perfetto import session_config
from fixtures.sysfs import i2c
from fixtures.system import now_ns, wait_for
from pytest import approx

pytestmark = pytest.mark.threads

# Far longer than any test waits, so that nothing depends on how fast the machine is.
FOREVER_MS = 300_000
GARBAGE = ["abc", "12abc", "nan", "inf", "0x10", "1e6", "-", "1 2", "9" * 30, "9" * 17, "\n"]


@pytest.fixture
def agent_that_hangs(agent):
    # The leak checker stops every thread at exit, and would wait for the one that hangs.
    agent.environment["ASAN_OPTIONS"] = "detect_leaks=0"


def threads_of(process):
    return [
        (task / "comm").read_text().strip() for task in Path(f"/proc/{process.pid}/task").iterdir()
    ]


def has_exited(process):
    """The kernel keeps a process whose thread hangs in a driver, but its main thread is done."""
    return process.poll() is not None or "zombie" in Path(f"/proc/{process.pid}/status").read_text()


def test_failing_and_garbled_meter_costs_its_neighbours_no_sample(agent, sysfs, live):
    bad = live.new().text(1_000_000)
    sysfs.hwmon(
        i2c("1-0040"),
        name="meter",
        **{"power1_label": "before", "power1_input": 2_000_000},
        **{"power2_label": "bad", "power2_input": bad.path},
        **{"power3_label": "after", "power3_input": 3_000_000},
    )
    recording = agent.start_recording()
    codes = [errno.EIO, errno.EAGAIN, errno.EPERM, errno.EBUSY, errno.ENXIO, errno.ENODATA]
    for fault, value in [(bad.text, text) for text in [*GARBAGE, ""]] + [
        (bad.error, c) for c in codes
    ]:
        fault(value).wait_for_reads(3)
        bad.text(1_000_000).wait_for_reads(3)
    trace = recording.stop()
    assert trace["bad"].causes == ["bad_value"] * 11 + ["no_data"] + ["read_error"] * 5 + [
        "no_data"
    ]
    assert trace["bad"].joules == approx(trace["bad"].seconds - trace["bad"].gap_seconds, abs=2e-6)
    for name, watts in {"before": 2, "after": 3}.items():
        assert len(trace[name].times) == bad.reads
        assert (trace[name].watts, trace[name].gaps) == (approx(watts, rel=1e-3), [])


def test_meter_that_never_answers_rightly_is_a_gap_with_no_zeros(agent, sysfs, live):
    sysfs.meter("good", 1_000_000)
    sysfs.meter("bad", live.new().error(errno.EINVAL).path)
    recording = agent.start_recording("-d", "300ms")
    trace = recording.finish()
    assert trace.names == ["good"]
    assert [(gap["rail"], gap["errno"]) for gap in trace.named("gap")] == [
        ("bad", errno.EINVAL)
    ] * 2
    assert recording.table["total"][:2] == recording.table["good"][:2]


def test_hang_of_5_s_costs_other_buses_nothing(agent, sysfs, live):
    slow = live.new().text(1_000_000)
    sysfs.meter("slow", slow.path, i2c("1-0040"))
    sysfs.meter("i2c", 2_000_000, i2c("2-0040"))
    sysfs.meter("spi", 2_000_000, "platform/soc/spi_master/spi0/spi0.1")
    sysfs.meter("firmware", 2_000_000)
    recording = agent.start_recording()
    slow.text(1_000_000, delay_ms=5000).wait_for_reads(1)
    time.sleep(0.1)
    slow.text(1_000_000).wait_for_reads(10)
    trace = recording.stop()
    assert trace["slow"].causes == ["stall"] and trace["slow"].gap_seconds >= 5
    assert trace["slow"].joules == approx(
        trace["slow"].seconds - trace["slow"].gap_seconds, abs=2e-6
    )
    for name in ("i2c", "spi", "firmware"):
        rail = trace[name]
        assert rail.gaps == [] and rail.watts == approx(2, rel=1e-3)
        assert len(rail.times) + trace.status["missed_deadlines"] >= rail.seconds * 100 - 1
        assert len(rail.times) > rail.seconds * 70


@pytest.mark.parametrize("delay_ms", [30, FOREVER_MS])
@pytest.mark.usefixtures("agent_that_hangs")
def test_meter_on_no_bus_gets_its_own_thread_once_it_proves_slow(agent, sysfs, live, delay_ms):
    slow, quick = live.new().text(1_000_000), live.new().text(2_000_000)
    sysfs.meter("slow", slow.path)
    sysfs.meter("quick", quick.path)
    recording = agent.start_recording()
    assert threads_of(recording.process).count("sampler") == 1
    slow.text(1_000_000, delay_ms)
    wait_for(lambda: threads_of(recording.process).count("sampler") == 2, "a second thread")
    slow_reads = slow.reads
    quick.wait_for_reads(100)
    assert slow.reads - slow_reads < 70
    slow.text(1_000_000)
    recording.process.terminate()
    wait_for(lambda: has_exited(recording.process), "the exit")
    live.server.kill()
    assert recording.finish()["quick"].watts == approx(2, rel=1e-3)


@pytest.mark.usefixtures("agent_that_hangs")
def test_hang_does_not_hold_up_the_end_of_record(agent, sysfs, live):
    hung = live.new().text(1_000_000)
    sysfs.meter("hung", hung.path, i2c("1-0040"))
    sysfs.meter("fine", 2_000_000, i2c("2-0040"))
    recording = agent.start_recording()
    hung.wait_for_reads(5)
    hung.text(1_000_000, FOREVER_MS)
    recording.process.wait_to_say("was not read in time")
    stop_ns = now_ns()
    recording.process.terminate()
    wait_for(lambda: has_exited(recording.process), "the exit")
    assert recording.table["fine"][1] == 2
    live.server.kill()
    trace = recording.finish()
    assert trace["fine"].times[-1] > stop_ns
    assert trace["hung"].causes == ["stall"] and trace["hung"].gaps[0]["end_ns"] > stop_ns


@pytest.mark.usefixtures("agent_that_hangs")
def test_hang_holds_up_neither_a_flush_nor_the_daemons_exit(agent, sysfs, live, traced):
    sysfs.meter("hung", live.new().text(1_000_000, FOREVER_MS).path, i2c("1-0040"))
    sysfs.meter("fine", 2_000_000, i2c("2-0040"))
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    for _ in range(2):
        # check-trace fails a trace whose flush was not answered in time.
        trace = traced.record(
            session_config(ms=1500, more="flush_period_ms: 300 flush_timeout_ms: 2000")
        )
        assert trace.names == ["fine"] and trace.status["complete"]
        trace.assert_every_deadline_accounted_for(100)
        assert [gap["cause"] for gap in trace.named("gap")] == ["stall", "stall"]
    daemon.terminate()
    wait_for(lambda: has_exited(daemon), "the exit")
    live.server.kill()
    daemon.finish()


def test_meter_that_returns_under_another_number_is_the_same_rail(agent, sysfs, live):
    first, second = live.new().text(1_000_000), live.new().text(1_000_000)
    folder = sysfs.meter("cpu", first.path, i2c("1-0040"))
    sysfs.meter("other", 1_000_000)
    recording = agent.start_recording()
    first.wait_for_reads(10)
    first.error(errno.ENODEV)
    sysfs.remove(folder)
    recording.process.wait_to_say("is gone")
    sysfs.hwmon(None, name="thermometer")
    assert sysfs.meter("cpu", second.path, i2c("1-0040")).name != folder.name
    second.wait_for_reads(10)
    trace = recording.stop()
    rail = trace["cpu"]
    assert rail.causes == ["removed"] and trace["other"].gaps == []
    assert rail.joules == approx(rail.seconds - rail.gap_seconds, abs=2e-6)


def test_meters_that_are_slow_by_turns_get_no_more_threads_than_there_are_meters(
    agent, sysfs, live
):
    slow, slower, quick = (live.new().text(1_000_000) for _ in range(3))
    for name, file in {"slow": slow, "slower": slower, "quick": quick}.items():
        sysfs.meter(name, file.path)
    recording = agent.start_recording()
    slow.text(1_000_000, 7)
    slower.text(1_000_000, 90).wait_for_reads(10)
    slow.text(1_000_000)
    slower.wait_for_reads(20)
    assert threads_of(recording.process).count("sampler") <= 4
    reads = slower.reads
    slow.wait_for_reads(100)
    assert slower.reads - reads < 60
    slower.text(1_000_000).wait_for_reads(2)
    recording.stop()


def test_waiting_for_a_slow_meter_adds_nothing_to_the_others(agent, sysfs, live):
    sysfs.meter("slow", live.new().text(1_000_000, 400).path, i2c("1-0040"))
    sysfs.meter("quick", 1_000_000, i2c("2-0040"))
    recording = agent.start_recording("--rate", 1000)
    stop_ns = now_ns()
    recording.process.terminate()
    trace = recording.finish()
    # Each wait is 0.3 s, and the stream's own events mark where it began and ended.
    assert trace["quick"].times[0] > trace.status["start_ns"] + 0.2e9
    assert stop_ns < trace["quick"].times[-1] < trace.status["time_ns"] - 0.1e9
