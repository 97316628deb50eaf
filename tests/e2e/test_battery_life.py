# SPDX-License-Identifier: Apache-2.0
"""report --battery on current logs whose floor, bursts and life follow from arithmetic."""

import math
import random
import re
from itertools import accumulate

import pytest
from fixtures.importer import Importer
from fixtures.synthetic import S, describe, note, rails, steady
from fixtures.system import RAILTRACE, ROOT
from pytest import approx

CELL_J = 0.220 * 3600 * 3
FLOOR_W, BURST_J = 4e-6 * 3, 6e-3 * 3 * 0.010
LIFE_S = CELL_J / (FLOOR_W + BURST_J / 2)


def pulse(ms, period_ms, length_ms, start_ms=0):
    return (ms - start_ms) % period_ms < length_ms


def sensor(ms):
    """In uA: 4, and 6,000 more for 10 ms in every 2 s."""
    return 4 + 6000 * pulse(ms, 2000, 10, 500)


def noisy(load, deviation_ua, share=0.0):
    draw = random.Random(1).gauss
    return lambda ms: load(ms) * draw(1, share) + draw(0, deviation_ua)


@pytest.fixture
def log(folder, processes):
    """Imports a log at 3 V. Each load gives the uA at a millisecond, or None for no row."""

    def run(*loads, seconds=21, step_ms=2, flags=()):
        lines = ["Time (ms)," + ",".join(f"r{n} Current (uA)" for n in range(len(loads)))]
        for ms in range(0, round(seconds * 1000) + 1, step_ms):
            values = [load(ms) for load in loads]
            if None not in values:
                lines.append(f"{ms}," + ",".join(f"{value:.3f}" for value in values))
        importer = Importer(folder, processes)
        importer.run("\n".join(lines) + "\n", "--voltage", "3V", *flags)
        return importer.out

    return run


def battery(reader, trace, *flags, capacity="220mAh@3V"):
    return reader.report(trace, "--battery", capacity, *flags)["battery"]


def kinds(result, *keys):
    return [kind[key] for kind in result["kinds"] for key in keys]


def test_sensor(reader, log):
    trace = log(sensor, step_ms=1)
    result = battery(reader, trace)
    assert (result["rail"], result["bursts"], result["cycles"]) == ("r0", 11, 10)
    assert [result[key] for key in ("floor_w", "floor_a", "burst_j", "mean_w", "life_s")] == approx(
        [FLOOR_W, 4e-6, BURST_J, 102e-6, LIFE_S], rel=1e-4
    )
    assert kinds(result, "period_s", "duration_s", "charge_c", "share") == approx(
        [2, 0.010, 60e-6, 90 / 102], rel=1e-4
    )
    assert result["floor_share"] == approx(12 / 102, rel=1e-4)
    assert result["recorded_mean_w"] == approx(FLOOR_W + 11 * BURST_J / 21, rel=1e-4)
    assert result["warnings"] == []
    text = reader.run("report", trace, "--battery", "220mAh@3V").out
    assert f"Battery life: {LIFE_S / 86400:.1f} days, from 220 mAh at 3 V" in text
    assert re.search(r"regular bursts +11 +2.000 +s +10.00 ms +180.0 uJ +60.00 uC .* 88.2%", text)
    assert "self-discharge" in text and "regulator" in text


@pytest.mark.parametrize(
    "load",
    [
        noisy(sensor, 0.4, 0.01),
        noisy(sensor, 5),
        lambda ms, load=noisy(sensor, 2): 4 * round(load(ms) / 4),
        lambda ms, draw=random.Random(1).random: sensor(ms) - 4 + 8 * (draw() < 0.5),
        lambda ms: sensor(ms) + 3 * math.sin(2 * math.pi * 0.0599 * ms),
    ],
    ids=["small", "reverses the current", "coarse steps", "one step", "hum"],
)
def test_noise_is_part_of_the_floor(reader, log, load):
    result = battery(reader, log(load))
    assert result["bursts"] == 11 and result["warnings"] == []
    assert [result["floor_w"], result["burst_j"]] == approx([FLOOR_W, BURST_J], rel=0.03)
    assert result["life_s"] == approx(LIFE_S, rel=0.01)


