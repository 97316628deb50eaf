# SPDX-License-Identifier: Apache-2.0
"""The flight recorder, its file, and the triggers that save it."""

import random
import re
import signal
import struct
import time
import zlib
from itertools import pairwise

import pytest
from fixtures.perfetto import session_config
from fixtures.system import RAILTRACE, now_ns, wait_for
from fixtures.trace import Trace
from pytest import approx

pytestmark = pytest.mark.threads


@pytest.fixture
def rails(sysfs):
    for number in range(1, 9):
        sysfs.meter(f"rail{number}", number * 1_000_000)
    return {f"rail{number}": number for number in range(1, 9)}


def start(agent, config="", *flags):
    agent.config.write_text(config)
    daemon = agent.start("daemon", "--snapshot-dir", "snapshots", *flags)
    daemon.wait_to_say("serving")
    return daemon


def saved(agent):
    return sorted(agent.folder.glob("snapshots/*.pftrace"))


def snapshot(agent, daemon):
    count = daemon.err.count("saved ")
    daemon.send_signal(signal.SIGUSR1)
    daemon.wait_to_say("saved ", count + 1)
    return Trace(saved(agent)[-1])


def recover(agent, name, status=0):
    return agent.processes.start(RAILTRACE, "snapshot", "--from", name, "-o", "r.pftrace").finish(
        status
    )


def recovered(agent, name):
    recover(agent, name)
    return Trace(agent.folder / "r.pftrace")


def test_snapshot_after_it_wrapped_reads_whole(agent, rails):
    daemon = start(agent, "", "--flight-recorder", "64K", "--rate", 1000)
    started_ns = now_ns()
    time.sleep(3)
    asked_ns = now_ns()
    trace = snapshot(agent, daemon)
    assert 48 * 1024 < trace.path.stat().st_size <= 64 * 1024
    assert trace.path.stat().st_mode & 0o007 == 0
    assert trace.watts == approx(rails, rel=1e-3)
    for rail in trace.rails:
        assert rail.times[0] > started_ns + 1.5e9 and rail.times[-1] > asked_ns - 0.2e9
        assert rail.description["method"] == "power"
    daemon.stop()


def test_only_the_newest_snapshots_stay(agent, rails):
    (agent.folder / "snapshots").mkdir()
    (agent.folder / "snapshots/snapshot-1-mine.pftrace.txt").touch()
    daemon = start(agent, "[flight_recorder]\nsize = 64K\nkeep_snapshots = 2")
    for _ in range(4):
        snapshot(agent, daemon)
    assert [path.name[:15] for path in saved(agent)] == ["snapshot-000003", "snapshot-000004"]
    assert len(list(agent.folder.glob("snapshots/*"))) == 3


def test_file_outlives_sigkill_and_the_restart(agent, rails):
    config = "[flight_recorder]\nsize = 64K\nfile = flight\nrate = 200\nwrite_budget = 100G"
    daemon = start(agent, config)
    started_ns = now_ns()
    time.sleep(5.5)
    killed_ns = now_ns()
    daemon.kill()
    daemon.wait()
    assert (agent.folder / "flight").stat().st_size <= 64 * 1024
    trace = recovered(agent, "flight")
    assert trace.watts == approx(rails, rel=1e-3)
    assert all(rail.times == sorted(rail.times) for rail in trace.rails)
    assert started_ns + 1e9 < trace["rail1"].times[0] and trace["rail1"].times[-1] > killed_ns - 2e9

    daemon = start(agent, config)
    assert recovered(agent, "flight.previous")["rail1"].times == trace["rail1"].times
    stop_ns = now_ns()
    daemon.stop()
    assert recovered(agent, "flight")["rail1"].times[-1] > stop_ns


def test_boot_loop_spares_the_run_before_it(agent, rails):
    config = "[flight_recorder]\nsize = 1M\nfile = flight"
    path, runs = agent.folder / "flight", []
    for pages in (8, 1, 1, 1):
        daemon = start(agent, config)
        wait_for(lambda: path.stat().st_size >= pages * 4096, "records")
        daemon.kill()
        daemon.wait()
        runs.append(path.read_bytes())
    assert {each.name: each.read_bytes() for each in agent.folder.glob("flight.*")} == {
        "flight.previous": runs[-2],
        "flight.long": runs[0],
    }
    assert recovered(agent, "flight.long").watts == approx(rails, rel=1e-3)


