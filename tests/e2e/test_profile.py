# SPDX-License-Identifier: Apache-2.0
"""`report --by function` and the export of stacks, on traces whose true energies are known."""

import random
from collections import Counter

import pytest
from fixtures.stacks import SampledMachine, read_pprof
from fixtures.synthetic import compressed
from fixtures.system_trace import Machine
from pytest import approx


def shared_function(names=("main", "encode", "copy", "parse")):
    """One thread, in which `copy` has two callers. Another process runs with no samples."""
    main, encode, copy, parse = names
    machine, draw = SampledMachine(seconds=4), random.Random(1)
    app, other = machine.task("app", 0), machine.task("other", 5)
    parts = [
        machine.stack(app, [main, encode], 12),
        machine.stack(app, [main, encode, copy], 3),
        machine.stack(app, [main, parse, copy], 3),
    ]
    ms = 200
    while ms < 3800:
        length = draw.randint(1, 6)
        machine.run(draw.choice(parts), ms / 1e3, (ms + length) / 1e3)
        ms += length
    machine.run(other, 1, 2.5, cpu=1)
    return machine, parts, other


def rows_of(report):
    return {(row["process"], row["name"]): row for row in report["by"][0]["rows"]}


def folded(reader, packets, *flags):
    lines = reader.run("export", packets, "--format", "folded", *flags).out.splitlines()
    return {stack: int(uj) for stack, uj in (line.rsplit(" ", 1) for line in lines)}


def test_functions_and_unsampled_processes_get_their_joules(reader):
    machine, (encode, *copies), other = shared_function()
    report = reader.report(machine.packets(), "--by", "function")
    rows = rows_of(report)
    truth = {
        ("app", "encode"): [encode],
        ("app", "copy"): copies,
        ("other", "[no stack]"): [other],
    }
    assert set(rows) == {*truth, (None, "idle"), (None, "unknown")}
    for key, parts in truth.items():
        joules = sum(map(machine.joules, parts))
        assert rows[key]["energy_j"] == approx(joules, rel=1e-3)
        assert rows[key]["cpu_s"] == approx(sum(map(machine.cpu_s, parts)))
        assert rows[key]["bounds_j"][0] <= joules <= rows[key]["bounds_j"][1]
        assert rows[key]["pid"] == parts[0].pid
    assert rows[None, "idle"]["energy_j"] == approx(2 * 4, rel=1e-3)
    assert "encode" in reader.run("report", machine.packets(), "--by", "function").out


def test_order_in_the_file_and_compression_change_nothing(reader):
    machine, *_ = shared_function()
    names, *samples = machine.samples()
    shuffled = [compressed("zlib", [names, *reversed(samples)]), *Machine.packets(machine)]
    assert folded(reader, shuffled) == folded(reader, machine.packets())


def test_a_sample_stands_for_at_most_four_periods(reader):
    machine = SampledMachine(seconds=1)
    app = machine.task("app", 3)
    machine.run(machine.stack(app, ["main"], 3), 0.1, 0.2)
    machine.run(app, 0.2, 0.5)
    rows = rows_of(reader.report(machine.packets(), "--by", "function"))
    assert rows["app", "main"]["cpu_s"] == approx(0.103)
    assert rows["app", "[no stack]"]["cpu_s"] == approx(0.297)


def test_a_stack_follows_its_thread_and_processes_of_one_name_share_rows(reader):
    machine = SampledMachine(seconds=1)
    first, second = (machine.stack(machine.task("cc", 0), ["main", ""], 3) for _ in range(2))
    machine.run(first, 0.1, 0.2, cpu=1)
    # Too short to have a sample.
    machine.run(first, 0.2, 0.2004, cpu=0)
    machine.run(second, 0.3, 0.4)
    rows = rows_of(reader.report(machine.packets(), "--by", "function"))
    assert set(rows) == {("cc", "[libapp.so]"), (None, "idle"), (None, "unknown")}
    assert rows["cc", "[libapp.so]"]["cpu_s"] == approx(0.2004)
    assert rows["cc", "[libapp.so]"]["pid"] is None


def test_folded_stacks_add_up_to_the_rail(reader):
    machine, parts, other = shared_function()
    stacks = folded(reader, machine.packets())
    truth = {";".join(["app", *machine.stacks[part]]): machine.joules(part) for part in parts}
    truth |= {"other;[no stack]": machine.joules(other), "[idle]": 8}
    assert {stack: uj / 1e6 for stack, uj in stacks.items()} == approx(truth, rel=1e-3)
    assert sum(stacks.values()) == round(1e6 * reader.joules(machine.packets())["cpu"])


def test_pprof_has_each_rail_and_the_cpu_time(reader, folder):
    machine, parts, _ = shared_function()
    packets = machine.packets() + machine.rail("slow", 0.1, uuid=8, simulated=True)
    flags = ["--rails", "cpu,slow"]
    done = reader.run("export", packets, "--format", "pprof", "-o", folder / "out", *flags)
    profile = read_pprof((folder / "out").read_bytes())
    assert profile.types == [("cpu", "uJ"), ("slow", "uJ"), ("cpu_time", "nanoseconds")]
    assert (profile.default_type, profile.duration_ns) == ("cpu", 4 * 10**9)
    assert "This is simulated data." in profile.comments and "simulated" in done.err
    cpu_uj = Counter({";".join(stack): values[0] for stack, values in profile.samples.items()})
    assert +cpu_uj == folded(reader, packets, *flags)
    assert sum(values[1] for values in profile.samples.values()) == cpu_uj.total()
    for part in parts:
        *_, cpu_ns = profile.samples[("app", *machine.stacks[part])]
        assert cpu_ns == round(1e9 * machine.cpu_s(part))
    assert all(x.startswith("[simulated];") for x in folded(reader, packets, "--rails", "slow"))


@pytest.mark.parametrize(
    "event, warning",
    [
        ({"lost_records": 5}, "perf lost 5 records"),
        ({"complete": False}, "The stacks are cut off"),
        ({"scope": "machine", "method": "cpu-clock"}, "woke each idle CPU every 1 ms"),
        ({"period_ns": 0}, "100 Hz is assumed"),
        ({"reason": "the stacks end early"}, "the stacks end early"),
    ],
)
def test_doubts_about_the_samples_are_stated(reader, event, warning):
    machine = SampledMachine(seconds=1)
    machine.run(machine.stack(machine.task("app", 0), ["main"], 3), 0.1, 0.2)
    report = reader.report(Machine.packets(machine) + machine.samples(**event), "--by", "function")
    assert sum(warning in text for text in report["warnings"]) == 1


def test_a_trace_without_stacks_and_wrong_calls(reader):
    packets = Machine(seconds=1).packets()
    assert "record --stacks" in reader.run("export", packets, "--format", "folded", status=1).err
    for flags in (["--format", "svg"], ["--format", "pprof", "--period", "1s"], ["--cpus", "0"]):
        assert flags[-2] in reader.run("export", packets, *flags, status=2).err
