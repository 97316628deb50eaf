# SPDX-License-Identifier: Apache-2.0
"""The daemon as a data source of the real traced, driven by the stock perfetto command."""

import signal
import time

import pytest
from fixtures.perfetto import Traced, session_config
from fixtures.synthetic import S, field, packet, steady
from fixtures.system import ROOT, now_ns, wait_for
from pytest import approx


def start_daemon(agent, *flags):
    daemon = agent.start("daemon", *flags)
    daemon.wait_to_say("connected to traced")
    return daemon


def begin(traced, daemon, config):
    begun = daemon.err.count("a session began")
    session = traced.start_session(config)
    daemon.wait_to_say("a session began", begun + 1)
    return session


def add_rails(sysfs, count):
    channels = {f"power{n}_input": n * 10_000 for n in range(1, count + 1)}
    labels = {f"power{n}_label": f"rail{n}" for n in range(1, count + 1)}
    sysfs.hwmon(None, name="board", **channels, **labels)
    return {f"rail{n}": n * 0.01 for n in range(1, count + 1)}


def test_report_finds_no_loss_in_a_clean_session(agent, sysfs, traced, reader):
    sysfs.meter("cpu", 6_000_000)
    start_daemon(agent)
    session = traced.start_session(session_config(ms=400))
    session.finish()
    warnings = reader.report(session.path)["warnings"]
    assert [text for text in warnings if "missed deadlines" not in text] == []


def test_report_says_why_a_session_has_no_samples(agent, sysfs, traced, reader):
    sysfs.meter("cpu", 6_000_000)
    start_daemon(agent)
    session = traced.start_session(session_config("rails=gpu", ms=200))
    session.process.finish()
    assert "the agent warned: no rail matches" in reader.run("report", session.path, status=1).err


@pytest.mark.parametrize("name", ["rails.cfg", "system.cfg"])
def test_shipped_config_records_rails(agent, sysfs, traced, name):
    sysfs.meter("cpu", 6_000_000)
    daemon = start_daemon(agent)
    # An empty /sys keeps traced_probes away from this machine's own ftrace.
    hide = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys && exec "$@"', "sh"]
    traced.run("traced_probes", wrapper=hide)
    traced.wait_for_source("linux.sys_stats")
    config = (ROOT / "config/perfetto" / name).read_text()
    before_ns = now_ns()
    trace = traced.record(config.replace("duration_ms: 10000", "duration_ms: 2000"))
    rail = trace["cpu"]
    assert rail.watts == approx(6, rel=1e-3)
    assert before_ns < rail.times[0] and before_ns + 2e9 < rail.times[-1] < now_ns()
    assert len(rail.times) > 100
    trace.assert_every_deadline_accounted_for(100)
    assert trace.status["complete"]
    if name == "system.cfg":
        fields = {field.name for p in trace.packets for field, _ in p.ListFields()}
        assert {"sys_stats", "process_tree"} <= fields
    daemon.stop()


def test_last_sample_is_taken_at_the_stop(agent, sysfs, traced):
    sysfs.meter("cpu", 1_000_000)
    daemon = start_daemon(agent)
    session = begin(traced, daemon, session_config("rate=0.01"))
    time.sleep(0.3)
    stop_ns = now_ns()
    rail = session.stop()["cpu"]
    assert stop_ns < rail.times[-1] < now_ns()
    assert len(rail.times) in (2, 3)
    assert rail.joules == approx(rail.seconds, abs=2e-6)


