# SPDX-License-Identifier: Apache-2.0
"""The locked unit refuses each kind of named meter, and its drop-in allows it."""

import pytest
from pytest import approx

from .installed import FLIGHT_RECORDER
from .machine import eventually

PORT = "/dev/ttyACM0"


@pytest.fixture
def supply(vm):
    serve = "busybox nc -ll -p 5025 -e /usr/local/sbin/scpi-supply"
    vm.run(f"systemd-run --unit supply --collect {serve}")
    eventually(lambda: vm.succeeds("grep -i ':13A1 ' /proc/net/tcp*"), "the supply to listen")
    yield
    vm.run("systemctl stop supply")


@pytest.fixture
def plug_port(vm, service):
    """Connects the kernel's USB serial gadget to this machine. /tmp/sent gets what it receives."""

    def plug(vendor, product):
        vm.run("modprobe --all dummy_hcd usb_f_acm cdc_acm")
        vm.run(f"modprobe g_serial idVendor={vendor} idProduct={product}")
        eventually(lambda: vm.succeeds(f"test -c {PORT}"), "the port")
        listen = "exec </dev/ttyGS0 >/tmp/sent; stty raw -echo; exec cat"
        vm.run(f"udevadm settle; rm -f /tmp/sent; systemd-run -u port --collect sh -c '{listen}'")

    yield plug
    service.restart()
    vm.run("systemctl stop port || true; modprobe --remove g_serial")
    eventually(lambda: not vm.succeeds(f"test -c {PORT}"), "the port to go")


def meter(device, *keys):
    return "\n".join([FLIGHT_RECORDER, "[meter bench]", f"device = {device}", *keys, ""])


def watts(service):
    service.wait_for_rail("bench")
    rail = service.snapshot(after_s=4)["bench"]
    return rail.joules / (rail.seconds - rail.gap_seconds)


def test_scpi_needs_its_drop_in(service, supply):
    config = meter("scpi:127.0.0.1")
    service.restart(config)
    service.wait_to_say("the drop-in scpi.conf")
    assert "bench" not in service.rails()

    service.copy_drop_in("scpi.conf")
    service.restart(config)
    assert watts(service) == approx(5 * 0.25, rel=1e-3)


def test_a_command_needs_no_drop_in_but_has_no_network_without_one(service, supply):
    rows = "while echo power=2W; do sleep 0.2; done"
    service.restart(meter(f"exec:{rows}"))
    assert watts(service) == approx(2, rel=1e-3)

    config = meter(f"exec:busybox nc 127.0.0.1 5025 </dev/null && {rows}")
    service.restart(config)
    service.wait_to_say("Address family not supported")
    assert "bench" not in service.rails()

    service.copy_drop_in("exec-redfish.conf")
    service.restart(config)
    assert watts(service) == approx(2, rel=1e-3)


def test_a_ppk2_needs_its_drop_in(vm, service, plug_port):
    config = meter(f"ppk2:{PORT}", "volts = 3V")
    plug_port("0x1915", "0xc00a")
    assert vm.run(f"stat -c %U:%G {PORT}") == "railtrace:dialout"
    service.restart(config)
    service.wait_to_say("the drop-in ppk2.conf")
    assert not vm.succeeds("test -s /tmp/sent")

    service.copy_drop_in("ppk2.conf")
    service.restart(config)
    eventually(lambda: vm.succeeds("test -s /tmp/sent"), "a command on the port")


def test_only_sigroks_drop_in_opens_another_serial_port(service, plug_port):
    config = meter(f"exec:true <>{PORT} && while echo power=2W; do sleep 0.2; done")
    plug_port("0x0525", "0xa4a7")
    service.copy_drop_in("ppk2.conf")
    service.restart(config)
    service.wait_to_say("Permission denied")

    service.copy_drop_in("exec-sigrok.conf")
    service.restart(config)
    assert watts(service) == approx(2, rel=1e-3)


def test_the_service_starts_with_every_drop_in_and_none_of_their_hardware(vm, service):
    service.copy_drop_in("*.conf")
    service.restart()
    assert vm.run("systemd-analyze verify --man=no railtrace.service 2>&1") == ""
    assert service.show("ActiveState") == "active"
