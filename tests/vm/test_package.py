# SPDX-License-Identifier: Apache-2.0
"""The package's life: installation, boot, upgrade and purge."""

import json
import subprocess
import sys

import pytest

from .chips import INA226, INA226_IIO
from .installed import CONFIG, FLIGHT_RECORDER
from .machine import eventually

COUNTERS = {"zone", "counters@counters.energy1", "counters@counters.energy2"}


def test_lintian_finds_no_error(deb):
    result = subprocess.run(["lintian", "--fail-on", "error", deb], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "manual-page" not in result.stdout


def test_the_python_package_is_included_but_python_is_not_needed(deb, tmp_path):
    def output(*command, **options):
        return subprocess.check_output(command, text=True, **options)

    assert "python" not in output("dpkg-deb", "-f", deb, "Pre-Depends", "Depends", "Recommends")
    output("dpkg-deb", "--raw-extract", deb, tmp_path / "root")
    assert "py3compile" in (tmp_path / "root/DEBIAN/postinst").read_text()
    environment = {"PYTHONPATH": tmp_path / "root/usr/lib/python3/dist-packages"}
    fixtures = output(sys.executable, "-m", "pytest", "--fixtures", cwd=tmp_path, env=environment)
    assert "energy_budget" in fixtures


def test_installing_opens_the_counters_and_starts_the_service(first_status):
    assert first_status.status == 0, first_status.err
    assert {rail["name"] for rail in json.loads(first_status.out)["rails"]} == COUNTERS


def test_systemd_finds_no_fault_in_the_unit(vm):
    assert vm.run("systemd-analyze verify --man=no railtrace.service 2>&1") == ""


def test_a_member_of_the_group_records_with_the_installed_command(vm, board, service):
    service.restart()
    board.plug(INA226)
    table = vm.run("railtrace record -d 1s -o /tmp/member.pftrace", "member")
    assert [line.split()[3] for line in table.splitlines() if INA226.rail in line] == ["6.000"]
    assert json.loads(vm.run("railtrace list --json", "member"))["skipped"] == []


def test_an_upgrade_keeps_the_configuration_and_restarts_the_service(vm, service):
    service.restart(FLIGHT_RECORDER)
    before = service.pid
    vm.run("dpkg --install /mnt/railtrace.deb")
    assert vm.run(f"cat {CONFIG}") == FLIGHT_RECORDER.strip()
    assert service.pid not in (0, before)


def test_it_starts_at_boot_and_may_use_an_iio_driver_that_loads_later(vm, board, service):
    service.restart(FLIGHT_RECORDER)
    vm.reboot()
    board.power_on()
    assert service.show("NRestarts") == "0"
    eventually(lambda: service.rails() == COUNTERS, "the counters")
    board.plug(INA226_IIO)
    service.wait_for_rail(INA226_IIO.rail)

    # Only a process in the unit's cgroup is under its device policy.
    join = f"echo $$ >/sys/fs/cgroup{service.show('ControlGroup')}/cgroup.procs; "
    vm.run(join + service.inside("true <>/dev/iio:device0"))
    assert "not permitted" in vm.attempt(join + "true </dev/i2c-0").err


@pytest.fixture
def installed_again(vm):
    yield
    vm.run("dpkg --install /mnt/railtrace.deb")


def test_purging_leaves_no_process_and_no_file(vm, service, installed_again):
    service.restart(FLIGHT_RECORDER)
    pid = service.pid
    vm.run(f"kill -USR1 {pid}")
    eventually(lambda: vm.succeeds("ls /var/lib/railtrace/snapshot-*"), "a snapshot")
    vm.run("dpkg --purge railtrace")
    assert not vm.succeeds(f"test -d /proc/{pid}")
    assert service.show("LoadState") == "not-found"
    assert vm.run("find /etc /run /usr /var -iname '*railtrace*'") == ""
