# SPDX-License-Identifier: Apache-2.0
"""A bench instrument's CSV as a trace. Expected joules come from arithmetic."""

import random
from datetime import datetime, timezone
from itertools import pairwise

import pytest
from fixtures.importer import Importer
from fixtures.system import RAILTRACE
from fixtures.trace import Trace

S = 10**9
NOON_NS = int(datetime(2024, 3, 1, 12, tzinfo=timezone.utc).timestamp()) * S


@pytest.fixture
def importer(folder, processes):
    return Importer(folder, processes)


def snapshots(trace):
    found = [packet.clock_snapshot.clocks for packet in trace.packets]
    return [{clock.clock_id: clock.timestamp for clock in clocks} for clocks in found if clocks]


def test_every_way_to_save_the_same_data_gives_the_same_joules(importer):
    draw = random.Random(1)
    rows = [(ms, draw.randint(3000, 3400), draw.randint(1, 2500)) for ms in range(0, 6000, 2)]
    exact_nj = sum((v0 * i0 + v1 * i1) * (t1 - t0) for (t0, v0, i0), (t1, v1, i1) in pairwise(rows))
    header = "Time (s),Voltage (V),Current (A)\n"
    body = "".join(f"{t / 1000},{v / 1000},{i / 1000}\n" for t, v, i in rows)
    milli = "".join(f"{t},{v},{i}\n" for t, v, i in rows)
    micro = "".join(f"{t}000,{v},{i}000\n" for t, v, i in rows)
    clean = header + body
    german = clean.replace(",", ";").replace(".", ",")
    title = 'Power analyzer, 5" display\nDate,2024-03-01\nVoltage range,20\nCurrent,auto\n,,\n\n'
    notes = ["plain", '"a, b"', ' "padded" ', '"a ""b"", c"', '"two\nlines"', 'a 5" disk', '""', ""]
    noted = "".join(f'{t / 1000},{notes[t % 16 // 2]}, "{v}",{i} \n' for t, v, i in rows)
    forms = {
        "all kinds of quotes": "t [s],Note,U [mV],I [mA]\n" + noted,
        "semicolons": german,
        "quoted commas": "".join(f'"{row}"\n' for row in german.splitlines()).replace(";", '","'),
        "BOM": "\ufeff" + clean,
        "CRLF": clean.replace("\n", "\r\n"),
        "CR": clean.replace("\n", "\r"),
        "UTF-16 and tabs": clean.replace(",", "\t").encode("utf-16"),
        "titles": title + clean,
        "milli": "t [ms],U [mV],I [mA]\n" + milli,
        "suffixes": "#TIME_MS,VOLTAGE_MV,CURRENT_MA\n" + milli,
        "UTF-8 micro": "Time/µs,Voltage/mV,Current/μA\n" + micro,
        "Latin-1 micro": ("Time (µs),Voltage (mV),Current (µA)\n" + micro).encode("latin-1"),
        "units row": "Time,Voltage,Current\n(ms),mV,[mA]\n" + milli,
        "spaces": "t_s  v_V  i_A\n" + body.replace(",", "   "),
        "padding": clean.replace(",", " , ").replace("\n", ",\n\n"),
        "exponents": header + "".join(f"{t}e-3,+{v}E-03,{i / 1000:e}\n" for t, v, i in rows),
        "units in cells": "t,u,i\n" + "".join(f"{t}ms,{v} mV,{i} mA\n" for t, v, i in rows),
        "comments": header + "# armed\n" + body.replace("\n3.0,", f"\n# on\n{header}3.0,"),
        "all at once": ("\ufeff" + title.replace(",", ";") + german).replace("\n", "\r\n"),
    }
    expected = importer.joules(clean)
    assert expected == {"bench": pytest.approx(exact_nj / 2e9, abs=1e-6)}
    assert {name: importer.joules(text) for name, text in forms.items()} == dict.fromkeys(
        forms, expected
    )


