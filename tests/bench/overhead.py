# SPDX-License-Identifier: Apache-2.0
"""The agent's CPU time and memory beside floor.c, which only wakes and reads.

The floor alone varies twofold between runs, so both run at once on one core. The floor's rate is
slightly off, so that neither always finds the core awake.
"""

import argparse
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

from fixtures.agent import Agent
from fixtures.perfetto import Traced, session_config
from fixtures.sysfs import Sysfs
from fixtures.system import BUILD, Process, Processes

RAILS = 16
FLOOR_RATE_FACTOR = 1.013
WARM_UP_S = 1


def cpu_ns(process: Process) -> int:
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def peak_mib(process: Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def measure(folder: Path, output: str, rate: int, seconds: float) -> tuple[float, float, float]:
    """Gives the share of a core, its ratio to the floor's, and the most MiB that were resident."""
    processes, sysfs = Processes(folder), Sysfs(folder / "sys")
    agent = Agent(folder, sysfs, processes)
    files = [sysfs.meter(f"rail{n}", 1_000_000 + n) / "power1_input" for n in range(RAILS)]
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    try:
        if output == "file":
            recorder = agent.start_recording("--rate", rate, wrapper=pin).process
        else:
            traced = Traced(folder, processes)
            traced.start()
            recorder = agent.start("daemon", wrapper=pin)
            traced.start_session(session_config(f"rate={rate}"))
            recorder.wait_to_say("a session began")
        floor = processes.start(*pin, BUILD / "tests/floor", rate * FLOOR_RATE_FACTOR, 3600, *files)
        time.sleep(WARM_UP_S)
        ours, floors = -cpu_ns(recorder), -cpu_ns(floor)
        time.sleep(seconds)
        ours, floors = ours + cpu_ns(recorder), floors + cpu_ns(floor)
        return ours / seconds / 1e9, ours / floors * FLOOR_RATE_FACTOR, peak_mib(recorder)
    finally:
        processes.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    print("| Output | Rate | Share of a core | CPU time / floor (range) | Peak resident |")
    print("|---|---|---|---|---|")
    for output in ("file", "traced"):
        for rate in (100, 1000):
            runs = []
            for _ in range(options.runs):
                with tempfile.TemporaryDirectory() as folder:
                    runs.append(measure(Path(folder), output, rate, options.seconds))
            shares, ratios, mib = zip(*runs)
            print(
                f"| {output} | {rate} Hz | {statistics.median(shares):.2%} "
                f"| {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) "
                f"| {max(mib):.1f} MiB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
