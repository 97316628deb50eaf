# SPDX-License-Identifier: Apache-2.0
"""Plays a schedule on the rig, audits each trace as it comes, and examines the daemon after it."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from fixtures.system import RAILTRACE, now_ns

from . import clients
from .audit import Claim, audit
from .inject import FAULTS, meter_fault
from .recordings import RECORDINGS
from .rig import Rig
from .schedule import BUFFERS, TRACKS, Step
from .senders import SENDERS
from .truth import PUSHED, WATTS

# traced allows a user five, and may not yet have noticed that one was killed.
SESSIONS_AT_ONCE = 4
# The meter on no bus may have got a thread of its own. ASan's allocator keeps what it took.
ALLOWED_GROWTH = {"children": 0, "threads": 1, "resident_kb": 24 * 1024}
# The PPK2's ring takes 28 MiB, but only once each of its points has been used.
RING_POINTS = 2**19
HEALTHY = Step(0, "sessions", "large", 1, {"ending": "timeout", "rate": 100, "rails": "*"})
# Steps that end with no trace, and steps that end with one.
ACTIONS = FAULTS | SENDERS
TRACERS = clients.CLIENTS | RECORDINGS
# The audit must have checked each of these at least once.
EXERCISED = [f"{what} of {name}" for name in (*PUSHED, "supply") for what in ("samples", "gaps")]
EXERCISED += [f"marks from {sender}" for sender in ("datagram", "c", "python")]
EXERCISED += ["outages", "CPU times", "lost records", "wake-up counts"]


@dataclass
class Outcome:
    failures: list[str] = field(default_factory=list)
    steps: Counter[str] = field(default_factory=Counter)
    # Those of traced's sessions that the daemon began.
    sessions: int = 0
    audited: Counter[str] = field(default_factory=Counter)
    before: dict[str, int] = field(default_factory=dict)
    after: dict[str, int] = field(default_factory=dict)
    slowest_answer_s: float = 0


class Run:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.outcome = rig, Outcome()
        # On a busy machine, one thread would fall minutes behind.
        self.auditor = ThreadPoolExecutor(3)
        self.seats = asyncio.Semaphore(SESSIONS_AT_ONCE)
        self.audits: list[asyncio.Task[None]] = []
        self.start_s, self.log_copied = time.monotonic(), 0

    def log(self, text: str) -> None:
        """Adds the daemon's new lines first, since its own log has no times."""
        said = self.rig.daemon.err[self.log_copied :]
        self.log_copied += len(said)
        with (self.rig.folder / "run.log").open("a") as log:
            print(f"{said}{time.monotonic() - self.start_s:8.2f} {now_ns()} {text}", file=log)

    async def noting_failure(self, what: object, work: Awaitable[object]) -> None:
        try:
            await work
        except Exception as error:
            self.outcome.failures.append(f"{what}: {type(error).__name__}: {error}")
            self.log(f"FAILED {self.outcome.failures[-1]}")

    async def totals_of(self, claim: Claim) -> Counter[str]:
        """Only a trace that fails is kept."""
        totals = await asyncio.wrap_future(self.auditor.submit(audit, claim, self.rig.history))
        self.outcome.audited.update(totals)
        claim.path.unlink()
        return totals

    def audit(self, claim: Claim | None) -> None:
        """It runs in the background."""
        if claim:
            self.log(f"got {claim.path.name}")
            work = self.noting_failure(claim.path, self.totals_of(claim))
            self.audits.append(asyncio.create_task(work))

    async def take(self, step: Step) -> None:
        self.log(str(step))
        self.outcome.steps[f"{step.track} {step.kind}"] += 1
        if step.kind in ACTIONS:
            await ACTIONS[step.kind](self.rig, step)
        elif step.track in self.rig.meters:
            await meter_fault(self.rig, step)
        elif step.kind in TRACERS:
            self.audit(await TRACERS[step.kind](self.rig, step))
        else:
            async with self.seats:
                claim = await clients.perfetto_session(self.rig, step)
            self.audit(claim)

    async def play(self, steps: list[Step], end_s: float) -> None:
        """A track that has fallen behind ends on time, once it has had each kind of step."""
        for step in steps:
            is_repeat = step.track in TRACKS and self.outcome.steps[f"{step.track} {step.kind}"]
            if is_repeat and time.monotonic() - self.start_s > end_s:
                continue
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

    async def check_all_rails_flow(self) -> None:
        """A busy machine may need a longer session to get every capture going."""
        least = {f"samples of {name}": 3 for name in set(WATTS) - {"renamed", "late"}}
        least |= {f"captures of {name}": 1 for name in PUSHED}
        for seconds in (1, 4, 16):
            claim = await clients.perfetto_session(self.rig, replace(HEALTHY, seconds=seconds))
            assert claim and claim.has_end, "the daemon lost traced with no fault"
            if not (missing := Counter(least) - await self.totals_of(claim)):
                return
        raise AssertionError(f"a session with no fault lacks {', '.join(missing)}")

    async def settled_usage(self) -> dict[str, int]:
        """After a session with every rail. It is the least of several, as writes come and go."""
        await self.check_all_rails_flow()
        ppk2 = self.rig.meters["ppk2"].ppk2
        await clients.until(lambda: ppk2.delivered > RING_POINTS, "the PPK2 to fill its ring")
        readings = []
        for _ in range(10):
            readings.append(self.rig.usage())
            await asyncio.sleep(0.05)
        return {key: min(reading[key] for reading in readings) for key in readings[0]}

    async def check_hotplug(self) -> None:
        """While no meter is missing and no session begins, only udev's events cause a search."""
        rig = self.rig
        device = rig.sysfs.meter("late", round(WATTS["late"] * 1e6))
        rig.udevd.announce("add", device)
        await clients.until(lambda: "rail late came" in rig.daemon.err, "a new meter to be found")
        rig.sysfs.remove(device)
        rig.udevd.announce("remove", device)
        await clients.until(lambda: "rail late went" in rig.daemon.err, "its removal to be seen")

    async def examine(self) -> None:
        rig, outcome = self.rig, self.outcome
        rig.configure()
        rig.reload()
        calm_ns = time.time_ns()
        await clients.until(rig.link, "the daemon to return to traced")
        await clients.until(lambda: rig.all_are_up_since(calm_ns), "metrics with every rail up")
        outcome.after = await self.settled_usage()
        await clients.until(lambda: clients.ask_status(rig), "the daemon to return to the bus")
        assert clients.ask_status(rig)["streams"] == 1, "more than the flight recorder is left"
        # Each sampler thread may have a timer.
        timers = max(outcome.after["threads"] - outcome.before["threads"], 0)
        for key, allowed in (ALLOWED_GROWTH | {"descriptors": timers}).items():
            assert outcome.after[key] <= outcome.before[key] + allowed, f"it leaks {key}"
        losses = re.findall("lost traced: (?!Too many open files)", rig.daemon.err)
        assert len(losses) <= rig.traced_kills, "it lost a traced that was not killed"
        await self.check_hotplug()

    async def shut_down(self) -> None:
        """LeakSanitizer speaks now, through the exit status."""
        self.rig.daemon.stop()
        path = self.rig.folder / "flight.pftrace"
        words = ["snapshot", "--from", self.rig.disk / "flight", "-o", path]
        self.rig.processes.start(RAILTRACE, *words).finish()
        self.audit(Claim(path, has_start=False, has_end=True, has_holes=True))
        for name, meter in self.rig.meters.items():
            await self.noting_failure(name, asyncio.to_thread(meter.check_it_was_left_as_found))

    async def check_coverage(self, least_sessions: int) -> None:
        """Each client has its excuses, so a run could pass in which next to nothing happened."""
        outcome = self.outcome
        marks = sum(burst.most for burst in self.rig.history.bursts)
        for what, count, least in (
            ("sessions began", outcome.sessions, least_sessions),
            ("traces were audited", outcome.audited["traces"], least_sessions),
            ("deadlines were audited", outcome.audited["deadlines"], 100 * least_sessions),
            ("marks were audited", outcome.audited["marks"], marks // 10),
            *((f"{what} were audited", outcome.audited[what], 1) for what in EXERCISED),
        ):
            assert count >= max(least, 1), f"only {count} {what}, and not {least}"
        kinds = {f"{track} {kind}" for track, (kinds, _) in TRACKS.items() for kind in kinds}
        missing = kinds.union(f"sessions {kind}" for kind in BUFFERS) - set(outcome.steps)
        assert not missing, f"these were not exercised: {missing}"

    async def run(self, steps: list[Step], least_sessions: int) -> Outcome:
        self.outcome.before = await self.settled_usage()
        self.start_s = time.monotonic()
        lines = [[step for step in steps if step.track == track] for track in TRACKS]
        lines += [[step] for step in steps if step.track not in TRACKS]
        end_s = max(step.at_s for step in steps if step.track not in TRACKS)
        playing = asyncio.gather(*(self.play(line, end_s) for line in lines))
        while not playing.done() and self.rig.daemon.poll() is None:
            await self.noting_failure("the daemon's pulse", self.check_pulse())
            await asyncio.wait([playing], timeout=1)
        if self.rig.daemon.poll() is None:
            await self.noting_failure("afterwards", self.examine())
        await self.noting_failure("at the exit", self.shut_down())
        await asyncio.gather(*self.audits)
        self.outcome.sessions = self.rig.daemon.err.count("a session began")
        await self.noting_failure("in all", self.check_coverage(least_sessions))
        return self.outcome


def run_schedule(folder: Path, steps: list[Step], least_sessions: int) -> Outcome:
    (folder / "schedule.txt").write_text("".join(f"{step}\n" for step in steps))
    with ExitStack() as cleanup:
        outcome = asyncio.run(Run(Rig(folder, cleanup)).run(steps, least_sessions))
    return outcome