INSTRUMENTS = {
    "power, current and voltage on two channels": (
        "Time (s),Main Avg Power (mW),Main Avg Current(mA),Main Avg Voltage(V),"
        "USB Avg Current (mA),USB Avg Voltage (V),Main Max Power (mW)\n"
        "0,400,1,4,100,5,999\n2,600,1,4,100,5,999\n",
        [],
        {"Main": 1, "USB": 1},
    ),
    "current alone": (
        "Timestamp(ms),Current(uA),D0-D7\n0,1000,00000000\n500,3000,00000001\n",
        ["--voltage", "3300mV", "--name", "tag"],
        {"tag": 0.0033},
    ),
    "no units": (
        "#time,current,voltage,power,charge,energy\n0,1,1,2,0,0\n1,1,1,4,0,0\n",
        ["--time", "time:s", "--power", "power:W"],
        {"bench": 3},
    ),
    "no time": (
        "N6705 exported datalog\nSample interval: 0.5\n\n"
        "Sample,Volt avg 1 (V),Curr avg 1 (A),Volt avg 2 (V),Curr avg 2 (A)\n"
        "0,2,1,5,1\n1,2,1,5,2\n2,2,1,5,1\n",
        ["--rate", "2"],
        {"bench1": 2, "bench2": 7.5},
    ),
    "a scope": (
        "x-axis,1,2\nsecond,Volt,Volt\n-1.5E+00,+5.0E+00,+2.0E-02\n+5.0E-01,+5.0E+00,+2.0E-02\n",
        ["--time", "x-axis", "--voltage", "1:V", "--current", "2", "--shunt", "0.1"],
        {"bench2": 2},
    ),
    "no header": ("0,2\n4,2\n", ["--time", "1:min", "--power", "2:mW"], {"bench": 0.48}),
    "one column": ("mA\n10\n10\n10\n", ["--rate", "1kHz", "--voltage", "5V"], {"bench": 0.0001}),
    "one voltage for all": (
        "t_s,Voltage (V),Current A (mA),Current B (mA)\n0,2,500,250\n1,2,500,250\n",
        [],
        {"A": 1, "B": 0.5},
    ),
    "a converter": (
        "t_s,Vin (V),Iin (A),Vout (V),Iout (A)\n0,5,1,3,1\n1,5,1,3,1\n",
        [],
        {"in": 5, "out": 3},
    ),
    "notes on some rows": ("Time in s,Power in mW,Note\n0,500,start\n2,500\n", [], {"bench": 1}),
    "named rails": ("time_s,VDD_CPU_mW,gpu (W)\n0,500,2\n2,500,2\n", [], {"VDD_CPU": 1, "gpu": 4}),
    "thousands": ("t (s);P (mW)\n0;1.234,5\n2;1 234,5\n", [], {"bench": 2.469}),
    "thousands by flag": (
        "t (s);P (mW)\n0;1.234\n2;1.234\n",
        ["--decimal=comma"],
        {"bench": 2.468},
    ),
    "midnight": ("Time,P (W)\n23:59:59.5,1\n00:00:00.5,1\n", [], {"bench": 1}),
    "coarse time": ("t_s,p_W\n7,1\n7,3\n8,1\n", ["--rate", "2"], {"bench": 2}),
    "minutes and seconds": ("Time,P (W)\n59:59.5,1\n00:00.0,1\n00:00.5,1\n", [], {"bench": 1}),
    "a colon before the ms": ("Time,P (W)\n12:00:00:750,1\n12:00:01:000,1\n", [], {"bench": 0.25}),
    "joined words": (
        "t_s,WiFiVoltage (V),WiFiCurrent (A),MiniPower (W)\n0,2,3,1\n1,2,3,1\n",
        ["--current", "3"],
        {"WiFi": 6},
    ),
    "nvidia-smi": (
        "t_s, power.draw [W], power.limit [W], clocks.current.sm [MHz]\n"
        "0, 50 W, 250 W, 9 MHz\n2, 50 W, 250 W, 9 MHz\n",
        [],
        {"draw": 100},
    ),
    "one of two GPUs": (
        "t_s,index,p_W\n0,0,50\n0.002,1,150\n1,0,50\n1.002,1,150\n",
        ["--rows", "index=1"],
        {"bench": 150},
    ),
    "a column of units": (
        "t_s,Current,Unit\n0,200,mA\n1,0.2,A\n2,0.2,Amp DC\n",
        ["--current", "2:mA", "--voltage", "5V"],
        {"bench": 2},
    ),
    "a shunt with its unit": (
        "t_s,drop_mV\n0,20\n1,20\n",
        ["--current", "2", "--voltage", "5V", "--shunt", "10mOhm"],
        {"drop": 10},
    ),
    "a repeated row": ("t_s,p_W\n0,1\n1,1\n1,1\n2,1\n", [], {"bench": 2}),
    "a row that is lost": ("t_s,p_W\n0,1\n1,1\n2,1\n4,1\n5,1\n", [], {"bench": 5}),
}


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_instruments(importer, name):
    text, flags, joules = INSTRUMENTS[name]
    assert importer.joules(text, *flags) == pytest.approx(joules, abs=1.1e-6)


