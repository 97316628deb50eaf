# SPDX-License-Identifier: Apache-2.0
"""The host, kernel, command and labels, from where they are stored to where they are shown."""

import json
import os
import shlex
import signal

import pytest
from fixtures.importer import Importer
from fixtures.synthetic import note, steady
from fixtures.system import ROOT, wait_for

MACHINE = {"host": os.uname().nodename, "kernel": os.uname().release}


def test_record_stores_them_and_report_shows_them(agent, reader):
    command = ["sh", "-c", "sleep 0.05", "it's", "", "$(µ)", "--max-tokens", "5"]
    labels = ["--label", "board=rev 2=b", "--label", "odd=\x1b[2J", "--label", "empty="]
    path = agent.record("--sim", *labels, "--", *command, duration="9s").path
    found = reader.report(path)["metadata"]
    assert shlex.split(found.pop("command")) == command
    assert found == MACHINE | {"labels": {"board": "rev 2=b", "odd": "\x1b[2J", "empty": ""}}
    shown = reader.run("report", path).out
    assert f"host     {MACHINE['host']}\n" in shown and "label    odd=\\x1b[2J\n" in shown


def test_secrets_are_hidden_and_the_rest_can_be_omitted(agent, reader, folder):
    words = {
        "--password": "--password",
        "s3cret": "***",
        "--api-key=s3cret": "--api-key=***",
        "HF_TOKEN=s3cret ./run": "HF_TOKEN=***",
        "./run --auth-token s3cret": "./run --auth-token ***",
        "Authorization: Bearer s3cret": "Authorization:***",
        "https://me:s3cret@example.invalid/": "https://me:***",
        "http://example.invalid:80/a@b": "http://example.invalid:80/a@b",
    }
    flags = ["--sim", "-n", 1, "--json", "-o", "kept.pftrace"]
    command = ["--", "sh", "-c", 'sleep 0.03; test "$1" = s3cret', *words]
    result = json.loads(agent.run("stat", *flags, *command).out)
    assert shlex.split(result["metadata"]["command"])[3:] == list(words.values())
    assert result["command"] == command[1:]

    omit = ["--omit", "host,command", "--label", "a=b"]
    result = json.loads(agent.run("stat", *flags, *omit, *command).out)
    assert result["command"] == [] and b"s3cret" not in (folder / "kept.pftrace").read_bytes()
    expected = MACHINE | {"host": None, "command": None, "labels": {"a": "b"}}
    assert result["metadata"] == reader.report(folder / "kept.pftrace")["metadata"] == expected


def test_limits_are_kept_and_a_long_command_is_shortened(agent, reader):
    labels = {f"{n:064}": "v" * 200 for n in range(32)}
    flags = [f"--label={key}={value}" for key, value in labels.items()]
    path = agent.record("--sim", *flags, "--", "true", "µ" * 5000, duration="9s").path
    found = reader.report(path)["metadata"]
    assert found["labels"] == labels and found["command"] == "true '" + "µ" * 995 + "..."
    assert "32 labels at most" in agent.run("record", *flags, "--label=a=b", status=2).err


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--label", "board"], "write KEY=VALUE"),
        (["--label", "=2"], "write KEY=VALUE"),
        (["--label", "a=" + "v" * 201], "shorten it"),
        (["--label", "a=1", "--label", "a=2"], "given twice"),
        (["--omit", "label"], "write host, kernel or command"),
    ],
)
def test_bad_flags(agent, flags, words):
    assert words in agent.run("record", "--sim", *flags, status=2).err


def test_daemon_repeats_them_so_that_a_wrapped_ring_has_them(agent, reader, folder):
    flags = ["--sim", "--rate", 5000, "--flight-recorder", "64K", "--snapshot-dir", folder]
    daemon = agent.start("daemon", *flags, "--label", "site=lab")
    daemon.wait_to_say("serving")

    def wrapped_snapshot():
        old = set(folder.glob("*.pftrace"))
        daemon.send_signal(signal.SIGUSR1)
        (path,) = wait_for(lambda: set(folder.glob("*.pftrace")) - old, "a snapshot")
        report = reader.report(path)
        starts.append(report["start_ns"])
        return report if starts[-1] > starts[0] else None

    starts = []
    found = wait_for(wrapped_snapshot, "the ring to wrap")["metadata"]
    assert found == MACHINE | {"command": None, "labels": {"site": "lab"}}
    daemon.stop()


def test_import_has_only_labels_and_merge_keeps_those_of_all(folder, processes, reader):
    importer = Importer(folder, processes)
    importer.run("time (s),power (W)\n0,1\n1,1\n2,1\n", "--label", "a=1", "--label", "b=2")
    nothing = {"host": None, "kernel": None, "command": None}
    assert importer.report()["metadata"] == nothing | {"labels": {"a": "1", "b": "2"}}

    other = reader.save(with_metadata(host="dut", a="1", b="3"))
    reader.run("merge", other, importer.out, "--offset", "100s", "-o", "both.pftrace")
    found = reader.report(folder / "both.pftrace")["metadata"]
    assert found == nothing | {"host": "dut", "labels": {"a": "1", "b": "2, 3"}}


def with_metadata(**values):
    return steady({"cpu": 1}) + [
        note("metadata", kind=key, text=text)
        if key in ("host", "kernel", "command")
        else note("metadata", kind="label", name=key, text=text)
        for key, text in values.items()
    ]


def test_compare_lists_what_differs(reader, folder):
    a = with_metadata(host="rig", kernel="6.1", command="./a", same="1", old="x", both="<i>1")
    b = reader.save(with_metadata(host="rig", kernel="6.6", same="1", new="y", both="2"))
    found = json.loads(reader.run("compare", a, b, "--json", "--html", "out.html").out)
    assert [tuple(each.values()) for each in found["differences"]] == [
        ("kernel", "kernel", "6.1", "6.6"),
        ("label", "both", "<i>1", "2"),
        ("label", "old", "x", None),
        ("label", "new", None, "y"),
    ]
    assert "<td>&#60;i&#62;1</td>" in (folder / "out.html").read_text()
    assert "\nkernel      6.1   6.6\n" in reader.run("compare", a, b).out
    assert "DIFFERS" not in reader.run("compare", b, b).out

    released = ROOT / "tests/fixtures/stat-0.1.0-slow-counter.json"
    (found,) = json.loads(reader.run("compare", a, released, "--json").out)["differences"][:1]
    assert found == {"kind": "command", "key": "command", "a": "./a", "b": "sleep 0.2"}
