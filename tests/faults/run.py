# SPDX-License-Identifier: Apache-2.0
"""Plays a schedule on the rig, audits each trace as it comes, and examines the daemon after it."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from fixtures.system import RAILTRACE, now_ns

from . import clients
from .audit import Claim, audit
from .inject import FAULTS
from .rig import WATTS, Rig
from .schedule import TRACKS, Step

# traced allows a user five, and may not yet have noticed that one was killed.
SESSIONS_AT_ONCE = 4
# The meter on no bus may have got a thread of its own. ASan's allocator keeps what it took.
ALLOWED_GROWTH = {"descriptors": 0, "threads": 1, "resident_kb": 24 * 1024}
HEALTHY = Step(0, "sessions", "large", 1, {"ending": "timeout", "rate": 100, "rails": "*"})


@dataclass
class Outcome:
    failures: list[str] = field(default_factory=list)
    steps: Counter[str] = field(default_factory=Counter)
    # Those of traced's sessions that the daemon began.
    sessions: int = 0
    marks_delivered: int = 0
    audited: Counter[str] = field(default_factory=Counter)
    before: dict[str, int] = field(default_factory=dict)
    after: dict[str, int] = field(default_factory=dict)
    slowest_answer_s: float = 0


class Run:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.outcome = rig, Outcome()
        self.auditor = ThreadPoolExecutor(1)
        self.seats = asyncio.Semaphore(SESSIONS_AT_ONCE)
        self.start_s = time.monotonic()

    def log(self, text: str) -> None:
        with (self.rig.folder / "run.log").open("a") as log:
            print(f"{time.monotonic() - self.start_s:8.2f} {now_ns()} {text}", file=log)

    async def noting_failure(self, what: object, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self.outcome.failures.append(f"{what}: {type(error).__name__}: {error}")
            self.log(f"FAILED {self.outcome.failures[-1]}")

    async def audit(self, claim: Claim | None) -> None:
        """Only a trace that fails is kept."""

        async def work(claim: Claim) -> None:
            job = self.auditor.submit(audit, claim, self.rig.marks[-1000:])
            totals = await asyncio.wrap_future(job)
            self.outcome.audited.update(totals)
            claim.path.unlink()

        if claim:
            self.log(f"got {claim.path.name}")
            await self.noting_failure(claim.path, work(claim))

    async def take(self, step: Step) -> None:
        self.log(str(step))
        self.outcome.steps[step.kind] += 1
        if step.kind in FAULTS:
            await FAULTS[step.kind](self.rig, step)
        elif step.kind in clients.CLIENTS:
            await self.audit(await clients.CLIENTS[step.kind](self.rig, step))
        else:
            async with self.seats:
                claim = await clients.perfetto_session(self.rig, step)
            await self.audit(claim)

    async def play(self, steps: list[Step]) -> None:
        for step in steps:
            await asyncio.sleep(self.start_s + step.at_s - time.monotonic())
            await self.noting_failure(step, self.take(step))

    async def check_pulse(self) -> None:
        start_s = time.monotonic()
        await asyncio.to_thread(clients.ask_status, self.rig)
        seconds = round(time.monotonic() - start_s, 2)
        self.outcome.slowest_answer_s = max(self.outcome.slowest_answer_s, seconds)
        self.check_metrics()

    def check_metrics(self) -> None:
        page = (self.rig.disk / "metrics.prom").read_text()
        assert page.endswith("# EOF\n"), "the metrics are cut short"
        for name, joules in re.findall(r'railtrace_energy_joules_total{rail="(.*)"} (.*)', page):
            most = WATTS.get(name, 0) * (now_ns() - self.rig.start_ns) / 1e9
            assert float(joules) <= most, f"the metrics have false energy on {name}"

    async def settled_usage(self) -> dict[str, int]:
        """After a session with every rail. It is the least of several, as writes come and go."""
        claim = await clients.perfetto_session(self.rig, HEALTHY)
        assert claim and claim.has_end, "the daemon lost traced with no fault"
        claim.flowing = set(WATTS) - {"renamed"}
        await self.audit(claim)
        readings = []
        for _ in range(10):
            readings.append(self.rig.usage())
            await asyncio.sleep(0.05)
        return {key: min(reading[key] for reading in readings) for key in readings[0]}

    async def examine(self) -> None:
        rig, outcome = self.rig, self.outcome
        # No udevd is there to tell of a meter's return, but a reload searches too.
        rig.configure()
        rig.reload()
        calm_ns = time.time_ns()
        await clients.until(rig.link, "the daemon to return to traced")
        await clients.until(lambda: rig.all_are_up_since(calm_ns), "metrics with every rail up")
        outcome.after = await self.settled_usage()
        await clients.until(lambda: clients.ask_status(rig), "the daemon to return to the bus")
        assert clients.ask_status(rig)["streams"] == 1, "more than the flight recorder is left"
        for key, allowed in ALLOWED_GROWTH.items():
            assert outcome.after[key] <= outcome.before[key] + allowed, f"it leaks {key}"
        losses = re.findall("lost traced: (?!Too many open files)", rig.daemon.err)
        assert len(losses) <= rig.traced_kills, "it lost a traced that was not killed"

    async def shut_down(self) -> None:
        """LeakSanitizer speaks now, through the exit status."""
        self.rig.daemon.stop()
        path = self.rig.folder / "flight.pftrace"
        words = ["snapshot", "--from", self.rig.disk / "flight", "-o", path]
        self.rig.processes.start(RAILTRACE, *words).finish()
        await self.audit(Claim(path, has_start=False, has_end=True, has_holes=True))

    async def check_coverage(self, steps: list[Step], least_sessions: int) -> None:
        """Each client has its excuses, so a run could pass in which next to nothing happened."""
        outcome = self.outcome
        marks = sum(step.details["count"] for step in steps if step.kind == "marks")
        for what, count, least in (
            ("sessions began", outcome.sessions, least_sessions),
            ("traces were audited", outcome.audited["traces"], least_sessions),
            ("deadlines were audited", outcome.audited["deadlines"], 100 * least_sessions),
            ("marks were delivered", outcome.marks_delivered, marks // 2),
            ("marks were audited", outcome.audited["marks"], marks // 10),
        ):
            assert count >= max(least, 1), f"only {count} {what}, and not {least}"

    async def run(self, steps: list[Step], least_sessions: int) -> Outcome:
        self.outcome.before = await self.settled_usage()
        self.start_s = time.monotonic()
        lines = [[step for step in steps if step.track == track] for track in TRACKS]
        lines += [[step] for step in steps if step.track not in TRACKS]
        playing = asyncio.gather(*map(self.play, lines))
        while not playing.done() and self.rig.daemon.poll() is None:
            await self.noting_failure("the daemon's pulse", self.check_pulse())
            await asyncio.wait([playing], timeout=1)
        if self.rig.daemon.poll() is None:
            await self.noting_failure("afterwards", self.examine())
        await self.noting_failure("at the exit", self.shut_down())
        self.outcome.sessions = self.rig.daemon.err.count("a session began")
        self.outcome.marks_delivered = len(self.rig.marks)
        await self.noting_failure("in all", self.check_coverage(steps, least_sessions))
        return self.outcome


def run_schedule(folder: Path, steps: list[Step], least_sessions: int) -> Outcome:
    (folder / "schedule.txt").write_text("".join(f"{step}\n" for step in steps))
    with ExitStack() as cleanup:
        outcome = asyncio.run(Run(Rig(folder, cleanup)).run(steps, least_sessions))
    return outcome