REFUSALS = [
    ("", "", "1: there is no row of numbers"),
    (b"PK\3\4\0\0", "", "1: this is not text"),
    ("Time,Power (W)\n0,1\n1,1\n", "", "2: 'Time' has no known unit|--time 1:UNIT"),
    ("t_s,Power (dBm)\n0,1\n1,1\n", "", "2: 'Power (dBm)' has no known unit|--power 2:UNIT"),
    ("t_s,POWER (MW)\n0,1\n1,1\n", "", "has no known unit"),
    ("title\nt_s,a,b\n0,1,1\n1,1,1\n", "", "2: none of 't_s', 'a', 'b'|--power 2:mW"),
    ("t_s,p_W\n0,1\n1,1\n", "--power watts", "1: --power 'watts' matches no column|'p_W'"),
    ("t_s,i_A\n0,1\n1,1\n", "", "1: 'i_A' has no voltage|--voltage 3.3V"),
    ("t_s,in_V,out_V,i_A\n0,1,2,1\n1,1,2,1\n", "--power 4", "is a current, but --power"),
    ("t_s,a_V,b_V,i_A\n0,1,2,1\n1,1,2,1\n", "", "1: it is not clear which voltage"),
    ("t_s,p_W,p_mW\n0,1,2\n1,1,2\n", "", "would both be the rail 'bench'|--name"),
    ("p_W\n1\n1\n", "", "1: no column is known to be the time|--rate"),
    ("p_W\n1\n\n1\n", "--rate 1", "3: with --rate, a blank row|NaN"),
    ("t_s;p_W\n0;1,234\n1;1,500\n", "", "2: '1,234' in 'p_W' could be|--decimal"),
    ("t_s;p_W\n0;1.234\n1;1.500\n", "", "2: '1.234' in 'p_W' could be|--decimal"),
    ("t_s;p_W\n0;0,5\n1;0.5\n", "", "3: '0.5' in 'p_W' does not have the decimal comma"),
    ("t_s,p_W\n0,0,1,5\n0,5,1,5\n", "", "2: the row has 4 cells, but the header has 2|semicolons"),
    ("t_s,v_V,i_A\n0,1,1\n1,1\n2,1,1\n", "", "3: the row has 2 cells"),
    ("t_s,p_W\r\n0,1\r\n\r\n1,1O\r\n2,1\r\n", "", "4: '1O' in 'p_W' is not a number"),
    ("t_s,p_W\n0,1\n1,1\nx,1\n3,1\n", "", "4: 'x' in 't_s' is not a number"),
    ("t_s,p_W\n0,1\n#DIV/0!,1\n3,1\n", "", "3: '#DIV/0!' in 't_s' is not a number"),
    ("t_s,p_W\nN/A,1\n1,1\n2,1\n", "", "2: 'N/A' in 't_s' is not a time"),
    ("t_s,v_V,i_A,temp\n0,5,1,20\n1,1,20\n2,5,1,20\n", "", "3: the row has 3 cells"),
    ("t_s,channel,p_W\n0,a,1\n1,a,2\n2,b,1\n", "", "4: 'channel' changes|--split 2"),
    ("#t_s,p_W\n0,1\n1,1\n#t_s,p_mW\n2,1000\n", "", "4: this header has other units"),
    ("t_s,V_in (V),I_out (A)\n0,5,1\n1,5,1\n", "", "1: it is not clear which voltage goes"),
    ("t_s,p_W\n0,1\n1,5 mA\n", "", "3: 'p_W' holds a current here"),
    ("t_s,p_W\n0,1\n2,1\n1,1\n", "", "4: the time is before that of line 3|sort"),
    ("t_s,p_W\n0,1\n1,1\n1,2\n", "", "4: the time is that of line 3|--rate"),
    ("t_s,p_W\n0,1\n1,100001\n", "", "3: 'p_W' comes to 100001 W|check its unit"),
    ("t_s,p_W\n0,1\n1e9,1\n", "", "3: the time is over 5 years"),
    ('t_s,p_W\n0,1\n1,"1\n2,1\n', "", "3: a quote is never closed"),
    ("t_s,p_W\n0,1\n" + "1" * 300_000, "", "3: a row has at most 256 KiB"),
    ("Time,p_W\n01/02/2024 10:00:00,1\n01/02/2024 10:00:01,1\n", "", "2: in '01/02|--dates dmy"),
    ("Time,p_W\n2024-02-30 10:00:00,1\n2024-02-30 10:00:01,1\n", "", "2: '2024-02-30 10:00:00' is"),
    ("t_s,Vshunt (mV),i_mA\n0,2,1\n1,2,1\n", "", "1: 'i_mA' has no voltage|--voltage 3.3V"),
    ("t_s,Ripple (mV),i_mA\n0,2,1\n1,2,1\n", "", "1: 'i_mA' has no voltage|--voltage COLUMN"),
    ("t_s,Probe (V),i_mA\n0,2,1\n1,2,1\n", "", "which voltage goes with 'i_mA'|of 'Probe (V)'"),
    ("t_s,index,p_W\n0,0,1\n1,0,2\n", "--rows index=7", "has '7' in 'index'|such as '0'"),
    ("t_s,i_mA,Unit\n0,200,mA\n1,0.2,A\n", "--voltage 5V", "3: 'Unit' changes|heading"),
    (
        "t_s,Current,Unit\n0,2,mA\n1,2,V\n",
        "--voltage 5V",
        "3: 'V' in 'Unit' is not a unit of current",
    ),
    ("Time,p_W\n12:30,1\n12:31,1\n", "", "2: '12:30' is not a time|--time"),
    ("t_s,p_W\n0,1\n", "", "2: nothing was measured"),
    ("t_s,p_W\n0,1\n1,1\n", "--mark a=5s", "'5s' is outside the 1 s of the rows"),
]


