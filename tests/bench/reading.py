# SPDX-License-Identifier: Apache-2.0
"""How fast `report` reads, in how much memory, and what a mark costs its sender."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from fixtures.agent import Agent
from fixtures.sysfs import Sysfs
from fixtures.system import BUILD, RAILTRACE, Processes

RUNS = 3


def run_report(*arguments: object) -> tuple[float, float, str]:
    """Gives seconds, the most MiB that were resident, and the output."""
    command = ["/usr/bin/time", "-f", "%e %M", RAILTRACE, "report", *map(str, arguments)]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    seconds, kib = map(float, result.stderr.split()[-2:])
    return seconds, kib / 1024, result.stdout


def measure_report(folder: Path) -> None:
    print("\n| Samples | Blocks | Time | Samples a second | Peak resident |\n|---|---|---|---|---|")
    path, page_mb = folder / "big.pftrace", 0.0
    orders: list[list[str]] = [[], ["shuffled"]]
    for order in orders:
        for millions in (10, 100):
            with path.open("wb") as out:
                subprocess.run(
                    [str(BUILD / "tests/big_trace"), str(millions * 10**6), *order],
                    stdout=out,
                    check=True,
                )
            times, mib, outputs = zip(*[run_report("--json", path) for _ in range(RUNS)])
            assert round(json.loads(outputs[0])["total"]["mean_w"], 6) == sum(range(1, 17))
            seconds = statistics.median(times)
            blocks = "shuffled" if order else "in order"
            print(
                f"| {millions} million | {blocks} | {seconds:.2f} s "
                f"| {millions / seconds:.1f} million | {max(mib):.1f} MiB |",
                flush=True,
            )
            if not page_mb:
                run_report(path, "--html", folder / "page.html")
                page_mb = (folder / "page.html").stat().st_size / 1e6
    print(f"\nThe HTML page of 10 million samples has {page_mb:.1f} MB.")


def measure_marks(folder: Path) -> None:
    processes = Processes(folder)
    agent = Agent(folder, Sysfs(folder / "sys"), processes)

    def cost_us(pause_us: int) -> float:
        environment = agent.environment | {"MARKER_PAUSE_US": str(pause_us)}
        runs = [
            processes.start(BUILD / "tests/marker", 2000, env=environment).finish()
            for _ in range(5)
        ]
        return statistics.median(int(run.out) for run in runs) / 1000

    print("\n| A mark, while | Costs its sender |\n|---|---|")
    try:
        print(f"| Nobody records | {cost_us(100):.1f} µs |")
        agent.start_recording("--sim", "--marks", folder / "marks")
        print(f"| Recording, one every 0.1 ms | {cost_us(100):.1f} µs |")
        print(f"| Recording, back to back | {cost_us(0):.1f} µs |")
    finally:
        processes.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        measure_marks(Path(scratch))
        measure_report(Path(scratch))
