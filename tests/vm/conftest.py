# SPDX-License-Identifier: Apache-2.0
import os
from pathlib import Path

import pytest

from .chips import Board
from .installed import DROP_INS, Service, Traced
from .machine import DebianMachine


@pytest.fixture(scope="session")
def deb():
    return Path(os.environ["RAILTRACE_DEB"])


@pytest.fixture(scope="session")
def board(tmp_path_factory, deb):
    """One machine for all tests."""
    machine = DebianMachine(tmp_path_factory.mktemp("vm"), deb)
    try:
        machine.wait_for_boot()
        board = Board(machine)
        board.power_on()
        yield board
    finally:
        machine.close()


@pytest.fixture(scope="session")
def first_status(board):
    """Installs the package after the counters, and asks the daemon before a test restarts it."""
    machine = board.machine
    machine.run("modprobe counters; echo counters >/etc/modules-load.d/counters.conf")
    machine.run("udevadm settle; dpkg --install /mnt/railtrace.deb")
    machine.run("useradd outsider; useradd --groups railtrace member")
    return machine.attempt("railtrace status --json")


@pytest.fixture
def vm(board, first_status):
    machine = board.machine
    cursor = machine.run("journalctl -q -n 0 --show-cursor").split()[-1]
    yield machine
    # pytest shows this only for a test that failed.
    print(machine.run(f"journalctl -q -n 60 -o short-monotonic --after-cursor '{cursor}'"))
    board.unplug(*board.plugged)
    machine.run(f"if [ -d {DROP_INS} ]; then rm -r {DROP_INS}; systemctl daemon-reload; fi")


@pytest.fixture
def service(vm):
    return Service(vm)


@pytest.fixture
def traced(vm):
    yield Traced(vm)
    vm.run("systemctl stop traced")
