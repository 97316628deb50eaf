# SPDX-License-Identifier: Apache-2.0
"""The man pages and the completions, as they are installed."""

import json
import os
import pty
import re
import subprocess

import pytest
from fixtures.system import BUILD, RAILTRACE, ROOT, wait_for

STALE = "run packaging/man/update build/asan/railtrace, and build again"
LONG_FLAG = r"(?<![\w-])--[a-z][\w-]*"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Finds the one installed file with such a path, whatever the build's prefix is."""
    root = tmp_path_factory.mktemp("installed")
    output("cmake", "--install", BUILD, env=os.environ | {"DESTDIR": str(root)})

    def find(pattern):
        (path,) = root.rglob(pattern)
        return path

    return find


def render(path, width=80):
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": str(width)}
    return output("man", "--warnings=w", "--local-file", path, env=environment)


def subsections(page):
    parts = re.split(r"^(?:   )?(\S.*)\n", page, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))


def commands():
    found = re.findall(r"^  ([a-z]\S*)", output(RAILTRACE, "--help"), re.M)
    assert {"list", "record", "daemon"} <= set(found)
    return found


def flags_of(command):
    usage = output(RAILTRACE, command, "--usage")
    return set(re.findall(r"\[(--[\w-]+)", usage))


@pytest.mark.parametrize("name", ["man1/railtrace.1", "man5/railtrace.conf.5"])
def test_page_renders_without_warnings(installed, name):
    page = render(installed(name))
    assert not re.search(r"@\w+@", page)
    assert re.search(r"/\S*/railtrace\.conf", output(RAILTRACE, "list", "--help"))[0] in page


@pytest.mark.parametrize("name", sorted(os.listdir(ROOT / "packaging/scripts")))
def test_every_script_has_a_page_with_its_flags(installed, name):
    page = render(installed(f"man1/{name}.1"))
    usage = output(installed(f"bin/{name}"), "--help")
    described = set(re.findall(LONG_FLAG, page[: page.index("\nEXAMPLES")]))
    assert described == set(re.findall(LONG_FLAG, usage)) - {"--help"}


def test_every_command_and_flag_is_in_the_page(installed):
    page = render(installed("man1/railtrace.1"), width=1000)
    sections = subsections(page[page.index("\nCOMMANDS") : page.index("\nOPTIONS")])
    assert list(sections) == ["COMMANDS", *commands()], STALE
    explained = set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", page, re.M))
    for command in commands():
        flags = flags_of(command) - {"--help", "--usage"}
        named = set(re.findall(LONG_FLAG, sections[command]))
        assert flags <= named & explained, STALE
        assert named <= set(re.findall(LONG_FLAG, output(RAILTRACE, command, "--help"))), STALE


def test_update_writes_the_committed_files(folder):
    damage = {
        "packaging/man/railtrace.1": ".SS record",
        "packaging/man/railtrace.conf.5": ".SS [daemon]",
        "config/railtrace.conf": "#max_rate",
    }
    for name in ("packaging/man/update", "agent/config/config.c", *damage):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((ROOT / name).read_bytes())
    for name, text in damage.items():
        assert text in (folder / name).read_text()
        (folder / name).write_text((ROOT / name).read_text().replace(text, "stale"))
    output("/usr/bin/python3", folder / "packaging/man/update", RAILTRACE)
    for name in damage:
        assert (folder / name).read_text() == (ROOT / name).read_text(), STALE


def test_every_configuration_key_is_in_the_page(installed):
    source = (ROOT / "agent/config/config.c").read_text()
    tables = dict(re.findall(r"struct setting (\w+)\[\] = \{(.*?)\n\};", source, re.S))
    keys = {
        section: set(re.findall(r'\{ "(\w+)",', tables[table]))
        for section, table in re.findall(r'\{ "(\w+)",\s+(\w+_settings)\b', source)
    }
    assert "gain" in keys["rail"] and len(keys) == len(tables)
    sections = subsections(render(installed("man5/railtrace.conf.5"), width=1000))
    assert keys == {
        re.match(r"\[(\w+)", heading)[1]: set(re.findall(r"^ {7}(\w+) = ", text, re.M))
        for heading, text in sections.items()
        if heading.startswith("[")
    }


