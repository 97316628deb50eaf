# SPDX-License-Identifier: Apache-2.0
"""What a total adds, and what it says that it holds and leaves out."""

import json
import re
import signal

import pytest
from fixtures.prometheus import Prometheus, parse
from fixtures.rapl import AMD, INTEL, set_vendor, zone
from fixtures.synthetic import S, describe, field, gap, note, rails, region, steady
from fixtures.sysfs import i2c, overwrite
from fixtures.system import WITHOUT_PRIVILEGE, now_ns, wait_for
from pytest import approx

START_UJ = 10**10
GPU = "pci0000:00/0000:03:00.0"
TOTAL = "railtrace_total_energy_joules_total"


def left_out(report):
    return {each["name"]: each["reason"] for each in report["total_parts"]["left_out"]}


@pytest.fixture
def measure(agent, reader):
    """Records while files move by the given joules. Gives the report, and what record printed."""

    def run(steps, *flags, **more):
        recording = agent.start_recording(*([] if steps else ["-d", "200ms"]), *flags, **more)
        for path, joules in steps.items():
            overwrite(path, int(path.read_text()) + round(joules * 1e6))
        trace = recording.stop() if steps else recording.finish()
        report = reader.report(trace.path)
        assert ("total" in recording.table) == (report["total"] is not None)
        if report["total"]:
            assert recording.table["total"][0] == approx(report["total"]["energy_j"], rel=1e-3)
            description = report["total_parts"]["description"]
            assert description in recording.process.out
            assert description in reader.run("report", trace.path).out
        return report, recording.process.out

    return run


def shunt(sysfs, address, watts):
    return sysfs.hwmon(i2c(address), name="ina226", label=address, power1_input=watts * 10**6)


def battery(sysfs, number, watts):
    files = dict(type="Battery", status="Discharging" if watts else "Not charging")
    chip = f"LNXSYSTM:00/PNP0C0A:0{number}"
    return sysfs.power_supply(f"BAT{number}", chip, power_now=watts * 10**6, **files)


def counter(live, watts, base_uj=START_UJ):
    return live.new().counter(watts, base_uj)


