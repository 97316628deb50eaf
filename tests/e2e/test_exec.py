# SPDX-License-Identifier: Apache-2.0
"""exec: meters. The programs are Python and sh, which know nothing of railtrace."""

import json
import shlex
import signal
import time
from pathlib import Path

import dbus
import pytest
from fixtures.perfetto import session_config
from fixtures.system import wait_for
from pytest import approx

# It never flushes, and it stops at the end of its input, as sigrok-cli does.
PROGRAM = """
import os, select, sys, time
print(os.getpid(), file=open("runs", "a"))
print({header!r}) if {header!r} else None
start, row = time.time(), 0
while not select.select([0], [], [], {period})[0]:
    now, row = time.time(), row + 1
    seconds = now - start
    if os.path.exists("do"):
        code = open("do").read()
        os.remove("do")
        exec(code)
    print(f{row!r})
    print(file=open("rows", "a"))
"""


class Program:
    def __init__(self, folder, header="time (s),dut power (W)", row="{now:.6f},2.5", period=0.01):
        self.folder = folder
        self.write(header, row, period)
        self.device = "exec:env -u PYTHONUNBUFFERED /usr/bin/python3 program.py; true"
        self.flags = ["--meter", self.device]

    def write(self, header, row, period=0.01):
        text = PROGRAM.format(header=header, row=row, period=period)
        (self.folder / "program.py").write_text(text)

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def runs(self):
        return [int(pid) for pid in self.lines("runs")]

    def wait_for_rows(self, count=15):
        wanted = len(self.lines("rows")) + count
        wait_for(lambda: len(self.lines("rows")) >= wanted, "rows")

    def do(self, code):
        (self.folder / "draft").write_text(code)
        (self.folder / "draft").rename(self.folder / "do")
        wait_for(lambda: not (self.folder / "do").exists(), code)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def mean_w(reader, trace):
    return {rail["name"]: rail["mean_w"] for rail in reader.report(trace.path)["rails"]}


@pytest.mark.parametrize(
    "header, row, options, watts",
    [
        ("time (s),a power (W),b power (mW)", "{now:.6f},2.5,40", [], {"a": 2.5, "b": 0.04}),
        ("", "volts=5V amps=0.25A", ["name=x"], {"x": 1.25}),
        ("time (s);energy (J)", "{seconds:.6f};{7 + 3 * seconds:.6f}", ["name=x"], {"x": 3}),
        ("", "\x1b[1mpower=\x1b[0;39m1.5W\x1b[0m\x1b[K", ["name=x"], {"x": 1.5}),
        ("n,raw", "{row},200", ["current=raw:mA", "voltage=3V", "name=x"], {"x": 0.6}),
    ],
)
def test_known_load_is_recorded_from_one_run(agent, folder, reader, header, row, options, watts):
    program = Program(folder, header, row)
    flags = [word for option in options for word in ("--meter-option", option)]
    recording = agent.start_recording(*program.flags, *flags)
    program.wait_for_rows(30)
    assert mean_w(reader, recording.stop()) == approx(watts, rel=1e-3)
    assert len(program.runs) == 1 and not is_running(program.runs[0])


def test_slow_program_is_listed_after_one_row_which_is_not_lost(agent, folder):
    line = "exec:echo power=4W; while ! rm next 2>/dev/null; do sleep .02; done; echo power=4W; cat"
    [rail] = agent.listing("--meter", line)["rails"]
    assert (rail["backend"], rail["method"], rail["device"]) == ("exec", "power", line)
    recording = agent.start_recording("--meter", line)
    (folder / "next").touch()
    wait_for(lambda: not (folder / "next").exists(), "the second row")
    time.sleep(0.3)
    [recorded] = recording.stop().watts.values()
    assert recorded == approx(4, rel=1e-3)