@pytest.mark.parametrize("text, flags, words", REFUSALS, ids=[case[2][:40] for case in REFUSALS])
def test_a_doubtful_file_is_refused_with_line_and_cure(importer, text, flags, words):
    importer.out.write_text("older")
    message = importer.run(text, *flags.split(), status=1)
    assert all(part in message for part in words.split("|")), message
    assert importer.out.read_text() == "older"


def test_rms_values_are_not_passed_off_as_real_power(importer):
    assert "apparent power" in importer.run("t_s,Vrms (V),Irms (A)\n0,230,1\n1,230,1\n")


@pytest.mark.parametrize("name", ["Pmax", "MaxPower", "PMAX", "maxpower", "power.limit", "Ppk2"])
def test_a_peak_or_limit_is_not_the_power(importer, name):
    text = f"t_s,Voltage (V),Current (A),{name} (W)\n0,5,1,99\n2,5,1,99\n"
    assert importer.joules(text) == {"bench": 10}


@pytest.mark.parametrize(
    "text, joules, words",
    [
        ("t_s,v_V,i_A,Loss (W)\n0,5,1,2\n1,5,1,2\n", 2, "--current 3"),
        ("t_s,v_mV,i_A\n0,2,1\n1,2,1\n", 0.002, "across a shunt"),
        ("t_s,what,p_W\n0,a,1\n1,b,1\n2,a,1\n3,b,1\n", 3, "--rows 2=VALUE"),
        ("t_s,p_mW\n" + "".join(f"{t},1500\n" for t in range(10)) + "10,15", 13.5, "cut off"),
        ("t_s,p_W\n0,5\n1,15\n2,5", 20, "cut off"),
        ("t_s,p_W\n0,15\n1,15\n2,15", 30, None),
        ("t_s,p_W\r\n0,15\r\n1,15\r\n2,5\r\n", 25, None),
        ("t_s,index,p_W,Note\n0,0,1,start\n1,1,1,start\n2,2,1,end", 2, None),
    ],
    ids=range(8),
)
def test_only_a_doubtful_file_gets_a_warning(importer, text, joules, words):
    said = importer.run(text)
    assert words in said if words else len(said.splitlines()) == 2, said
    assert importer.report()["rails"][0]["energy_j"] == pytest.approx(joules, abs=1.1e-6)


@pytest.mark.parametrize(
    "text, flags, microseconds",
    [
        ("t_s,p_W\n0,1\n0.25,1\n0.5,1\n", [], 10_000),
        ("t_ms,p_W\n0.000,1\n5.000,1\n", [], 1),
        ("Time,p_W\n12:00:00,1\n12:00:01,1\n", [], 10**6),
        ("Time,p_W\n2024-03-01 12:00:00.000,1\n2024-03-01 12:00:01.000,1\n", [], 1000),
        ("p_W\n1\n1\n", ["--rate", "4kHz"], 250),
    ],
    ids=range(5),
)
def test_times_are_no_surer_than_their_last_digit(importer, text, flags, microseconds):
    importer.run(text, *flags)
    assert importer.report()["rails"][0]["time_uncertainty_ns"] == microseconds * 1000


