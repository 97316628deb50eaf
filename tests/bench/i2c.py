# SPDX-License-Identifier: Apache-2.0
"""The I2C transfers that a sample costs, on the kernel's drivers in a virtual machine."""

from collections.abc import Iterator

from fixtures.system import RAILTRACE
from vm.transfers import CASES, count, new_board

from .rig import new_rig
from .tables import Target, figure


def i2c() -> Iterator[Target]:
    with new_rig() as rig, new_board(rig.folder, RAILTRACE) as board:
        for case in CASES:
            counted = count(board, case)
            assert counted.loop == case.fewest, f"{case.name}: the loop needs {counted.loop}"
            rereads = ", and {1} a second for the {0}".format(*case.rereads) if case.rereads else ""
            yield Target(
                f"I2C transfers per sample: {case.name}",
                f"{case.fewest}{rereads}",
                f"{figure(counted.ours)}; a plain loop makes {figure(counted.loop)}",
                counted.ours <= counted.limit,
            )
