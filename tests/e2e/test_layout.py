# SPDX-License-Identifier: Apache-2.0
"""The checks of the source tree's layout notice each kind of mistake."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*words):
    return subprocess.run(words, capture_output=True, text=True)


@pytest.fixture
def tree(folder):
    for name in ("agent", "base", "cmake", "config", "hal", "include", "packaging", "proto"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "CMakeLists.txt", folder)
    return folder


def test_wrong_include_fails_the_build(tree):
    assert run("cmake", "-S", tree, "-B", tree / "build", "-G", "Ninja").returncode == 0
    build = ("cmake", "--build", tree / "build", "--target", "checked/hal")
    assert run(*build).returncode == 0
    with (tree / "hal/meter.c").open("a") as file:
        file.write('#include "proto/events.h"\n')
    result = run(*build)
    assert result.returncode != 0 and 'hal/meter.c: #include "proto/events.h"' in result.stdout


def test_circle_and_crowded_folder_are_listed(tree):
    (tree / "hal/a.h").write_text('#include "hal/b.h"\n')
    (tree / "hal/b.h").write_text('#include "hal/a.h"\n')
    (tree / "hal/many").mkdir()
    for number in range(21):
        (tree / f"hal/many/{number}.c").touch()
    result = run(ROOT / "tests/tools/check-layout", tree)
    assert result.returncode == 1
    assert "hal/many has 21 modules" in result.stdout and "hal/a -> hal/b" in result.stdout
