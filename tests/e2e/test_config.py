# SPDX-License-Identifier: Apache-2.0
"""The configuration file."""

import re

import pytest
from fixtures.synthetic import steady
from fixtures.sysfs import i2c, overwrite
from fixtures.system import ROOT
from pytest import approx
from test_iio import INA226

CLEAN = "[sampling]\nrails = cpu,gpu\n[rail cpu]\nname = big cores\nparent = gpu\n"


@pytest.fixture(autouse=True)
def three_rails(sysfs):
    for name, microwatts in {"cpu": 2_000_000, "gpu": 3_000_000, "input": 7_000_000}.items():
        sysfs.meter(name, microwatts)


def test_names_subsystems_and_parents_reach_the_trace(agent):
    agent.config.write_text("[rail cpu]\nname = big\nsubsystem = CPU\n[rail *]\nparent = input\n")
    recording = agent.start_recording("-d", "200ms")
    trace = recording.finish()
    assert trace.names == ["big", "gpu", "input"] and trace["big"].subsystem == "CPU"
    assert [trace[name].description.get("parent") for name in trace.names] == [
        "input",
        "input",
        None,
    ]
    assert recording.table["total"][1] == 7


def test_total_skips_over_a_parent_that_is_not_recorded(agent):
    agent.config.write_text("[rail cpu]\nparent = gpu\n[rail gpu]\nparent = input\n")
    for rails, watts in {"!gpu": 7, "!input": 3, "cpu": 2}.items():
        recording = agent.start_recording("-d", "100ms", "--rails", rails)
        recording.finish()
        assert recording.table["total"][1] == watts


def test_parent_none_settles_a_doubtful_overlap(agent, sysfs):
    sysfs.power_supply("usb", type="USB", power_now=1_000_000)
    assert "No total: usb may overlap" in agent.run("record", "-d", "100ms").out
    agent.config.write_text("[rail usb]\nparent = none\n")
    assert re.search(r"total .* 13.00  W", agent.run("record", "-d", "100ms").out)


def test_gain_and_offset_on_power(agent):
    agent.config.write_text("[rail ?pu]\ngain = 1.5\noffset = -250mW\n[rail gpu]\noffset = 0\n")
    trace = agent.record()
    assert trace.watts == approx({"cpu": 2 * 1.5 - 0.25, "gpu": 3 * 1.5, "input": 7}, rel=1e-3)
    assert (trace["cpu"].description["gain"], trace["cpu"].description["offset_w"]) == (1.5, -0.25)


def test_gain_and_offset_on_a_counter(agent, sysfs):
    folder = sysfs.hwmon(None, name="meter", energy1_label="millijoules", energy1_input=1000)
    agent.config.write_text("[rail millijoules]\ngain = 1000\noffset = 0.5 W\n")
    recording = agent.start_recording()
    overwrite(folder / "energy1_input", 4000)
    rail = recording.stop()["millijoules"]
    assert rail.joules == approx(3 + 0.5 * rail.seconds, abs=2e-6)


def test_max_power_turns_a_wild_reading_into_a_gap(agent):
    agent.config.write_text("[rail input]\nmax_power = 5W\n")
    trace = agent.record()
    assert trace.names == ["cpu", "gpu"] and trace.named("gap")[0]["cause"] == "bad_value"


def test_megawatts_are_still_milliwatts_but_get_a_warning(agent):
    agent.config.write_text("[rail input]\nmax_power = 5000MW\n")
    assert "5000MW is read as milliwatts" in agent.run("list").err
    assert agent.record().names == ["cpu", "gpu"]


def test_rates_of_the_file_give_way_to_the_flag(agent):
    def periods_ms(*flags):
        trace = agent.record(*flags)
        return [trace[name].description["period_ns"] / 1e6 for name in ("cpu", "gpu")]

    agent.config.write_text("[sampling]\nrate = 20\n[rail cpu]\nrate = 0.5 kHz\n")
    assert periods_ms() == [2, 50]
    assert periods_ms("--rate", 200) == [5, 5]


def test_heading_may_hold_a_long_name_and_brackets(agent, sysfs):
    sysfs.meter("x" * 190 + "[0]", 1, i2c("1-0040"))
    agent.config.write_text(
        f"[rail {'x' * 190}[0]]\nname = {'y' * 200}\n[rail [cg]pu]\nsubsystem = soc\n"
    )
    rails = agent.rails()
    assert "y" * 200 in rails and rails["cpu"]["subsystem"] == rails["gpu"]["subsystem"] == "soc"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("\n", " \t\n\n    "),
        CLEAN.replace("\n", "  # why\n; more\n"),
        CLEAN.replace(" = ", "=").replace(",", " , "),
        CLEAN.replace("big cores", '"big cores"').replace("rail cpu", ' Rail  "CPU" '),
        CLEAN.replace("cpu,gpu", "'cpu', \"gpu\" ; both"),
        CLEAN.upper().replace("BIG CORES", "big cores"),
    ],
)
def test_file_as_people_save_it(agent, text):
    agent.config.write_bytes(text.encode())
    parents = {name: rail["parent"] for name, rail in agent.rails().items()}
    assert parents == {"big cores": "gpu", "gpu": None}


@pytest.mark.parametrize(
    "value, name",
    [
        ('"a ;b"', "a ;b"),
        ('"a #b" ; why', "a #b"),
        ("'a\t;b'  # it's", "a\t;b"),
        ("“a ;b”", "a ;b"),
        ('"a";why', "a"),
        ('" a, b = c: d "', " a, b = c: d "),
        ('"a "b" c"', 'a "b" c'),
        ("'a \"b\" ;c'", 'a "b" ;c'),
        ('5" disk # the "big" one', '5" disk'),
        ("it's;ok#1 ; isn't it", "it's;ok#1"),
    ],
    ids=ascii,
)
def test_quotes_keep_what_would_be_a_comment(agent, value, name):
    agent.config.write_text(f"[rail cpu]\nname = {value}\n")
    assert name in agent.rails()


