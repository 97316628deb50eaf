# SPDX-License-Identifier: Apache-2.0
"""Counts the I2C transfers that samples cost on real drivers, for a test and for the benchmark."""

import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fixtures.trace import Trace

from .chips import INA226, INA226_IIO, INA238, INA3221, Board, Chip, ina226, ina3221
from .machine import Machine, MinimalMachine

LOOP_ROUNDS = 20
POWER_AND_SIGN = "power1_input curr1_input"
# What a sample can do without, and how often it is still read in a second.
SIGN, VOLTAGE = ("sign", 10), ("voltage", 1)


@dataclass(frozen=True)
class Case:
    name: str
    chip: Chip
    # One sample of one rail needs these attributes, and the driver makes that many transfers.
    attributes: str
    fewest: int
    # The chip's update period, in steps of 10 ms. Reading it more often would waste transfers.
    period_ms: int
    # The power changes between reads, as that of a real load does.
    changing: bool = False
    rereads: tuple[str, int] | None = None
    flags: str = ""
    config: str = ""
    # The last character of the selected rails' names.
    rails: str = "?"


CASES = [
    Case("ina226, changing power", ina226(0x40, -960), POWER_AND_SIGN, 2, 40, changing=True),
    Case(
        "ina226, changing power, `bidirectional = no`",
        *(INA226, "power1_input", 1, 40),
        changing=True,
        config="[rail *]\nbidirectional = no\n",
    ),
    Case("ina226, constant power", INA226, "power1_input", 1, 40, rereads=SIGN),
    Case("ina226, no power", ina226(0x40, 0), "power1_input", 2, 40),
    Case(
        "ina226, changing power, `--volts-amps`",
        *(INA226, f"{POWER_AND_SIGN} in1_input", 3, 40),
        changing=True,
        flags="--volts-amps",
    ),
    Case("ina238, constant power", INA238, "power1_input", 1, 50, rereads=SIGN),
    Case(
        "ina2xx-adc, polled, constant power",
        *(INA226_IIO, "in_power2_raw", 1, 10),
        rereads=SIGN,
        flags="--no-buffers",
    ),
    Case("ina3221, three rails", INA3221, "curr1_input in1_input", 2, 10),
    Case(
        "ina3221, one rail, `--volts-amps`",
        *(INA3221, "curr2_input in2_input", 2, 10),
        flags="--volts-amps",
        rails="2",
    ),
    Case(
        "ina3221, no current",
        *(ina3221(0x41, (0, 625)), "curr1_input", 1, 10),
        rereads=VOLTAGE,
        rails="1",
    ),
]


@dataclass
class Transfer:
    thread: str
    seconds: float
    # With the bus and the chip's address.
    register: str


@dataclass
class Count:
    """Transfers for each sample: railtrace's, a plain loop's, and the most that may be needed."""

    ours: float
    loop: float
    limit: float


@contextmanager
def new_board(folder: Path, railtrace: Path) -> Iterator[Board]:
    """All kinds of chip are plugged in, so that reading one that is not selected would show."""
    with closing(MinimalMachine(folder, railtrace)) as machine:
        machine.wait_for_boot()
        board = Board(machine)
        board.power_on()
        board.plug(INA226, INA3221, INA226_IIO, INA238)
        machine.run(
            "cd /sys/kernel/tracing/events/smbus/smbus_result\n"
            """echo 'comm != "i2cset"' >filter; echo 1 >enable"""
        )
        yield board


def transfers_during(machine: Machine, script: str) -> list[Transfer]:
    log = "/sys/kernel/tracing/trace"
    lines = machine.run(f"echo >{log}; ({script}) >/dev/null; cat {log}")
    found = re.findall(r"(\S+) +\[.* ([\d.]+): smbus_result: (.* c=\w+)", lines)
    return [Transfer(thread, float(seconds), register) for thread, seconds, register in found]


def count_plain_loop(machine: Machine, case: Case) -> float:
    paths = " ".join(f"$(find {case.chip.device}/ -name {a})" for a in case.attributes.split())
    reads = "for path in $paths; do read -r value <$path; done"
    script = f'paths="{paths}"; for _ in {{1..{LOOP_ROUNDS}}}; do {reads}; done'
    return len(transfers_during(machine, script)) / LOOP_ROUNDS


def count(board: Board, case: Case) -> Count:
    """Also asserts that the joules are right, and that the chip is not read too often."""
    machine, chip = board.machine, case.chip
    board.set_registers(chip)
    loop = count_plain_loop(machine, case)

    machine.write("/tmp/conf", case.config)
    pattern = chip.rail[:-1] + case.rails
    script = f"railtrace record --config /tmp/conf --rails '{pattern}' {case.flags} "
    script += "-d 1.5s -o /tmp/trace"
    if case.changing:
        # The low byte of the power comes second. It cycles through 16 counts, or 1.6%.
        power = f"$(({chip.registers[3]} + n++ % 16 * 256))"
        write = f"i2cset -f -y 0 {chip.address:#x} 3 {power} w"
        script = f"while {write}; do :; done & trap 'kill $!; wait' EXIT; {script}"
    transfers = transfers_during(machine, script)
    trace = Trace(machine.fetch("/tmp/trace"))

    rails = [trace[name] for name in chip.watts if case.rails in ("?", name[-1])]
    for rail in rails:
        watts = trace.watts[rail.name] - trace.watts.get(f"{rail.name}.reverse", 0)
        tolerance = 0.016 if case.changing else 1e-4
        assert math.isclose(watts, chip.watts[rail.name], rel_tol=tolerance), (case.name, watts)
        assert rail.description["period_ns"] == case.period_ms * 10**6 and not rail.gaps

    # What comes before the sampler thread's first transfer is the search for meters.
    searched = [transfer.thread.startswith("sampler") for transfer in transfers].index(True)
    first, *_ = transfers = transfers[searched:]
    # Each tick begins with the same register. A few ticks come before or after the trace.
    ticks = sum(transfer.register == first.register for transfer in transfers)
    assert 0 <= ticks - len(rails[0].times) < ticks / 2, (case.name, ticks, len(rails[0].times))
    samples = ticks * len(rails)
    seconds = transfers[-1].seconds - first.seconds
    rereads = 1 + math.ceil(seconds * case.rereads[1]) if case.rereads else 0
    return Count(len(transfers) / samples, loop, (case.fewest * samples + rereads) / samples)