class Shell:
    """An interactive shell on a terminal, in which `show` saves its arguments."""

    def __init__(self, name, installed, folder, processes):
        self.result = folder / "arguments"
        self.keyboard, terminal = pty.openpty()
        os.set_blocking(self.keyboard, False)
        self.screen = b""
        setup = 'PS1="ready> "\nshow() { printf "%s\\0" "$@" >draft; mv draft arguments; }\n'
        if name == "bash":
            script = installed("bash-completion/completions/railtrace")
            (folder / "rc").write_text(f"{setup}source {script}\n")
            command = ["bash", "--rcfile", folder / "rc", "-i"]
        else:
            functions = installed("zsh/*/_railtrace").parent
            load = f"fpath=({functions} $fpath)\nautoload -U compinit\ncompinit -u -D\nbindkey -e\n"
            (folder / ".zshrc").write_text(setup + load)
            command = ["zsh", "-d", "-i"]
        environment = {"HOME": str(folder), "PATH": f"{BUILD}:{os.environ['PATH']}"}
        environment |= {"TERM": "xterm", "LC_ALL": "C.UTF-8", "INPUTRC": "/dev/null"}
        # LeakSanitizer's check at exit can hang for good in a child of an interactive zsh.
        environment["ASAN_OPTIONS"] = "detect_leaks=0"
        streams = dict(stdin=terminal, stdout=terminal, stderr=terminal)
        processes.start("setsid", "--ctty", *command, env=environment, **streams)
        os.close(terminal)

    def read_screen(self):
        try:
            self.screen += os.read(self.keyboard, 65536)
        except BlockingIOError:
            pass
        return self.screen

    def complete(self, keys):
        """Types `railtrace KEYS`, and gives the arguments that the line would then pass."""
        # The line editor turns bracketed paste on once it has the terminal.
        wait_for(lambda: b"\x1b[?2004h" in self.read_screen().rpartition(b"?2004l")[2], "a prompt")
        self.screen = b""
        os.write(self.keyboard, f"railtrace {keys}\x01show \n".encode())
        try:
            wait_for(lambda: self.read_screen() and self.result.exists(), "the line to run")
        finally:
            print(self.screen)
        words = self.result.read_text().split("\0")[1:-1]
        self.result.unlink()
        return words


@pytest.fixture(params=["bash", "zsh"])
def shell(request, installed, folder, processes):
    started = Shell(request.param, installed, folder, processes)
    yield started
    os.close(started.keyboard)


def test_commands_and_flags_complete(shell):
    for command in commands():
        if sum(other.startswith(command[:-1]) for other in commands()) == 1:
            assert shell.complete(f"{command[:-1]}\t") == [command]
    assert shell.complete("help daem\t") == ["help", "daemon"]
    assert shell.complete("--vers\t") == ["--version"]
    assert shell.complete("list --js\t") == ["list", "--json"]
    assert "=".join(shell.complete("record --sim --dura\t3s")[2:]) == "--duration=3s"
    assert shell.complete("daemon --js\t") == ["daemon", "--js"]


def test_files_complete_where_a_flag_takes_one(shell, folder):
    (folder / "tree").mkdir()
    (folder / "trace of make.pftrace").touch()
    assert shell.complete("record -o tra\t")[-1] == "trace of make.pftrace"
    assert shell.complete("list --config=tra\t")[-1] == "--config=trace of make.pftrace"
    assert shell.complete("list --sysfs tr\t")[-1].rstrip("/") == "tree"
    assert shell.complete("record --rate tra\t")[-1] == "tra"
    assert shell.complete("record -- sha256su\ttra\t")[2:] == ["sha256sum", "trace of make.pftrace"]


def test_rails_complete_from_the_meters_on_the_line(shell, agent, sysfs):
    sysfs.meter("ina226@1-0040:core", 1)
    sysfs.meter("VDD_GPU", 1)
    agent.config.write_text("[rail VDD_GPU]\nname = graphics\n")
    line = "record --config railtrace.conf --sysfs=sys --rails"
    assert shell.complete(f"{line} gr\t")[-1] == "graphics"
    assert shell.complete(f"{line}=graphics,ina226@1-0040:c\t")[-1] == (
        "--rails=graphics,ina226@1-0040:core"
    )
    assert shell.complete(f"{line} '!gr\t")[-1] == "!graphics"
    assert shell.complete("list --sysfs ~/sys --config /dev/null --rails VD\t")[-1] == "VDD_GPU"
    assert shell.complete("list --config /dev/null --sim --rails sim.sq\t")[-1] == "sim.square"


def test_rail_names_are_text_and_never_code(shell, agent, sysfs, folder):
    plain = ["a $(touch ran)", "b`touch ran`", "c'; touch ran; '", 'd"\\n >ran &', "e[*] µ!!"]
    unusual = ["f\ntouch ran", "g,h", "i\U0001f50b"]
    for name in plain + unusual:
        sysfs.meter(name, 1)
    line = "list --json --config railtrace.conf --sysfs sys --rails"
    for name in plain:
        assert shell.complete(f"{line} {name[0]}\t")[-1] == name
    assert shell.complete(f"{line} a\\ \\$\\(\t")[-1] == plain[0]
    for name in plain + unusual:
        for quote in ("", "'", '"'):
            words = shell.complete(f"{line} {quote}{name[0]}\t")
            chosen = json.loads(output(RAILTRACE, *words, cwd=folder))["rails"]
            assert [rail["name"] for rail in chosen] == [name], words
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("shell", ["bash"], indirect=True)
def test_second_tab_keeps_the_backslash_that_names_share(shell, sysfs):
    sysfs.meter("cpu(big)", 1)
    sysfs.meter("cpu little", 1)
    line = "list --config /dev/null --sysfs sys --rails"
    assert shell.complete(f"{line} cp\t\t(\t")[-1] == "cpu(big)"


def test_completing_a_rail_opens_no_named_meter(shell, sysfs, instrument):
    sysfs.meter("cpu", 1)
    line = f"list --config /dev/null --sysfs sys --local --meter {instrument.device} --rails"
    assert shell.complete(f"{line} cp\t")[-1] == "cpu"
    assert instrument.received == []
