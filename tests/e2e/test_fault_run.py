# SPDX-License-Identifier: Apache-2.0
"""A short fault run, proof that its audit can fail, and each fault that it has found."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from faults.audit import Claim, audit, least_lost
from faults.audit_marks import audit_marks
from faults.audit_system import SPIN_MS, Workloads, audit_system
from faults.run import run_schedule
from faults.schedule import make_schedule
from faults.truth import Burst, History, Outage
from fixtures.perfetto import session_config
from fixtures.recorded_system import RecordedSystem
from fixtures.sysfs import i2c
from fixtures.system import BUILD, RAILTRACE, few_descriptors_for, now_ns, wait_for
from fixtures.trace import message_class


def test_every_kind_of_fault_leaves_the_daemon_and_its_traces_sound(folder):
    outcome = run_schedule(folder, make_schedule(seed=1, duration_s=18, sessions=24), 10)
    assert outcome.failures == []
    assert outcome.audited["deadlines"] > 1000 and outcome.audited["gaps"] > 10


def test_audit_notices_each_kind_of_lie(agent, sysfs, live):
    sysfs.meter("steady1", 1_000_000, i2c("1-0040"))
    counter = live.new().counter(4.5)
    sysfs.hwmon(None, name="chip", energy1_label="counter", energy1_input=counter.path)
    recording = agent.start_recording()
    counter.wait_for_reads(200)
    stop_ns = now_ns()
    path = recording.stop().path
    honest = path.read_bytes()
    assert audit(Claim(path, has_end=True, stop_ns=stop_ns))["deadlines"] > 300
    end_ns = message_class("Trace").FromString(honest).packet[-1].timestamp

    def samples(trace, name):
        messages = [packet.power_rails for packet in trace.packet]
        index = next(d.index for m in messages for d in m.rail_descriptor if d.rail_name == name)
        return [data for m in messages for data in m.energy_data if data.index == index]

    def scale(trace, name, factor):
        for data in samples(trace, name):
            data.energy = int(data.energy * factor)

    def state_missed(trace, count):
        for packet in trace.packet:
            for annotation in packet.track_event.debug_annotations:
                if annotation.name == "missed_deadlines":
                    annotation.int_value = count

    def lose(trace, part):
        """With no count of what a busy machine really missed, since that could cover for it."""
        lost, descriptors = samples(trace, "steady1")[part], []
        for packet in [packet for packet in trace.packet if packet.HasField("power_rails")]:
            message = packet.power_rails
            for data in [data for data in message.energy_data if data in lost]:
                message.energy_data.remove(data)
            if message.energy_data:
                message.rail_descriptor.extend(descriptors)
                descriptors = []
            else:
                descriptors += message.rail_descriptor
                packet.ClearField("power_rails")
        state_missed(trace, 0)

    def expect(complaint, tamper, **claimed):
        trace = message_class("Trace").FromString(honest)
        tamper(trace)
        path.write_bytes(trace.SerializeToString())
        with pytest.raises(AssertionError, match=complaint):
            audit(Claim(path, has_end=True, **claimed))

    one_tick, head, tail, everything = slice(50, 51), slice(140), slice(-140, None), slice(None)
    for part in (one_tick, head, tail, everything):
        expect("uncounted.*steady1", lambda trace: lose(trace, part))
    # Less of the tail must be missing if it is known when the end was asked for.
    expect("uncounted.*steady1", lambda trace: lose(trace, slice(-5, None)), stop_ns=end_ns)
    for complaint, tamper in {
        "overcounted": lambda trace: state_missed(trace, 1000),
        "false energy on steady1": lambda trace: scale(trace, "steady1", 1.001),
        "wrong energy on steady1": lambda trace: scale(trace, "steady1", 0.999),
        "false energy on counter": lambda trace: scale(trace, "counter", 2),
        "wrong energy on counter": lambda trace: scale(trace, "counter", 0.5),
        "no end": lambda trace: trace.packet[-1].Clear(),
    }.items():
        expect(complaint, tamper)
    path.write_bytes(honest)
    with pytest.raises(AssertionError, match="no gap"):
        audit(Claim(path), History([Outage("steady1", stop_ns - 10**9, stop_ns - 9 * 10**8)]))
    with pytest.raises(AssertionError, match="cut off"):
        audit(Claim(path, rails={"steady1"}, reaches_ns=now_ns()))


@pytest.mark.parametrize(
    "ids, lost, complaint",
    [
        ([1, 2], 1, "missing"),
        ([1, 2], 2, None),
        ([1, 2], 3, None),
        ([1, 2], 4, "overcounted"),
        ([1, 2, 2], 2, "repeated"),
        ([1, 2, 3, 4, 5, 6], 0, "repeated"),
    ],
)
def test_audit_counts_the_marks_of_a_sender_that_sent_four_or_five(ids, lost, complaint):
    second = 10**9
    statuses = [{"time_ns": 0}, {"start_ns": 0, "time_ns": 4 * second, "lost_marks": lost}]
    history = History(bursts=[Burst("c", "step", second, 2 * second, least=4, most=5)])
    marks = {"step": [(second, 1, id) for id in ids]}
    with pytest.raises(AssertionError, match=complaint) if complaint else nullcontext():
        assert audit_marks(marks, statuses, 3 * second, history)["marks from c"] == 4


def test_audit_notices_each_kind_of_lie_about_the_system(agent, sysfs):
    sysfs.meter("steady1", 1_000_000)
    workload = [BUILD / "tests/workload", "threads", SPIN_MS]
    recording = agent.start_recording("--system", "--", *workload)
    trace = recording.finish()
    pid = int(recording.process.out.split()[0])

    def expect(complaint, tamper, stolen_ns=10**10, switcher=0):
        system = RecordedSystem(trace)
        system.status = dict(system.status)
        tamper(system, next(tid for tid, each in system.threads.items() if each.name == "left"))
        with pytest.raises(AssertionError, match=complaint) if complaint else nullcontext():
            audit_system(system, Workloads({pid: stolen_ns}, switcher), has_end=True)

    def give_all_to(system, tid):
        for each in system.slices:
            each.tid = tid

    expect(None, lambda system, left: None)
    expect("false CPU time", give_all_to, stolen_ns=-SPIN_MS * 10**6)
    expect("CPU time is missing", lambda system, left: give_all_to(system, 0))
    expect("CPU .* has", lambda system, left: system.slices.clear())
    expect("end is wrong", lambda system, left: system.status.pop("complete"))
    expect("counts of lost records", lambda system, left: system.status.update(lost_records=1))
    expect("no unknown time", lambda system, left: setattr(system.slices[0], "lost", True))
    expect("switches are missing", lambda system, left: None, switcher=pid)
    trace.events.append({"event": "counter", "kind": "", "name": "wakeups", "value": 10**6})
    trace.events[-1]["time_ns"] = trace.status["time_ns"]
    expect("false wake-ups", lambda system, left: None)


@pytest.mark.parametrize("lost", [[], [20], [0, 1, 2], [38, 39, 40], [0, 20, 21, 40], range(41)])
def test_audit_counts_exactly_what_a_steady_rail_lacks(lost):
    """Deadlines 0 to 40 are 10 apart. One read passes the next deadline, and the end adds one."""
    times = [111 if n == 10 else 112 if n == 11 else 10 * n + 1 for n in range(41) if n not in lost]
    extra = [405] * (40 not in lost)
    assert least_lost(10, times + extra, True, from_ns=-1, to_ns=404) == len(lost)


def test_stream_on_another_grid_counts_its_missed_deadlines(agent, sysfs, live, traced):
    sysfs.meter("flaky", live.new().text(2_500_000, delay_ms=15).path)
    agent.start("daemon", "--flight-recorder", "64K", "--rate", 100).wait_to_say("connected to")
    trace = traced.record(session_config("rate=90", ms=1500))
    assert audit(Claim(trace.path, has_end=True))["missed_deadlines"] > 10


def test_neighbours_stall_is_a_gap_and_not_missed_deadlines_too(agent, sysfs, live):
    flaky = live.new().text(2_500_000)
    sysfs.meter("flaky", flaky.path, i2c("1-0040"))
    sysfs.meter("neighbour", 1_500_000, i2c("1-0041"))
    recording = agent.start_recording()
    flaky.text(2_500_000, delay_ms=1300)
    recording.process.wait_to_say("was not read in time")
    flaky.text(2_500_000).wait_for_reads(5)
    assert audit(Claim(recording.stop().path, has_end=True))["gaps"] >= 2


def test_signals_during_the_first_search_wait_until_the_daemon_runs(agent, folder):
    program = "touch began; while sleep .02; do [ -e go ] && echo power=1W; done"
    flags = ["--meter", f"exec:{program}", "--flight-recorder", "64K", "--snapshot-dir", "saved"]
    daemon = agent.start("daemon", *flags)
    wait_for((folder / "began").exists, "the search")
    daemon.send_signal(signal.SIGHUP)
    daemon.send_signal(signal.SIGUSR1)
    (folder / "go").touch()
    daemon.wait_to_say("reloaded")
    daemon.wait_to_say("saved saved/")
    daemon.stop()


def test_end_does_not_wait_for_a_silent_meter_of_another_stream(agent, sysfs, traced, folder):
    sysfs.meter("steady1", 1_000_000)
    program = "while echo power=1W; do [ -e hang ] && touch hangs && sleep 99; sleep 1; done"
    flags = ["--local", "--meter", f"exec:{program}", "--flight-recorder", "64K"]
    daemon = agent.start("daemon", *flags)
    daemon.wait_to_say("connected to traced")
    steady = traced.start_session(session_config("rails=steady1"))
    daemon.wait_to_say("a session began")
    (folder / "hang").touch()
    wait_for((folder / "hangs").exists, "the last row")
    traced.start_session(session_config())
    daemon.wait_to_say("a session began", 2)
    trace = steady.stop()
    # The wait would take 1.3 s.
    assert trace.status["time_ns"] - trace["steady1"].times[-1] < 1.2e9


def test_daemon_that_is_held_up_as_a_recording_starts_stays_on_the_bus(agent, sysfs, live, bus):
    slow = live.new().text(1_000_000, delay_ms=280)
    sysfs.meter("slow", slow.path, i2c("1-0040"))
    daemon = agent.start("daemon")
    daemon.wait_to_say("joined the system bus")
    client, reads = bus.connect(), slow.reads
    with (agent.folder / "trace").open("wb") as file, ThreadPoolExecutor() as pool:
        recording = pool.submit(client.StartRecording, file.fileno(), {"rate": 1})
        wait_for(lambda: slow.reads > reads, "the first read")
        daemon.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
        daemon.send_signal(signal.SIGCONT)
    assert client.StopRecording(recording.result()) > 0


def test_search_without_descriptors_keeps_the_meters(agent, sysfs):
    for number in range(8):
        sysfs.meter(f"rail{number}", 1_000_000, i2c(f"1-004{number}"))
    daemon = agent.start("daemon")
    daemon.wait_to_say("serving")
    with few_descriptors_for(daemon, spare=3):
        sysfs.meter("late", 1_000_000)
        daemon.send_signal(signal.SIGHUP)
        daemon.wait_to_say("cannot search for meters")
    daemon.wait_to_say("rail late came")
    assert "went" not in daemon.stop().err


def test_recording_and_flight_file_lose_nothing_while_descriptors_lack(agent, sysfs, bus, folder):
    sysfs.meter("steady1", 1_000_000)
    agent.config.write_text(
        "[flight_recorder]\nsize = 64K\nfile = flight\n[metrics]\nfile = m\nperiod = 1s"
    )
    daemon = agent.start("daemon")
    daemon.wait_to_say("joined the system bus")
    client = bus.connect()
    with (folder / "bus.pftrace").open("wb") as file:
        recording = client.StartRecording(file.fileno(), {"rate": 100})
    with few_descriptors_for(daemon, spare=0):
        daemon.wait_to_say("cannot write flight: Too many open files")
        daemon.wait_to_say("Too many open files; raise the limit")
        time.sleep(0.6)
    client.StopRecording(recording)
    daemon.stop()
    agent.processes.start(RAILTRACE, "snapshot", "--from", "flight", "-o", "f.pftrace").finish()
    for name in ("bus.pftrace", "f.pftrace"):
        audit(Claim(folder / name, has_end=True, flowing={"steady1"}))


def test_last_block_waits_for_a_traced_that_froze_at_the_stop(agent, sysfs, live, traced):
    slow = live.new().text(1_000_000, delay_ms=280)
    sysfs.meter("slow", slow.path, i2c("1-0040"))
    sysfs.hwmon(None, name="board", **{f"power{n}_input": 1_000_000 for n in range(1, 33)})
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    small = 'producers { producer_name: "railtrace" page_size_kb: 4 shm_size_kb: 16 }'
    traced.start_session(session_config("rate=1000\nrails=!slow", more=small))
    daemon.wait_to_say("a session began")
    session = traced.start_session(session_config("rate=0.01\nrails=slow"))
    daemon.wait_to_say("a session began", 2)
    time.sleep(0.3)
    # The next read is the one at the stop. Meanwhile the other session fills the memory.
    reads = slow.reads
    session.process.terminate()
    wait_for(lambda: slow.reads > reads, "the last read")
    traced.process.send_signal(signal.SIGSTOP)
    daemon.wait_to_say("a session ended")
    traced.process.send_signal(signal.SIGCONT)
    assert session.finish().status["complete"]


def test_descriptions_in_a_dropped_block_are_written_again(agent, sysfs, traced):
    sysfs.hwmon(None, name="board", **{f"power{n}_input": 1_000_000 for n in range(1, 129)})
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    small = 'producers { producer_name: "railtrace" page_size_kb: 4 shm_size_kb: 16 }'
    session = traced.start_session(session_config("rate=0.1", more=small))
    daemon.wait_to_say("a session began")
    # The new descriptions are larger than the memory, which nothing empties meanwhile.
    traced.process.send_signal(signal.SIGSTOP)
    agent.config.write_text("[rail *]\ngain = 2")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("reloaded")
    time.sleep(0.5)
    traced.process.send_signal(signal.SIGCONT)
    trace = session.stop()
    assert trace.status["dropped_blocks"]
    assert [rail.description.get("gain") for rail in trace.rails] == [2] * 128
