# SPDX-License-Identifier: Apache-2.0
"""Each stated limit, at it and just past it, with a cap on memory and on CPU time."""

import fcntl
import os
import socket
import struct
import zlib

import pytest
import zstandard
from fixtures.marks import send
from fixtures.perfetto import session_config
from fixtures.synthetic import S, compressed, field, packet, rails, steady
from fixtures.system import RAILTRACE, ROOT, TIMEOUT_S, wait_for
from fixtures.trace import Trace

MIB = 2**20
MEMORY_CAP_MIB = 512
# CPU time, which a busy machine does not stretch as it does the time on the clock.
CPU_CAP_S = 20
at_and_past = pytest.mark.parametrize("past", [0, 1], ids=["at", "past"])


@pytest.fixture(autouse=True)
def caps(processes):
    """Every railtrace that these tests start is killed if it passes a cap."""
    # ASan reserves terabytes, so it has to watch its own resident size.
    if b"__asan_init" in RAILTRACE.read_bytes():
        memory = ["env", f"ASAN_OPTIONS=hard_rss_limit_mb={MEMORY_CAP_MIB}:quarantine_size_mb=16"]
    else:
        memory = [f"--data={MEMORY_CAP_MIB * MIB}"]
    start = processes.start

    def start_capped(*command, **options):
        wrapper = ["prlimit", f"--cpu={CPU_CAP_S}", *memory] if RAILTRACE in command else []
        return start(*wrapper, *command, **options)

    processes.start = start_capped


def add_rails(sysfs, count):
    sysfs.hwmon(None, name="many", **{f"power{n + 1}_input": 1_000_000 for n in range(count)})


@at_and_past
def test_rails(agent, sysfs, folder, past):
    add_rails(sysfs, 1024 + past)
    usual_limit = ["prlimit", "--nofile=1024:"]
    result = agent.run("record", "-o", "t.pftrace", "-d", "200ms", status=past, wrapper=usual_limit)
    if past:
        assert "1025 rails are over the limit of 1024; choose fewer with --rails" in result.err
        assert len(agent.rails("--rails", "!many.power7")) == 1024
    else:
        assert len(Trace(folder / "t.pftrace").rails) == 1024


@pytest.mark.parametrize("at, past, period_ns", [(20000, 20001, 50_000), (0.01, 0.0099, 100 * S)])
def test_rate(agent, sysfs, at, past, period_ns):
    sysfs.meter("cpu", 1_000_000)
    assert agent.record("--rate", at)["cpu"].description["period_ns"] == period_ns
    assert "from 0.01 to 20000 Hz" in agent.run("record", "--rate", past, status=2).err


def triggers(count):
    return "".join(f"[trigger t{n}]\nrail = cpu\nabove = 1\n" for n in range(count))


@pytest.mark.parametrize(
    "text, limit, message",
    [
        (lambda n: "[rail cpu]\nname = " + "x" * n, 200, ":2: bad name"),
        (lambda n: "[rail cpu]\nsubsystem = é" + "x" * (n - 2), 200, "at most 200 bytes"),
        (lambda n: "[sampling]\nrate = 5".rjust(n, "\n"), MIB, "over the limit of 1 MiB"),
        (lambda n: "[sampling]\n" + "rails = cpu".ljust(n, "*"), 8192, "longer than 8192 bytes"),
        (lambda n: "[rail cpu]\n" * n, 4096, ":4097: there may be 4096 [rail] sections"),
        (triggers, 64, ":193: there may be 64 triggers"),
        (lambda n: f"[trigger {'t' * n}]\nrail = cpu\nabove = 1", 64, "up to 64 letters"),
        (lambda n: f"[flight_recorder]\nsize = {n}", 256 * MIB, "from 64K to 256M"),
        (lambda n: f"[flight_recorder]\nsize = {-n}", -64 * 1024, "from 64K to 256M"),
        (lambda n: f"[flight_recorder]\nkeep_snapshots = {n}", 10000, "from 1 to 10000"),
        (lambda n: "[daemon]\nsocket = " + "s" * n, 107, "at most 107 bytes"),
    ],
    ids="name subsystem file line rules triggers trigger most least snapshots socket".split(),
)
def test_configuration(agent, sysfs, text, limit, message):
    sysfs.meter("cpu", 1_000_000)
    agent.config.write_text(text(limit))
    assert len(agent.rails()) == 1
    agent.config.write_text(text(limit + 1))
    assert message in agent.run("list", status=1).err


