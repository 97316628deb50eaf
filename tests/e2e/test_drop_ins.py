# SPDX-License-Identifier: Apache-2.0
"""The installed unit and its drop-ins, as systemd-analyze sees them. tests/vm runs them."""

import json
import os
import re
import shutil
import subprocess

import pytest
from fixtures.system import BUILD, RAILTRACE

NETWORK = {"RestrictAddressFamilies_AF_INET_INET6", "IPAddressDeny"}
GROUPS = {"SupplementaryGroups"}
# The checks of `systemd-analyze security` whose result each drop-in may change.
OPENS = {
    "nvml": {"DeviceAllow"},
    "pi5": {"DeviceAllow"} | GROUPS,
    "ppk2": {"DeviceAllow"},
    "scpi": NETWORK,
    "exec-redfish": NETWORK,
    "exec-ipmi": {"DeviceAllow"} | NETWORK,
    "exec-sigrok": {"DeviceAllow"} | GROUPS | NETWORK,
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, env=os.environ | {"DESTDIR": str(root)})
    return root / "usr/local"


def assess(unit):
    assert run("systemd-analyze", "verify", "--man=no", unit) == ""
    # The threshold is ten times the highest exposure that passes.
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25", "--json=short"]
    checks = json.loads(run(*command, unit))
    # The devices in a description come in no fixed order.
    return {check["json_field"]: sorted(check["description"].split()) for check in checks}


def test_each_drop_in_opens_only_what_its_meter_needs(prefix, folder):
    unit = folder / "railtrace.service"
    text = (prefix / "lib/systemd/system/railtrace.service").read_text()
    unit.write_text(re.sub(r"=\S+/railtrace ", f"={RAILTRACE} ", text))
    locked = assess(unit)
    assert "cannot" in locked["RestrictAddressFamilies_AF_INET_INET6"]

    drop_ins = {path.stem: path for path in prefix.glob("share/railtrace/drop-ins/*.conf")}
    assert set(drop_ins) == set(OPENS)
    (folder / "railtrace.service.d").mkdir()
    for name, path in drop_ins.items():
        shutil.copy(path, folder / "railtrace.service.d/meter.conf")
        changed = {check for check, result in assess(unit).items() if result != locked[check]}
        assert changed == OPENS[name], name


@pytest.mark.parametrize("name", ["sigrok", "redfish", "ipmi"])
def test_the_scripts_are_installed(prefix, name):
    assert f"usage: railtrace-{name}" in run(prefix / f"bin/railtrace-{name}", "--help")
