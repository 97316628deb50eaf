# SPDX-License-Identifier: Apache-2.0
"""The I2C transfers that a sample costs, on the kernel's drivers in a virtual machine."""

from collections.abc import Iterator

from fixtures.system import RAILTRACE
from vm.transfers import CASES, SIGN_REREAD_HZ, count, new_board

from .rig import new_rig
from .tables import Target, figure


def i2c() -> Iterator[Target]:
    with new_rig() as rig, new_board(rig.folder, RAILTRACE) as board:
        for case in CASES:
            counted = count(board, case)
            assert counted.loop == case.fewest, f"{case.name}: the loop needs {counted.loop}"
            signs = f", and {SIGN_REREAD_HZ} a second for the sign" * case.rereads_sign
            yield Target(
                f"I2C transfers per sample: {case.name}",
                f"{case.fewest}{signs}",
                f"{figure(counted.ours)}; a plain loop makes {figure(counted.loop)}",
                counted.ours <= counted.limit,
            )
