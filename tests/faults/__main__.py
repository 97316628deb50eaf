# SPDX-License-Identifier: Apache-2.0
"""Runs the daemon and traced through random faults, and audits every trace."""

import argparse
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from .run import run_schedule
from .schedule import make_schedule

# Some clients record over D-Bus, and some find traced dead or are killed before they begin.
CLIENTS_PER_SESSION = 1.4


def main() -> int:
    parser = argparse.ArgumentParser("tests/faults/run.sh", description=__doc__)
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="default: random"
    )
    parser.add_argument("--minutes", type=float, default=20, help="default: 20")
    parser.add_argument("--sessions", type=int, help="the least to begin; default: 50 a minute")
    flags = parser.parse_args()
    sessions = round(50 * flags.minutes) if flags.sessions is None else flags.sessions
    folder = Path(tempfile.mkdtemp(prefix="railtrace-faults-"))
    print(f"--seed {flags.seed} --minutes {flags.minutes:g} --sessions {sessions}", file=sys.stderr)
    print(f"schedule.txt, run.log and any failing traces are in {folder}", file=sys.stderr)
    steps = make_schedule(flags.seed, flags.minutes * 60, round(sessions * CLIENTS_PER_SESSION))
    outcome = run_schedule(folder, steps, sessions)
    print(json.dumps(vars(outcome), indent=1))
    print(
        f"{outcome.sessions} sessions of traced began, {outcome.audited['traces']} traces passed"
        f" the audit, and {len(outcome.failures)} checks failed",
        file=sys.stderr,
    )
    if not outcome.failures:
        shutil.rmtree(folder)
    return 1 if outcome.failures else 0


if __name__ == "__main__":
    sys.exit(main())
