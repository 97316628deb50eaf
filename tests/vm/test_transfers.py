# SPDX-License-Identifier: Apache-2.0
"""How many I2C transfers a sample costs on the real drivers."""

import subprocess

import pytest

from .transfers import CASES, count, new_board


@pytest.fixture(scope="module")
def minimal_board(tmp_path_factory, deb):
    """A machine of its own, on which no service reads the chips."""
    folder = tmp_path_factory.mktemp("minimal")
    subprocess.run(["dpkg", "--extract", deb, folder / "package"], check=True)
    with new_board(folder, folder / "package/usr/bin/railtrace") as board:
        yield board


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_sample_costs_the_fewest_transfers(minimal_board, case):
    counted = count(minimal_board, case)
    assert counted.loop == case.fewest
    assert 1 <= counted.ours <= counted.limit