@pytest.mark.parametrize("heading", ["[rail x]\n", "[trigger x]\n"])
def test_configuration_of_nothing_but_headings(agent, heading):
    agent.config.write_text(heading * (MIB // len(heading)))
    assert "at most" in agent.run("list", "--sim", status=1).err


def test_endless_configuration(agent):
    assert "over the limit of 1 MiB" in agent.run("list", "--config", "/dev/zero", status=1).err


def test_most_rails_each_with_a_rule(agent, sysfs):
    add_rails(sysfs, 1024)
    agent.config.write_text("".join(f"[rail many.power{n + 1}]\nname = {n}\n" for n in range(1024)))
    assert list(agent.rails()) == [str(n) for n in range(1024)]


def test_largest_flight_recorder(agent):
    daemon = agent.start("daemon", "--sim", "--flight-recorder", "256M")
    wait_for((agent.folder / "marks").exists, "the daemon to start")
    daemon.stop()


def test_flight_file_whose_every_page_claims_the_rest(processes, folder):
    size, page = 64 * MIB, 4096
    with (folder / "flight").open("wb") as file:
        for at in range(0, size, page):
            file.write(struct.pack("<8sIIQ", b"RTFLIGH1", 0, size - at - 24, 0).ljust(page))
        file.write((ROOT / "tests/fixtures/format-1.flight").read_bytes())
    processes.start(RAILTRACE, "snapshot", "--from", "flight", "-o", "t.pftrace").finish()
    assert Trace(folder / "t.pftrace").rails


@at_and_past
@pytest.mark.parametrize("part", ["name", "set"])
def test_text_of_a_mark(agent, reader, processes, part, past):
    recording = agent.start_recording("--sim", "--marks", agent.folder / "marks")
    mark = {"name": "n", "set": "s", part: "é" + "x" * (198 + past)}
    words = ["mark", "begin", mark["name"], "--set", mark["set"]]
    command = processes.start(RAILTRACE, *words, env=agent.environment).finish(2 * past)
    send(agent.folder / "marks", f"begin 1 0 {mark['name']}\t{mark['set']}")
    regions = reader.report(recording.stop().path)["regions"]
    assert [region[part] for region in regions] == ([] if past else [mark[part]] * 2)
    for told in (command.err, recording.process.err):
        assert ("at most 200 bytes" in told) == past


def test_open_regions(agent, reader, folder):
    recording = agent.start_recording("--sim", "--rails", "sim.board", "--marks", "own")
    begins = [f"begin {number} 0 r" for number in range(10002)]
    send(folder / "own", *begins[:10001], "end 0 0", begins[10001])
    regions = reader.report(recording.stop().path)["regions"]
    assert {int(region["id"]) for region in regions} == {*range(10000), 10001}
    assert "10000 regions are open" in recording.process.err


def start_daemon(agent):
    daemon = agent.start("daemon", "--sim", "--rails", "sim.board")
    daemon.wait_to_say("connected to traced")
    return daemon


@at_and_past
def test_streams(agent, traced, past):
    daemon = start_daemon(agent)
    source = 'data_sources {{ config {{ name: "railtrace" legacy_config: "rate={}" }} }}\n'
    others = "".join(source.format(rate) for rate in range(1, 64 + past))
    assert len(traced.record(session_config(ms=500, more=others)).rails) == 64
    assert daemon.stop().err.count("the limit of 64 streams is reached") == past


@at_and_past
def test_options_of_a_session(agent, traced, past):
    start_daemon(agent)
    trace = traced.record(session_config("rate=50".rjust(8192 + past), ms=300))
    assert trace["sim.board"].description["period_ns"] == S // (100 if past else 50)
    assert any("over 8192 bytes" in note["message"] for note in trace.named("warning")) == past


@at_and_past
def test_frame_from_traced(agent, folder, past):
    """An unknown frame is skipped, so an answer to the next one shows that it was taken."""
    size = 128 * 1024 + past
    frames = field(15, bytes(size - 4)), field(4, field(1, 0))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "producer"))
        listener.listen()
        daemon = agent.start("daemon", "--sim")
        with listener.accept()[0] as connection:
            stream = b"".join(struct.pack("<I", len(frame)) + frame for frame in frames)
            connection.sendall(stream[:4] if past else stream)
            daemon.wait_to_say("Protocol error" if past else "Protocol not supported")
    daemon.stop()


