# SPDX-License-Identifier: Apache-2.0
"""Writes small traces of each kind that the reader knows, into the folder that is named."""

import sys
from pathlib import Path

from fixtures.stacks import SampledMachine
from fixtures.synthetic import BEGIN, BOOTTIME, END, INSTANT, MONOTONIC, S
from fixtures.synthetic import clocks, compressed, describe, field, gap, mark, note, packet
from fixtures.synthetic import rails, steady
from fixtures.system_trace import Machine, Switch, android_trace, bundle, ns, process_name

TREE = [
    describe("board", method="counter", stream="a"),
    describe("cpu", parent="board", method="power", stream="a"),
    gap("cpu", 101),
    *steady({"board": 3, "cpu": 1, "cpu.reverse": 0.5}, seconds=3),
]
MARKS = [
    mark(BEGIN, 100.5, "load", id=1, set="job"),
    mark(BEGIN, 101, "load", id=2, set="job"),
    mark(BEGIN, 101.2, "load", id=3),
    mark(INSTANT, 101.5, "</script>=é"),
    mark(END, 102.5, id=1, items=3),
    note("metadata", kind="label", name="board", text="<b>"),
    mark(END, 102.7, "save", id=4, start_ns=100 * S),
]
ANDROID = [rails(None, names={0: "cpu", 1: "gpu"}, uuid=None, clock=None)] + [
    rails(ms * 10**6, [{"index": 0, "timestamp_ms": ms, "energy": uj}], uuid=None, clock=None)
    for ms, uj in ((2000, 50), (1000, 10), (3000, 5), (4000, 90))
]
FOREIGN = [
    note("clock", clock_uuid=5, name="rig", ticks_per_second=1e9, max_drift_ppm=200.0),
    note("clock_reading", clock_uuid=5, way="ask", least_latency_ns=5, greatest_latency_ns=9),
    *(note("sync", clock_uuid=5, ticks=t, earliest_ns=t - 9, latest_ns=t) for t in (S, 9 * S)),
    note("alignment", clock_uuid=5, uncertainty_ns=S // 4, basis="by marks", onto_clock_uuid=6),
    note("stream_clock", clock_uuid=5, session_uuid=7),
    describe("cpu", time_uncertainty_ns=S // 8),
    mark(BEGIN, 101, "far", id=1, clock_uuid=6),
]
SUSPENDS = [
    *(rails((100 + t) * S, {0: t + 900 * (t // 6)}, {0: "cpu"}) for t in range(26)),
    describe("cpu", method="power", cause="suspend", start_ns=108 * S),
    note("suspend", 110 * S, session_uuid=7, start_ns=107 * S, asleep_ns=S // 2, reason="<lid>"),
    note("gauge_drop", 112 * S, rail="cpu", session_uuid=7, start_ns=107 * S, energy_j=1e-6),
]
# Each time and each uncertainty is the greatest that the reader takes.
LAST = 2**62
FAR = [
    clocks({BOOTTIME: LAST - 1, 1: 1}),
    *(rails(ns, {0: ns // S}, {0: "cpu"}) for ns in (1, LAST)),
    *(mark(END, LAST / S, "ages", id=n, set="all", start_ns=n, clock_uuid=6) for n in (1, 2, 3)),
    note("clock", clock_uuid=5, ticks_per_second=1e9, max_drift_ppm=5e5),
    *(note("sync", clock_uuid=5, ticks=-t, earliest_ns=t, latest_ns=t) for t in (1, LAST - 2)),
    *(note("alignment", clock_uuid=n, uncertainty_ns=LAST, onto_clock_uuid=n) for n in (5, 6)),
    note("stream_clock", clock_uuid=5, session_uuid=7),
    describe("cpu", time_uncertainty_ns=LAST),
]
# A rise that is small beside its total. The middle third lies within it.
GREAT = [(1, 0), (2, 2**62), (11, 2**62 + 1500)]
# Machine 5 is 400 s behind, in a session that began at 450 s and ended at 600 s.
PAIR = b"".join(field(n, field(1, field(1, 6) + field(2, t * S))) for n, t in ((2, 99), (3, 499)))
RELAYED = [
    *steady({"cpu": 3}, seconds=2, machine=5),
    packet(field(107, field(1, PAIR) * 2), machine_id=5),
    *(packet(field(69, field(kind, 1)), timestamp=t * S) for kind, t in ((2, 450), (5, 600))),
    packet(field(35, field(1, field(12, 16384) + field(9, 1)))),
]
STATS = {
    "num_irq": [{"irq": 9, "count": 5}],
    "thermal_zone": [{"type": "soc", "temp": 40}],
    "cpuidle_state": [{"cpu_id": 1, "cpuidle_state_entry": [{"state": "C6", "duration_us": 7}]}],
}
COUNTERS = [
    each
    for t in range(100, 104)
    for each in (
        note("counter", t * S, kind="idle_time", name="C6", value=t / 2, cpus=2, detail="state3"),
        note("counter", t * S, kind="temperature", name="soc", value=40.0 + t),
        note("counter", t * S, kind="interrupts", name=f"disk{t // 2}", value=100.0 * t),
        note("counters_read", t * S, count=3),
    )
]
SAMPLED = SampledMachine(seconds=0.04, period_s=0.004)
APP = SAMPLED.task("app", 1)
SAMPLED.run(SAMPLED.stack(APP, ["main", "a;b"], 12), 0.005, 0.015)
SAMPLED.run(SAMPLED.stack(APP, ["main", ""], 3), 0.015, 0.02, cpu=1)
SAMPLED.run(APP, 0.02, 0.04)
MACHINE = Machine(3)
MACHINE.run(MACHINE.task("make", 9, "/build"), 0.5, 2)
MACHINE.tick(MACHINE.task("worker", 2, thread_of=MACHINE.tasks[0]), 2, 0.1, cpu=1)
CHANGES = [
    bundle(1, [Switch(ns(2.8), 1001)], lost=True),
    process_name(ns(1), 1001, "cc", ppid=1000, new=True),
    note("cgroup", ns(1.5), pid=1000, path="/other"),
]
# Packets that differ only in their times and samples, with and without femtojoules.
REPEATS = [rails(S, {0: 0, 200: 0}, {0: "cpu", 200: "gpu"})] + [
    packet(
        field(
            40,
            field(2, field(1, 0) + field(3, 9**t) + field(1000, 7**t) * (t % 2))
            + field(2, field(1, 200) + field(3, t))
            + field(3, 7),
        ),
        timestamp=t * S,
        timestamp_clock_id=BOOTTIME,
    )
    for t in range(2, 12)
]
SEEDS = {
    "repeats": REPEATS + [compressed("zlib", REPEATS)],
    "switches": MACHINE.packets(period_s=0.25, read_at=lambda time: time - time % S) + CHANGES,
    "ftrace": android_trace(),
    "stacks": SAMPLED.packets(),
    "suspends": SUSPENDS,
    "counters": TREE + COUNTERS + [packet(sys_stats=STATS), note("lost_records", count=9)],
    "relayed": TREE + MARKS + RELAYED,
    "far": FAR,
    "great": [rails(t * S, {0: uj}, {0: "cpu"}) for t, uj in GREAT],
    "foreign": TREE + MARKS + FOREIGN,
    "regions": TREE + MARKS,
    "android": ANDROID,
    "clocks": [
        clocks({BOOTTIME: 100 * S, MONOTONIC: 90 * S, 1: 1000 * S}, primary=MONOTONIC),
        clocks({BOOTTIME: 100 * S, 64: 5}, sequence=2),
        *steady({"cpu": 1}, seconds=2, clock=MONOTONIC),
        *steady({"cpu": 2}, seconds=2, clock=64, uuid=8),
        *steady({"cpu": 3}, seconds=1, machine=5),
    ],
    "compressed": [compressed("zlib", ANDROID), compressed("zstd", TREE)],
    "damaged": [*ANDROID[:3], b"\xff" * 9, *ANDROID[3:], ANDROID[1][:-3]],
}

for name, packets in SEEDS.items():
    Path(sys.argv[1], name).write_bytes(b"".join(packets))
