# SPDX-License-Identifier: Apache-2.0
"""Users' text stays text, whichever way it comes in and goes out.

test_html.py shows such texts in browsers, and test_top.py in a terminal.
"""

import csv
import io
import json
import re
import subprocess
from ast import literal_eval
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
import railtrace
from fixtures.awkward_text import TEXTS, argument, is_unsafe, shortened, shown, spoiled, stored
from fixtures.awkward_text import texts
from fixtures.importer import Importer
from fixtures.marks import send
from fixtures.prometheus import parse as parse_metrics
from fixtures.stacks import SampledMachine, read_pprof
from fixtures.synthetic import INSTANT, S, describe, mark, note, packet, region
from fixtures.sysfs import i2c
from fixtures.system import RAILTRACE, wait_for
from fixtures.system_trace import ns

# These are refused where a user types a name, or cannot be written on a line.
NOT_TYPED = ("white space", "invalid UTF-8", "too long")
FILE = "".join(texts("f", ("markup", "too long", "quotes", "separators", "quoted formula")))


def terminal(data):
    """Returns the text, which must be UTF-8 that moves no cursor."""
    text = data.decode()
    assert {character for character in text if is_unsafe(character)} <= {"\n"}
    return shortened(text)


def output(process):
    return terminal(process.out_path.read_bytes() + process.err_path.read_bytes())


