# SPDX-License-Identifier: Apache-2.0
"""Traces of two machines, as traced writes them when traced_relay serves the second."""

import csv
import io

import pytest
from fixtures.synthetic import (
    BEGIN,
    BOOTTIME,
    END,
    MONOTONIC,
    S,
    field,
    gap,
    mark,
    packet,
    rails,
    region,
    steady,
)
from fixtures.trace import Trace, message_class
from pytest import approx

GUEST, MS = 7, 10**6
# The same ten seconds, on clocks that are 400 s apart.
HOST_RAIL = steady({"host": 2}, start_s=500)
GUEST_RAIL = steady({"guest": 3}, start_s=100, machine=GUEST)


def snapshot(times):
    return b"".join(field(1, field(1, clock) + field(2, ns)) for clock, ns in times.items())


def sync(*messages):
    """Each message is the guest's time when it was sent, and the host's when it arrived."""
    pairs = [
        field(2, snapshot({BOOTTIME: guest_ns, MONOTONIC: guest_ns - 30 * S}))
        + field(3, snapshot({BOOTTIME: host_ns}))
        for guest_ns, host_ns in messages
    ]
    return packet(field(107, b"".join(field(1, pair) for pair in pairs)), machine_id=GUEST)


def round_trip(guest_ns, offset_ns=400 * S, delay_ns=0):
    sent = [guest_ns, guest_ns + 2 * delay_ns]
    return [(time_ns, time_ns + offset_ns + delay_ns) for time_ns in sent]


def on_guest(packets):
    trace = message_class("Trace").FromString(b"".join(packets))
    for each in trace.packet:
        each.machine_id = GUEST
    return [trace.SerializeToString()]


SYNC = sync(*round_trip(100 * S))
BOTH = [*HOST_RAIL, *GUEST_RAIL, SYNC]


@pytest.mark.parametrize("packets", [BOTH, BOTH[::-1]], ids=["sync last", "sync first"])
def test_span_is_the_same_time_on_both_machines(reader, packets):
    assert reader.joules(packets, "--from", "0s", "--to", "4s") == {"host": 8, "guest": 12}
    report = reader.report(packets)
    assert {(rail["first_ns"], rail["last_ns"]) for rail in report["rails"]} == {(500 * S, 510 * S)}
    assert (report["total"]["energy_j"], report["total"]["mean_w"]) == (50, 5)
    assert report["warnings"] == []
    assert [(clock["name"], clock["offset_ns"]) for clock in report["clocks"]] == [
        ("machine 7", 400 * S)
    ]


def test_export_has_both_rails_at_the_same_times(reader):
    aligned = reader.run("export", BOTH).out
    one_machine = reader.run("export", HOST_RAIL + steady({"guest": 3}, start_s=500, uuid=8)).out
    rows = [sorted(csv.reader(io.StringIO(text))) for text in (aligned, one_machine)]
    assert rows[0] == rows[1] and len(rows[0]) > 10


def test_regions_of_either_machine_get_both_rails(reader):
    guests = [mark(BEGIN, 103, "guest's", id=1), mark(END, 106, id=1, start_ns=103 * S)]
    report = reader.report([*BOTH, *region(1, "host's", 501, 502), *on_guest(guests)])
    assert [(each["start_ns"], each["energy_j"]) for each in report["regions"]] == [
        (501 * S, {"host": 2, "guest": 3}),
        (503 * S, {"host": 6, "guest": 9}),
    ]


def test_gap_moves_with_its_rail(reader):
    packets = [*BOTH, *on_guest([gap("guest", 102)])]
    for to, gaps in [("1s", 0), ("4s", 1)]:
        assert [rail["gaps"] for rail in reader.report(packets, "--to", to)["rails"]] == [0, gaps]


def test_other_clocks_of_the_guest_follow_too(reader):
    monotonic = steady({"guest": 3}, start_s=70, machine=GUEST, clock=MONOTONIC)
    assert reader.report([*monotonic, SYNC])["rails"][0]["first_ns"] == 500 * S
    samples = [{"index": 0, "energy": t, "timestamp_ms": t * 1000} for t in (100, 110)]
    android = rails(None, samples, {0: "guest"}, clock=None, machine=GUEST)
    assert reader.report([android, SYNC])["rails"][0]["first_ns"] == 500 * S


def test_delay_and_drift_are_the_uncertainty(reader):
    first = round_trip(90 * S, 400 * S - 3 * MS, delay_ns=2 * MS)
    second = round_trip(121 * S, 400 * S + 3 * MS, delay_ns=2 * MS)
    report = reader.report([*HOST_RAIL, *GUEST_RAIL, sync(*first, *second)])
    guest = report["rails"][1]
    assert (guest["first_ns"], guest["alignment_uncertainty_ns"]) == (500 * S, 5 * MS)
    assert any("machine 7 was aligned to within 5" in text for text in report["warnings"])


def test_merge_keeps_the_guest_on_its_own_clock_with_its_sync(reader, folder):
    other = reader.save(steady({"other": 1}, start_s=500, uuid=9))
    reader.run("merge", BOTH, other, "-o", folder / "merged")
    joules = reader.joules(folder / "merged", "--from", "0s", "--to", "4s")
    assert joules == approx({"host": 8, "guest": 12, "other": 4})
    assert Trace(folder / "merged")["guest"].times[0] == 100 * S


def test_machine_with_no_sync_is_said_to_be_unaligned(reader):
    packets = [*HOST_RAIL, *GUEST_RAIL, *region(1, "host's", 501, 502)]
    report = reader.report(packets)
    assert any("machine 7 is unaligned" in text for text in report["warnings"])
    assert not report["regions"][0]["energy_j"]["guest"]
    assert "machine 7 is unaligned" in reader.run("export", packets).err


def test_sync_with_no_round_trip_is_used_with_a_warning(reader):
    report = reader.report([*HOST_RAIL, *GUEST_RAIL, sync((100 * S, 500 * S))])
    assert report["rails"][1]["first_ns"] == 500 * S
    assert any("no round trip" in text for text in report["warnings"])
