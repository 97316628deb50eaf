# SPDX-License-Identifier: Apache-2.0
"""pip installs the Python package into a new virtual environment, where its example runs."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from fixtures.system import BUILD, RAILTRACE, ROOT

# Debian's setuptools and wheel do the build.
OFFLINE = ["--no-index", "--no-build-isolation", "--no-cache-dir"]
EXAMPLE = ROOT / "python/examples/inference.py"
INSPECT = """
import importlib.metadata, railtrace
package = importlib.metadata.distribution("railtrace")
print(railtrace.__file__, package.version, *(entry.group for entry in package.entry_points))
print(*(file.name for file in package.files))
"""


@pytest.fixture
def run(folder):
    environment = {"PATH": f"{BUILD}:/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder)}
    environment |= {"PIP_CONFIG_FILE": os.devnull, "OPENBLAS_NUM_THREADS": "1"}

    def output(*command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return output


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_example_runs_in_a_new_virtual_environment(source, folder, run):
    # A copy, so that uncommitted changes are tested and the checkout stays clean.
    copy = folder / "source"
    leftovers = shutil.ignore_patterns("build", "*.egg-info")
    shutil.copytree(ROOT / "python", copy / "python", symlinks=True, ignore=leftovers)
    shutil.copy(ROOT / "LICENSE", copy)
    # It sees Debian's pip, setuptools and pandas.
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    python = folder / "venv/bin/python"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", *OFFLINE, copy / "python")
        (package,) = folder.glob("railtrace-*-py3-none-any.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *words)
        package = f"git+file://{copy}#subdirectory=python"
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", package)
    shutil.rmtree(copy)

    path, version, group, *files = run(python, "-c", INSPECT).split()
    assert path.startswith(f"{folder}/venv/") and group == "pytest11"
    assert run(RAILTRACE, "--version").split() == ["railtrace", version]
    assert {"py.typed", "LICENSE"} <= set(files)

    table = run(python, EXAMPLE, "--sim", "--config", os.devnull, "--rails=sim.constant")
    rows = re.findall(r"batch of (\d+) +(\S+) +(\S+)", table)
    assert [size for size, *_ in rows] == ["1", "8", "64"]
    # Each region lasts at least 0.3 s, and the rail draws 1.5 W.
    for _, items, per_item_j in rows:
        assert 0.44 < float(items) * float(per_item_j) < 45
