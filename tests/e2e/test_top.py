# SPDX-License-Identifier: Apache-2.0
"""`top`, in a real terminal."""

import errno
import os
import pty
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from fixtures.agent import PREFIXES
from fixtures.fake_nvml import Nvml
from fixtures.fake_vcio import Pi
from fixtures.sysfs import i2c, overwrite
from fixtures.system import RAILTRACE, wait_for
from pytest import approx

# The shell outlives top, to say how it ended and what it left of the terminal's settings.
SCRIPT = """
trap : INT
stty -g >before
echo the old screen
sh -c 'echo $$ >pid; exec "$@"' - {command}
status=$?
stty -g >after
echo $status >status
exec cat
"""


class Terminal:
    def __init__(self, agent):
        self.agent, self.folder = agent, agent.folder
        self.socket = self.folder / "tmux"
        (self.folder / "tmux.conf").write_text("set -g status off\n")
        agent.processes.start("tmux", "-D", "-S", self.socket, "-f", "tmux.conf")
        wait_for(self.socket.exists, "tmux")

    def tmux(self, *words):
        command = ["tmux", "-u", "-N", "-S", self.socket, *map(str, words)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.decode()

    def start(self, *flags, size=(120, 24), locale="C.UTF-8", variables=()):
        meters = [] if {"--sim", "--meter"} & set(flags) else ["--sysfs", self.agent.sysfs.root]
        words = ["env", f"LC_ALL={locale}", *variables]
        words += [RAILTRACE, "top", "--config", self.agent.config]
        command = shlex.join(map(str, [*words, *meters, *flags]))
        (self.folder / "script").write_text(SCRIPT.format(command=command))
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.folder, "sh script")

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def wait_to_show(self, pattern):
        """Gives the match, whose `string` is the screen."""
        try:
            return wait_for(lambda: re.search(pattern, self.text, re.MULTILINE), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}, in:\n{self.text}") from None

    def wait_for_status(self):
        path = self.folder / "status"
        return int(wait_for(lambda: path.exists() and path.read_text(), "top to end"))

    def quit(self):
        self.press("q")
        assert self.wait_for_status() == 0, self.text


@pytest.fixture
def terminal(agent):
    opened = Terminal(agent)
    yield opened
    opened.tmux("kill-server")


def joules(screen, name):
    pattern = rf"^ *{re.escape(name)} +(?:gap|-|\S+ +[mu]?W) +([\d.]+) +([mu]?)J"
    number, prefix = re.search(pattern, screen, re.MULTILINE).groups()
    return float(number) * PREFIXES[prefix]


def names(screen):
    return re.findall(r"^( *\S+) +[\d.]+ +[mu]?W", screen, re.MULTILINE)


def test_shows_a_tree_whose_total_counts_each_joule_once(terminal, agent, sysfs):
    for name, watts in {"core": 1, "fan": 0.25, "soc": 3, "board": 5}.items():
        sysfs.meter(name, int(watts * 1e6))
    agent.config.write_text(
        "[rail core]\nparent = soc\n[rail soc]\nparent = board\n[rail fan]\nparent = none\n"
        "[rail board]\nparent = none\n"
    )
    began = time.monotonic()
    terminal.start()
    screen = terminal.wait_to_show(r"^total +5\.250  W +\d\d\.\d\d  J +5\.250  W").string
    order = names(screen)
    assert sorted(order) == ["    core", "  soc", "board", "fan", "total"]
    assert order[order.index("board") :][:3] == ["board", "  soc", "    core"]
    assert re.search(r"^fan +250\.0 mW .* 250\.0 mW +250\.0 mW +▇+$", screen, re.MULTILINE)
    assert joules(screen, "total") == approx(joules(screen, "board") + joules(screen, "fan"), 2e-3)
    assert joules(screen, "board") <= 5 * (time.monotonic() - began)
    assert "SIMULATED" not in screen
    terminal.quit()


def test_says_what_the_total_holds_and_leaves_out(terminal, sysfs, live):
    sysfs.meter("cpu", 1_000_000)
    sysfs.meter("gpu", 2_000_000)
    sysfs.meter("fan", live.new().error(errno.EIO).path)
    terminal.start(size=(120, 24))
    terminal.wait_to_show(
        r"partial total\n[\s\S]*^total +3\.000  W.*\nThe total includes cpu and gpu, which are "
        r"assumed to be separate\. It leaves out fan"
    )