def strings(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return set().union(*map(strings, value))
    return {shortened(value)} if isinstance(value, str) else set()


def json_strings(data):
    return strings(json.loads(data.decode()))


def dumped_strings(data):
    """They are as in Python, but for a code of five digits."""
    quoted = re.findall(r'="(?:[^"\\]|\\.)*"', terminal(data))
    return {stored(literal_eval(each[1:].replace(r"\u1ffff", r"\U0001ffff"))) for each in quoted}


class Page(HTMLParser):
    """Collects the text of a page, and the strings of the JSON in it."""

    def __init__(self, data):
        super().__init__()
        self.strings, self.is_json = set(), False
        self.feed(data.decode())

    def handle_starttag(self, tag, attributes):
        assert tag != "b"
        self.is_json = ("type", "application/json") in attributes

    def handle_endtag(self, tag):
        self.is_json = False

    def handle_data(self, data):
        self.strings |= strings(json.loads(data) if self.is_json else data)


def junit_text(data):
    elements = list(ElementTree.fromstring(data).iter())
    known = {"testsuites", "testsuite", "properties", "property", "testcase"}
    assert {each.tag for each in elements} <= known | {"failure", "skipped", "system-out"}
    return shortened("\n".join(text for each in elements for text in each.attrib.values()))


def cells(data):
    """No cell starts a formula, even for a spreadsheet that splits at semicolons."""
    text = terminal(data)
    rows = {mark: list(csv.reader(io.StringIO(text), delimiter=mark)) for mark in ",;"}
    assert {len(row) for row in rows[","]} == {10}
    every = [cell for table in rows.values() for row in table for cell in row]
    assert [cell for cell in every if re.match(r"\s*[-=+@]", cell)] == []
    return {cell for row in rows[","] for cell in row}


def as_cell(text):
    return re.sub("^(?= ?'?[=@])|(?<=;)(?=-)", "'", shown(text))


def pprof_names(data):
    profile = read_pprof(data)
    return strings([[*stack] for stack in profile.samples] + [name for name, _ in profile.types])


def folded_names(data):
    """flamegraph.pl takes a second number at the end of a line for a second count."""
    lines = [line.rsplit(" ", 1) for line in terminal(data).splitlines()]
    assert all(count.isdigit() and not re.search(r"\s[\d.]+$", stack) for stack, count in lines)
    return {name for stack, _ in lines for name in stack.split(";")}


def as_frame(text):
    return shown(text).replace(";", ":").replace(" 7", "_7")


def foreign_trace():
    """Another program may write any bytes in any string."""
    count = len(TEXTS)
    machine, packets = SampledMachine(seconds=count + 1, period_s=0.25), []
    kinds = "rail subsystem region set instant label process thread cgroup function wake".split()
    for n, each in enumerate(zip(*map(texts, kinds))):
        text = dict(zip(kinds, each))
        process = machine.task(text["process"], 1, text["cgroup"])
        thread = machine.task(text["thread"], 1, thread_of=process)
        machine.run(machine.stack(thread, ["main", text["function"]], 1), n + 0.5, n + 1)
        names = {"index": n, "rail_name": text["rail"], "subsys_name": text["subsystem"]}
        packets += [
            packet(power_rails={"rail_descriptor": [names], "session_uuid": 8}),
            describe(text["rail"], 8, method="power"),
            *region(n + 1, text["region"], 100 + n, 101 + n, set=text["set"]),
            mark(INSTANT, 100 + n, text["instant"]),
            note("metadata", kind="label", name=f"key{n}", text=text["label"]),
            note("suspend", ns(n + 0.2), start_ns=ns(n), asleep_ns=S // 9, reason=text["wake"]),
        ]
    packets += [note("warning", message=text) for text in texts("warning", LEFT_OUT["warning"])]
    for t in range(count + 2):
        energies = [{"index": n, "energy": t * 10**6} for n in range(count)]
        samples = {"energy_data": energies, "session_uuid": 8}
        packets.append(packet(timestamp=ns(t), timestamp_clock_id=6, power_rails=samples))
    return spoiled(b"".join(machine.packets(period_s=0.25) + packets))


def in_quotes(text):
    return f"'{text}'" if '"' in text else f'"{text}"'


# A value in a configuration or budget file cannot have both kinds of quote.
NOT_IN_FILES = (*NOT_TYPED, "quotes")
LEFT_OUT = {"budget": NOT_IN_FILES, "name": NOT_IN_FILES, "flag": NOT_TYPED}
# The space at the start of these is trimmed.
LEFT_OUT["mark"] = (*NOT_TYPED, "hidden formula")
LEFT_OUT["hardware"] = ("hidden formula",)
# A trace keeps 16 warnings.
LEFT_OUT["warning"] = ("count",)
ALL = "rail region set label warning wake"

# A command, the parser for its output, the form of a text in it, and the sources that it shows.
OUTPUTS = [
    ("report IN", terminal, shown, ALL),
    ("report IN --json", json_strings, stored, f"{ALL} subsystem instant"),
    ("report IN --by process --rails cpu", terminal, shown, "process"),
    ("report IN --by thread --rails cpu", terminal, shown, "process thread"),
    ("report IN --by cgroup --rails cpu", terminal, shown, "cgroup"),
    ("report IN --by function --rails cpu", terminal, shown, "process function"),
    ("report IN --by thread --json --rails cpu", json_strings, stored, "process thread"),
    ("report IN --by cgroup --json --rails cpu", json_strings, stored, "cgroup"),
    (
        "report IN --by function --html -",
        lambda data: Page(data).strings,
        stored,
        "rail region set instant label wake process function",
    ),
    ("compare IN IN", terminal, shown, "rail region"),
    ("compare IN IN --json", json_strings, stored, "rail region label"),
    ("compare IN IN --html -", lambda data: "".join(Page(data).strings), shown, "rail region"),
    ("check IN --budget budgets", terminal, shown, "budget"),
    ("check IN --budget budgets --json", json_strings, stored, "budget label"),
    ("check IN --budget budgets --junit -", junit_text, shown, "budget label"),
    ("export IN", cells, as_cell, "rail subsystem"),
    ("export IN --format pprof --rails *", pprof_names, shown, "rail process function"),
    ("export IN --format folded --rails cpu", folded_names, as_frame, "process function"),
    ("dump IN", dumped_strings, stored, f"{ALL} subsystem instant process thread cgroup"),
    ("verify IN --strict", terminal, shown, ""),
]


def assert_has(found, form, sources):
    for source in sources.split():
        wanted = map(form, texts(source, LEFT_OUT.get(source, ())))
        # These two may be a part of a line.
        is_part = source in ("warning", "label") and isinstance(found, set)
        within = "\n".join(found) if is_part else found
        assert [text for text in wanted if text not in within] == []


@pytest.fixture(scope="module")
def foreign():
    return foreign_trace()


@pytest.mark.parametrize("command, parse, form, sources", OUTPUTS, ids=[row[0] for row in OUTPUTS])
def test_text_in_a_trace(processes, folder, foreign, command, parse, form, sources):
    (folder / argument(FILE)).write_bytes(foreign)
    budgets = (f"[budget {in_quotes(name)}]\n" for name in texts("budget", NOT_IN_FILES))
    (folder / "budgets").write_text("".join(f"{each}rail = cpu\nmean = 1W\n" for each in budgets))
    words = [argument(FILE) if word == "IN" else word for word in command.split()]
    process = processes.start(RAILTRACE, *words).finish(words[0] in ("check", "verify"))
    terminal(process.err_path.read_bytes())
    found = parse(process.out_path.read_bytes())
    assert_has(found, form, sources)
    if words[0] == "compare" or "--junit" in words:
        assert form(FILE) in found


def test_names_come_back_from_csv(reader, folder, processes, foreign, monkeypatch):
    path = reader.save([foreign])
    rails = Importer(folder, processes).joules(reader.run("export", path).out)
    assert strings([*rails]) == {"cpu", *map(shown, texts("rail"))}
    monkeypatch.setenv("RAILTRACE_PROGRAM", str(RAILTRACE))
    with pytest.warns(railtrace.MeasurementWarning):
        trace = railtrace.load(path)
        assert set(trace.samples().rail) == set(trace.rails.index)
        assert_has(strings([*trace.rails.index, *trace.regions.name]), stored, "rail region")


@pytest.fixture
def board(agent, sysfs):
    """The hardware's labels, and names from the configuration."""
    for label in texts("hardware", LEFT_OUT["hardware"]):
        sysfs.meter(spoiled(label.encode()), 1_000_000)
    for n, name in enumerate(texts("name", NOT_IN_FILES)):
        sysfs.meter(f"plain{n}", 1_000_000)
        with agent.config.open("a") as config:
            config.write(f"[rail plain{n}]\nname = {in_quotes(name)}\n")
    sysfs.meter(spoiled(FILE.encode()), "garbage")


def test_text_in_a_recording(agent, board, reader, folder):
    assert_has(output(agent.run("list")), shown, "hardware name")
    assert_has(strings(agent.listing()), stored, "hardware name")

    labels = [f"--label=key{n}={text}" for n, text in enumerate(texts("flag", NOT_TYPED))]
    path = folder / argument(FILE)
    recording = agent.start("record", "-o", path, "--marks", "own", *labels)
    wait_for(path.exists, "the trace")
    send(folder / "own", *(spoiled(f"instant 0 0 {text}".encode()) for text in texts("mark")))
    said = output(recording.stop())
    assert_has(said, shown, "hardware name")
    assert f"warning: {shown(FILE)[:99]}" in said
    assert_has(strings(reader.report(path)), stored, "hardware name flag mark")
    reader.run("verify", path, "--strict")


def test_text_in_the_daemon(agent, board, bus, folder):
    page = folder / "metrics.prom"
    agent.config.write_text(f"{agent.config.read_text()}[metrics]\nfile = {page}\nperiod = 1s")
    daemon = agent.start("daemon")
    daemon.wait_to_say("joined the system bus")
    # D-Bus cannot carry a noncharacter.
    names = strings([str(rail["name"]) for rail in bus.connect().ListRails()])
    assert_has(names, lambda text: (shown if "\uffff" in text else stored)(text), "hardware name")
    status = agent.processes.start(RAILTRACE, "status", env=agent.environment).finish()
    assert_has(output(status), shown, "hardware name")
    wait_for(page.exists, "the metrics")
    families = parse_metrics(page.read_bytes().decode())
    labels = [sample.labels for family in families for sample in family.samples]
    assert_has(strings(labels), stored, "hardware name")
    output(daemon.stop())


def pasted(line, folder):
    """The words that a shell makes of it."""
    done = subprocess.run(["sh", "-c", f"printf '%s\\0' {line}"], cwd=folder, capture_output=True)
    assert not (folder / "ran").exists()
    return done.stdout.decode().split("\0")[:-1]


def test_a_command_is_shown_as_a_shell_would_take_it(agent, folder):
    words = ["true", "", *texts("word")]
    done = agent.run("stat", "--sim", "-n", 1, "--", *map(argument, words))
    line = output(done).split("\n")[0].removeprefix("1 run of ")
    assert pasted(line, folder) == [*map(shown, words)]


def test_suggested_flags_can_be_pasted(folder, processes):
    heading = f"bus {TEXTS['shell']} voltage (mV)"
    importer, log = Importer(folder, processes), f"t_s,i_A,{heading}\n0,1,2000\n1,1,2000\n"
    word = re.search("--voltage one of (.*), or a fixed", importer.run(log, status=1))[1]
    assert [*importer.joules(log, "--voltage", *pasted(word, folder)).values()] == [2]


def test_suggested_configuration_has_only_its_own_lines(agent, sysfs):
    label = "a\n[meter b]\nmeter = exec:touch ran\x1b"
    files = dict(curr1_input=1, curr1_label=label, in0_input=1, in0_label=f"b{label}", in1_input=1)
    sysfs.hwmon(i2c("1-0040"), name="chip", curr2_input=1, **files)
    lines = terminal(agent.listing()["skipped"][0]["config"].encode()).splitlines()
    assert [line.split()[0] for line in lines] == ["[pair", "current", "voltage"]
    assert "".join(f"      {line}\n" for line in lines) in output(agent.run("list"))


def test_text_in_a_log(folder, processes):
    importer = Importer(folder, processes)
    rows = [["t_s", *(f"{text} power (W)" for text in texts("heading", ("white space",)))]]
    rows += [[t, *[1] * (len(TEXTS) - 1)] for t in range(3)]
    log = io.StringIO()
    csv.writer(log).writerows(rows)
    joules = importer.joules(spoiled(log.getvalue().encode()))
    assert [*joules.values()] == [2] * (len(TEXTS) - 1)
    heading = TEXTS["escape sequence"].replace("SOURCE", "heading")
    assert shown(heading) in terminal(importer.said.encode())


def test_text_in_errors(agent, instrument, reader, folder):
    """From an instrument, a command, a file's name, a flag and a configuration file."""
    escapes = TEXTS["escape sequence"] + TEXTS["direction"] + TEXTS["printf"]
    instrument.replies = {"*IDN?": TEXTS["escape sequence"]}
    (folder / "said").write_text(escapes)
    meters = ["--meter", instrument.device, "--meter", "exec:cat said >&2; exit 3"]
    said = output(agent.run("list", *meters, status=1))
    assert f"'{shown(TEXTS['escape sequence'])}'" in said and f"said: {shown(escapes)}" in said
    assert shown(FILE) in output(reader.run("report", folder / argument(FILE), status=1))
    assert shown(FILE) in output(agent.run("record", "--rate", argument(FILE), status=2))
    agent.config.write_text(f"[sampling]\n{escapes} = 1")
    assert shown(TEXTS["direction"]) in output(agent.run("list", status=1))
