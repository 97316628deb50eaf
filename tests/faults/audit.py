# SPDX-License-Identifier: Apache-2.0
"""Holds a trace against the truth: the meters' power, the grid of deadlines and the marks sent.

A stream's counts are totals, so they speak for the samples between two of its status events. A
stream that kept its start is audited from there, and one whose ring wrapped from its first status.
One that was cut off, as when traced is killed, is audited up to its last.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from fixtures.recorded_system import RecordedSystem
from fixtures.trace import SLICE_END, Trace, annotations_of, check_trace, packets_of

from .audit_marks import Marks, audit_marks
from .audit_system import Workloads, audit_system
from .truth import PUSHED, STEADY, TOLERANCE, WATTS, History, Outage

# A read that comes later than this must leave a gap.
STALL_NS = 1_000_000_000
# How long a stream's start or end waits for its samples.
EDGE_NS = 300_000_000
# How much longer they wait for a capture, for marks, and for an iiod that answers slowly.
CAPTURE_NS = MARKS_NS = 3_000_000_000
NETWORK_NS = 10_000_000_000
# How far a meter's own times may be from the true ones.
TIME_ERROR_NS = 300_000_000
# Of so many reads of a plain file in a row, one ends before the next deadline.
PROMPT_AMONG = 10
ROUNDING_UJ = 2


@dataclass
class Claim:
    """A trace, and what its history lets one ask of it."""

    path: Path
    has_start: bool = True
    has_end: bool = False
    # It was not asked to end before this.
    stop_ns: int = 0
    # It must know of these, and have samples of those.
    rails: set[str] = field(default_factory=set)
    flowing: set[str] = field(default_factory=set)
    # Its writer was killed, perhaps within a packet.
    torn: bool = False
    # Parts are missing that the stream never knew of, as from the flight file on a full disk.
    has_holes: bool = False
    # It keeps the meters' buffers on while it lasts.
    captures: bool = False
    # It has samples up to this time, although it was cut off.
    reaches_ns: int = 0
    # It has the system too, and these ran meanwhile.
    workloads: Workloads | None = None


@dataclass
class Sample:
    time_ns: int
    energy_uj: int
    # How many status events, and how many losses of blocks, came before it.
    statuses: int
    losses: int


@dataclass
class StreamRail:
    samples: list[Sample] = field(default_factory=list)
    # The end of each by its start, and None while it is open.
    gaps: dict[int, int | None] = field(default_factory=dict)
    causes: set[str] = field(default_factory=set)
    description: dict[str, Any] = field(default_factory=dict)
    # A buffer's changes when its capture begins.
    periods_ns: set[int] = field(default_factory=set)

    def has_gap_between(self, from_ns: int, to_ns: int) -> bool:
        """A gap's end, or the samples at its edges, may have been lost."""
        return any(
            start < to_ns and from_ns < (end or start + 1) for start, end in self.gaps.items()
        )


class Stream:
    def __init__(self) -> None:
        self.rails: defaultdict[str, StreamRail] = defaultdict(StreamRail)
        self.statuses: list[dict[str, Any]] = []
        self.names: dict[int, str] = {}
        self.marks: Marks = defaultdict(list)
        self.losses = 0

    @property
    def complete(self) -> bool:
        return bool(self.statuses and self.statuses[-1].get("complete"))

    @property
    def longer_wait_ns(self) -> int:
        """How much longer than for polled samples its start or end may have waited."""
        has_marks = self.marks or self.statuses[-1].get("lost_marks")
        wait_ns = CAPTURE_NS * bool(PUSHED.keys() & self.rails.keys()) + MARKS_NS * bool(has_marks)
        return wait_ns + NETWORK_NS * ("remote" in self.rails)

    def add(self, packet: Any) -> None:
        self.losses += bool(packet.previous_packet_dropped)
        for described in packet.power_rails.rail_descriptor:
            self.names[described.index] = described.rail_name
        for data in packet.power_rails.energy_data:
            sample = Sample(packet.timestamp, data.energy, len(self.statuses), self.losses)
            self.rails[self.names[data.index]].samples.append(sample)
        if packet.HasField("track_event"):
            self.add_event(packet.timestamp, packet.track_event)

    def add_event(self, time_ns: int, event: Any) -> None:
        values = annotations_of(event)
        if "railtrace.mark" in event.categories:
            self.marks[event.name].append((time_ns, event.type, values.get("id")))
        elif event.name == "status":
            self.statuses.append(values | {"time_ns": time_ns})
        elif event.name == "rail":
            self.rails[values["rail"]].description = values
            self.rails[values["rail"]].periods_ns.add(values["period_ns"])
        elif event.name == "gap":
            end_ns = time_ns if event.type == SLICE_END else None
            self.rails[values["rail"]].gaps[values["start_ns"]] = end_ns
            self.rails[values["rail"]].causes.add(values["cause"])

    def knows_all_gaps(self, rail: StreamRail) -> bool:
        ended = sum(end_ns is not None for end_ns in rail.gaps.values())
        return self.complete and rail.description.get("gaps", 0) <= ended

    def stretches(self, rail: StreamRail) -> Iterator[list[Sample]]:
        """Its samples, cut at each gap and wherever a gap may have been lost with its block."""
        knows_all = self.knows_all_gaps(rail)
        stretch = rail.samples[:1]
        for earlier, later in pairwise(rail.samples):
            doubtful = later.losses != earlier.losses and not knows_all
            if doubtful or rail.has_gap_between(earlier.time_ns, later.time_ns):
                yield stretch
                stretch = []
            stretch.append(later)
        if stretch:
            yield stretch