def test_no_total_for_rails_that_may_overlap(terminal, sysfs):
    sysfs.meter("cpu", 1_000_000)
    sysfs.power_supply("BAT0", type="Battery", status="Discharging", power_now=4_000_000)
    terminal.start()
    screen = terminal.wait_to_show(r"no total: rails may overlap[\s\S]*4\.000  W").string
    assert not re.search("^total", screen, re.MULTILINE)


@pytest.mark.parametrize("locale, low, high", [("C.UTF-8", "▃", "▇"), ("C", "-", "#")])
def test_sparkline_follows_the_power(terminal, sysfs, locale, low, high):
    meter = sysfs.meter("cpu", 2_000_000)
    terminal.start(locale=locale)
    terminal.wait_to_show(f"^cpu +2.000  W.*{high}{{2}}$")
    overwrite(meter / "power1_input", 7_000_000)
    screen = terminal.wait_to_show(f"^cpu +7.000  W.* {low}{{2,}}.{{0,2}}{high}{{2,}}$").string
    assert screen.isascii() == (locale == "C")


def test_reset_counts_from_zero(terminal, sysfs):
    meter = sysfs.meter("cpu", 9_000_000)
    terminal.start()
    terminal.wait_to_show(r"^cpu +9\.000  W")
    overwrite(meter / "power1_input", 1_000)
    assert joules(terminal.wait_to_show(r"^cpu +1\.000 mW").string, "cpu") > 0.5
    terminal.press("r")
    screen = terminal.wait_to_show(r"^cpu +1\.000 mW +\S+ mJ +\S+ [mu]W +\S+ mW").string
    assert joules(screen, "total") == joules(screen, "cpu") < 0.1


def test_gap_shows_its_cause_and_gains_nothing(terminal, sysfs, live):
    power = live.new().text(2_000_000)
    sysfs.meter("bad", power.path)
    sysfs.meter("good", 1_000_000)
    terminal.start()
    terminal.wait_to_show(r"^total +3\.000  W.*▇$")
    power.error(errno.EIO)
    first = terminal.wait_to_show(r"^bad +gap .* read_error +▇+x+$").string
    later = terminal.wait_to_show(r"^total +gap .*xxx$").string
    assert joules(later, "bad") == joules(first, "bad")
    assert re.search(r"^good +1\.000  W[^x]*$", later, re.MULTILINE)
    power.text(2_000_000)
    terminal.wait_to_show(r"^bad +2\.000  W .* 1 gap +▇+x+▇+$")
    terminal.quit()
    terminal.wait_to_show(r"^railtrace: warning: bad ")


def test_hung_meter_is_not_shown_as_steady(terminal, sysfs, live):
    power = live.new().text(2_000_000)
    sysfs.meter("slow", power.path, i2c("1-0040"))
    terminal.start()
    terminal.wait_to_show(r"^slow +2\.000  W")
    power.text(2_000_000, delay_ms=300_000)
    terminal.wait_to_show(r"^slow +gap .* stall ")


def test_reverse_flow_has_a_row_outside_the_total(terminal, sysfs):
    meter = sysfs.meter("usb", 2_000_000)
    terminal.start()
    assert names(terminal.wait_to_show(r"^total +2\.000  W").string) == ["usb", "total"]
    overwrite(meter / "power1_input", -500_000)
    screen = terminal.wait_to_show(r"^usb +0\.000  W.*\nusb.reverse +500\.0 mW.*\ntotal +0\.000  W")
    assert joules(screen.string, "total") == joules(screen.string, "usb")


@pytest.mark.parametrize("locale, wide", [("C.UTF-8", "電源"), ("C", r"\xe9\x9b\xbb\xe6\xba\x90")])
def test_names_stay_text(terminal, sysfs, locale, wide):
    for label in ["</script><b>", "\u202e\x9b", "a\x1b[2Jb", "電源", "%s%n", "電" * 60]:
        sysfs.meter(label, 1_000_000)
    terminal.start(locale=locale)
    screen = terminal.wait_to_show(r"^total +6\.000  W").string
    assert {"</script><b>", r"\u202e\x9b", r"a\x1b[2Jb", wide, "%s%n"} < set(names(screen))
    # Each of these characters takes two columns.
    lines = re.findall(r"^.*?\.000  W", re.sub("[電源]", "..", screen), re.MULTILINE)
    assert len(lines) == 7 and len(set(map(len, lines))) == 1


