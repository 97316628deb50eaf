# SPDX-License-Identifier: Apache-2.0
"""The size of the static arm64 binary that only records. run.sh builds it."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fixtures.sysfs import Sysfs
from fixtures.system import ROOT
from fixtures.trace import Trace

from .tables import Target

BINARY = ROOT / "build/static-arm64-musl-record/railtrace"


def static_size() -> Iterator[Target]:
    with tempfile.TemporaryDirectory() as folder:
        sysfs, path = Sysfs(Path(folder, "sys")), Path(folder, "trace")
        sysfs.meter("cpu", 2_000_000)
        flags = ["--config", "/dev/null", "--sysfs", str(sysfs.root), "-d", "1s", "-o", str(path)]
        subprocess.run(["qemu-aarch64", BINARY, "record", *flags], check=True, capture_output=True)
        rail = Trace(path)["cpu"]
    assert rail.seconds > 0.9 and abs(rail.joules - 2 * rail.seconds) < 1e-3
    kib = BINARY.stat().st_size / 1024
    subject = "Size of a static arm64 binary that only records, with musl"
    yield Target(subject, "under 1,024 KiB", f"{kib:,.0f} KiB", kib < 1024)