def test_rails_are_added_only_if_said_to_be_separate(agent, folder, reader):
    program = Program(folder, "a power (W),b power (W)", "1,2")
    assert reader.report(agent.record(*program.flags).path)["total"] is None
    trace = agent.record(*program.flags, "--meter-option", "separate=yes")
    assert reader.report(trace.path)["total"]["mean_w"] == approx(3, rel=1e-3)


def test_configuration_gives_the_shell_the_whole_line(agent):
    line = "while :; do echo 'a,#7' ; sleep .02; done | sed -u 's/.*,#/power=/; s/$/W/' # note"
    agent.config.write_text(f"[meter dut]\ndevice = exec:{line}\n")
    assert agent.record().watts == approx({"dut": 7}, rel=1e-3)


@pytest.mark.parametrize(
    "line, words",
    [
        ("no-such-tool", "not found; install it"),
        ("./railtrace.conf", "Permission denied; make it executable"),
        ("echo x >&2; printf 'port is busy' >&2; exit 3", "status 3, and said: port is busy"),
        ("true", "ended and printed nothing"),
        ("kill -9 $$", "ended by signal 9"),
        ("cat", "printed nothing in 200 ms; if the command holds its output back"),
        ("echo hello; cat", "printed no readings in 1 s"),
        ("yes 1,2", "as --meter-option FLAG=VALUE"),
        ("cat /dev/zero", "its output"),
    ],
)
def test_command_that_gives_no_readings_is_explained(agent, line, words):
    timeout = {"cat": "200ms", "echo hello; cat": "1s"}.get(line, "20s")
    flags = ["--meter", f"exec:{line}", "--meter-option", f"timeout={timeout}"]
    [skipped] = agent.listing(*flags, status=1)["skipped"]
    assert words in skipped["reason"]


def test_saved_log_is_not_replayed_as_if_live(agent, folder):
    (folder / "log").write_text("time (s),power (W)\n" + "".join(f"{n},2\n" for n in range(9000)))
    record = agent.run("record", "-o", "out", "-d", "400ms", "--meter", "exec:cat log", status=1)
    assert "read a saved log with 'railtrace import'" in record.err


@pytest.mark.threads
def test_faults_are_gaps_and_spare_other_rails(agent, sysfs, folder, reader):
    sysfs.meter("cpu", 2_000_000)
    program = Program(folder)
    recording = agent.start_recording("--local", *program.flags)
    program.wait_for_rows()
    program.do("print('%.6f,oops' % (now - 0.001))")
    program.wait_for_rows()
    program.do("sys.exit('the cable is loose')")
    recording.process.wait_to_say("the cable is loose")
    wait_for(lambda: len(program.runs) == 2, "a restart")
    program.wait_for_rows()
    trace = recording.stop()
    assert {"bad_value", "removed"} <= set(trace["dut"].causes)
    assert not {"bad_value", "removed"} & set(trace["cpu"].causes)
    assert mean_w(reader, trace) == approx({"dut": 2.5, "cpu": 2}, rel=1e-3)


@pytest.mark.parametrize("fault", ["sys.exit()", "start, seconds = now, 0"])
def test_counter_that_starts_again_adds_nothing(agent, folder, reader, fault):
    program = Program(folder, "time (s),dut energy (J)", "{now:.6f},{3 * seconds:.6f}")
    recording = agent.start_recording(*program.flags)
    program.wait_for_rows()
    program.do(fault)
    program.wait_for_rows(30)
    trace = recording.stop()
    assert trace["dut"].gaps and mean_w(reader, trace) == approx({"dut": 3}, rel=1e-3)


def test_other_columns_after_a_restart_are_other_rails(agent, folder, reader):
    program = Program(folder)
    recording = agent.start_recording(*program.flags)
    program.wait_for_rows()
    program.write("time (s),fan power (W)", "{now:.6f},0.5")
    program.do("sys.exit()")
    recording.process.wait_to_say("rail fan came")
    program.wait_for_rows()
    assert mean_w(reader, recording.stop()) == approx({"dut": 2.5, "fan": 0.5}, rel=1e-3)


