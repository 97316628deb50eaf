# SPDX-License-Identifier: Apache-2.0
"""Recorded energy against the exact integrals of loads that move, with deadlines missed."""

import math
import signal
import time
from itertools import pairwise
from statistics import median

import pytest
from fixtures.loads import LOADS, LoadMeters
from pytest import approx

MICROJOULE = 1e-6


@pytest.fixture
def meters(folder, processes):
    served = LoadMeters(folder, processes)
    yield served
    served.close()


def stop_and_continue(recording):
    for stopped_s in (0.03, 0.25, 0.11):
        time.sleep(0.2)
        recording.process.send_signal(signal.SIGSTOP)
        time.sleep(stopped_s)
        recording.process.send_signal(signal.SIGCONT)
    time.sleep(0.2)


@pytest.mark.parametrize("rate", [10, 1000])
def test_counter_total_is_exact_to_one_count_whatever_was_missed(agent, sysfs, meters, rate):
    for name, load in LOADS.items():
        meters.add(sysfs, name, load, "counter", for_s=1.1)
    recording = agent.start_recording("--rate", rate)
    meters.go()
    stop_and_continue(recording)
    trace = recording.stop()
    assert trace.status["missed_deadlines"] > 0
    for name, load in LOADS.items():
        assert trace[name].joules == approx(load.joules(1.1), abs=1.001 * MICROJOULE), name


def trapezoid_bound(load, start, end):
    """The most by which a trapezoid over exact values can be off."""
    width = end - start
    if not load.high_s:
        curvature = load.swing_w / 2 * (math.tau / load.period_s) ** 2
        return min(curvature * width**3 / 12, load.swing_w * width)
    edges = sum(
        (end - edge) // load.period_s - (start - edge) // load.period_s for edge in (0, load.high_s)
    )
    return load.swing_w * width * min(edges / 2, 1)


def reading_bound(load, stamp, read_at, current_at=None):
    """The most by which a reading differs from the power at its stamp: it is late and rounded."""
    if current_at is None:
        return abs(load.watts(read_at) - load.watts(stamp)) + 0.5e-6
    volts, amps = load.volts(read_at), load.watts(current_at) / load.volts(current_at)
    return abs(volts * amps - load.watts(stamp)) + 0.5e-3 * (volts + amps + 0.5e-3)


def reads_behind(stamps, reads):
    """Leaves out reads from before the stream began, which a slow start makes."""
    runs = [reads[first:] for first in range(len(reads) - len(stamps) + 1)]
    return min(runs, key=lambda run: median(abs(a - b) for a, b in zip(run, stamps)))


@pytest.mark.parametrize("method", ["power", "voltage_current"])
def test_polled_error_is_within_its_bound_between_any_two_samples(agent, sysfs, meters, method):
    for name, load in LOADS.items():
        meters.add(sysfs, name, load, method)
    recording = agent.start_recording("--rate", 200)
    stop_and_continue(recording)
    trace = recording.stop()
    meters.close()
    assert trace.status["missed_deadlines"] > 0
    for name, load in LOADS.items():
        rail = trace[name]
        assert rail.description["method"] == method
        stamps = [meters.seconds(time_ns) for time_ns in rail.times]
        reads = [reads_behind(stamps, times) for times in meters.read_times(name)]
        doubts = [reading_bound(load, *times) for times in zip(stamps, *reads)]
        samples = list(zip(stamps, rail.energies_uj, doubts, strict=True))
        after_gaps = {meters.seconds(gap["end_ns"]) for gap in rail.gaps}
        assert len(samples) > len(after_gaps) + 1
        for (start, from_uj, early), (end, to_uj, late) in pairwise(samples):
            if end not in after_gaps:
                bound = trapezoid_bound(load, start, end) + (early + late) / 2 * (end - start)
                exact = load.joules(end) - load.joules(start)
                recorded = (to_uj - from_uj) * MICROJOULE
                assert recorded == approx(exact, abs=bound + MICROJOULE), (name, start, end)