@at_and_past
@pytest.mark.parametrize("packing", ["plain", "zlib", "zstd"])
def test_packet(reader, packing, past):
    size = 64 * MIB + past
    start, end = steady({"big": 1}, 1, uuid=8)
    if packing == "plain":
        body = end[2:]
        big = [start, field(1, body + field(1, bytes(size - len(body) - 5)))]
    else:
        padding = packet(field(1, bytes(size - len(start + end) - 10)))
        big = [start, compressed(packing, [start, end, padding])]
    report = reader.report(big + steady({"cpu": 1}))
    joules = {rail["name"]: rail["energy_j"] for rail in report["rails"]}
    assert joules == {"big": None if past else 1, "cpu": 10}
    assert any("over the limit of 64 MiB" in warning for warning in report["warnings"]) == past


@pytest.mark.parametrize("packing", ["zlib", "zstd"])
def test_packet_that_unpacks_to_gigabytes(reader, packing):
    if packing == "zlib":
        packer = zlib.compressobj()
        first, again = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
        huge = field(50, first + again * 4096)
    else:
        huge = field(133, zstandard.compress(bytes(MIB)) * 4096)
    report = reader.report([*steady({"cpu": 1}), packet(huge)])
    assert "over the limit of 64 MiB" in report["warnings"][0]


def samples(uuid, indexes):
    names = {index: f"{uuid}.{index}" for index in indexes}
    return rails(S, dict.fromkeys(indexes, 0), names, uuid=uuid)


@at_and_past
@pytest.mark.parametrize("uuids, each", [(1, 4096), (4096, 1), (256, 256)])
def test_rails_in_a_trace(reader, uuids, each, past):
    packets = [samples(uuid + 1, range(each)) for uuid in range(uuids)]
    packets += [samples(uuids + 1, [0]) if each == 1 else samples(1, [each])] * past
    result = reader.run("export", packets)
    assert result.out.count("\n") == 1 + uuids * each
    assert ("limit of 65536 rails, 4096 uuids or index 4095" in result.err) == past


@pytest.mark.parametrize(
    "rows, limit, message",
    [
        (lambda n: "0,1".ljust(n - 1) + "\n1,1\n", 256 * 1024, "a row has at most 256 KiB"),
        (lambda n: f"0,{n}\n1,{n}\n", 100_000, "over the limit of 100 kW"),
        (lambda n: f"0,100000\n{n},100000\n", 5 * 365 * 86400, "over 5 years"),
    ],
    ids=["row", "power", "span"],
)
def test_imported_file(processes, reader, folder, rows, limit, message):
    def run(number, status):
        (folder / "in.csv").write_text("t_s,p_W\n" + rows(number))
        return processes.start(RAILTRACE, "import", "in.csv", "-o", "t.pftrace").finish(status)

    run(limit, 0)
    seconds, watts = map(int, rows(limit).split()[-1].split(","))
    assert reader.joules(folder / "t.pftrace") == {"bench": pytest.approx(seconds * watts)}
    assert message in run(limit + 1, 1).err


@at_and_past
def test_result_to_compare(processes, folder, past):
    result = '{"runs": 2, "rails": [{"name": "cpu", "energy_j": {"mean": 1, "stddev": 1}}]}'
    (folder / "a").write_text(result)
    (folder / "b").write_text(result.ljust(64 * MIB + past))
    compare = processes.start(RAILTRACE, "compare", "a", "b").finish(past)
    assert "over 64 MiB" in compare.err if past else "cpu" in compare.out


def test_runs_of_stat(agent):
    """The command fails, so that one run is enough to show that the count was taken."""
    agent.run("stat", "--sim", "-n", 10000, "--", "sh", "-c", "exit 7", status=7)
    assert "from 1 to 10000" in agent.run("stat", "--sim", "-n", 10001, "--", "true", status=2).err


def test_snapshots_at_once(agent, bus, processes):
    daemon = agent.start("daemon", "--sim", "--flight-recorder", "64K")
    daemon.wait_to_say("joined the system bus")
    reader, writer = os.pipe()
    filled = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    words = [RAILTRACE, "snapshot", "-o", "-"]
    clients = [processes.start(*words, env=agent.environment, stdout=writer) for _ in range(3)]
    wait_for(lambda: any("too many snapshots" in client.err for client in clients), "a refusal")
    os.read(reader, filled)
    assert sorted(client.wait(TIMEOUT_S) for client in clients) == [0, 0, 1]
    daemon.stop()
    os.close(reader)
    os.close(writer)