def streams_of(packets: Sequence[Any]) -> list[Stream]:
    streams: list[Stream] = []
    current: dict[int, Stream] = {}
    for packet in packets:
        sequence = packet.trusted_packet_sequence_id
        if sequence not in current or current[sequence].complete:
            streams.append(Stream())
            current[sequence] = streams[-1]
        current[sequence].add(packet)
    return [stream for stream in streams if stream.rails or stream.statuses]


def audit_integral(name: str, samples: list[Sample], stretches: list[list[Sample]]) -> None:
    def excess_uj(a: Sample, b: Sample, sign: int) -> float:
        watts = WATTS[name] * (1 + sign * TOLERANCE[name])
        return sign * (b.energy_uj - a.energy_uj - watts * (b.time_ns - a.time_ns) / 1e3)

    for a, b in pairwise(samples):
        assert excess_uj(a, b, 1) <= ROUNDING_UJ, f"false energy on {name}: {a} to {b}"
    for first, *rest in stretches:
        for b in rest:
            error_uj = max(excess_uj(first, b, 1), excess_uj(first, b, -1))
            assert error_uj <= ROUNDING_UJ, f"wrong energy on {name}: {first} to {b}"


def audit_counter(name: str, samples: list[Sample], stretches: list[list[Sample]]) -> None:
    """Each value was true between the samples on either side, which bounds the counter's zero."""
    times = [sample.time_ns for sample in samples]
    times = [times[0] - STALL_NS, *times, times[-1] + STALL_NS]
    zero_uj = {
        sample.time_ns: [sample.energy_uj - WATTS[name] * ns / 1e3 for ns in (after, before)]
        for before, sample, after in zip(times, samples, times[2:])
    }
    ceiling = float("inf")
    for time_ns, (low, high) in zero_uj.items():
        assert low <= ceiling + ROUNDING_UJ, f"false energy on {name} at {time_ns}"
        ceiling = min(ceiling, high)
    for stretch in stretches:
        lows, highs = zip(*(zero_uj[sample.time_ns] for sample in stretch))
        assert max(lows) <= min(highs) + ROUNDING_UJ, f"wrong energy on {name} from {stretch[0]}"


def audit_energy(stream: Stream, claim: Claim) -> None:
    for name, rail in stream.rails.items():
        assert name in WATTS, f"no meter has the rail {name}"
        stretches = [] if claim.has_holes else list(stream.stretches(rail))
        if rail.samples:
            (audit_counter if name == "counter" else audit_integral)(name, rail.samples, stretches)


def may_be_polled(rail: StreamRail, outage: Outage) -> bool:
    """After a failure, a meter is polled although its buffer may have been left on."""
    third_ns = (outage.to_ns - outage.from_ns) // 3
    middle = range(outage.from_ns + third_ns, outage.to_ns - third_ns)
    is_slow = third_ns < 2 * max(rail.periods_ns, default=0)
    return outage.of_scans and (is_slow or any(each.time_ns in middle for each in rail.samples))


def audit_outages(stream: Stream, claim: Claim, history: History) -> Counter[str]:
    """The power is constant, so the energy alone would not show that an outage was bridged."""
    totals: Counter[str] = Counter()
    for outage in history.outages:
        rail = stream.rails.get(outage.rail)
        from_ns, to_ns = outage.from_ns - TIME_ERROR_NS, outage.to_ns + TIME_ERROR_NS

        def spans(samples: list[Sample]) -> bool:
            return bool(samples) and samples[0].time_ns < from_ns and to_ns < samples[-1].time_ns

        if rail and spans(rail.samples) and (claim.captures or not outage.of_scans):
            bridges = [stretch for stretch in stream.stretches(rail) if spans(stretch)]
            assert not bridges or may_be_polled(rail, outage), f"no gap for {outage}"
            totals["outages"] += 1
    return totals


