# SPDX-License-Identifier: Apache-2.0
"""`report --html`, in real Chromium, and where a test takes `each_page` in Firefox too."""

import json
import math
import random
import re
from dataclasses import replace
from itertools import accumulate

import pytest
from fixtures import synthetic
from fixtures.awkward_rails import awkward_rails
from fixtures.awkward_text import TEXTS, shown as escaped
from fixtures.browsers import phone_screen, start_chromium, start_firefox
from fixtures.importer import Importer
from fixtures.stacks import SampledMachine
from fixtures.system import RAILTRACE, wait_for
from fixtures.system_trace import Machine
from fixtures.trace import message_class
from pytest import approx
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

# They share one worker, so that each browser starts once.
pytestmark = pytest.mark.xdist_group("browsers")

MS = 1_000_000
# Past what JavaScript can count in nanoseconds.
START_NS = 200 * 86_400 * 10**9 + 1
BEGIN, END, INSTANT = 1, 2, 3
HOSTILE = [
    "</script><b>",
    "<img src=x onerror=alert(1)>",
    "<!--<script>",
    "__proto__",
    *map(TEXTS.get, ("quotes", "escape sequence", "C1 control", "direction", "not in XML")),
]

# For each column of a plot's canvas, the height of the highest pixel of that colour, from 0 to 1.
HEIGHTS = """
const [place, color] = arguments;
const { graph } = plots.all[place];
const { x, y, w, h } = graph.getArea();
const copy = new OffscreenCanvas(w, h).getContext("2d");
copy.drawImage(graph.hidden_, -x, -y);
const { data, width } = copy.getImageData(0, 0, w, h);
const wanted = getComputedStyle(document.body).getPropertyValue(`--${color}`)
  .match(/\\w\\w/g).map((hex) => parseInt(hex, 16));
const heights = Array(width).fill(null);
for (let i = 0; i < data.length; i += 4)
  if (data[i + 3] > 80 && wanted.every((value, j) => Math.abs(data[i + j] - value) < 30))
    heights[(i / 4) % width] ??= 1 - Math.floor(i / 4 / width) / h;
return heights;
"""


class Sketch:
    """A trace made with Google's protobuf library. Times are in milliseconds from its start."""

    def __init__(self):
        self.trace = message_class("Trace")()
        self.rail_count = self.region_count = 0

    def packet(self, ms):
        return self.trace.packet.add(
            timestamp=START_NS + ms * MS, timestamp_clock_id=6, trusted_packet_sequence_id=2
        )

    def event(self, ms, kind, category, name, /, **values):
        event = self.packet(ms).track_event
        event.type, event.name, event.track_uuid = kind, name, 1
        event.categories.append(category)
        for key, value in values.items():
            field = "uint" if key in ("id", "session_uuid") else type(value).__name__
            field = field.replace("str", "string").replace("float", "double")
            event.debug_annotations.add(name=key, **{f"{field}_value": value})

    def rail(self, name, watts, **description):
        """`watts` has the power in each millisecond, or None in a gap."""
        index, self.rail_count = self.rail_count, self.rail_count + 1
        own = {"rail": name, "session_uuid": 7}
        energies = accumulate((round((power or 0) * 1000) for power in watts), initial=0)
        for ms, energy in enumerate(energies):
            before, after = watts[ms - 1] if ms else 0, watts[ms] if ms < len(watts) else None
            if before is None and after is None:
                continue
            rails = self.packet(ms).power_rails
            rails.session_uuid = 7
            if not ms:
                rails.rail_descriptor.add(index=index, rail_name=name)
            rails.energy_data.add(index=index, energy=energy)
            if after is None and ms < len(watts):
                gap = own | {"cause": "no_data", "start_ns": START_NS + ms * MS}
                self.event(ms, BEGIN, "railtrace", "gap", **gap)
        self.event(0, INSTANT, "railtrace", "rail", method="counter", **own, **description)
        return self

    def region(self, name, start_ms, end_ms, **more):
        self.region_count += 1
        for kind, ms in [(BEGIN, start_ms), (END, end_ms)]:
            if ms is not None:
                self.event(ms, kind, "railtrace.mark", name, id=self.region_count, **more)
        return self

    def save(self, path):
        path.write_bytes(self.trace.SerializeToString())
        return path


