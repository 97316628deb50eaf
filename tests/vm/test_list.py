# SPDX-License-Identifier: Apache-2.0
"""`list --save` and [pair] sections, on real drivers."""

import json

from fixtures.trace import Trace
from pytest import approx

from .chips import INA226, INA226_IIO, INA238, INA3221


def test_a_saved_copy_lists_as_the_machine_does(vm, board):
    board.plug(INA226, INA3221, INA226_IIO, INA238)
    vm.run("modprobe test_power")
    try:
        original = vm.run("railtrace list --json")
        vm.run("rm -rf /tmp/copy; railtrace list --save /tmp/copy")
    finally:
        vm.run("rmmod test_power")
    replayed = vm.run("railtrace list --json --sysfs /tmp/copy").replace("/tmp/copy/", "/sys/")
    # Only /sys has buffers.
    assert json.loads(replayed) == json.loads(
        original.replace('"has_buffer": true', '"has_buffer": false')
    )
    assert "test_battery" in replayed and INA226_IIO.rail in replayed
    assert vm.run("find /tmp/copy -name '*serial*' -o -name uevent") == ""


def test_a_current_of_one_chip_pairs_with_a_voltage_of_another(vm, board):
    board.plug(INA3221, INA226_IIO)
    pair = "[pair load]\ncurrent = ina3221@0-0041.curr2\nvoltage = ina226@0-0042.voltage1\n"
    vm.write("/tmp/pair.conf", pair)
    vm.run("railtrace record --config /tmp/pair.conf --rails load -d 2s -o /tmp/pair.pftrace")
    # 250 counts of 40 uV over 10 mOhm, and 9600 counts of 1.25 mV.
    assert Trace(vm.fetch("/tmp/pair.pftrace")).watts == approx({"load": 1 * 12}, rel=1e-3)
