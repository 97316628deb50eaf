# SPDX-License-Identifier: Apache-2.0
"""The Python package: marks, recordings and frames."""

import asyncio
import gc
import inspect
import math
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy
import pytest
import railtrace
from fixtures.synthetic import BEGIN, END, INSTANT, S, describe, gap, mark, rails, region, steady
from fixtures.system import RAILTRACE, ROOT, wait_for
from pytest import approx

pytestmark = pytest.mark.filterwarnings("ignore::railtrace.MeasurementWarning")


@pytest.fixture(autouse=True)
def environment(monkeypatch, folder):
    monkeypatch.setenv("RAILTRACE_PROGRAM", str(RAILTRACE))
    monkeypatch.setenv("RAILTRACE_MARKS", str(folder / "nobody"))
    monkeypatch.setenv("RAILTRACE_UNDO_DIR", str(folder / "undo"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


@pytest.fixture
def meter(agent, sysfs):
    """The options that record a rail of 2 W."""
    sysfs.meter("cpu", 2_000_000)
    return {"sysfs": sysfs.root, "config": agent.config}


def items_by_name(trace):
    """Also checks that each region has both its ends."""
    found = {}
    for row in trace.report["regions"]:
        assert not row["missing_begin"] and not row["missing_end"], row
        found.setdefault(row["name"], []).append(row["items"])
    return found


def test_region_has_its_joules_and_joules_per_item(meter, folder):
    options = {"rate": 500, "label": {"a": "b=c"}, **meter}
    with railtrace.record(folder / "t.pftrace", "--omit=host", **options) as recording:
        with railtrace.region("décode ;", set="video", items=numpy.int32(4)):
            time.sleep(0.05)
        railtrace.instant("shown")
        with pytest.raises(railtrace.Error, match="only after its `with` block"):
            railtrace.load(recording)
    assert os.environ["RAILTRACE_MARKS"] == str(folder / "nobody")
    trace = railtrace.load(folder / "t.pftrace")
    (row,) = trace.regions.itertuples()
    assert (row.name, row.set, row.items) == ("décode ;", "video", 4)
    assert row.duration_ns >= 0.05 * S
    assert row.low_j <= row.energy_j == approx(2 * row.duration_ns / S, rel=1e-3)
    assert row.per_item_low_j <= row.per_item_j == approx(row.energy_j / 4)
    assert row.per_item_high_j == approx(row.high_j / 4)
    assert list(trace.marks.name) == ["shown"]
    metadata = trace.report["metadata"]
    assert (metadata["labels"], metadata["host"], metadata["command"]) == ({"a": "b=c"}, None, None)


def test_items_are_counted_in_blocks_and_in_every_kind_of_function(meter):
    @railtrace.region("function", items=len)
    def function(text, times=1):
        """Repeats."""
        return function(text * 2, times - 1) if times else text

    @railtrace.region("coroutine", items=3)
    async def coroutine():
        await asyncio.sleep(0.03)
        return "done"

    @railtrace.region("generator", items=len)
    def generator():
        try:
            yield (yield "ab")
        except KeyError:
            yield "c"
        return "returned"

    @railtrace.region("stream", items=len)
    async def stream():
        try:
            yield (yield "ab")
        except KeyError:
            yield "c"

    class Model:
        @railtrace.region("static")
        @staticmethod
        def static(value):
            return value

        async def __call__(self):
            await asyncio.sleep(0.03)

    async def use_async():
        assert await asyncio.gather(coroutine(), coroutine()) == ["done", "done"]
        await railtrace.region("object")(Model())()
        whole, closed = stream(), stream()
        assert [await whole.asend(None), await whole.asend("xyz")] == ["ab", "xyz"]
        assert [await whole.athrow(KeyError()), *[rest async for rest in whole]] == ["c"]
        await closed.asend(None)
        await closed.aclose()

    assert (function.__name__, function.__doc__) == ("function", "Repeats.")
    assert inspect.iscoroutinefunction(coroutine) and inspect.isasyncgenfunction(stream)
    assert inspect.isgeneratorfunction(generator)
    with railtrace.record(**meter) as trace:
        assert function("a") == "aa" and Model().static(5) == 5
        asyncio.run(use_async())
        whole, closed, never_started = generator(), generator(), generator()
        assert [next(whole), whole.send("xyz"), whole.throw(KeyError())] == ["ab", "xyz", "c"]
        with pytest.raises(StopIteration, match="returned"):
            next(whole)
        next(closed)
        closed.close()
        never_started.close()
        with railtrace.region("counted") as counted:
            counted.items += 5
            counted.items += 2
        with counted:
            pass
        with pytest.raises(KeyError), railtrace.region("failed", items=9):
            raise KeyError
    assert items_by_name(trace) == {
        "function": [2, 2],
        "static": [None],
        "coroutine": [3, 3],
        "object": [None],
        "stream": [6, 2],
        "generator": [6, 2],
        "counted": [7, None],
        "failed": [None],
    }
    assert all(trace.regions.query("name in ('coroutine', 'object')").duration_ns > 0.025 * S)
    assert math.isnan(trace.names.per_item_j["failed"])


def test_threads_forks_and_programs_all_mark(meter):
    @railtrace.region("work", items=1)
    def work():
        time.sleep(0.001)

    # Without the site module, only the standard library can be imported.
    program = [sys.executable, "-S", "-c", "import railtrace\nwith railtrace.region('exec'): pass"]
    parent, status = os.getpid(), 1
    try:
        with railtrace.record(**meter) as trace, railtrace.region("outer", items=2):
            work()
            if child := os.fork():
                threads = [threading.Thread(target=work) for _ in range(4)]
                [thread.start() for thread in threads]
                [thread.join() for thread in threads]
                assert os.waitpid(child, 0)[1] == 0
                subprocess.run(program, check=True)
            work()
        status = 0
    finally:
        # The child has left both blocks, which must end neither.
        if os.getpid() != parent:
            os._exit(status)
    assert items_by_name(trace) == {"outer": [2], "work": [1] * 7, "exec": [None]}


def test_newest_recording_gets_the_marks_and_a_temporary_trace_is_removed(meter):
    socket.setdefaulttimeout(5)
    try:
        with railtrace.record(**meter) as outer:
            railtrace.instant("before")
            with pytest.raises(KeyError), railtrace.record(**meter) as inner:
                railtrace.instant("inside")
                raise KeyError
            railtrace.instant("after")
    finally:
        socket.setdefaulttimeout(None)
    assert (list(outer.marks.name), list(inner.marks.name)) == (["before", "after"], ["inside"])
    folder = Path(outer.path).parent
    loaded = railtrace.load(outer)
    del outer
    gc.collect()
    assert folder.exists()
    del loaded
    gc.collect()
    assert not folder.exists()


def test_recorder_ends_when_python_is_killed_even_if_a_fork_lives_on(meter, folder, processes):
    script = f"""if True:
        import os, railtrace, sys
        with railtrace.record("t.pftrace", sysfs={str(meter["sysfs"])!r}, config="railtrace.conf"):
            railtrace.instant("last")
            if os.fork():
                print(os.environ["RAILTRACE_MARKS"], flush=True)
                os.kill(os.getpid(), 9)
            sys.stdin.read()
    """
    python = processes.start(sys.executable, "-c", script, stdin=subprocess.PIPE).finish(-9)
    with python.stdin:
        wait_for(lambda: not os.path.exists(python.out.strip()), "the recorder to end")
    wait_for(lambda: railtrace.load(folder / "t.pftrace").report["marks"], "the mark")


def test_failures_say_why(agent, sysfs, meter, folder, monkeypatch):
    with pytest.raises(railtrace.Error, match="no rail.* 'gpu'"):
        with railtrace.record(rails=["gpu"], **meter):
            pytest.fail("the block ran")
    with pytest.raises(railtrace.Error, match="--speed"), railtrace.record(speed=1, **meter):
        pytest.fail("the block ran")
    with pytest.raises(railtrace.Error, match="missing.pftrace"):
        railtrace.load(folder / "missing.pftrace")
    with pytest.raises(ValueError, match="as long as the block"):
        railtrace.record(duration="1s")
    with pytest.raises(ValueError, match="the first argument is the path"):
        railtrace.record("--sim")
    # The recorder succeeds, but its trace lacks the rest of the block.
    with pytest.raises(railtrace.Error), railtrace.record(None, "-d", "200ms", **meter):
        wait_for(lambda: not os.path.exists(os.environ["RAILTRACE_MARKS"]), "the recorder's end")
    sysfs.meter("broken", "not a number")
    with pytest.raises(railtrace.Error, match="nothing was measured"):
        with railtrace.record(rails="broken", **meter):
            pass
    monkeypatch.setenv("RAILTRACE_PROGRAM", str(folder / "absent"))
    with pytest.raises(railtrace.Error, match="pip does not install"), railtrace.record():
        pass


def test_wrong_marks_are_refused_even_while_nothing_records():
    for name in ("", " ", "a\tb", "a\nb", "a\0b", "é" * 101, "\ud800"):
        with pytest.raises(ValueError):
            railtrace.region(name)
        with pytest.raises(ValueError):
            railtrace.instant("fine", set=name)
    for error, items in ((ValueError, -1), (ValueError, 2**63), (TypeError, 1.5)):
        with pytest.raises(error):
            railtrace.region("fine", items=items)
    with pytest.raises(TypeError, match="must be text"):
        railtrace.region(print)
    with pytest.raises(TypeError, match="only in a decorator"), railtrace.region("a", items=len):
        pass
    with railtrace.region("é" * 100) as opened, pytest.raises(RuntimeError, match="already open"):
        opened.__enter__()


def test_frames_have_the_figures_of_the_trace(reader):
    packets = steady({"cpu": 2, "gpu": 3}) + [
        *region(2**64 - 1, "step", 101, 103, set="job"),
        *region(2, "step", 105, 106, set="job"),
        mark(BEGIN, 107, "batch", id=3),
        mark(END, 109, id=3, items=8),
        mark(INSTANT, 104, "saved"),
    ]
    path = reader.save(packets)
    trace = railtrace.load(path)
    assert trace.rails.energy_j.to_dict() == {"cpu": 20, "gpu": 30}
    assert list(trace.regions.energy_j) == [10, 5, 10]
    assert list(trace.regions.id) == [str(2**64 - 1), "2", "3"]
    assert list(trace.rail("gpu").regions.energy_j) == [6, 3, 6]
    assert trace.names[["count", "energy_j"]].loc["step"].tolist() == [2, 15]
    assert (trace.names.per_item_j["batch"], trace.rail("cpu").sets.energy_j["job"]) == (1.25, 6)
    assert trace.marks.values.tolist() == [["saved", None, 104 * S]]
    assert trace.samples().groupby("rail").interval_j.sum().to_dict() == {"cpu": 20, "gpu": 30}
    assert list(trace.samples(period="5s", rails=["gpu"]).energy_j) == [0, 15, 30]
    with pytest.raises(railtrace.Error, match="no rail 'GPU'; it has .'cpu', 'gpu'"):
        trace.rail("GPU")
    part = railtrace.load(path, rails="cpu", from_="2s", to="4s")
    assert part.rails.energy_j.to_dict() == {"cpu": 4}
    assert part.samples()[["rail", "time_s"]].values.tolist() == [["cpu", t] for t in (2, 3, 4)]


def test_unknown_is_nan_and_warnings_point_at_the_caller(reader):
    joules = {100: 0, 101: 1, 105: 1, 106: 2}
    packets = [describe("cpu", method="power"), gap("cpu", 101), *region(1, "lost", 102, 104)]
    packets += [rails(s * S, {0: j * 10**6}, {0: "cpu"}) for s, j in joules.items()]
    packets.append(rails(100 * S, {1: 0}, {1: "once"}))
    with pytest.warns(railtrace.MeasurementWarning) as caught:
        trace = railtrace.load(reader.save(packets))
    assert any("gap" in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}
    assert trace.rails.loc["once", ["energy_j", "mean_w", "peak_w"]].isna().all()
    (row,) = trace.rail("cpu").regions.itertuples()
    assert numpy.isnan([row.energy_j, row.high_j, row.items, row.per_item_j]).all()
    assert "gap" in row.doubts
    samples = trace.samples(rails="cpu")
    assert list(samples.interval_j) == approx([0, 1, math.nan, 1], nan_ok=True)
    assert list(samples.power_w) == approx([math.nan, 1, math.nan, 1], nan_ok=True)
    assert trace.sets.empty and trace.sets.energy_j.dtype == float


def test_regions_warn_if_the_rails_have_no_total(reader):
    scopes = [describe("a", scope="supply"), describe("b", scope="component")]
    packets = scopes + steady({"a": 1, "b": 2}) + region(1, "step", 101, 103)
    trace = railtrace.load(reader.save(packets))
    with pytest.warns(railtrace.MeasurementWarning, match=r"no total; use \.rail"):
        assert trace.regions[["energy_j", "low_j", "high_j"]].isna().all(axis=None)
    assert list(trace.rail("b").regions.energy_j) == [4]


def test_rail_names_stay_text(reader):
    for names in (["NA", "null", "=1+1", "-5V", "'a", 'b,"c"', "d\n\x85e", "µ"], ["007", "1e3"]):
        trace = railtrace.load(reader.save(steady(dict.fromkeys(names, 1), seconds=1)))
        assert set(trace.rails.index) == set(trace.samples().rail) == set(names)