def wrapped_file(writes):
    """The last two records of a run, laid out as docs/reference/trace-format.md says."""
    rests = [struct.pack("<IQ", 0, sequence) for sequence in (writes - 1, writes - 2)]
    records = [b"RTFLIGH1" + struct.pack("<I", zlib.crc32(rest)) + rest for rest in rests]
    return b"".join(record.ljust(4096, b"\0") for record in records)


@pytest.mark.parametrize(
    "last, previous, long, long_after",
    [
        (2, 300, 9000, 300),
        (2, 299, 9000, 9000),
        (2, 20, 10, 20),
        (299, 9000, None, 9000),
        (300, 9000, None, None),
        (2, 9000, "precious", "precious"),
    ],
)
def test_which_run_is_kept_as_the_long_one(agent, rails, last, previous, long, long_after):
    def content(run):
        return wrapped_file(run) if isinstance(run, int) else run.encode()

    for name, run in [("flight", last), ("flight.previous", previous), ("flight.long", long)]:
        if run:
            (agent.folder / name).write_bytes(content(run))
    start(agent, "[flight_recorder]\nsize = 64K\nfile = flight").stop()
    assert (agent.folder / "flight.previous").read_bytes() == content(last)
    kept = [path.read_bytes() for path in agent.folder.glob("flight.long")]
    assert kept == ([content(long_after)] if long_after else [])


def test_file_in_a_folder_that_comes_late_gets_what_memory_holds(agent, bus, rails):
    def flight():
        return bus.connect().GetStatus()["flight_recorder"]

    config = "[flight_recorder]\nsize = 4M\nfile = late/flight\nrate = 1000\nwrite_budget = 100G"
    daemon = start(agent, config)
    daemon.wait_to_say("joined the system bus")
    assert "late/flight: No such file" in flight()["file_error"] and "file" not in flight()
    wait_for(lambda: flight()["used_bytes"] > 256 * 1024, "more than one write holds")
    (agent.folder / "late").mkdir()
    wait_for(lambda: flight().get("file_written_bytes"), "the file")
    assert "file_error" not in flight()
    held = snapshot(agent, daemon)["rail1"].times
    assert daemon.stop().err.count("cannot use") == 1
    assert recovered(agent, "late/flight")["rail1"].times[: len(held)] == held


def test_late_file_stays_within_the_budget(agent, bus, rails):
    daemon = start(
        agent, "[flight_recorder]\nsize = 4M\nfile = late/flight\nrate = 1000\nwrite_budget = 1M"
    )
    daemon.wait_to_say("joined the system bus")
    proxy, path = bus.connect(), agent.folder / "late/flight"
    wait_for(lambda: proxy.GetStatus()["flight_recorder"]["used_bytes"] > 256 * 1024, "samples")
    made_ns = now_ns()
    path.parent.mkdir()
    wait_for(lambda: proxy.GetStatus()["flight_recorder"].get("file_written_bytes"), "the file")
    # 1M a day earns no whole page in the time that a test has.
    assert 64 * 1024 <= path.stat().st_size <= 128 * 1024
    assert recovered(agent, path)["rail1"].times[-1] > made_ns - 2e9


def test_disk_that_hangs_at_the_start_stops_nothing_else(agent, live, rails):
    hung = live.new().text(0, delay_ms=300_000)
    daemon = start(agent, f"[flight_recorder]\nsize = 64K\nfile = {hung.path}")
    wait_for(lambda: hung.reads, "a look at the old file")
    assert snapshot(agent, daemon).watts == approx(rails, rel=1e-3)


def test_check_warns_of_missing_folders(agent, rails):
    agent.config.write_text(
        "[flight_recorder]\nsize = 1M\nfile = a/flight\nsnapshot_dir = b/snapshots\n"
        "[metrics]\nfile = c/metrics"
    )
    warnings = agent.run("daemon", "--check").err
    for name in "abc":
        assert f"there is no folder {name} for" in warnings
        (agent.folder / name).mkdir()
    assert agent.run("daemon", "--check").err == ""