@pytest.mark.parametrize(
    "period_ms, start_ms, count_and_energy",
    [(5300, 1100, [4, 1.8e-3, 11, BURST_J]), (6000, 500, [4, 1.8e-3 + BURST_J, 7, BURST_J])],
    ids=["on its own period", "with every third"],
)
def test_two_kinds_of_burst(reader, log, period_ms, start_ms, count_and_energy):
    load = noisy(lambda ms: sensor(ms) + 15000 * pulse(ms, period_ms, 40, start_ms), 0.4, 0.01)
    result = battery(reader, log(load))
    assert kinds(result, "count", "energy_j") == approx(count_and_energy, rel=0.01)
    assert kinds(result, "period_s") == approx([period_ms / 1000, 2], rel=1e-3)
    assert result["floor_w"] == approx(FLOOR_W, rel=0.01)
    assert result["life_s"] == approx(CELL_J / (102e-6 + 1.8 / period_ms), rel=0.01)
    assert result["floor_share"] + sum(kinds(result, "share")) == approx(1)


def test_life_is_from_whole_cycles_wherever_the_trace_is_cut(reader, log):
    trace = log(sensor, seconds=7)
    for start, end in [("0", "2.6s"), ("400ms", "4.6s"), ("505ms", "6.504s"), ("600ms", "6.4s")]:
        report = reader.report(trace, "--battery", "220mAh@3V", "--from", start, "--to", end)
        assert report["battery"]["life_s"] == approx(LIFE_S, rel=1e-3)
        assert "Too few cycles" in report["warnings"][-1]
    result = battery(reader, trace, "--to", "2s")
    assert (result["cycles"], kinds(result, "period_s")) == (None, [None])
    assert "Too few cycles" in result["warnings"][0]


def test_peaks_of_one_wake_up_are_one_burst(reader, log):
    result = battery(reader, log(lambda ms: sensor(ms) + 3000 * pulse(ms, 2000, 10, 530)))
    assert kinds(result, "count", "energy_j") == approx([11, 1.5 * BURST_J], rel=1e-3)


def test_two_equal_bursts_to_a_cycle(reader, log):
    result = battery(reader, log(lambda ms: sensor(ms) + 6000 * pulse(ms, 2000, 10, 800)))
    assert kinds(result, "count", "regular", "period_s") == [22, True, approx(1)]
    assert (result["cycles"], result["mean_w"]) == (10, approx(FLOOR_W + BURST_J, rel=1e-3))


def test_refresh_pulses_of_a_regulator_are_part_of_the_floor(reader):
    """A counter that is read at each change: 1 W, 1 J in 100 us, and 100 J in 10 ms."""
    cycle = [(19_900, 0.02), (100, 1)] * 49 + [(10_000, 0.01), (10_000, 100)]
    steps = cycle * 7 + [(19_900, 0.02)]
    times, totals = (accumulate(column, initial=0) for column in zip(*steps))
    packets = [rails(S + 1000 * us, {0: round(j * 1e6)}, {0: "a"}) for us, j in zip(times, totals)]
    result = battery(reader, packets + [describe("a", stamped=True)])
    assert (result["bursts"], result["floor_w"]) == (7, approx(50, rel=0.01))


def test_floor_of_a_device_that_is_mostly_awake(reader, log):
    result = battery(reader, log(lambda ms: 4 + 6000 * pulse(ms, 2000, 1700, 100), step_ms=20))
    assert [result["floor_w"], result["mean_w"]] == approx([FLOOR_W, FLOOR_W + 0.0153], rel=1e-3)