@pytest.mark.threads
def test_overlapping_sessions_agree_on_their_common_span(agent, traced):
    daemon = start_daemon(agent, "--sim")
    first = begin(traced, daemon, session_config("rate=1000"))
    time.sleep(0.3)
    second = begin(traced, daemon, session_config("rate=50\nrails=sim.sine, sim.sq*"))
    time.sleep(1)
    fast = first.stop()
    time.sleep(0.3)
    slow = second.stop()
    assert slow.names == ["sim.sine", "sim.square"]
    assert len(fast.names) == 7
    fast.assert_every_deadline_accounted_for(1000)
    slow.assert_every_deadline_accounted_for(50)
    for name in slow.names:
        a, b = fast[name], slow[name]
        assert a.uuid != b.uuid
        common = sorted(set(a.times) & set(b.times))
        assert common[-1] - common[0] > 0.8e9
        spans = [rail.joules_at(common[-1]) - rail.joules_at(common[0]) for rail in (a, b)]
        assert spans[0] == approx(spans[1], abs=1e-9)
    daemon.stop()


def test_meter_is_read_once_for_all_sessions_and_not_at_all_for_none(agent, sysfs, live, traced):
    power = live.new().text(1_000_000)
    sysfs.meter("cpu", power.path)
    daemon = start_daemon(agent)
    time.sleep(0.3)
    assert power.reads == 0
    start_ns = now_ns()
    sessions = [traced.start_session(session_config(ms=1000)) for _ in range(4)]
    uuids = {session.finish()["cpu"].uuid for session in sessions}
    reads = power.reads
    assert len(uuids) == 4
    assert reads <= (now_ns() - start_ns) / 1e9 * 100 + 2 * 4
    time.sleep(0.3)
    assert power.reads == reads
    daemon.stop()


def test_two_agents_in_one_session_stay_apart(agent, sysfs, traced):
    sysfs.meter("a", 1_000_000)
    sysfs.meter("b", 5_000_000)
    agent.config.write_text("[rail b]\nname = vdd\n")
    start_daemon(agent, "--rails", "b")
    agent.config.write_text("[rail a]\nname = vdd\n")
    start_daemon(agent, "--rails", "a")
    trace = traced.record(session_config(ms=1000))
    assert [(rail.name, rail.index) for rail in trace.rails] == [("vdd", 0), ("vdd", 0)]
    assert sorted(rail.watts for rail in trace.rails) == approx([1, 5], rel=1e-3)
    assert min(len(rail.times) for rail in trace.rails) > 30


@pytest.mark.parametrize("page_kb", [4, 32])
def test_ring_buffer_that_wrapped_reads_whole(agent, sysfs, traced, page_kb):
    watts = add_rails(sysfs, 16)
    start_daemon(agent)
    pages = f'producers {{ producer_name: "railtrace" page_size_kb: {page_kb} shm_size_kb: 1024 }}'
    before_ns = now_ns()
    trace = traced.record(session_config("rate=1000\nbad", ms=4000, buffer_kb=96, more=pages))
    # 16 samples of 10 bytes a millisecond fill the buffer in 0.6 s.
    assert all(rail.times[0] > before_ns + 2.5e9 for rail in trace.rails)
    assert all(rail.times[-1] > before_ns + 4e9 and len(rail.times) > 100 for rail in trace.rails)
    assert trace.watts == approx(watts, rel=1e-2)
    assert all(rail.description["method"] == "power" for rail in trace.rails)
    assert trace.status["format_version"] == 1
    assert "bad option" in trace.named("warning")[-1]["message"]


@pytest.mark.parametrize("page_kb", [4, 32])
def test_300_rails_record_whole(agent, sysfs, traced, page_kb):
    watts = add_rails(sysfs, 300)
    start_daemon(agent)
    pages = f'producers {{ producer_name: "railtrace" page_size_kb: {page_kb} shm_size_kb: 2048 }}'
    before_ns = now_ns()
    trace = traced.record(session_config(ms=1500, more=pages))
    assert trace.watts == approx(watts, rel=1e-3)
    assert len({rail.uuid for rail in trace.rails}) == 2
    assert all(rail.times[-1] > before_ns + 1.5e9 for rail in trace.rails)
    assert trace.status["dropped_samples"] == 0
    trace.assert_every_deadline_accounted_for(100)