def test_amd_dies_that_show_one_counter_are_added_once(measure, sysfs, live):
    sockets = [counter(live, 50), counter(live, 20, 2 * START_UJ)]
    for n in range(4):
        zone(sysfs, n, f"package-{n // 2}-die-{n % 2}", sockets[n // 2].path, AMD)
    report, _ = measure({})
    assert report["total_parts"]["rails"] == ["package-0-die-0", "package-1-die-0"]
    assert left_out(report) == {"package-0-die-1": "mirror", "package-1-die-1": "mirror"}
    assert not report["total_parts"]["partial"]
    joules = [rail["energy_j"] for rail in report["rails"]]
    assert report["total"]["energy_j"] == approx(joules[0] + joules[2])
    assert report["total"]["mean_w"] == approx(50 + 20, rel=0.25)


def test_equal_loads_on_counters_of_their_own_are_both_added(measure, sysfs, live):
    for n in range(2):
        zone(sysfs, n, f"package-0-die-{n}", counter(live, 60, (n + 1) * START_UJ).path)
    report, _ = measure({})
    assert report["total_parts"]["rails"] == ["package-0-die-0", "package-0-die-1"]


@pytest.mark.parametrize(
    "second_start_uj, steps, total",
    [(START_UJ, (50, 50), 50), (START_UJ, (70, 55), 125), (START_UJ + 61, (50, 50), 100)],
    ids=["one slow counter", "equal by chance", "equal rises"],
)
def test_counters_that_stand_still_at_first(measure, sysfs, second_start_uj, steps, total):
    dies = [zone(sysfs, 0, "package-0-die-0", START_UJ)]
    dies += [zone(sysfs, 1, "package-0-die-1", second_start_uj)]
    assert measure(dict(zip(dies, steps)))[0]["total"]["energy_j"] == total


def test_unknown_chips_that_show_one_counter_are_added_once(measure, sysfs, live):
    shared = counter(live, 5)
    for name in "ab":
        sysfs.hwmon(None, name=name, energy1_label=name, energy1_input=shared.path)
    report, out = measure({})
    assert "The total includes a, from a meter of unknown meaning." in out
    assert "It leaves out b (the same counter as a)." in out


@pytest.mark.parametrize("psys_j, reason", [(0, "never_moved"), (9, "below_children")])
def test_psys_that_fails_gives_way_to_the_rails_within_it(measure, sysfs, psys_j, reason):
    steps = {zone(sysfs, 0, "package-0", 10**9): 24, zone(sysfs, "0:0", "core", 10**8): 20}
    steps |= {zone(sysfs, "0:1", "dram", 10**7): 2, zone(sysfs, 1, "psys", 10**6): psys_j}
    report, out = measure(steps)
    assert (report["total"]["energy_j"], report["total"]["partial"]) == (24 + 2, True)
    assert left_out(report) == {"psys": reason}
    assert re.search(r"^psys (never moved|shows less).* The total takes those instead", out, re.M)


def test_arc_card_that_never_moves_gives_way_to_its_package(measure, sysfs):
    files = dict(energy1_label="card", energy1_input=0, energy2_label="pkg", energy2_input=10**9)
    report, out = measure({sysfs.hwmon(GPU, name="xe", **files) / "energy2_input": 100})
    assert (report["total"]["energy_j"], left_out(report)) == (100, {"card": "never_moved"})


def test_counter_that_never_moves_makes_the_total_partial_or_none(measure, sysfs):
    working = zone(sysfs, 0, "package-0", 10**9)
    zone(sysfs, 1, "package-1", 10**8)
    report, out = measure({working: 7})
    assert (report["total"]["energy_j"], report["total"]["partial"]) == (7, True)
    assert "package-1 never moved" in out
    report, out = measure({})
    assert report["total"] is None and "package-0 and package-1 never moved" in out


@pytest.mark.parametrize("first_w", [0, 4])
def test_two_batteries_add_up(measure, sysfs, first_w):
    battery(sysfs, 0, first_w)
    battery(sysfs, 1, 9)
    assert measure({})[0]["total"]["mean_w"] == approx(first_w + 9, rel=1e-3)


def test_battery_is_added_to_no_cpu_but_an_idle_one_is_no_obstacle(measure, sysfs):
    package = zone(sysfs, 0, "package-0", 10**9)
    battery(sysfs, 0, 0)
    report, _ = measure({package: 8})
    assert (report["total"]["energy_j"], left_out(report)) == (8, {"BAT0": "idle"})
    battery(sysfs, 1, 15)
    assert measure({package: 8})[0]["total"] is None


@pytest.mark.parametrize("status, power_uw", [("Full", 0), ("Charging", 30_000_000)])
def test_plugged_in_battery_is_no_total_of_zero(measure, sysfs, status, power_uw):
    sysfs.power_supply("BAT0", type="Battery", status=status, power_now=power_uw)
    report, out = measure({})
    assert report["total"] is None and "No total: BAT0 gave no energy" in out


def test_battery_that_also_charged_makes_the_total_partial(reader):
    packets = steady({"BAT0": 3, "BAT0.reverse": 1}) + tree("supply", BAT0=None)
    report = reader.report(packets + [describe("BAT0.reverse", reverse_of="BAT0")])
    assert (report["total"]["energy_j"], report["total"]["partial"]) == (30, True)
    assert any("while BAT0 charged" in warning for warning in report["warnings"])


def test_gauge_that_only_rises_is_not_said_to_stand_still(reader):
    packets = steady({"cpu": 8, "BAT0": 0, "BAT0.reverse": 20}) + tree(cpu=None)
    packets += tree("supply", BAT0=None) + [describe("BAT0.reverse", reverse_of="BAT0")]
    report = reader.report(packets)
    assert (report["total"], left_out(report)) == ({"energy_j": 80, "mean_w": 8}, {"BAT0": "idle"})


def test_shunts_and_single_channel_chips_are_assumed_separate(measure, agent, sysfs):
    shunt(sysfs, "1-0040", 3)
    sysfs.meter("fan", 2_000_000)
    report, out = measure({})
    assert report["total"]["mean_w"] == approx(5, rel=1e-3)
    assert report["total_parts"]["assumed_separate"] and "assumed to be separate" in out
    agent.config.write_text("[rail *]\nparent = none\n")
    assert not measure({})[0]["total_parts"]["assumed_separate"]


@pytest.mark.parametrize("kind", ["shunt", "unknown"])
def test_rail_of_unknown_meaning_is_added_to_a_cpu_only_if_told(measure, agent, sysfs, kind):
    package = zone(sysfs, 0, "package-0", 10**9)
    shunt(sysfs, "1-0040", 3) if kind == "shunt" else sysfs.meter("1-0040", 3_000_000)
    report, out = measure({package: 8})
    assert report["total"] is None and len(report["rails"]) == 2
    assert "No total: 1-0040 may overlap the other rails, such as package-0" in out
    agent.config.write_text("[rail 1-0040]\nparent = none\n")
    assert measure({package: 8})[0]["total_parts"]["rails"] == ["package-0", "1-0040"]


def test_channels_of_an_unknown_chip_are_not_added(measure, agent, sysfs):
    files = dict(power1_label="all", power1_input=9_000_000)
    sysfs.hwmon(None, name="novel", power2_label="part", power2_input=4_000_000, **files)
    assert measure({})[0]["total"] is None
    agent.config.write_text("[rail part]\nparent = all\n")
    assert measure({})[0]["total"]["mean_w"] == approx(9, rel=1e-3)


def test_rails_moved_out_of_their_package_are_not_added_to_it(measure, agent, sysfs):
    steps = {zone(sysfs, 0, "package-0", 10**9): 24, zone(sysfs, "0:0", "core", 10**8): 20}
    battery(sysfs, 0, 0)
    agent.config.write_text("[rail *]\nparent = BAT0\n")
    assert measure(steps)[0]["total"] is None


def test_two_drivers_that_divide_one_socket_are_not_added(measure, sysfs):
    files = dict(energy1_label="Ecore000", energy1_input=10**9)
    files |= dict(energy2_label="Esocket0", energy2_input=10**10)
    chip = sysfs.hwmon("platform/amd_energy.0", name="amd_energy", **files)
    files = dict(power1_label="SVI2_P_Core", power1_input=30_000_000)
    sysfs.hwmon("pci0000:00/0000:00:18.3", name="zenpower", **files)
    assert measure({chip / "energy1_input": 3}, "--rails", "!Esocket0")[0]["total"] is None


def test_corsair_supply(measure, sysfs):
    files = {}
    for n, (label, watts) in enumerate({"total": 300, "+12v": 270, "+5v": 20, "+3.3v": 10}.items()):
        files |= {f"power{n + 1}_label": f"power {label}", f"power{n + 1}_input": watts * 10**6}
    sysfs.hwmon("usb1/1-9/0003:1B1C:1C05.0001", name="corsairpsu", **files)
    assert measure({})[0]["total"]["mean_w"] == approx(300, rel=1e-3)
    assert measure({}, "--rails", "*v")[0]["total"]["mean_w"] == approx(270 + 20 + 10, rel=1e-3)


def test_zenergy(measure, sysfs):
    steps, files = {"Ecore000": 7, "Ecore001": 9, "Esocket0": 36}, {}
    for n, label in enumerate(steps, 1):
        files |= {f"energy{n}_label": label, f"energy{n}_input": n * 10**9}
    chip = sysfs.hwmon("platform/zenergy.0", name="zenergy", **files)
    moves = {chip / f"energy{n}_input": joules for n, joules in enumerate(steps.values(), 1)}
    assert measure(moves)[0]["total"]["energy_j"] == 36


def test_jetson_tx1_carrier_lies_beside_the_module(measure, sysfs):
    chips = {
        "1-0040": {"VDD_IN": 12, "VDD_GPU": 4, "VDD_CPU": 3},
        "1-0042": {"VDD_MUX": 3, "VDD_5V_IO_SYS": 1, "VDD_3V3_SYS": 1},
        "1-0043": {"VDD_3V3_IO": 0.5, "VDD_1V8_IO": 0.25, "VDD_M2_IN": 0.25},
    }
    for address, channels in chips.items():
        files = {}
        for n, (label, watts) in enumerate(channels.items(), 1):
            files |= {f"in{n}_label": label, f"in{n}_input": 5000}
            files |= {f"curr{n}_input": round(watts * 200)}
        sysfs.hwmon(i2c(address), name="ina3221", **files)
    assert measure({})[0]["total"]["mean_w"] == approx(12 + 3, rel=1e-3)


def test_unreadable_socket_makes_the_saved_total_partial(measure, sysfs):
    readable = zone(sysfs, 0, "package-0", 10**9)
    zone(sysfs, 1, "package-1", 10**8).chmod(0)
    report, out = measure({readable: 70}, wrapper=WITHOUT_PRIVILEGE)
    assert (report["total"]["energy_j"], report["total"]["partial"]) == (70, True)
    (missing,) = report["total_parts"]["left_out"]
    assert "package-1" in missing["name"] and "Permission denied" in missing["detail"]
    assert any("The total is partial" in warning for warning in report["warnings"])
    assert re.search(r"^total .* partial$", out, re.M)


def test_rail_with_no_readings_is_named_and_its_child_is_not_added_twice(
    measure, agent, sysfs, live
):
    for name, watts in {"board": 9, "core": 2}.items():
        sysfs.meter(name, watts * 10**6)
    for name in ["soc", "fan"]:
        sysfs.meter(name, live.new().error(5).path)
    agent.config.write_text("[rail core]\nparent = soc\n[rail soc]\nparent = board\n")
    report, _ = measure({})
    assert (report["total"]["mean_w"], report["total"]["partial"]) == (approx(9, rel=1e-3), True)
    assert left_out(report) == {"fan": "no_readings"}


def test_rails_that_are_not_chosen_are_named(measure, reader, sysfs):
    steps = {zone(sysfs, 0, "package-0", 10**9): 24, zone(sysfs, "0:0", "core", 10**8): 20}
    steps |= {zone(sysfs, "0:1", "dram", 10**7): 2}
    report, _ = measure(steps, "--rails", "package-0")
    assert left_out(report) == {"dram": "not_chosen"} and "partial" not in report["total"]
    report = reader.report(steady({"a": 1, "b": 2}), "--rails", "a")
    assert left_out(report) == {"b": "not_chosen"}


def test_what_is_left_out_survives_a_ring_buffer(agent, reader, sysfs, folder):
    for n in range(8):
        sysfs.meter(f"rail{n}", 1_000_000)
    zone(sysfs, 0, "package-0", 10**9).chmod(0)
    trace = agent.record("--rate", 2000, duration="1.5s", wrapper=WITHOUT_PRIVILEGE)
    first = next(n for n, each in enumerate(trace.packets) if each.track_event.name == "left_out")
    later = [each.SerializeToString() for each in trace.packets[first + 1 :]]
    report = reader.report([field(1, packet) for packet in later])
    assert list(left_out(report).values()) == ["unreadable"]


def tree(scope="component", **parents):
    facts = dict(method="counter", scope=scope) if scope else dict(method="counter")
    return [note("status", complete=True)] + [
        describe(name, **facts, **({"parent": parent} if parent else {}))
        for name, parent in parents.items()
    ]


def test_parent_that_freezes_gives_way(reader):
    packets = [
        rails((100 + t) * S, {0: 30 * min(t, 2) * 10**6, 1: 24 * t * 10**6}, {0: "psys", 1: "cpu"})
        for t in range(11)
    ]
    packets += tree(psys=None, cpu="psys")
    assert reader.report(packets)["total"]["energy_j"] == 240
    assert reader.report(packets, "--to", "2s")["total"] == {"energy_j": 60, "mean_w": 30}


@pytest.mark.parametrize("child", [True, False])
def test_counter_that_freezes_while_it_is_recorded(agent, reader, sysfs, live, child):
    psys = live.new().counter(30, start_ns=(start_ns := now_ns()))
    zone(sysfs, 1, "psys", psys.path)
    if child:
        zone(sysfs, 0, "package-0", counter(live, 24).path)
    recording = agent.start_recording()
    psys.wait_for_reads(30)
    psys.text(round(30e-3 * (now_ns() - start_ns)) + 10**6).wait_for_reads(200)
    report = reader.report(recording.stop().path)
    assert report["total_parts"]["rails"] == ["package-0" if child else "psys"]
    assert report["total"]["partial"] and re.search("^total .*partial", recording.process.out, re.M)


def test_board_rail_that_is_off_adds_nothing_to_the_mean(reader):
    report = reader.report(steady({"cpu": 2, "camera": 0}) + tree("board", cpu=None, camera=None))
    assert report["total"] == {"energy_j": 20, "mean_w": 2}


def test_total_has_a_net_energy_where_a_part_flows_backwards(reader):
    packets = steady({"a": 3, "a.reverse": 1, "b": 2}) + tree("board", a=None, b=None)
    packets += [describe("a.reverse", reverse_of="a"), *region(1, "r", 101, 103)]
    report = reader.report(packets)
    assert (report["total"]["energy_j"], report["total"]["net_energy_j"]) == (50, 40)
    assert report["regions"][0]["total"]["net_energy_j"] == approx(2 * (3 - 1 + 2))


def test_parent_a_little_below_its_child_is_kept(reader):
    report = reader.report(steady({"card": 97, "pkg": 100}) + tree(card=None, pkg="card"))
    assert (report["total"]["energy_j"], report["warnings"]) == (970, [])


def test_children_that_may_hold_each_other_do_not_replace_their_parent(reader):
    notes = tree("board", input=None, soc="input", cpu="input")
    report = reader.report(steady({"input": 10, "soc": 9, "cpu": 8}) + notes)
    assert report["total"]["energy_j"] == 100
    assert "input shows less than the rails within it. Either they overlap" in report["warnings"][0]


def test_trace_with_no_scopes_keeps_its_total(reader):
    report = reader.report(steady({"psys": 1, "cpu": 24}) + tree(None, psys=None, cpu="psys"))
    assert report["total"] == {"energy_j": 10, "mean_w": 1}
    assert "psys shows less" in report["warnings"][0]


def test_shunt_of_one_machine_is_not_added_to_the_cpu_of_another(reader):
    packets = steady({"cpu": 1}) + tree(cpu=None) + steady({"wall": 3}, machine=5)
    assert reader.report(packets)["total"] is None


def test_unknown_energy_and_mean_are_null(reader):
    report = reader.report(steady({"cpu": 1}) + [rails(105 * S, {1: 5}, {1: "once"})])
    assert [rail["energy_j"] for rail in report["rails"]] == [10, None]
    assert left_out(report) == {"once": "no_readings"}
    ends = [rails(t * S, {1: 5}, {1: "blind"}) for t in (100, 110)]
    report = reader.report(steady({"cpu": 1}) + ends + [gap("blind", 100)])
    assert (report["rails"][1]["energy_j"], report["rails"][1]["mean_w"]) == (None, None)
    assert left_out(report) == {"blind": "no_readings"} and report["total_parts"]["partial"]


def test_stat_says_what_its_total_holds(agent, sysfs):
    sysfs.meter("cpu", 1_000_000)
    zone(sysfs, 0, "package-0", 10**9).chmod(0)
    words = ["-n", 2, "--", "sleep", 0.05]
    assert "The total is partial" in agent.run("stat", *words, wrapper=WITHOUT_PRIVILEGE).out
    result = json.loads(agent.run("stat", "--json", *words, wrapper=WITHOUT_PRIVILEGE).out)
    assert result["total_parts"]["rails"] == ["cpu"] and result["total_parts"]["partial"]


@pytest.mark.parametrize(
    "vendor, kind, name",
    [("0002", AMD, "one-core"), ("0009", AMD, "one-core"), (None, AMD, "one-core")]
    + [("0000", AMD, "core"), (None, INTEL, "core")],
    ids=["AMD", "Hygon", "AMD by its unit", "Intel with AMD's unit", "Intel"],
)
def test_core_is_one_core_on_amd(agent, sysfs, vendor, kind, name):
    set_vendor(sysfs, vendor)
    zone(sysfs, 0, "package-0", 10**9, kind)
    zone(sysfs, "0:0", "core", 10**8, kind)
    assert list(agent.rails()) == ["package-0", name]
    assert list(agent.rails("--rails", "core")) == [name]


def test_old_name_of_one_core_keeps_working(agent, reader, sysfs):
    set_vendor(sysfs, "0002")
    for n in range(2):
        zone(sysfs, n, f"package-{n}", 10**9 + n, AMD)
        zone(sysfs, f"{n}:0", "core", 10**8 + n, AMD)
    agent.config.write_text(
        "[rail core@package-0]\nsubsystem = old\n[rail one-core@package-0]\nname = first\n"
    )
    assert agent.rails()["first"]["subsystem"] == "old"
    trace = agent.record(duration="50ms")
    assert list(reader.joules(trace.path, "--rails", "core@package-1")) == ["one-core@package-1"]


def test_container_that_hides_the_zones_is_told_why(agent, sysfs):
    zone(sysfs, 0, "package-0", 10**9)
    zone(sysfs, "0:0", "core", 10**8)
    mask = 'mount -t tmpfs -o ro none "$1/devices/virtual/powercap" && shift && exec "$@"'
    listing = agent.listing(wrapper=["unshare", "-m", "sh", "-c", mask, "sh", sysfs.root])
    assert listing["rails"] == [] and len(listing["skipped"]) == 2
    for skipped in listing["skipped"]:
        assert "container" in skipped["reason"] and "--security-opt" in skipped["reason"]


class Metrics:
    """A daemon that writes the metrics file every second."""

    def __init__(self, agent, *flags, **more):
        self.agent, self.page = agent, agent.folder / "textfiles/railtrace.prom"
        self.page.parent.mkdir()
        self.configure("")
        self.daemon = agent.start("daemon", *flags, **more)
        self.text = ""

    def configure(self, more):
        self.agent.config.write_text(f"[metrics]\nfile = {self.page}\nperiod = 1s\n{more}")

    def next(self):
        """Waits for a new page, and gives its values by metric and rail."""
        self.text = wait_for(
            lambda: self.page.exists() and (text := self.page.read_text()) != self.text and text,
            "new metrics",
        )
        samples = [sample for family in parse(self.text) for sample in family.samples]
        self.info = {s.labels["rail"]: s.labels for s in samples if s.name.endswith("rail_info")}
        self.values = {(s.name, s.labels.get("rail")): s.value for s in samples}
        return self.values

    def wait_for_energy(self, rail):
        wait_for(lambda: self.next() and self.joules(rail), f"energy on {rail}")

    def joules(self, rail):
        return self.values["railtrace_energy_joules_total", rail]

    @property
    def total(self):
        return self.values.get((TOTAL, None))

    @property
    def parts(self):
        return [rail for rail in self.info if self.values["railtrace_rail_counted", rail]]


def test_metrics_of_a_laptop_are_marked_as_overlapping(agent, sysfs, live, folder, processes):
    battery(sysfs, 0, 15)
    zone(sysfs, 0, "package-0", counter(live, 8).path)
    metrics = Metrics(agent)
    metrics.wait_for_energy("package-0")
    assert (metrics.total, metrics.parts) == (None, [])
    assert [labels.get("may_overlap") for labels in metrics.info.values()] == ["true", "true"]
    Prometheus(folder, processes).check(metrics.page)


def test_metrics_total_of_an_idle_battery_is_partial(agent, sysfs):
    battery(sysfs, 0, 0)
    metrics = Metrics(agent)
    assert (metrics.next()["railtrace_total_partial", None], metrics.total) == (1, 0)


def test_metrics_of_chosen_rails_have_a_total(agent, sysfs, live, folder, processes):
    for n, (place, name, watts) in enumerate([(0, "package-0", 8), ("0:0", "core", 5)]):
        zone(sysfs, place, name, counter(live, watts, (n + 1) * START_UJ).path)
    zone(sysfs, 1, "psys", counter(live, 20, 0).path)
    metrics = Metrics(agent, "--rails", "package-0,core")
    exporter = Prometheus(folder, processes)
    metrics.wait_for_energy("package-0")
    assert {rail: labels["parent"] for rail, labels in metrics.info.items()} == {
        "package-0": "",
        "core": "package-0",
    }
    assert metrics.parts == ["package-0"]
    scraped = wait_for(lambda: (found := exporter.scrape()).get((TOTAL, None)) and found, "a total")
    assert scraped[TOTAL, None] == scraped["railtrace_energy_joules_total", "package-0"]
    assert scraped["railtrace_total_partial", None] == 0
    exporter.check(metrics.page)


def test_metrics_total_neither_falls_nor_jumps_when_the_choice_changes(agent, sysfs):
    sysfs.meter("big", 100_000_000)
    sysfs.meter("small", 1_000_000)
    metrics = Metrics(agent)
    metrics.next()
    assert metrics.total == approx(metrics.joules("big") + metrics.joules("small"))
    for rule, parts in [("small", ["small"]), ("*", ["big", "small"])]:
        metrics.configure(f"[sampling]\nrails = {rule}\n")
        metrics.daemon.send_signal(signal.SIGHUP)
        for _ in range(10):
            before = metrics.total
            metrics.next()
            assert metrics.total >= before
            if metrics.parts == parts:
                break
        assert metrics.parts == parts
    assert metrics.total <= metrics.joules("big") + metrics.joules("small") + 1e-6


def test_metrics_total_counts_nothing_twice_when_a_parent_catches_up(agent, sysfs, live):
    psys = live.new().text(START_UJ)
    zone(sysfs, 0, "package-0", counter(live, 8, 2 * START_UJ).path)
    zone(sysfs, 1, "psys", psys.path)
    metrics = Metrics(agent)
    metrics.wait_for_energy("package-0")
    assert metrics.parts == ["package-0"] and metrics.values["railtrace_total_partial", None]
    assert metrics.total == metrics.joules("package-0") > 0
    psys.text(START_UJ + 200 * 10**6)
    metrics.wait_for_energy("psys")
    assert metrics.parts == ["psys"] and metrics.total == approx(200)