def test_torn_file_gives_its_whole_records(agent, rails):
    daemon = start(agent, "[flight_recorder]\nsize = 1M\nfile = flight")
    path = agent.folder / "flight"
    wait_for(lambda: path.stat().st_size >= 4 * 4096, "several records")
    daemon.stop()
    whole, content = recovered(agent, "flight")["rail1"], path.read_bytes()
    chance, samples, losses = random.Random(1), set(zip(whole.times, whole.energies_uj)), []
    for record in re.finditer(b"RTFLIGH1", content):
        size = 24 + int.from_bytes(content[record.start() + 12 :][:4], "little")
        at = record.start() + chance.randrange(size)
        path.write_bytes(content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :])
        rail = recovered(agent, "flight")["rail1"]
        kept = set(zip(rail.times, rail.energies_uj))
        assert kept <= samples
        losses += samples - kept
    # Each sample is in one record, so it is lost exactly once.
    assert sorted(losses) == sorted(samples)
    path.write_bytes(chance.randbytes(20000))
    assert "holds no flight recorder data" in recover(agent, "flight", status=1).err


def test_writes_stay_within_the_budget(agent, bus, rails):
    start_ns = now_ns()
    daemon = start(
        agent, "[flight_recorder]\nsize = 4M\nfile = flight\nrate = 1000\nwrite_budget = 1G"
    )
    daemon.wait_to_say("outruns its write_budget")
    time.sleep(2)
    reported = bus.connect().GetStatus()["flight_recorder"]["file_written_bytes"]
    size = (agent.folder / "flight").stat().st_size
    allowed = 128 * 1024 + 2**30 / 86400 * (now_ns() - start_ns) / 1e9
    assert 64 * 1024 < size <= allowed and 64 * 1024 < reported <= allowed
    assert recovered(agent, "flight").watts == approx(rails, rel=1e-3)


def test_someone_elses_file_is_left_alone(agent, rails):
    (agent.folder / "notes").write_text("precious")
    daemon = start(agent, "[flight_recorder]\nsize = 64K\nfile = notes")
    assert "something else is there" in daemon.err
    assert snapshot(agent, daemon).names == sorted(rails)
    assert (agent.folder / "notes").read_text() == "precious"


def test_reload_keeps_what_it_holds(agent, rails):
    daemon = start(agent, "[flight_recorder]\nsize = 256K\nrails = rail1")
    first = snapshot(agent, daemon)["rail1"]
    for count, more in enumerate(["[daemon]\nmax_rate = 5", "[rail rail1]\nname = cpu"], 1):
        agent.config.write_text(f"[flight_recorder]\nsize = {count * 256}K\nrails = rail1\n{more}")
        daemon.send_signal(signal.SIGHUP)
        daemon.wait_to_say("reloaded", count)
    trace = snapshot(agent, daemon)
    assert trace.names == ["cpu", "rail1"] and trace["rail1"].times[0] == first.times[0]
    daemon.stop()


def test_simulated_spike_ends_a_perfetto_session_and_leaves_a_snapshot(agent, traced):
    config = """[flight_recorder]\nsize = 256K\nrate = 100
        [trigger burst]\nrail = sim.burst\nabove = 5W\nfor = 50ms\ncooldown = 1s"""
    daemon = start(agent, config, "--sim")
    daemon.wait_to_say("connected to traced")
    # The session must not begin in the middle of a spike, which comes at every even second.
    wait_for(lambda: 0.4e9 < now_ns() % 2e9 < 0.7e9, "a quiet moment")
    waiting = """trigger_config { trigger_mode: STOP_TRACING trigger_timeout_ms: 600000
        triggers { name: "burst" stop_delay_ms: 200 } }"""
    trace = traced.record(session_config(buffer_kb=256, more=waiting))
    event = trace.named("trigger")[-1]
    spike_ns = int(round(event["start_ns"] / 2e9) * 2e9)
    assert (event["trigger"], event["rail"]) == ("burst", "sim.burst") and event["power_w"] > 5
    daemon.stop()
    for holder in (trace, Trace(saved(agent)[-1])):
        rail = holder["sim.burst"]
        joules = rail.joules_at(spike_ns + 250_000_000) - rail.joules_at(spike_ns - 150_000_000)
        assert joules == approx(8 * 0.1 + 0.1 * 0.4, abs=1e-3)
    assert saved(agent)[-1].name.endswith("-burst.pftrace")


def test_trigger_wants_the_whole_duration_and_fires_once_a_spike(agent, sysfs, live):
    power = live.new().text(1_000_000)
    sysfs.meter("cpu", power.path)
    daemon = start(agent, "[trigger hot]\nrail = cpu\nabove = 5W\nfor = 2s\ncooldown = 1s")
    power.text(9_000_000).wait_for_reads(20)
    power.text(1_000_000).wait_for_reads(60)
    assert "fired" not in daemon.err
    rise_ns = now_ns()
    power.text(9_000_000)
    daemon.wait_to_say("trigger hot fired on cpu")
    assert now_ns() - rise_ns > 1.95e9
    power.wait_for_reads(150)
    assert daemon.stop().err.count("fired") == 1