def test_start_up_is_counted_with_a_warning(reader, log):
    trace = log(lambda ms: sensor(ms) + 9000 * (ms < 200))
    result = battery(reader, trace)
    assert kinds(result, "count", "mixed") == [11, False, 1, True]
    assert result["mean_w"] == approx(102e-6 + 0.027 * 0.199 / 21, rel=1e-3)
    assert "--from" in result["warnings"][0]
    assert battery(reader, trace, "--from", "300ms")["life_s"] == approx(LIFE_S, rel=1e-3)


def test_long_start_up_leaves_the_cycle_regular_and_the_warning_says_where_it_ends(reader, log):
    trace = log(lambda ms: 8000 if ms < 3000 else sensor(ms))
    result = battery(reader, trace)
    assert kinds(result, "count", "regular") == [9, True, 1, False]
    (warning,) = result["warnings"]
    assert warning.endswith("--from 3.001s.")
    assert battery(reader, trace, "--from", "3.001s")["life_s"] == approx(LIFE_S, rel=1e-3)
    assert "r0 (see the warnings)\n" in reader.run("report", trace, "--battery", "1Wh").out


@pytest.mark.parametrize("peak_ua", [0, 6000])
def test_slow_decay_is_a_burst(reader, log, peak_ua):
    """A capacitor's recharge: 600 uA that falls by 1/e in 0.3 s, to 4.8 uA before the next."""

    def load(ms):
        since_ms = (ms - 300) % 2000
        return 4 + 600 * math.exp(-since_ms / 300) + peak_ua * (since_ms < 10)

    result = battery(reader, log(load))
    assert kinds(result, "regular", "period_s") == [True, approx(2)]
    assert 4.7e-6 < result["floor_a"] < 8e-6
    assert result["mean_w"] == approx(3e-6 * (4 + (600 * 0.3 + peak_ua * 0.01) / 2), rel=0.01)


def test_rate_that_changes_is_not_regular(reader, log):
    trace = log(lambda ms: 4 + 6000 * pulse(ms, 2000 if ms < 10000 else 500, 10, 300))
    result = battery(reader, trace)
    assert kinds(result, "count", "regular") == [27, False]
    assert "no steady cycle" in result["warnings"][0]