class Page:
    def __init__(self, browser, folder, processes):
        self.browser, self.folder, self.processes = browser, folder, processes
        self.path = folder / "report.html"
        self.run = browser.execute_script

    def open(self, trace, *flags):
        path = trace.save(self.folder / "trace") if isinstance(trace, Sketch) else trace
        self.processes.start(RAILTRACE, "report", path, "--html", self.path, *flags).finish()
        assert self.path.stat().st_size < 5e6
        self.browser.get(self.path.as_uri())
        self.run("window.errors = []; addEventListener('error', (e) => errors.push(e.message))")
        self.wait_for_plot(0)

    def wait_for_plot(self, place):
        wait_for(lambda: self.run(f"return !!plots.all[{place}].graph"), "a plot")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def column(self, table, title):
        place = self.texts(f"#{table} th").index(title) + 1
        return self.texts(f"#{table} tbody td:nth-child({place})")

    def sort(self, table, title):
        place = self.texts(f"#{table} th").index(title) + 1
        self.find(f"#{table} th:nth-child({place}) button").click()

    def heights(self, place, color):
        return self.run(HEIGHTS, place, color)

    @property
    def ranges(self):
        return self.run("return plots.opened.map((plot) => plot.graph.xAxisRange())")

    def mouse_at(self, share):
        """Actions that begin at that share of the first plot's width."""
        box = self.run(
            "const { x, y } = plots.all[0].area.getBoundingClientRect();"
            "const area = plots.all[0].graph.getArea(); return [x + area.x, y + 40, area.w]"
        )
        actions = webdriver.ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(box[0] + share * box[2]), box[1])
        return actions, box[2]

    def drag(self, start, end):
        actions, width = self.mouse_at(start)
        actions.click_and_hold().move_by_offset(round((end - start) * width), 0).release().perform()

    def touch(self, *fingers):
        """Each finger moves between two shares of the first plot's width, and perhaps down."""
        x, y, width = self.run(
            "const { area, graph } = plots.all[0]; area.scrollIntoView({ block: 'center' });"
            "const { x, y } = area.getBoundingClientRect();"
            "return [x + graph.getArea().x, y + 40, graph.getArea().w]"
        )

        def path(start, end, down=0):
            first, *rest = (
                {"type": "pointerMove", "duration": 0}
                | {"x": round(x + (start + (end - start) * i / 3) * width)}
                | {"y": round(y + down * i / 3)}
                for i in range(4)
            )
            press, lift = ({"type": f"pointer{way}", "button": 0} for way in ["Down", "Up"])
            return [first, press, *rest, lift]

        pointer = {"type": "pointer", "parameters": {"pointerType": "touch"}}
        sources = [
            pointer | {"id": f"finger{i}", "actions": path(*finger)}
            for i, finger in enumerate(fingers)
        ]
        self.browser.execute("actions", {"actions": sources})

    def press(self, *keys, holding=None):
        actions = webdriver.ActionChains(self.browser, duration=0)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(40):
            self.press(Keys.TAB)
            if self.run("return document.activeElement.matches(arguments[0])", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    @property
    def stretch(self):
        return self.run("return [...document.querySelectorAll('label input')].map((e) => e.value)")

    def stretch_rows(self):
        """For each rail and the total, the cells of the stretch's table by their titles."""
        titles, *rows = self.run(
            "return [...document.querySelectorAll('#stretch tr')]"
            ".map((row) => [...row.children].map((cell) => cell.textContent))"
        )
        return {row[0]: dict(zip(titles, row)) for row in rows}

    def type_stretch(self, start, end):
        script = (
            "document.querySelectorAll('label input').forEach((input, i) => Object.assign("
            "input, { value: arguments[i] }).dispatchEvent(new Event('change')))"
        )
        self.run(script, start, end)


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with start_firefox(tmp_path_factory.mktemp("firefox")) as driver:
        yield driver


@pytest.fixture
def page(chromium, folder, processes):
    yield Page(chromium, folder, processes)
    # A request for anything would break the page's policy, and so be logged too.
    assert chromium.get_log("browser") == []


@pytest.fixture
def firefox_page(firefox, folder, processes):
    yield Page(firefox, folder, processes)
    assert firefox.execute_script("return errors") == []


@pytest.fixture(params=["page", "firefox_page"], ids=["chromium", "firefox"])
def each_page(request):
    return request.getfixturevalue(request.param)


def part(heights, start, end):
    return heights[round(start * len(heights)) : round(end * len(heights))]


def board():
    """One second, in which the CPU goes from 1 W to 3 W."""
    sketch = Sketch().rail("cpu", [1] * 500 + [3] * 500, parent="board")
    return sketch.rail("board", [10] * 1000).rail("radio", [0.02] * 1000, parent="board")


def test_says_what_a_partial_total_holds_and_leaves_out(page):
    sketch = Sketch().rail("psys", [0] * 100, scope="system")
    sketch.rail("<b>cpu", [24] * 100, scope="component", parent="psys")
    page.open(sketch)
    assert (page.texts("#headline dt")[0], page.texts("#headline dd")[1]) == (
        "Partial total",
        "24.00 W",
    )
    assert page.find("#total-parts").text == (
        "The total includes <b>cpu. It leaves out psys (never moved)."
    )


def test_draws_each_rail_and_lists_its_figures(each_page):
    page = each_page
    page.open(board())
    assert page.texts("figure .name") == page.column("rails", "Rail") == ["board", "cpu", "radio"]
    assert page.column("rails", "Energy") == ["10.00 J", "2.000 J", "20.00 mJ"]
    assert page.column("rails", "Peak") == ["10.00 W", "3.000 W", "20.00 mW"]
    assert page.column("rails", "Share") == ["100.0%", "20.0%", "0.2%"]
    assert page.texts("dd") == ["10.00 J", "10.00 W", "1.000 s", "3,003"]
    line = page.heights(1, "line")
    for start, end, watts in [(0.01, 0.49, 1), (0.51, 0.99, 3)]:
        assert all(height == approx(watts / 3.3, abs=0.03) for height in part(line, start, end))
    assert not page.find("#simulated").is_displayed()
    assert "Permission is hereby granted" in page.texts("#license")[0]


def test_zoom_and_pan_move_all_plots(each_page):
    page = each_page
    page.open(board())
    page.drag(0.2, 0.4)
    assert page.ranges == [approx([0.2, 0.4], abs=0.005)] * 3
    actions, width = page.mouse_at(0.75)
    actions.key_down(Keys.SHIFT).click_and_hold().move_by_offset(-width // 2, 0).release()
    actions.key_up(Keys.SHIFT).perform()
    assert page.ranges == [approx([0.3, 0.5], abs=0.005)] * 3
    page.mouse_at(0.5)[0].double_click().perform()
    assert page.ranges == [[0, 1]] * 3
    page.find("#zoom-in").click()
    assert page.ranges == [[0.25, 0.75]] * 3


def test_tables_sort_by_value_and_not_by_text(page):
    page.open(board().rail("unread", [], parent="board"))
    tree = page.column("rails", "Rail")
    for expected in ["board cpu radio unread", "radio cpu board unread", " ".join(tree)]:
        page.sort("rails", "Energy")
        assert page.column("rails", "Rail") == expected.split()


def test_peak_and_dip_of_one_sample_survive_thinning(page):
    watts = [2] * 200_000
    watts[50_003], watts[150_007] = 40, 0
    page.open(Sketch().rail("cpu", watts))
    pieces = page.run("return plots.all[0].series.pieces.map((piece) => piece.joules)")
    assert len(pieces) <= 20_000
    assert sum(pieces) == approx(sum(watts) / 1000, abs=1e-4)
    assert max(filter(None, part(page.heights(0, "band"), 0.24, 0.26))) == approx(1 / 1.1, abs=0.04)
    for share, reading in [(0.25, "2.000 W to 40.00 W"), (0.75, "0 W to 2.000 W")]:
        page.mouse_at(share)[0].perform()
        assert page.texts("output")[0].startswith(reading)


@pytest.mark.parametrize("scale", [1, 100])
def test_gaps_are_hatched_and_never_drawn_across(page, scale):
    watts = [power for power in [1, None, 2, None] for _ in range(250 * scale)]
    page.open(Sketch().rail("a", watts).rail("b", [1] * len(watts), parent="a"))
    line, hatching = page.heights(0, "line"), page.heights(0, "gap")
    for start, gap in [(0, False), (0.25, True), (0.5, False), (0.75, True)]:
        assert {height is None for height in part(line, start + 0.01, start + 0.24)} == {gap}
        assert {height is None for height in part(hatching, start + 0.01, start + 0.24)} != {gap}
    assert page.column("rails", "Gaps") == ["2", "0"]
    assert any("gap" in warning for warning in page.texts("#warnings li"))


def test_gaps_too_many_to_place_still_break_the_line(page):
    page.open(Sketch().rail("a", [1, 1, 1, None] * 30_000 + [1] * 120_000))
    assert page.run("return plots.all[0].series.pieces.length") <= 20_000
    drawn = page.run("return plots.all[0].series.pieces.filter((p) => !p.gap && p.start < 119.9e9)")
    assert max((piece["length"] for piece in drawn), default=0) <= 3 * MS


def test_regions_are_shaded_named_and_added_up(page):
    sketch = board().region("load", 100, 600, set="job").region("load", 400, 700, set="job")
    page.open(sketch.region("tail", 900, None))
    Select(page.find("#region-rail")).select_by_visible_text("cpu")
    assert page.column("regions", "Energy") == ["700.0 mJ", "700.0 mJ", "300.0 mJ"]
    assert page.column("regions", "Notes") == ["", "", "no end"]
    assert page.column("names", "Energy") == ["1.400 J", "–"]
    assert (page.column("sets", "Set"), page.column("sets", "Notes")) == (
        ["job"],
        ["regions overlap"],
    )
    opacity = (
        "const { graph } = plots.all[0], copy = new OffscreenCanvas(1, 1).getContext('2d');"
        "copy.drawImage(graph.hidden_, -Math.round(graph.toDomXCoord(arguments[0])), -20);"
        "return copy.getImageData(0, 0, 1, 1).data[3]"
    )
    assert page.run(opacity, 0.8) < page.run(opacity, 0.2) < page.run(opacity, 0.5)

    written = page.run(
        "const calls = [], context = plots.timeline.canvas.getContext('2d');"
        "context.fillText = (text, x, y) => calls.push([text, y]); plots.show(plots.whole);"
        "return calls"
    )
    assert len({y for text, y in written if text == "load"}) == 2
    page.find("#regions tbody button").click()
    assert page.ranges == [approx([0.05, 0.65])] * 3
    assert page.stretch == ["0.1", "0.6"]
    assert page.stretch_rows()["cpu"]["Energy"] == "700.0 mJ"


def test_regions_with_items_have_joules_per_item(page, reader):
    counted = [synthetic.mark(BEGIN, 101, "frames", id=1), synthetic.mark(END, 104, id=1, items=12)]
    other = synthetic.region(2, "idle", 105, 106)
    page.open(reader.save(synthetic.steady({"gpu": 2}) + counted + other))
    assert page.column("regions", "Items") == ["12", ""]
    assert page.column("regions", "Per item") == ["500.0 mJ", ""]


def test_timing_and_clocks_are_listed(page):
    sketch = Sketch().rail("far", [1] * 50, time_uncertainty_ns=MS // 4).rail("old", [1] * 50)

    def note(ms, title, **values):
        sketch.event(ms, INSTANT, "railtrace", title, clock_uuid=5, **values)

    note(0, "clock", name="<b>acme", ticks_per_second=1e9, max_drift_ppm=500.0)
    note(0, "clock_reading", way="ask", least_latency_ns=MS, greatest_latency_ns=5 * MS)
    for ms, gain_ms in [(0, 0), (10_000, 1)]:
        time_ns = START_NS + ms * MS
        ticks = time_ns + (3000 + gain_ms) * MS
        note(ms, "sync", ticks=ticks, earliest_ns=time_ns - 5000, latest_ns=time_ns + 5000)
    page.open(sketch)
    assert page.column("rails", "Time error") == ["250.0 µs", "–"]
    cells = page.texts("#clocks td")
    assert cells[:2] == ["<b>acme", "-3.001000 s"]
    assert cells[3:] == ["+100.0 ± 1.0 ppm", "2", "0", "ask 1.000 ms to 5.000 ms"]


def test_span_and_rails_are_those_of_the_report(page):
    page.open(board().region("all", 0, 1000), "--from", "400ms", "--to", "600ms", "--rails", "cpu")
    assert page.ranges == [approx([0.4, 0.6])]
    assert page.column("rails", "Energy") == page.column("regions", "Energy") == ["400.0 mJ"]
    assert page.column("regions", "Notes") == ["cut by the span"]


def test_names_stay_text(each_page):
    page = each_page
    sketch = Sketch()
    for place, name in enumerate(HOSTILE):
        sketch.rail(name, [1, None, 1] * 4).region(name, place, 10, set=name)
        sketch.event(place, INSTANT, "railtrace.mark", name)
    page.open(sketch.save(page.folder / "<b>.pftrace"))
    page.mouse_at(0.1)[0].perform()
    shown = sorted(map(escaped, HOSTILE))
    assert sorted(page.texts("figure .name")) == shown
    assert sorted(page.texts("option")[1:]) == shown
    for table in ["rails", "regions", "sets", "names", "marks"]:
        assert sorted(page.texts(f"#{table} tbody td:first-child")) == shown
    assert any("</script><b>" in warning for warning in page.texts("#warnings li"))
    assert page.texts("#file") == ["<b>.pftrace"]
    page.find("#zoom-in").click()
    assert sorted(page.stretch_rows()) == sorted([*shown, "total"])
    assert page.texts("b, img") == []


def test_300_rails_are_plotted_as_they_come_into_view(page):
    sketch = Sketch()
    for number in range(300):
        sketch.rail(f"rail{number:03}", [1 + (ms * 7 + number) % 13 / 7 for ms in range(600)])
    page.open(sketch)
    page.find("#zoom-in").click()
    page.run("plots.all[299].node.scrollIntoView()")
    page.wait_for_plot(299)
    assert 0 < len(page.ranges) < 20
    assert page.ranges[-1] == approx([0.15, 0.45])
    assert all(page.heights(299, "band")[5:-5])


def test_10000_regions_are_all_sorted_but_shown_by_the_page(page):
    sketch = Sketch()
    for number in range(20):
        sketch.rail(f"rail{number}", [1.237] * 11_000)
    for number in range(10_000):
        sketch.region(f"step {number}", number, number + (500 if number == 7777 else 3))
    page.open(sketch)
    assert "of 20 rails fit" in page.find("#rails-left-out").text
    page.sort("regions", "Energy")
    assert page.column("regions", "Region")[0] == "step 7777"
    assert len(page.column("regions", "Region")) == 100
    page.find("#regions input").send_keys("step 9999")
    assert page.column("regions", "Region") == ["step 9999"]


def test_recording_is_labelled_as_simulated_in_light_and_dark(page, agent):
    page.open(agent.record("--sim").path)
    assert page.find("#simulated").text == "Simulated data"
    colors = set()
    for scheme in ["dark", "light"]:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        colors.add(page.run("return themeColor('line')"))
        wait_for(lambda: any(page.heights(0, "line")), "the line in its new colour")
    assert len(colors) == 2


def test_trace_of_one_sample_has_a_page(page):
    page.open(Sketch().rail("cpu", []))
    assert page.column("rails", "Energy") == ["–"]


def test_failure_spares_older_files(folder, processes):
    trace, out = board().save(folder / "trace"), folder / "report.html"
    out.write_text("older")
    report = [RAILTRACE, "report", trace, "--html"]
    assert str(out) in processes.start("prlimit", "--fsize=50000", *report, out).finish(1).err
    assert "the trace itself" in processes.start(*report, trace).finish(2).err
    assert (out.read_text(), list(folder.glob(".railtrace-*"))) == ("older", [])

    both = processes.start(*report, out, "--json").finish()
    assert json.loads(both.out)["total"]["energy_j"] == 10
    assert processes.start(*report, "-").finish().out == out.read_text()


def sampled_machine(names):
    """`names[0]` calls the others, of which the first spends 6 J and each further one 0.3 J."""
    machine = SampledMachine(seconds=2)
    app = machine.task(names[0], 0)
    machine.run(machine.stack(app, names[:2], 12), 0.1, 0.6)
    for i, name in enumerate(names[2:]):
        machine.run(machine.stack(app, [names[0], name], 3), 0.7 + i / 8, 0.8 + i / 8)
    return machine


@pytest.mark.parametrize("by", ["process", "thread", "cgroup"])
def test_table_of_who_spent_each_rail(page, reader, by):
    machine = Machine(seconds=2)
    machine.run(machine.task(HOSTILE[0], 12, cgroup=HOSTILE[0]), 0.5, 1)
    second = replace(machine, idle_w=3).rail("other", uuid=8)
    page.open(reader.save(machine.packets() + second), "--by", by, "--rails", "*")
    assert page.column("spenders", by.title()) == [HOSTILE[0], "(idle)", "(unknown)"]
    assert page.column("spenders", "Energy") == ["6.000 J", "4.000 J", "0 J"]
    assert page.column("spenders", "Share") == ["60.0%", "40.0%", "0.0%"]
    assert "(model: " in page.find("#spenders-model").text
    Select(page.find("#spenders-rail")).select_by_visible_text("other")
    assert page.column("spenders", "Energy") == ["6.000 J", "6.000 J", "0 J"]
    assert not page.find("#flame").is_displayed()


def test_flame_graph_by_mouse_and_keyboard(each_page, reader):
    page = each_page
    machine = sampled_machine(["main", "big", "a1", "a2"])
    page.open(reader.save(machine.packets()), "--by", "function")

    def widths():
        script = "return [...arguments[0].children].map((b) => [b.textContent, b.offsetWidth])"
        boxes = dict(page.run(script, page.find("#flame-boxes")))
        return {name: width / boxes["all"] for name, width in boxes.items()}

    def press(*keys):
        webdriver.ActionChains(page.browser).send_keys(*keys).perform()
        return page.browser.switch_to.active_element.accessible_name

    joules = {"all": 10.6, "main": 6.6, "[idle]": 4, "big": 6, "a1": 0.3, "a2": 0.3}
    assert widths() == approx({name: j / 10.6 for name, j in joules.items()}, abs=0.002)
    page.find("#flame-search").send_keys("A1")
    assert page.texts("#flame .match") == ["a1"]
    assert page.find("#flame-matches").text == "Matches: 300.0 mJ (2.8%)"
    assert press(Keys.TAB, Keys.TAB) == "all: 10.60 J (100.0%)"
    assert press(Keys.DOWN, Keys.RIGHT) == "[idle]: 4.000 J (37.7%)"
    assert press(Keys.LEFT, Keys.DOWN, Keys.DOWN, Keys.ENTER) == "big: 6.000 J (56.6%)"
    assert page.find("#flame-status").text == "big: 6.000 J (56.6%)"
    assert widths() == {"all": 1, "main": 1, "big": 1}
    assert press(Keys.UP).startswith("main") and press(Keys.ESCAPE).startswith("all")
    page.find("#flame [title^='[idle]']").click()
    assert widths() == {"all": 1, "[idle]": 1}


def test_function_names_stay_text(page, reader):
    page.open(reader.save(sampled_machine(HOSTILE).packets()), "--by", "function")
    shown = [*map(escaped, HOSTILE)]
    assert set(page.texts("#flame-boxes button")) == {"all", "[idle]", *shown}
    assert set(page.column("spenders", "Function")) == {"(idle)", "(unknown)", *shown[1:]}
    assert page.texts("section b, section img") == []


PREFIXES = {"k": 1e3, "": 1, "m": 1e-3, "µ": 1e-6, "n": 1e-9, "p": 1e-12}


def amounts_in(text):
    """A number without a unit has that of the next one."""
    found = re.findall(r"([\d.]+(?:e-\d+)?)(?: ([kmµnp]?)([JW]))?", text)
    return [float(n) * PREFIXES[prefix if unit else found[-1][1]] for n, prefix, unit in found]


def shown_bounds(text):
    low, high, *_ = *(amounts_in(text) or [0]), math.inf
    return low * (1 - 1e-12), high * (1 + 1e-12)


def assert_stretch_holds_report(page, reader, trace, *, exact):
    """With `exact`, the page has every sample, and so must give the report's own figures."""
    flags = page.texts("#stretch-flags")[0].split()[1:]
    rows = page.stretch_rows()
    for rail in reader.report(trace, *flags)["rails"]:
        if not (row := rows.get(rail["name"])):
            continue
        where = (flags, row, rail)
        for title, key in [("Energy", "energy_j"), ("Mean", "mean_w"), ("Peak", "peak_w")]:
            low, high = shown_bounds(row[f"{title} bounds"])
            if rail[key] is None:
                assert row[title] == "–", where
                continue
            assert low <= rail[key] <= high, where
            if exact and rail["mean_w"] is not None and row[title] != "–":
                assert amounts_in(row[title]) == [approx(rail[key], rel=6e-4, abs=1e-15)], where
        low, high = shown_bounds(row["Energy bounds"])
        bounds = [rail["bounds_j"][0], rail["bounds_j"][1] or math.inf]
        assert low <= bounds[0] and bounds[1] <= high, where
        if exact and rail["energy_j"] is not None:
            rounding_j = 1e-4 * (rail["energy_j"] or 1)
            assert [low, high] == approx(bounds, rel=2e-3, abs=rounding_j), where
            assert not rail["gap_cause"] or f"gap: {rail['gap_cause']}" in row["Notes"], where


def test_dragging_gives_each_rails_figures_with_bounds(each_page, reader):
    page = each_page
    trace = reader.save(awkward_rails(1000, seed=1))
    page.open(trace)
    for start, end in [(0.15, 0.55), (0.9, 0.1)]:
        page.drag(start, end)
        assert_stretch_holds_report(page, reader, trace, exact=True)
    assert [float(edge) for edge in page.stretch] == approx([1.9, 5.1], abs=0.03)


def test_figures_of_a_stretch_are_those_of_arithmetic(page):
    page.open(board().rail("off", [1] * 300 + [None] * 400 + [1] * 300, parent="board"))
    page.type_stretch("400ms", "0.6")
    rows = page.stretch_rows()
    titles = ["Energy", "Mean", "Peak"]
    assert [rows["cpu"][title] for title in titles] == ["400.0 mJ", "2.000 W", "3.000 W"]
    assert [rows["total"][title] for title in titles] == ["2.000 J", "10.00 W", ""]
    assert list(rows["off"].values()) == ["off", *"–" * 6, "gap: no_data"]
    assert page.texts("figure:nth-of-type(2) .value") == ["400.0 mJ", "2.000 W", "3.000 W"]
    assert page.texts("figure:nth-of-type(2) small")[0] == rows["cpu"]["Energy bounds"]
    page.type_stretch("soon", "0.6")
    assert page.run("return plots.stretch") == [0.4, 0.6]


def random_stretches(seconds, count):
    """Long and short ones. Some edges are at a sample, and some at the trace's ends."""
    chance = random.Random(count)
    yield from [("0", "0.0004"), ("0", f"{seconds}"), (f"{seconds - 0.5}", f"{seconds}")]
    for _ in range(count):
        length = seconds * chance.choice([0.002, 0.02, 0.2, 0.8]) * chance.uniform(0.5, 1)
        start, digits = chance.uniform(0, seconds - length), chance.choice([2, 6])
        yield f"{start:.{digits}f}", f"{start + length + 0.01:.{digits}f}"


@pytest.mark.parametrize("other_rails", [0, 1000])
def test_bounds_of_any_stretch_hold_the_report(page, reader, other_rails):
    """The other rails leave room for only about 100 pieces of each rail."""
    packets = awkward_rails(2000, seed=2)
    alone = reader.save(packets)
    for uuid in range(100, 100 + other_rails // 250):
        packets += synthetic.steady({f"z{uuid}.{i}": 1 for i in range(250)}, 1, uuid=uuid)
    page.open(reader.save(packets))
    for start, end in random_stretches(20, 6 if other_rails else 14):
        page.type_stretch(start, end)
        assert_stretch_holds_report(page, reader, alone, exact=not other_rails)


def test_bounds_on_a_long_trace_stay_narrow_where_the_power_is_steady(page, reader):
    watts = [2] * 60_000
    watts[30_001] = 40
    trace = Sketch().rail("cpu", watts).save(page.folder / "long")
    page.open(trace)
    page.type_stretch("10.0005", "10.0505")
    assert shown_bounds(page.stretch_rows()["cpu"]["Energy bounds"]) == approx((0.1, 0.1), rel=0.05)
    page.type_stretch("29.99", "30.0015")
    assert "samples thinned" in page.stretch_rows()["cpu"]["Notes"]
    assert_stretch_holds_report(page, reader, trace, exact=False)


def test_page_of_a_span_has_the_bounds_at_its_ends(page, reader):
    trace = reader.save(awkward_rails(1000, seed=3))
    page.open(trace, "--from", "3.304", "--to", "5.5")
    page.find("#zoom-reset").click()
    assert page.stretch == ["3.304", "5.5"]
    assert_stretch_holds_report(page, reader, trace, exact=True)


def test_cause_of_a_gap_stands_where_it_is_drawn(each_page):
    page = each_page
    sketch = Sketch().rail("a", [1] * 250 + [None] * 250 + [1] * 500)
    gap = {"rail": "a", "session_uuid": 7, "cause": HOSTILE[0], "start_ns": START_NS + 800 * MS}
    sketch.event(800, BEGIN, "railtrace", "gap", **gap)
    page.open(sketch)
    labels = page.run(
        "return [...document.querySelectorAll('.gap-labels span')]"
        ".map((label) => [label.textContent, plots.all[0].graph.toDataXCoord(label.offsetLeft)])"
    )
    assert dict(labels) == approx({"gap: no_data": 0.25, f"gap: {HOSTILE[0]}": 0.8}, abs=0.003)
    page.mouse_at(0.4)[0].perform()
    assert page.texts("output")[0].startswith("gap: no_data at 0.4")


def test_all_works_by_keyboard(each_page):
    page = each_page
    page.open(board().region("first", 100, 200).region("second", 700, 900))
    page.tab_to("#stretch-from")
    page.press("200ms", Keys.TAB, "0.7", Keys.ENTER)
    assert page.ranges == [approx([0.2, 0.7])] * 3
    page.tab_to("#plots")
    page.press(Keys.ESCAPE, Keys.HOME, Keys.RIGHT * 20)
    assert page.texts("output")[1].startswith("1.000 W at 0.400")
    page.press(Keys.RIGHT * 10, holding=Keys.SHIFT)
    assert (page.stretch, page.ranges) == (["0.4", "0.6"], [[0, 1]] * 3)
    assert page.stretch_rows()["cpu"]["Energy"] == "400.0 mJ"
    page.press(Keys.ENTER, "+")
    assert page.stretch == ["0.5", "0.6"]
    page.press(Keys.RIGHT * 5, "-")
    assert page.stretch == ["0.41", "0.61"]

    page.tab_to("#regions tbody button")
    page.press(Keys.DOWN, Keys.ENTER)
    assert page.stretch == ["0.7", "0.9"]
    assert page.run("return document.activeElement.id") == "plots"


def test_fits_a_phone_and_zooms_by_touch(each_page):
    page = each_page
    long_name = "W" * 200
    sketch = board().rail(long_name, [1, None] * 500, parent="board")
    with phone_screen(page.browser, 360, 740):
        page.open(sketch.region(long_name, 100, 200, set=long_name))
        page.touch((0.4, 0.1), (0.6, 0.9))
        assert page.ranges[0] == approx([0.375, 0.625], abs=0.01)
        page.touch((0.5, 0.1), (0.9, 0.5))
        assert page.ranges[0] == approx([0.475, 0.725], abs=0.01)
        page.touch((0.3, 0.7))
        assert [float(edge) for edge in page.stretch] == approx([0.55, 0.65], abs=0.01)
        assert page.stretch_rows()["cpu"]["Mean"] == "3.000 W"
        page.touch((0.5, 0.5))
        assert page.texts("output")[1].startswith("3.000 W at 0.")
        before = page.stretch
        page.touch((0.5, 0.5, -100))
        assert page.stretch == before

        assert page.run("return [innerWidth, visualViewport.scale]") == [360, 1]
        assert page.run("return document.documentElement.scrollWidth") <= 360
        assert not page.run(
            "return [...document.querySelectorAll('.figures, .bar')]"
            ".filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.innerText)"
        )


def test_page_stays_small_with_too_much_of_everything(page, reader):
    """Each character of these names takes 6 bytes in the page."""
    packets = []
    for uuid in range(100, 105):
        watts = {f"{uuid}.{i}".ljust(200, "<"): 1 for i in range(250)}
        packets += synthetic.steady(watts, 2, uuid=uuid)
    for i in range(1500):
        name = f"{i} ".ljust(200, "<")
        packets += synthetic.region(i + 1, name, 100, 102 if i == 1400 else 101, set=name)
        packets.append(synthetic.mark(INSTANT, 101, name))
    page.open(reader.save(packets))
    left_out = re.findall(r"only \d+ of (\d+ \w+)", " ".join(page.texts("#warnings li")))
    assert left_out == ["1250 rails", "1500 regions", "1500 sets", "1500 names", "1500 marks"]
    page.sort("regions", "Energy")
    assert page.column("regions", "Region")[0].startswith("1400 ")


def test_battery_life_of_a_sensor(page):
    """4 uA, and 6 mA more for 10 ms in every 2 s, drain 220 mAh in 270 days."""
    rows = [f"{ms},{4 + 6000 * (500 <= ms % 2000 < 510)}\n" for ms in range(0, 6001, 2)]
    importer = Importer(page.folder, page.processes)
    log = "".join(["Time (ms),Current (uA)\n", *rows])
    importer.run(log, "--voltage", "3V", "--label", "board=<b>2")
    page.open(importer.out, "--battery", "220mAh@3V")
    figures = ["270 days", "102.0 µW, 34.00 µA", "12.00 µW, 4.000 µA", "3"]
    assert page.texts("#battery dd") == figures
    assert page.find("#battery-size").text.startswith("220 mAh at 3 V")
    assert page.column("battery", "Share") == ["11.8%", "88.2%"]
    burst = [page.column("battery", title)[1] for title in ["Period", "Energy", "Charge"]]
    assert burst == ["2.000 s", "180.0 µJ", "60.00 µC"]
    assert "cycles" in page.find("#battery-warnings").text
    assert "self-discharge" in page.find("#battery-assumptions").text
    assert "board: <b>2" in page.texts("#metadata li")


def test_each_suspend_is_a_row_that_zooms_to_it(page, reader):
    """The counter counts through the first suspend, and stands still in the second."""
    joules = {100: 0, 101: 2, 111: 3, 112: 5, 132: 5, 133: 7}
    packets = [synthetic.rails(s * 10**9, {0: j * 10**6}, {0: "soc"}) for s, j in joules.items()]
    for start_s, end_s, more in [(101, 111, {"reason": HOSTILE[0]}), (112, 132, {})]:
        values = {"session_uuid": 7, "start_ns": start_s * 10**9}
        packets += [
            synthetic.note("gap", start_s * 10**9, rail="soc", cause="suspend", **values),
            synthetic.note("suspend", end_s * 10**9, asleep_ns=9 * 10**9, **values, **more),
        ]
    page.open(reader.save(packets + [synthetic.describe("soc", stamped=True)]))
    titles = ["Length", "Energy", "Mean", "Known from", "Woken by"]
    assert list(zip(*(page.column("suspends", title) for title in titles))) == [
        ("10.00 s", "1.000 J", "100.0 mW", "counter", HOSTILE[0]),
        ("20.00 s", "–", "–", "–", "–"),
    ]
    page.find("#suspends tbody button").click()
    assert page.stretch == ["1", "11"]
    assert set(page.texts(".gap-labels span")) == {"gap: suspend"}