@pytest.mark.threads
def test_daemon_waits_for_traced_and_outlives_it(agent, sysfs, folder, processes):
    sysfs.meter("cpu", 2_000_000)
    traced = Traced(folder, processes)
    daemon = agent.start("daemon")
    daemon.wait_to_say("waiting for traced")
    for life in (1, 2, 3):
        traced.start()
        daemon.wait_to_say("connected to traced", life)
        trace = traced.record(session_config(ms=500))
        assert trace["cpu"].watts == approx(2, rel=1e-3)
        trace.assert_every_deadline_accounted_for(100)
        begin(traced, daemon, session_config())
        traced.process.kill()
        daemon.wait_to_say("lost traced", life)
    daemon.stop()


@pytest.mark.threads
def test_full_shared_buffer_drops_and_counts_but_loses_no_energy(agent, sysfs, traced):
    watts = add_rails(sysfs, 16)
    daemon = start_daemon(agent)
    small = 'producers { producer_name: "railtrace" page_size_kb: 4 shm_size_kb: 128 }'
    session = begin(traced, daemon, session_config("rate=1000", more=small))
    time.sleep(0.6)
    traced.process.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    traced.process.send_signal(signal.SIGCONT)
    time.sleep(0.6)
    stop_ns = now_ns()
    trace = session.stop()
    assert trace.status["dropped_samples"] > 0
    trace.assert_every_deadline_accounted_for(1000)
    assert trace.watts == approx(watts, rel=1e-3)
    assert all(rail.times[-1] > stop_ns and not rail.gaps for rail in trace.rails)
    assert (
        sum(p.previous_packet_dropped > 0 for p in trace.packets if p.HasField("power_rails")) > 0
    )
    assert "did not keep up" in daemon.stop().err


def test_periodic_flushes_and_clears_lose_nothing(agent, sysfs, traced):
    sysfs.meter("cpu", 1_000_000)
    start_daemon(agent)
    more = """write_into_file: true file_write_period_ms: 200 flush_period_ms: 200
              incremental_state_config { clear_period_ms: 100 }"""
    trace = traced.record(session_config(ms=2000, more=more))
    trace.assert_every_deadline_accounted_for(100)
    # Flushes alone would describe the rail a dozen times at most.
    assert len(trace.named("rail")) > 14


def test_slow_stream_commits_small_chunks_without_a_flush(agent, sysfs, traced):
    sysfs.meter("cpu", 1_000_000)
    daemon = start_daemon(agent)
    # Two whole pages would not fit beside traced's own packets.
    session = begin(traced, daemon, session_config("rate=10", buffer_kb=48))
    begun_ns = now_ns()
    time.sleep(7.5)
    daemon.kill()
    wait_for(lambda: "railtrace" not in traced.query(), "traced to notice")
    rail = session.stop()["cpu"]
    assert rail.times[0] < begun_ns and rail.seconds > 5


@pytest.mark.parametrize(
    "options, complaint",
    [
        ("rat=50", "unknown key 'rat'; did you mean 'rate'?"),
        ("rate=fast", "bad rate 'fast'"),
        ("rate=20001", "from 0.01 to 20000 Hz"),
        ("config=/etc/passwd", "unknown key 'config'"),
        ("rails=cpu,cpv", "no rail matches 'cpv'; did you mean 'cpu'?"),
        ("x" * 9000, "over 8192 bytes"),
    ],
    ids=lambda text: text[:12],
)
def test_bad_option_is_told_in_the_log_and_the_trace(agent, sysfs, traced, options, complaint):
    sysfs.meter("cpu", 1_000_000)
    daemon = start_daemon(agent)
    trace = traced.record(session_config(options, ms=300))
    assert complaint in trace.named("warning")[0]["message"]
    assert complaint in daemon.stop().err
    assert trace["cpu"].description["period_ns"] == 10_000_000


