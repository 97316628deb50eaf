# SPDX-License-Identifier: Apache-2.0
"""The unit: its privileges, its supervision, and what it costs."""

import gzip
import re
import subprocess
import time
from base64 import b64encode

import pytest
from fixtures.marks import marks_in
from fixtures.system import ROOT
from pytest import approx

from .chips import INA226, INA226_IIO, INA3221
from .installed import CONFIG, FLIGHT_RECORDER
from .machine import eventually

WATCHDOG_PING_S = 15
TRACED_RETRY_S, WATCHED_RETRY_S = 2, 60
BUS = "org.railtrace.Daemon1 /org/railtrace/Daemon1 org.railtrace.Daemon1"


def test_it_runs_unprivileged(vm, service):
    service.restart()
    status = service.process_status()
    uid, gid = vm.run("id -u railtrace; id -g railtrace").split()
    assert 0 < int(uid) < 1000
    assert set(status["Uid"]) == {uid} and set(status["Gid"] + status["Groups"]) == {gid}
    for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb"):
        assert int(status[f"Cap{kind}"][0], 16) == 0
    assert status["NoNewPrivs"] == ["1"] and status["Seccomp"] == ["2"]


def test_systemd_rates_its_exposure_at_2_or_less(vm, record_property):
    report = vm.run("systemd-analyze security railtrace.service")
    score = float(re.search(r"Overall exposure level.*: ([\d.]+)", report)[1])
    record_property("exposure", score)
    assert score <= 2.0, report


def test_only_root_and_the_group_are_served(vm, board, service):
    board.plug(INA226)
    service.restart(FLIGHT_RECORDER)
    assert INA226.rail in service.snapshot(user="member").names
    for command in (
        "railtrace status",
        "railtrace snapshot -o /tmp/$(id -un).snapshot",
        f"busctl call {BUS} ListRails",
    ):
        assert vm.succeeds(command, "member")
        refused = vm.attempt(command, "outsider")
        assert refused.status == 1 and not refused.out
        assert re.search("denied|group", refused.err, re.IGNORECASE)
    assert not vm.succeeds("test -s /tmp/outsider.snapshot")


def test_anyone_may_send_a_burst_of_marks(vm, board, service, tmp_path):
    program = tmp_path / "marker"
    flags = ["-Os", "-s", "-D_GNU_SOURCE", "-I", ROOT, "-o", program]
    subprocess.run(["gcc", *flags, ROOT / "tests/fixtures/marker.c"], check=True)
    vm.write("/tmp/marker.txt", b64encode(gzip.compress(program.read_bytes())).decode())
    vm.run("base64 -d /tmp/marker.txt | gunzip >/tmp/marker; chmod 755 /tmp/marker")
    board.plug(INA226)
    service.restart(FLIGHT_RECORDER)
    vm.run(f"kill -STOP {service.pid}")
    # More than the 512 datagrams that the socket would hold.
    vm.run("/tmp/marker 400", "outsider")
    vm.run(f"kill -CONT {service.pid}")
    assert marks_in(service.snapshot().path) == 800


def test_its_files_are_for_the_group_alone(vm, service):
    metrics = "/run/railtrace/railtrace.prom"
    service.restart(
        f"{FLIGHT_RECORDER}file = /var/lib/railtrace/flight\n[metrics]\nfile = {metrics}\n"
    )
    vm.run(f"kill -USR1 {service.pid}")
    for path in ("/var/lib/railtrace/snapshot-*", "/var/lib/railtrace/flight", metrics):
        eventually(lambda: vm.succeeds(f"cat {path} >/dev/null", "member"), path)
        assert not vm.succeeds(f"cat {path} >/dev/null", "outsider")


def test_the_udev_rule_opens_only_root_only_counters_and_only_for_reading(vm):
    changed = "find /sys/devices -group railtrace -printf '%f %m\\n' | sort"
    assert vm.run(changed).splitlines() == ["energy1_input 440", "energy_uj 440"]
    assert not vm.succeeds("cat /sys/class/powercap/counters:0/energy_uj", "outsider")


def test_the_udev_rule_and_the_unit_allow_a_buffered_capture(vm, board, service):
    service.restart()
    board.plug(INA226_IIO)
    device = "/sys/bus/iio/devices/iio:device0"
    capture = "iio_readdev -u local: -b 4 -s 4 iio:device0 power2 | od -v -An -tu2"
    vm.run(service.inside(f"echo boottime >{device}/current_timestamp_clock"))
    assert vm.run(service.inside(capture)).split() == ["1200"] * 4
    assert not vm.succeeds(service.inside(f"echo 0.02 >{device}/in_shunt_resistor"))
    assert not vm.succeeds("true </dev/iio:device0", "outsider")


def test_the_watchdog_restarts_a_frozen_daemon(vm, service):
    service.restart()
    frozen = service.pid
    vm.run(f"kill -STOP {frozen}")
    eventually(lambda: service.pid not in (0, frozen), "another daemon")
    eventually(lambda: service.show("ActiveState") == "active", "it to be ready")
    assert "Watchdog timeout" in vm.run("journalctl --unit railtrace --lines 30")
    assert service.rails()


