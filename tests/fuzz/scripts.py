# SPDX-License-Identifier: Apache-2.0
"""Feeds changed copies of what sigrok-cli, ipmitool and a BMC say to the scripts that parse it.

It takes libFuzzer's -runs, -max_total_time, -seed and -artifact_prefix, but no coverage guides
it. A script may refuse its input with a message. Anything else that it raises is a finding.
"""

import io
import json
import random
import re
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

FOLDER = Path(__file__).parents[2] / "packaging/scripts"
SIGROK, IPMI, REDFISH = (
    runpy.run_path(str(FOLDER / f"railtrace-{name}")) for name in ("sigrok", "ipmi", "redfish")
)
WORDS = [
    *(b"%d" % number for number in (0, -1, 10**30, 10**400)),
    *rb"NaN inf 1e999 null true [] {} . \ud800 AC HOLD mV kW , //[".split(),
    *(character.encode() for character in "µ٣²\n\r\x1b"),
    b"9" * 5000,
    b"\xff",
]
CHASSIS = {
    "/redfish/v1/Chassis": {"Members": [{"@odata.id": "/a"}, {"@odata.id": "/1/"}]},
    "/a": {"EnvironmentMetrics": {"@odata.id": "/a/e"}},
    "/a/e": {"PowerWatts": {"Reading": 210.5}},
    "/1/": {"Power": {"@odata.id": "/1/p"}},
    "/1/p": {"PowerControl": [{"PowerConsumedWatts": 90}]},
}


def check_sigrok(data: bytes) -> None:
    lines = data.decode(errors="replace").splitlines()
    for amounts in SIGROK["read_rounds"](lines, ["V1", "I1"]):
        assert re.fullmatch(r"(-?[0-9]+(\.[0-9]+)?)?", SIGROK["power"]("a", ["V1", "I1"], amounts))


def check_ipmi(data: bytes) -> None:
    done = subprocess.CompletedProcess([], 0, data, data)
    with mock.patch("subprocess.run", lambda *words, **options: done):
        assert len(str(IPMI["read_watts"]([]))) < 20


def check_redfish(data: bytes) -> None:
    """Each line is a path and its resource. No request is sent."""
    bodies = {path: body for path, _, body in (line.partition(b" ") for line in data.split(b"\n"))}
    service = REDFISH["Service"](SimpleNamespace(), None)
    service.request = lambda link: (200, bodies.get(link.encode(errors="replace"), b"null"))
    sources: dict[str, Any] = REDFISH["find_sources"](service, [])
    for name, source in sources.items():
        assert re.fullmatch(r"[\w.-]*", name) and float(service.watts(*source)) > 0


TARGETS: list[tuple[Callable[[bytes], None], bytes]] = [
    (check_sigrok, b"V1: 5.00 V DC\nI1: 12.5 mA DC\nV1: 4.99 V\nI1: 1 A\n"),
    (check_ipmi, b"Instantaneous power reading:   220 Watts\nPower reading state is: activated\n"),
    (check_redfish, "\n".join(f"{at} {json.dumps(body)}" for at, body in CHASSIS.items()).encode()),
]


def mutate(data: bytes, rng: random.Random) -> bytes:
    parts = re.findall(rb"[\w.]+|\W", data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts) or 1)
        new = rng.choice([rng.choice(WORDS), rng.choice(parts or WORDS), rng.randbytes(1), b""])
        parts[at : at + rng.randint(0, 2)] = [new]
    return b"".join(parts)


def main() -> None:
    flags = dict(word[1:].split("=", 1) for word in sys.argv[1:] if word.startswith("-"))
    rng = random.Random(flags.get("seed"))
    end = time.monotonic() + float(flags.get("max_total_time", "inf"))
    runs = 0
    while runs < float(flags.get("runs", "inf")) and time.monotonic() < end:
        check, seed = TARGETS[runs % len(TARGETS)]
        data = mutate(seed, rng)
        runs += 1
        try:
            with suppress(SystemExit), redirect_stderr(io.StringIO()):
                check(data)
        except Exception:
            path = Path(flags["artifact_prefix"] + check.__name__)
            path.write_bytes(data)
            print(f"ERROR: {path} breaks a script", flush=True)
            raise
    print(f"#{runs} DONE cov: -")


if __name__ == "__main__":
    main()