def test_session_cannot_pass_the_daemons_cap_or_choice(agent, sysfs, traced):
    sysfs.meter("cpu", 1_000_000)
    sysfs.meter("secret", 1_000_000)
    agent.config.write_text("[daemon]\nmax_rate = 20\n[sampling]\nrails = cpu\n")
    start_daemon(agent)
    asked = traced.record(session_config(" Rate = 500 \r\n\r\nrails=*", ms=500))
    assert asked.names == ["cpu"]
    assert "over the daemon's cap of 20 Hz" in asked.named("warning")[0]["message"]
    asked.assert_every_deadline_accounted_for(20)
    traced.record(session_config(ms=500)).assert_every_deadline_accounted_for(20)


@pytest.mark.parametrize("enabled, collect", [(True, True), (True, False), (False, True)])
def test_android_power_is_answered_only_on_request(agent, sysfs, traced, enabled, collect):
    sysfs.meter("cpu", 1_000_000)
    agent.config.write_text(f"[daemon]\nandroid_power = {enabled}\n")
    start_daemon(agent)
    trace = traced.record(
        f"""buffers {{ size_kb: 1024 }} duration_ms: 500
        data_sources {{ config {{ name: "android.power" android_power_config {{
            battery_poll_ms: 50 collect_power_rails: {str(collect).lower()} }} }} }}"""
    )
    periods = [rail.description["period_ns"] for rail in trace.rails]
    assert periods == ([50_000_000] if enabled and collect else [])


@pytest.mark.threads
def test_sigterm_delivers_the_last_samples(agent, sysfs, traced):
    sysfs.meter("cpu", 1_000_000)
    daemon = start_daemon(agent)
    session = begin(traced, daemon, session_config())
    time.sleep(0.3)
    stop_ns = now_ns()
    daemon.stop()
    trace = session.stop()
    assert trace["cpu"].times[-1] > stop_ns and trace.status["complete"]


def test_killed_consumer_ends_its_stream(agent, sysfs, traced):
    sysfs.meter("cpu", 1_000_000)
    daemon = start_daemon(agent)
    begin(traced, daemon, session_config()).process.kill()
    wait_for(lambda: "a session ended" in daemon.err, "the stream to end")
    assert traced.record(session_config(ms=300))["cpu"].watts == approx(1, rel=1e-3)
    daemon.stop()


def test_abstract_socket(agent, sysfs, folder, processes):
    sysfs.meter("cpu", 1_000_000)
    traced = Traced(folder, processes)
    traced.start(also_listen_on=f"@{folder.name}")
    assert f"@{folder.name}" in start_daemon(agent, "--socket", f"@{folder.name}").err
    assert traced.record(session_config(ms=300)).names == ["cpu"]


def test_wrong_socket_is_named_as_the_cause(agent, folder, traced):
    daemon = agent.start("daemon", "--sim", "--socket", folder / "consumer")
    daemon.wait_to_say("is that traced's producer socket?")
    daemon.stop()


def test_meter_added_with_no_event_is_in_the_next_session(agent, sysfs, traced):
    sysfs.meter("early", 2_000_000)
    daemon = start_daemon(agent)
    begin(traced, daemon, session_config(ms=300)).finish()
    sysfs.meter("late", 3_000_000)
    session = begin(traced, daemon, session_config())
    daemon.wait_to_say("rail late came")
    time.sleep(0.3)
    assert session.stop().watts == approx({"early": 2, "late": 3}, rel=1e-3)


def partial(reader, session):
    session.process.terminate()
    session.process.finish()
    warnings = reader.report(session.path)["warnings"]
    return [text for text in warnings if "covers only part of the session" in text]