@pytest.mark.parametrize(
    "number, output",
    [(signal.SIGINT, "power=1W"), (signal.SIGKILL, "power=1W"), (signal.SIGINT, "")],
    ids=["stopped", "killed", "stopped in the search"],
)
def test_everything_that_it_started_is_ended(agent, folder, number, output):
    stubborn = shlex.quote("trap '' TERM; echo $$ >pid; exec sleep 100")
    line = f"exec:sh -c {stubborn} & while :; do printf '{output}\\n'; sleep .02; done"
    record = agent.start("record", "-o", "out", "--meter", line)
    pid = int(wait_for(lambda: (folder / "pid").exists() and (folder / "pid").read_text(), "pid"))
    wait_for(lambda: not output or (folder / "out").exists(), "the recording")
    record.send_signal(number)
    record.wait(30)
    wait_for(lambda: not is_running(pid), "the child's child to end")


def test_stat_runs_it_once_for_all_runs(agent, folder):
    program = Program(folder, period=0.005)
    stat = agent.run("stat", *program.flags, "-n", 2, "--json", "--", "sleep", "0.3")
    [rail] = json.loads(stat.out)["rails"]
    assert rail["mean_w"] == approx(2.5, rel=1e-3) and len(program.runs) == 1


@pytest.mark.threads
def test_daemon_runs_only_its_own_command_and_only_for_a_stream(agent, folder, traced, bus, reader):
    program = Program(folder)
    agent.config.write_text(f"[meter dut]\ndevice = {program.device}\n")
    agent.run("daemon", "--check")
    assert program.runs == []
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    daemon.wait_to_say("joined the system bus")
    wait_for(lambda: not is_running(program.runs[0]), "the idle daemon to end the command")

    foreign = "exec:touch foreign"
    session = traced.start_session(session_config(f"meter={foreign}\ndevice={foreign}"))
    program.wait_for_rows()
    daemon.send_signal(signal.SIGHUP)
    daemon.wait_to_say("reloaded")
    program.wait_for_rows()
    assert mean_w(reader, session.stop()) == approx({"dut": 2.5}, rel=1e-3)
    assert "unknown key 'meter'" in daemon.err and len(program.runs) == 2
    wait_for(lambda: not is_running(program.runs[1]), "the command to end with the session")

    with (folder / "by-bus").open("wb") as file, pytest.raises(dbus.DBusException, match="meter"):
        bus.connect().StartRecording(dbus.types.UnixFd(file), {"meter": foreign})
    daemon.stop()
    assert not (folder / "foreign").exists()


def test_session_does_not_hold_other_rails_back_for_a_slow_program(agent, sysfs, traced):
    sysfs.meter("cpu", 1_000_000)
    agent.config.write_text(
        "[sampling]\nlocal = yes\n[meter bmc]\ndevice = exec:echo power=4W; cat\n"
    )
    daemon = agent.start("daemon")
    daemon.wait_to_say("connected to traced")
    trace = traced.record(session_config(ms=1000))
    # Waiting for a second row would take the whole session.
    assert trace["cpu"].seconds > 0.4 and trace["cpu"].watts == approx(1, rel=1e-3)


def test_record_says_if_the_rows_cover_another_time_than_the_command(agent):
    # The row that ends the recording comes half a second after the command has ended.
    line = "exec:echo power=4W; until [ -e done ]; do sleep .02; done; sleep .5; echo power=4W; cat"
    record = agent.run("record", "-o", "out", "--meter", line, "--", "touch", "done")
    assert "between its readings, but the recording took" in record.err


def test_times_in_a_wrong_unit_get_a_hint(agent, folder):
    program = Program(folder, row="{1000 * seconds:.3f},2.5")
    agent.start_recording(*program.flags).process.wait_to_say("check their unit, or give")