def test_wrong_calls(importer):
    text = "t_s,i_A\n0,1\n1,1\n"
    assert "write 5V for the one, or 5:V" in importer.run(text, "--voltage", "5", status=2)
    assert "the CSV file itself" in importer.run(text, "-o", importer.csv, status=2)
    assert importer.csv.read_text() == text


def test_reverse_flow_is_cut_at_zero_and_small_powers_add_up(importer):
    trace = importer.trace("t_s,cell_W\n0,3\n4,-1\n6,-1\n")
    assert {rail.name: rail.joules for rail in trace.rails} == {"cell": 4.5, "cell.reverse": 2.5}
    assert trace["cell.reverse"].description["reverse_of"] == "cell"
    assert trace["cell"].description["backend"] == "import"
    assert trace.status["complete"]
    text = "t_us,p_uW\n" + "".join(f"{10 * row},50\n" for row in range(20_001))
    rail = importer.trace(text, "--period", "10ms")["bench"]
    assert rail.joules == pytest.approx(10e-6, abs=1.1e-6)
    assert len(rail.times) == 21


def test_holes_blanks_and_overloads_are_gaps(importer):
    rows = "0,1 1,1 2, 3,1 4,1 50,1 51,1 52,9.9E37 53,1 54,1 55,NaN Total,9"
    text = "t_s,p_W\n" + rows.replace(" ", "\n")
    message = importer.run(text)
    assert "more than 4 s before line 7" in message and "line 13 and the rest" in message
    rail = Trace(importer.out)["bench"]
    assert rail.joules == 4
    assert [(gap["start_ns"] // S - 1, gap["end_ns"] // S - 1) for gap in rail.gaps] == [
        (1, 3),
        (4, 50),
        (51, 53),
        (54, 55),
    ]
    assert rail.causes == ["no_data", "no_data", "bad_value", "no_data"]
    importer.processes.start(RAILTRACE, "verify", importer.out).finish()
    assert importer.joules(text, "--max-step", "1m") == {"bench": 50}


def test_relative_times_claim_no_clock_and_can_be_marked(importer):
    marks = ["--mark", "a=b=-500", "--mark", "trigger=0s", "--mark", "late=+2.25s"]
    trace = importer.trace("t_ms,p_W\n-1500,1\n1000,1\n", *marks)
    assert snapshots(trace) == []
    assert trace["bench"].times == [S // 2, 3 * S]
    times = [trace.named(name)[0]["time_ns"] / S for name in ("a=b", "trigger", "late")]
    assert times == [1.5, 2, 2.75]


@pytest.mark.parametrize(
    "heading, row, flags",
    [
        ("Time", "2024-03-01T12:00:0{}.000000123Z", []),
        ("Time", "2024-03-01 07:00:0{}.000000123-05:00", []),
        ("Time", "01.03.2024 13:00:0{}.000000123", []),
        ("Date,Time", "3/1/2024,1:00:0{}.000000123 PM", ["--dates", "mdy"]),
        ("timestamp", "170929440{}.000000123", []),
        ("unix time", "170929440{}000000123", []),
        ("t_s", "{}", ["--start", "2024-03-01T12:00:00.000000123Z"]),
    ],
)
def test_wall_times_give_a_snapshot_to_the_nanosecond(importer, heading, row, flags):
    text = f"{heading},P (W)\n{row.format(0)},1\n{row.format(2)},1\n"
    trace = importer.trace(text, *flags, zone="CET-1")
    assert snapshots(trace) == [{6: S, 1: NOON_NS + 123}]
    assert trace["bench"].times == [S, 3 * S]


def test_channels_are_added_up_only_if_they_are_separate(importer):
    text = "t_s,a_W,b_W\n0,1,2\n1,1,2\n"
    importer.run(text)
    assert importer.report()["total"] is None
    assert "--separate" in importer.processes.start(RAILTRACE, "report", importer.out).finish().out
    importer.run(text, "--separate", "--compress")
    assert importer.report()["total"]["energy_j"] == 3


def test_export_comes_back(importer, agent, reader):
    recorded = agent.record("--sim")
    trace = importer.trace(reader.run("export", recorded.path).out)
    assert {rail.name: rail.energies_uj for rail in trace.rails} == {
        rail.name: rail.energies_uj for rail in recorded.rails
    }
    assert importer.report()["simulated"]
    joules = importer.joules("t_s,p_W\n0,3\n4,-1\n5,\n6,-1\n7,-1\n", "--name", "=cell")
    assert importer.joules(reader.run("export", importer.out).out) == joules
    assert [rail["gaps"] for rail in importer.report()["rails"]] == [1, 1]
