# SPDX-License-Identifier: Apache-2.0
"""How fast `report` reads, and in how much memory."""

import json
import statistics
import subprocess

from fixtures.system import BUILD, RAILTRACE

from .rig import new_rig
from .tables import Sections, table

RUNS = 3


def run_report(*arguments: object) -> tuple[float, float, str]:
    """Returns the seconds taken, the peak resident MiB, and the output."""
    command = ["/usr/bin/time", "-f", "%e %M", RAILTRACE, "report", *map(str, arguments)]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    seconds, kib = map(float, result.stderr.split()[-2:])
    return seconds, kib / 1024, result.stdout


def measure() -> Sections:
    rows, page_mb = [], 0.0
    with new_rig() as rig:
        path, page = rig.folder / "big.pftrace", rig.folder / "page.html"
        for blocks in ("in order", "shuffled"):
            for millions in (10, 100):
                with path.open("wb") as out:
                    command = [str(BUILD / "tests/big_trace"), str(millions * 10**6)]
                    command += ["shuffled"] * (blocks == "shuffled")
                    subprocess.run(command, stdout=out, check=True)
                times, mib, outputs = zip(*[run_report("--json", path) for _ in range(RUNS)])
                assert round(json.loads(outputs[0])["total"]["mean_w"], 6) == sum(range(1, 17))
                seconds = statistics.median(times)
                speed, peak = f"{millions / seconds:.1f} million", f"{max(mib):.1f} MiB"
                rows.append([f"{millions} million", blocks, f"{seconds:.2f} s", speed, peak])
                if not page_mb:
                    run_report(path, "--html", page)
                    page_mb = page.stat().st_size / 1e6
    speeds = table(["Samples", "Blocks", "Time", "Samples per second", "Peak memory"], rows)
    return {"reading": f"{speeds}\n\nThe HTML page for 10 million samples is {page_mb:.1f} MB."}


def measure_switches() -> Sections:
    rows = []
    with new_rig() as rig:
        path = rig.folder / "big.pftrace"
        for millions, blocks in ((2, "in order"), (50, "in order"), (50, "shuffled")):
            with path.open("wb") as out:
                command = [str(BUILD / "tests/big_schedule"), str(millions * 10**6)]
                subprocess.run(command + [blocks] * (blocks == "shuffled"), stdout=out, check=True)
            runs = [run_report("--json", "--by", "process", path) for _ in range(RUNS)]
            times, mib, outputs = zip(*runs)
            tasks = [r for r in json.loads(outputs[0])["by"][0]["rows"] if r["kind"] == "task"]
            assert len(tasks) == 500
            # Thread N draws N milliwatts.
            assert abs(sum(r["energy_j"] - r["cpu_s"] * r["pid"] / 1e3 for r in tasks)) < millions
            seconds = statistics.median(times)
            speed, peak = f"{millions / seconds:.1f} million", f"{max(mib):.1f} MiB"
            rows.append([f"{millions} million", blocks, f"{seconds:.2f} s", speed, peak])
    header = ["Switches", "Blocks", "Time", "Switches per second", "Peak memory"]
    return {"switches": table(header, rows)}