@pytest.mark.parametrize(
    "number, words", [(signal.SIGKILL, "died or hung"), (signal.SIGTERM, "stopped")]
)
def test_report_says_that_the_daemon_ended_early(agent, sysfs, traced, reader, number, words):
    sysfs.meter("cpu", 6_000_000)
    daemon = start_daemon(agent)
    session = begin(traced, daemon, session_config(more="flush_period_ms: 100"))
    time.sleep(0.5)
    daemon.send_signal(number)
    daemon.wait()
    (warning,) = partial(reader, session)
    assert f"the daemon {words} before the session ended" in warning


def test_report_says_that_the_daemon_was_restarted(agent, sysfs, traced, reader):
    sysfs.meter("cpu", 6_000_000)
    daemon = start_daemon(agent)
    session = begin(traced, daemon, session_config(more="flush_period_ms: 100"))
    time.sleep(1.2)
    daemon.kill()
    daemon.wait()
    start_daemon(agent).wait_to_say("a session began")
    died, joined = partial(reader, session)
    assert "died or hung" in died and "after the session began" in joined


def test_death_shows_in_a_ring_that_has_wrapped(agent, sysfs, traced, reader):
    add_rails(sysfs, 16)
    daemon = start_daemon(agent)
    session = begin(traced, daemon, session_config("rate=1000", buffer_kb=128))
    begun_ns = now_ns()
    time.sleep(2.5)
    daemon.kill()
    daemon.wait()
    (warning,) = partial(reader, session)
    assert "died or hung" in warning
    assert reader.report(session.path)["rails"][0]["first_ns"] > begun_ns


def test_full_buffer_is_not_taken_for_a_death(agent, sysfs, traced, reader):
    add_rails(sysfs, 16)
    config = session_config("rate=1000", buffer_kb=64, fill_policy="DISCARD")
    session = begin(traced, start_daemon(agent), config)
    time.sleep(1.5)
    (warning,) = partial(reader, session)
    assert "became full (raise size_kb)" in warning


def test_buffer_of_16_kib_keeps_the_latest_samples(agent, sysfs, traced):
    expected = add_rails(sysfs, 4)
    start_daemon(agent)
    trace = traced.record(session_config(ms=3500, buffer_kb=16))
    assert trace.watts == approx(expected, rel=1e-3)
    # The ring's wrap can waste two chunks of 4,672 bytes. The rest may hold three rounds of
    # descriptions and status, of about 2,000 bytes each, and a sample takes 65.
    assert all(len(rail.times) >= (16384 - 2 * 4672 - 3 * 2000) // 65 for rail in trace.rails)
    assert trace.status["complete"]


def test_buffer_too_small_for_the_rate_is_explained(agent, sysfs, traced, reader):
    add_rails(sysfs, 16)
    daemon = start_daemon(agent)
    session = traced.start_session(session_config("rate=1000", ms=1000, buffer_kb=16))
    session.process.finish()
    assert "needs size_kb of 64 or more" in daemon.err
    assert "larger than the session's buffer of 16 KiB" in reader.run("report", session.path).err


def test_snapshot_of_a_running_session_is_no_death(agent, sysfs, traced, reader, folder):
    sysfs.meter("cpu", 6_000_000)
    begin(traced, start_daemon(agent), session_config(more='unique_session_name: "long"'))
    time.sleep(0.3)
    traced.run("perfetto", "--clone-by-name", "long", "-o", folder / "clone").finish()
    report = reader.report(folder / "clone")
    assert report["rails"][0]["mean_w"] == approx(6, rel=1e-3)
    assert not any("only part" in text for text in report["warnings"])


@pytest.mark.parametrize("end_s, early", [(111, False), (130, True)])
def test_early_end_shows_when_a_ring_has_lost_every_note(reader, end_s, early):
    edges = [(2, 90), (5, end_s)]
    events = [packet(field(69, field(kind, 1)), timestamp=second * S) for kind, second in edges]
    warnings = reader.report(steady({"cpu": 1}) + events)["warnings"]
    assert len(warnings) == early
    assert all("stop 20 s before the end of a session of 40 s" in text for text in warnings)