def test_quotes_work_in_headings_and_lists(agent, sysfs):
    sysfs.meter("a ;b] #c", 1)
    agent.config.write_text(
        "[sampling]\nrails: 'a ;b] #c', gpu\n[rail 'a ;b] #c'] ; why\nparent = gpu\n"
    )
    parents = {name: rail["parent"] for name, rail in agent.rails().items()}
    assert parents == {"gpu": None, "a ;b] #c": "gpu"}


@pytest.mark.parametrize(
    "text, message",
    [
        ("[sampling]\n\nrat = 5", ":3: unknown key 'rat'; did you mean 'rate'?"),
        (
            "[sampling]\nfrequency = 5",
            ":2: unknown key 'frequency'; choose from rate, rails, board",
        ),
        ("[sampling]\r\ngain = 5", ":2: 'gain' belongs under the heading [rail NAME]"),
        ("rate = 5", ":1: 'rate' belongs under the heading [sampling]"),
        ("[samplng]", ":1: unknown section 'samplng'; did you mean 'sampling'?"),
        ("[rail]", ":1: write this heading as [rail NAME]"),
        ("[rail cpu", ":1: a heading must end with ]"),
        ("[sampling]\nrate 5", ":2: write 'key = value'"),
        ("[sampling]\nrate = 5\nrate = 6", ":3: 'rate' is given twice"),
        ("[sampling]\nrate = 1,000", ":2: bad rate '1,000': write a rate in hertz"),
        ("[sampling]\nrate = 20001", ":2: bad rate '20001': the rate must be from 0.01 to 20000"),
        ("[sampling]\nrate =", ":2: bad rate ''"),
        ("[daemon]\nandroid_power = maybe", ":2: bad android_power 'maybe': write yes or no"),
        ("[daemon]\nsocket = host:port", ":2: bad socket 'host:port': write a path"),
        ('[rail cpu]\nname = "a ;b', ":2: a quote is not closed"),
        ("[rail cpu]\ngain = 0", ":2: bad gain '0'"),
        ("[rail cpu]\ngain = nan", ":2: bad gain 'nan'"),
        (
            "[rail cpu]\ngain = 1,02",
            ":2: bad gain '1,02': write a factor other than 0, with a decimal point",
        ),
        ("[rail cpu]\noffset = 3mA", ":2: bad offset '3mA': write a power"),
        ("[rail cpu]\nname = gpu", ":2: cpu cannot be named 'gpu', as another rail is"),
        ("[rail cpu]\n\nparent = inptu", ":3: no rail matches 'inptu'; did you mean 'input'?"),
        ("[rail cpu]\nparent = gpu\n[rail gpu]\nparent = cpu", ":4: gpu cannot lie within cpu"),
        ("[rail cpu]\nparent = cpu", ":2: cpu cannot lie within cpu"),
        (b"[rail cpu]\nname = caf\xe9", ":2: bad name 'caf?': it is not UTF-8"),
        (CLEAN.encode("utf-16"), ":1: this is UTF-16, or not text; save it as UTF-8"),
    ],
    ids=lambda text: ascii(text)[:30],
)
def test_bad_file_is_refused_with_line_and_hint(agent, text, message):
    agent.config.write_bytes(text if isinstance(text, bytes) else text.encode())
    result = agent.run("list", status=1)
    assert str(agent.config) in result.err and message in result.err


@pytest.mark.parametrize("time", ["1500us", "1500 µs", "1.5ms", "1500000ns", "0.0015 seconds"])
def test_flags_and_keys_accept_the_same_times(agent, reader, time):
    assert reader.joules(steady({"cpu": 2}), "--to", time) == {"cpu": approx(0.003)}
    agent.config.write_text(f"[trigger hot]\nrail = cpu\nabove = 5 watts\nfor = {time}\n")
    agent.run("daemon", "--check")


def test_rule_for_an_absent_rail_is_a_warning(agent):
    agent.config.write_text("\n[rail cpv]\ngain = 2\n")
    assert ":2: no rail matches 'cpv'; did you mean 'cpu'?" in agent.run("list").err


def test_every_example_in_the_shipped_file_is_valid(agent, sysfs):
    sysfs.iio(i2c("1-0040"), **INA226)
    sysfs.meter("VDD_IN", 1)
    text = re.sub(r"(?m)^#(?=\S)", "", (ROOT / "config/railtrace.conf").read_text())
    agent.config.write_text(text.replace("name = cpu", "name = core"))
    assert agent.rails("--no-open")["core"]["parent"] == "VDD_IN"


def test_label_with_address_fits_even_with_no_namesake(agent, sysfs):
    sysfs.meter("VDD", 2_000_000, i2c("1-0040"))
    agent.config.write_text("[rail VDD@1-0040]\ngain = 10\n")
    assert agent.record()["VDD"].watts == approx(20, rel=1e-3)


def test_mistyped_rails_of_the_service_are_told_by_check(agent):
    agent.config.write_text("[flight_recorder]\nrails = cpx\n[trigger hot]\nrail = gpy\nabove = 1")
    told = agent.run("daemon", "--check").err
    assert (
        "[flight_recorder]: no rail matches 'cpx'" in told and "hot: no rail matches 'gpy'" in told
    )