def test_jitter_is_less_uncertain_than_chance(reader, log):
    draw = random.Random(2).randrange
    starts = [500 * n + 2 * draw(50, 175) for n in range(42)]
    result = battery(reader, log(lambda ms: 4 + 6000 * (0 <= ms - starts[ms // 500 % 42] < 10)))
    assert kinds(result, "count", "regular") == [42, False]
    # By chance it would be 1 / sqrt(42), or 15%.
    assert int(re.findall(r"standard error of (\d+)%", result["warnings"][0])[0]) < 5


def test_random_bursts_count_at_their_mean_rate(reader, log):
    starts = set(random.Random(3).sample(range(1, 200), 30))
    result = battery(reader, log(lambda ms: 4 + 6000 * (ms // 100 in starts and ms % 100 < 10)))
    assert kinds(result, "count", "regular") == [30, False]
    assert result["mean_w"] == approx(FLOOR_W + 30 * BURST_J / 21, rel=1e-3)
    # For random times it is about the bursts' share over sqrt(30).
    error = re.findall(r"standard error of (\d+)%", result["warnings"][0])[0]
    assert int(error) == approx(17, abs=5)


def test_no_bursts(reader, log):
    result = battery(reader, log(noisy(lambda ms: 100, 10), step_ms=10), capacity="0.66Wh")
    assert (result["bursts"], result["burst_j"], result["floor_a"]) == (0, None, None)
    assert result["life_s"] == approx(CELL_J / 300e-6, rel=0.01)
    assert "No burst" in result["warnings"][0]


def test_gap_changes_no_figure(reader, log):
    result = battery(reader, log(lambda ms: None if 4504 < ms < 9700 else sensor(ms)))
    assert (result["bursts"], result["life_s"]) == (8, approx(LIFE_S, rel=1e-3))
    assert "unknown for 5.196 s" in result["warnings"][0]


def test_slow_sampling_is_a_warning(reader, log):
    assert "Sample faster" in battery(reader, log(sensor, step_ms=10))["warnings"][0]


def test_rails_are_added_or_chosen(reader, log):
    trace = log(sensor, lambda ms: 1 + 3000 * pulse(ms, 2000, 10, 504))
    result = battery(reader, trace, "--rails", "r0,r1")
    assert (result["rail"], result["bursts"]) == ("total", 11)
    assert "measures a part of another" in result["assumptions"][2]
    assert [result["floor_w"], result["burst_j"]] == approx([15e-6, 1.5 * BURST_J], rel=1e-3)
    assert battery(reader, trace, "--rails", "r0")["life_s"] == approx(LIFE_S, rel=1e-3)


def test_rails_with_no_total_must_be_chosen(reader):
    packets = steady({"a": 1}) + steady({"b": 2}, uuid=8)
    said = reader.run("report", packets, "--battery", "1Wh", status=1).err
    assert "(a, b)" in said and "--rails" in said
    assert battery(reader, packets, "--rails", "b", capacity="1Wh")["life_s"] == approx(1800)


def test_charging_is_left_out(reader, log):
    trace = log(lambda ms: -50000 if 7000 <= ms < 12000 else sensor(ms))
    result = battery(reader, trace, "--rails", "r0")
    assert result["life_s"] == approx(LIFE_S, rel=1e-3)
    assert "was charging for 5.00" in result["warnings"][0]
    result = battery(reader, trace, "--from", "8s", "--to", "11s")
    assert (result["life_s"], result["mean_w"], result["floor_w"]) == (None, None, None)
    assert "no net drain" in result["warnings"][0]


def test_solar_cell_is_subtracted(reader, log):
    result = battery(reader, log(lambda ms: sensor(ms) - 14))
    assert result["mean_w"] == approx(102e-6 - 42e-6, rel=0.01)
    assert "Reverse flow" in result["assumptions"][-1]
    assert "the meter has an offset" in result["warnings"][0]


def test_counter_that_ran_through_a_suspend_shows_the_floor(reader):
    joules = {0: 0, 1: 5, 2: 10, 102: 20, 103: 25, 104: 30}
    packets = [rails((100 + s) * S, {0: j * 10**6}, {0: "soc"}) for s, j in joules.items()]
    packets += [describe("soc", cause="suspend", start_ns=102 * S, stamped=True)]
    result = battery(reader, packets)
    assert [result["floor_w"], result["mean_w"]] == approx([0.1, 30 / 104])


def test_guide_works_as_written(folder, processes):
    guide = (ROOT / "docs/guides/battery-life.md").read_text()
    blocks = re.findall(r"```(\w+)\n(.*?)```", guide, re.S)
    script = "".join(text for kind, text in blocks if kind == "sh" and "ppk2:" not in text)
    command = script.replace("railtrace ", f"{RAILTRACE} ")
    shown = processes.start("sh", "-ec", command).finish().out
    outputs = [text for kind, text in blocks if kind == "text"]
    assert outputs and all(text in shown for text in outputs)


def test_suspend_is_the_floor_though_it_is_one_interval(reader):
    """Six times 2 s awake at 2 W, read at 10 Hz, and 8 s asleep at 0.1 W."""
    packets = [describe("soc", stamped=True)]
    for cycle in range(6):
        for tenth in range(21):
            time_ns = (100 + 10 * cycle) * S + tenth * S // 10
            packets.append(rails(time_ns, {0: 4_800_000 * cycle + 200_000 * tenth}, {0: "soc"}))
        if cycle < 5:
            gap = {"rail": "soc", "session_uuid": 7, "cause": "suspend", "start_ns": time_ns}
            packets.append(note("gap", time_ns, **gap))
    result = battery(reader, packets)
    assert [result["floor_w"], result["mean_w"]] == approx([0.1, 0.48], rel=1e-3)
    assert kinds(result, "period_s", "energy_j") == approx([10, 3.8], rel=1e-3)
