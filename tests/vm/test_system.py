# SPDX-License-Identifier: Apache-2.0
"""`record --system` on Debian's own kernel, which can suspend and which restricts perf events."""

import json

from fixtures.recorded_system import RecordedSystem
from fixtures.trace import Trace
from pytest import approx

SUSPEND = "sync; echo +8 >/sys/class/rtc/rtc0/wakealarm; echo mem >/sys/power/state"


def test_a_suspend_is_a_row_and_no_process_is_charged_for_it(vm):
    record = "railtrace record --system --rails zone -o /tmp/system.pftrace"
    vm.run(f"{record} -- sh -c 'sleep 1; {SUSPEND}; sleep 1'")
    vm.run("railtrace verify /tmp/system.pftrace")
    report = json.loads(
        vm.run("railtrace report /tmp/system.pftrace --rails zone --by process --json")
    )

    # The counter draws 3 W, and runs on during sleep.
    (suspend,) = report["suspends"]
    assert 2e9 < suspend["asleep_ns"] <= suspend["duration_ns"]
    assert suspend["source"]["zone"] == "counter" and suspend["woken_by"]
    assert suspend["energy_j"]["zone"] == approx(3 * suspend["duration_ns"] / 1e9, rel=0.05)

    rows, total_j = report["by"][0]["rows"], report["rails"][0]["energy_j"]
    assert sum(row["energy_j"] or 0 for row in rows) == approx(total_j)
    tasks_j = sum(row["energy_j"] or 0 for row in rows if row["kind"] == "task")
    assert tasks_j < total_j - 3 * suspend["asleep_ns"] / 1e9

    system = RecordedSystem(Trace(vm.fetch("/tmp/system.pftrace")))
    assert system.status["scope"] == "machine"
    assert system.values()["suspends", "success"] == 1
    assert {"sync", "sleep"} <= set(map(system.name, system.processes))


def test_an_ordinary_user_gets_the_counters_and_is_told_why(vm):
    record = "railtrace record --sim --system -o /tmp/counters.pftrace -- sleep 1 2>&1"
    assert "perf_event_paranoid is 3" in vm.run(record, "outsider")
    system = RecordedSystem(Trace(vm.fetch("/tmp/counters.pftrace")))
    assert system.status["scope"] == "counters"
    assert sum(count for (kind, _), count in system.values().items() if kind == "interrupts") > 0