def test_reload_applies_a_good_file_and_refuses_a_bad_one(vm, board, service):
    board.plug(INA226)
    service.restart()
    pid = service.pid
    vm.write(CONFIG, f"{FLIGHT_RECORDER}[rail {INA226.rail}]\nname = cpu\ngain = 2\n")
    vm.run("systemctl reload railtrace")
    service.events("reload")
    service.wait_for_rail("cpu")

    vm.write(CONFIG, "[sampling]\nrate = fast\n")
    assert not vm.succeeds("systemctl reload railtrace")
    log = "journalctl --unit railtrace --lines 10"
    eventually(lambda: f"{CONFIG}:2" in vm.run(log), "the reason")
    # A bare signal skips the unit's check.
    vm.run(f"kill -HUP {pid}")
    (entry,) = service.events("reload_failed")
    assert f"{CONFIG}:2" in entry["MESSAGE"] and int(entry["PRIORITY"]) <= 4

    assert (service.pid, service.show("ActiveState")) == (pid, "active")
    rail = service.snapshot()["cpu"]
    assert rail.joules / (rail.seconds - rail.gap_seconds) == approx(2 * 6, rel=1e-3)


def test_it_stops_cleanly(vm, board, service):
    board.plug(INA226)
    service.restart(FLIGHT_RECORDER)
    vm.run("systemctl stop railtrace")
    assert (service.show("Result"), service.show("ExecMainStatus")) == ("success", "0")


@pytest.mark.parametrize("with_traced", [False, True])
def test_idle_it_is_small_and_asleep(vm, board, service, request, record_property, with_traced):
    board.plug(INA226, INA3221, INA226_IIO)
    service.restart()
    if with_traced:
        # A session that has ended must leave nothing awake.
        traced = request.getfixturevalue("traced")
        traced.start()
        assert INA226.rail in traced.record().names
    pid = service.pid
    time.sleep(10)

    # Longer than the watchdog's limit, so the daemon survives this only by its pings.
    seconds = 32
    count = f"awk '/^voluntary_ctxt/ {{ n += $2 }} END {{ print n }}' /proc/{pid}/task/*/status"
    before, after, transfers = vm.run(
        "cd /sys/kernel/tracing; echo >trace; echo 1 >events/smbus/enable\n"
        f"busybox {count}; sleep {seconds}; busybox {count}\n"
        # One transfer of the test's own shows that they are seen.
        f"cat {INA226.device}/hwmon/*/in1_input >/dev/null\n"
        "echo 0 >events/smbus/enable; grep -c smbus_result trace"
    ).split()
    wakeups = int(after) - int(before)
    status = service.process_status()
    resident_kib, own_kib = int(status["VmRSS"][0]), int(status["RssAnon"][0])
    record_property("idle", f"{wakeups} wake-ups, VmRSS {resident_kib} kB, RssAnon {own_kib} kB")

    periods = [WATCHDOG_PING_S] if with_traced else [WATCHDOG_PING_S, WATCHED_RETRY_S]
    assert 0 < wakeups <= sum(seconds // period + 2 for period in periods)
    assert int(transfers) == 1
    assert resident_kib < 8 * 1024 and own_kib < 2 * 1024
    assert service.pid == pid


def test_it_feeds_a_traced_in_tmp_but_cannot_write_there(vm, board, service, traced):
    board.plug(INA226)
    traced.start("/tmp/perfetto-producer")
    service.restart()
    rail = traced.record()[INA226.rail]
    assert rail.joules / (rail.seconds - rail.gap_seconds) == approx(6, rel=1e-3)
    assert "Read-only" in vm.attempt(service.inside("touch /tmp/written")).err


def test_tight_timing_needs_the_drop_in(vm, board, service):
    board.plug(INA226)
    vm.write(CONFIG, "[sampling]\nrealtime = yes\ncpu = 0\n")
    assert not vm.succeeds("systemctl reset-failed; systemctl restart railtrace")

    service.add_drop_in("timing.conf")
    service.restart("[sampling]\nrealtime = yes\ncpu = 0\n")
    priorities = vm.run(f"cut -d ' ' -f 2,40 /proc/{service.pid}/task/*/stat")
    assert "(sampler) 49" in priorities


def test_a_traced_on_tcp_needs_the_drop_in(board, service, traced):
    address = "127.0.0.1:20001"
    config = f"[daemon]\nsocket = {address}\n"
    board.plug(INA226)
    traced.start(address)
    service.restart(config)
    time.sleep(2 * TRACED_RETRY_S)
    assert not traced.knows_railtrace()

    service.add_drop_in("tcp.conf")
    service.restart(config)
    rail = traced.record()[INA226.rail]
    assert rail.joules / (rail.seconds - rail.gap_seconds) == approx(6, rel=1e-3)