def deadlines(rail: StreamRail, from_ns: int, to_ns: int) -> int:
    period_ns = min(rail.periods_ns - {0})
    return max(to_ns // period_ns - from_ns // period_ns, 0)


def lost_by(status: dict[str, Any]) -> int:
    return int(status["missed_deadlines"] + status["dropped_samples"])


def begun_by(stream: Stream, claim: Claim) -> int:
    """A steady rail has had a sample by then, or is in a gap."""
    first = stream.statuses[0]
    status_ns: int = first["time_ns"]
    # The first status follows the wait for samples. If that ran out, only a stall sets a limit.
    if status_ns - first["start_ns"] < EDGE_NS:
        return status_ns
    stalled_ns: int = first["start_ns"] + EDGE_NS + STALL_NS + stream.longer_wait_ns
    return stalled_ns if claim.has_start and first["dropped_blocks"] else max(stalled_ns, status_ns)


def lasts_until(stream: Stream, claim: Claim) -> int:
    """A steady rail has a sample for each deadline up to then, or a count, or a gap."""
    status_ns: int = stream.statuses[-1]["time_ns"]
    if not stream.complete:
        # A read may have been about to stall, and at 1 Hz the rings are drained once a second.
        return status_ns - 2 * STALL_NS
    if 0 <= status_ns - claim.stop_ns < EDGE_NS:
        return claim.stop_ns
    # The end waits for samples and then for room, and a busy machine may add to both.
    latest_ns = status_ns - STALL_NS
    return max(min(claim.stop_ns, latest_ns), latest_ns - stream.longer_wait_ns)


def least_lost(
    period_ns: int, times: list[int], steady: bool, from_ns: int | None, to_ns: int | None
) -> int:
    """How many samples a stretch surely lacks, counting from and to those times if they are given.

    A sample's lead is the number of its deadline less its own, and grows by one with each loss.
    A read that passes a deadline has too great a lead, but the next read then answers for that
    deadline. The last may be an extra one, for the edge.
    """
    leads = [time_ns // period_ns - number for number, time_ns in enumerate(times)][:-1]
    starts = leads + [time_ns // period_ns for time_ns in times[:1]]
    ends = [lead - 1 for lead in leads[-1:]]
    if steady and len(leads) >= PROMPT_AMONG:
        ends.append(min(leads[-PROMPT_AMONG:]))
    if from_ns is not None:
        starts.append(from_ns // period_ns + 1)
    if to_ns is not None:
        ends.append(to_ns // period_ns - (len(times) - 1))
    return max(max(ends) - min(starts), 0) if starts and ends else 0


def count_samples(stream: Stream, claim: Claim, name: str) -> Iterator[tuple[int, int]]:
    """For each stretch, the samples that are present and those that must have been counted."""
    rail, status = stream.rails[name], stream.statuses[-1]
    audited = range(0 if claim.has_start else 1, len(stream.statuses))
    stretches = [
        times
        for stretch in stream.stretches(rail)
        if (times := [sample.time_ns for sample in stretch if sample.statuses in audited])
    ]
    has_edges = name in STEADY and (stream.knows_all_gaps(rail) or not status["dropped_blocks"])
    from_ns, to_ns = begun_by(stream, claim), lasts_until(stream, claim)
    period_ns = rail.description["period_ns"]
    if has_edges and not (stretches or rail.gaps or "gaps" in rail.description):
        yield 0, least_lost(period_ns, [], True, from_ns, to_ns)
    for times in stretches:
        is_first = times is stretches[0] and not rail.has_gap_between(from_ns, times[0])
        is_last = times is stretches[-1] and not rail.has_gap_between(times[-1], status["time_ns"])
        yield len(times), least_lost(
            period_ns,
            times,
            name in STEADY,
            from_ns if has_edges and is_first else None,
            to_ns if has_edges and is_last else None,
        )


def audit_nothing_is_uncounted(stream: Stream, claim: Claim) -> int:
    present = 0
    absent: Counter[str] = Counter()
    for name, rail in stream.rails.items():
        is_on_grid = rail.description and name not in PUSHED
        for samples, lacking in count_samples(stream, claim, name) if is_on_grid else []:
            present += samples
            absent[name] += lacking
    lost = lost_by(stream.statuses[-1]) - (0 if claim.has_start else lost_by(stream.statuses[0]))
    assert lost >= absent.total(), f"uncounted: {lost} counted, but absent are {dict(+absent)}"
    return present + absent.total()


def audit_nothing_is_counted_twice(stream: Stream) -> None:
    """The start, the end and both edges of each gap may add a sample."""
    status, due, present = stream.statuses[-1], 0, 0
    for name, rail in stream.rails.items():
        # A meter's own pace is known only roughly.
        share = 2 if name in PUSHED else 1
        due += share * deadlines(rail, status["start_ns"], status["time_ns"]) + 2
        due += 3 * max(len(rail.gaps), rail.description.get("gaps", 0))
        due -= sum(deadlines(rail, start, end) for start, end in rail.gaps.items() if end)
        present += len(rail.samples)
    lost = lost_by(status)
    assert present + lost <= due, f"overcounted: {present} present and {lost} lost of {due} due"


def audit_ends(stream: Stream) -> None:
    """A faulty meter's last deadlines cannot be counted, but it must not just fall silent."""
    for name, rail in stream.rails.items():
        times = [sample.time_ns for sample in rail.samples]
        times += [ns for gap in rail.gaps.items() for ns in gap if ns]
        if stream.complete and times:
            early_ns = stream.statuses[-1]["time_ns"] - max(times)
            allowed_ns = 3 * STALL_NS + stream.longer_wait_ns
            assert early_ns < allowed_ns, f"{name} ends {early_ns} ns early"


def audit_stream(stream: Stream, claim: Claim, history: History) -> Counter[str]:
    totals: Counter[str] = Counter()
    audit_energy(stream, claim)
    for name, rail in stream.rails.items():
        # Only a machine that is too busy to run the daemon excuses a gap in a sound meter.
        assert name not in STEADY or rail.causes <= {"stall"}, f"{name} has gaps: {rail.causes}"
        totals.update(samples=len(rail.samples), gaps=len(rail.gaps))
        totals.update({f"samples of {name}": len(rail.samples), f"gaps of {name}": len(rail.gaps)})
        if rail.description.get("buffered"):
            totals[f"captures of {name}"] += 1
    if not stream.statuses or claim.has_holes:
        return totals
    totals.update(audit_outages(stream, claim, history))
    status = stream.statuses[-1]
    totals["deadlines"] = audit_nothing_is_uncounted(stream, claim)
    if claim.has_start and stream.complete:
        audit_nothing_is_counted_twice(stream)
    if not status["dropped_blocks"]:
        audit_ends(stream)
    # `record` takes no marks.
    if stream.complete and not claim.workloads:
        until_ns = lasts_until(stream, claim)
        totals.update(audit_marks(stream.marks, stream.statuses, until_ns, history))
    if claim.has_start:
        totals.update({key: status[key] for key in ("missed_deadlines", "dropped_samples")})
    return totals


def cut_to_whole_packets(path: Path) -> None:
    data, end = path.read_bytes(), 0
    while True:
        at, size, shift = end + 1, 0, 0
        while at < len(data) and (not shift or data[at - 1] & 0x80):
            size |= (data[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
        if not shift or data[at - 1] & 0x80 or at + size > len(data):
            break
        end = at + size
    # A copy, since traced may still be writing.
    path.unlink()
    path.write_bytes(data[:end])


def audit(claim: Claim, history: History | None = None) -> Counter[str]:
    """Raises AssertionError, or gives what it has checked."""
    if claim.torn:
        cut_to_whole_packets(claim.path)
    check_trace(claim.path)
    streams = streams_of(packets_of(claim.path.read_bytes()))
    totals = Counter(traces=1)
    for stream in streams:
        totals.update(audit_stream(stream, claim, history or History()))
    names = {name for stream in streams for name in stream.rails}
    assert claim.rails <= names, f"rails are missing: {claim.rails - names}"
    for name in claim.flowing:
        assert len(streams[-1].rails[name].samples) > 2, f"{name} has no data"
    for name in claim.rails if claim.reaches_ns else []:
        short_ns = claim.reaches_ns - streams[-1].rails[name].samples[-1].time_ns
        assert short_ns <= 0, f"{name} is cut off {short_ns} ns too early"
    if claim.workloads:
        system = RecordedSystem(Trace(claim.path))
        totals.update(audit_system(system, claim.workloads, claim.has_end))
    assert not claim.has_end or (streams and streams[-1].complete), "the stream has no end"
    return totals