def test_scrolls_and_keeps_the_total(terminal, agent, sysfs):
    for number in range(30):
        sysfs.meter(f"rail{number:02}", 1_000_000)
    order = list(agent.rails())
    terminal.start(size=(80, 14))
    steps = [("Up", 1), ("Down", 2), ("NPage", 12), ("End", 21), ("Down", 21), ("PPage", 11)]
    for key, first in [*steps, ("Home", 1)]:
        terminal.press(key)
        rows = "".join(rf"{name} +1\.000  W.*\n" for name in order[first - 1 : first + 9])
        terminal.wait_to_show(rf"rails {first}-{first + 9} of 30\n.*\n{rows}total +30\.00  W")


def test_fits_any_size(terminal):
    terminal.start("--sim", "--rails", "sim.constant", size=(1, 1))
    # The one cell is the last, and writing there would scroll it away.
    wait_for(lambda: terminal.tmux("display-message", "-p", "#{alternate_on}") == "1\n", "top")
    for size, pattern in [
        ((700, 200), r"\ASIMULATED.*\nRAIL.*\nsim.constant +1\.500  W.*▇\ntotal.*\n+q quit"),
        ((20, 2), r"\ASIMULATED.*\nsim.c… +1\.500  W$"),
        ((2, 60), r"\AS…\nR…\ns…\nt…$"),
        ((40, 1), r"\Asim.constant +1\.500  W +\S+ +m?J$"),
        ((80, 24), r"\ASIMULATED.*\nRAIL +POWER +ENERGY +MEAN +PEAK +HISTORY\nsim.constant "),
    ]:
        terminal.resize(*size)
        terminal.wait_to_show(pattern)
    terminal.quit()


@pytest.mark.parametrize("how", ["q", "C-c", signal.SIGTERM])
def test_gives_the_terminal_back(terminal, folder, how):
    terminal.start("--sim")
    terminal.wait_to_show(r"sim.constant +1\.500  W")
    state = ["display-message", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"]
    assert terminal.tmux(*state) == "1 0 1\n"
    if how == signal.SIGTERM:
        os.kill(terminal.pid, how)
    else:
        terminal.press(how)
    assert terminal.wait_for_status() == 0
    terminal.wait_to_show(r"\Athe old screen\s*\Z")
    assert terminal.tmux(*state) == "0 1 0\n"
    assert (folder / "after").read_text() == (folder / "before").read_text()


def test_wakes_a_few_times_a_second(terminal):
    def wakes():
        status = Path(f"/proc/{terminal.pid}/status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])

    terminal.start("--sim")
    terminal.wait_to_show(r"sim.constant +1\.500  W")
    began, before = time.monotonic(), wakes()
    time.sleep(2)
    assert wakes() - before < 10 * (time.monotonic() - began)


def test_ends_when_its_terminal_is_gone(agent):
    ours, its = pty.openpty()
    agent.environment["TERM"] = "xterm"
    process = agent.start("top", "--sim", stdin=its, stdout=its)
    os.close(its)
    shown = b""
    while b"1.500" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    process.finish()


@pytest.mark.parametrize(
    "term, flags, message",
    [("dumb", ["--sim"], "'dumb'"), ("nonesuch", ["--sim"], "'nonesuch'"), ("xterm", [], "--sim")],
)
def test_says_why_it_cannot_start(agent, term, flags, message):
    ours, its = pty.openpty()
    agent.environment["TERM"] = term
    assert message in agent.run("top", *flags, stdin=its, stdout=its, status=1).err
    os.close(its)
    os.close(ours)


def test_needs_a_terminal(agent):
    process = agent.run("top", "--sim", status=1)
    assert (process.out, "needs a terminal" in process.err) == ("", True)


def test_shows_a_gpu_and_what_a_pi_5s_total_lacks(terminal, agent):
    Pi(agent)
    Nvml(agent).add(watts=75, has_energy=0)
    added = agent.environment.items() - os.environ.items()
    terminal.start(size=(80, 24), variables=[f"{name}={value}" for name, value in added])
    terminal.wait_to_show(r"^VDD_CORE +9.450 +W")
    terminal.wait_to_show(r"^gpu +75.00 +W")
    terminal.wait_to_show("The total does not include USB, HATs and NVMe")
    terminal.quit()


def test_shows_named_meters(terminal, instrument):
    program = "exec:while :; do echo power=4W; sleep .05; done"
    flags = ["--meter", f"{instrument.device},channels=2", "--meter", program]
    terminal.start(*flags, "--meter-option", "name=tool")
    terminal.wait_to_show(r"^PS3.ch2 +6\.000  W")
    terminal.wait_to_show(r"^tool +4\.000  W")
    terminal.quit()