def test_cooldown_bounds_the_rate_even_across_a_reload(agent):
    config = "[flight_recorder]\nsize = 256K\n"
    config += "[trigger t]\nrail = sim.square\nabove = 2W\ncooldown = 2.5s"
    daemon = start(agent, config, "--sim")
    daemon.wait_to_say("fired")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("fired", 3)
    daemon.stop()
    times = [event["time_ns"] for event in Trace(saved(agent)[-1]).named("trigger")]
    assert len(times) >= 3 and all(later - earlier >= 2.5e9 for earlier, later in pairwise(times))


@pytest.mark.parametrize(
    "config, message",
    [
        ("[trigger a]\nrail = cpu", ":1: a trigger needs 'rail' and 'above'"),
        ("[trigger ../a]\nrail = cpu\nabove = 1", ":1: name a trigger with up to 64 letters"),
        ("[trigger a]\nrail = a\nabove = 1\n" * 2, ":4: another trigger has this name"),
        (
            "[trigger a]\ncooldown = 10ms",
            ":2: bad cooldown '10ms': write a duration of at least 1s",
        ),
        ("[flight_recorder]\nkeep_snapshots = 0", ":2: bad keep_snapshots '0'"),
    ],
)
def test_bad_settings_are_refused(agent, config, message):
    agent.config.write_text(config)
    assert message in agent.run("daemon", "--check", status=1).err


def test_reload_spares_the_file_of_the_run_before(agent, rails):
    config = "[flight_recorder]\nfile = flight\nsize = "
    start(agent, config + "1M").stop()
    daemon = start(agent, config + "1M")
    evidence = (agent.folder / "flight.previous").read_bytes()
    wait_for(lambda: (agent.folder / "flight").stat().st_size, "a record")
    agent.config.write_text(config + "256K\nwrite_budget = 1G")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("reloaded")
    daemon.stop()
    assert (agent.folder / "flight.previous").read_bytes() == evidence


def test_faster_rate_is_no_stall(agent, rails):
    config = "[flight_recorder]\nsize = 1M\nrate = 0.01\n"
    daemon = start(agent, config)
    time.sleep(1.5)
    agent.config.write_text(config + "[trigger t]\nrail = rail1\nabove = 0.5W")
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("fired")
    assert "was not read in time" not in daemon.stop().err


def test_trigger_is_not_fooled_by_a_counter_that_moves_in_steps(agent, sysfs, live):
    counter = live.new().text(0)
    sysfs.hwmon(None, name="meter", energy1_label="cpu", energy1_input=counter.path)
    config = "[trigger high]\nrail = cpu\nabove = 20W\n"
    config += "[trigger low]\nrail = cpu\nabove = 1W\nfor = 500ms"
    daemon = start(agent, config)
    for step in range(1, 9):
        # 1 J in 20 reads is 5 W at most, but 100 W within the one read that sees it.
        counter.text(step * 1_000_000).wait_for_reads(20)
    daemon.wait_to_say("trigger low fired")
    assert "high" not in daemon.stop().err


def test_open_gap_is_still_told_after_the_ring_wrapped(agent, sysfs, live, rails):
    power = live.new().text("junk")
    sysfs.meter("bad", power.path)
    daemon = start(agent, "", "--flight-recorder", "64K", "--rate", 1000)
    power.wait_for_reads(1500)
    trace = snapshot(agent, daemon)
    assert trace.named("gap") == []
    assert {event.get("cause") for event in trace.named("rail") if event["rail"] == "bad"} == {
        "bad_value"
    }


def test_ring_too_small_for_its_rails_is_told(agent, sysfs):
    sysfs.hwmon(None, name="board", **{f"power{n}_input": 1 for n in range(1, 301)})
    assert "too small for 300 rails" in start(agent, "", "--flight-recorder", "64K").err


def test_reload_to_a_smaller_size_shrinks_the_file(agent, rails):
    config = "[flight_recorder]\nfile = flight\nrate = 1000\nwrite_budget = 100G\nsize = "
    daemon, path = start(agent, config + "1M"), agent.folder / "flight"
    wait_for(lambda: path.stat().st_size > 128 * 1024, "records")
    agent.config.write_text(config + "64K")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: path.stat().st_size <= 64 * 1024, "the file to shrink")
    daemon.stop()
    assert recovered(agent, "flight").watts == approx(rails, rel=1e-3)
