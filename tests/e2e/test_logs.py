# SPDX-License-Identifier: Apache-2.0
"""Logs in the layouts of real tools, with made-up numbers. Expected joules come from arithmetic."""

import re
import shlex

import pytest
from fixtures.importer import Importer
from fixtures.system import ROOT


@pytest.fixture
def importer(folder, processes):
    return Importer(folder, processes)


def lines(pattern, values):
    """Returns a line for each value, or for each tuple of values."""
    return "".join(pattern.format(*(v if isinstance(v, tuple) else [v])) + "\n" for v in values)


def joules(importer, text, flags=""):
    rails = importer.trace(text, *shlex.split(flags)).rails
    return pytest.approx({rail.name: rail.joules for rail in rails}, abs=2e-6)


QUARTERS = [(n + 1, n // 4, 25 * (n % 4)) for n in range(9)]
KEITHLEY_TIME = "03/04/2024,08:30:0{1},.{2:02}0000000"

# Each has the name of the format that must be chosen, a text, flags, and the joules.
TOOLS = [
    (
        "keithley",
        "Style,Standard\nCount,9\n"
        "Index,Reading,Unit,Value,Unit,Output,Sense,Date,Time,Fractional Seconds\n"
        + lines("{0},0.02,Amp DC,4.0,Volt DC,T,2W," + KEITHLEY_TIME, QUARTERS),
        "",
        {"bench": 0.16},
    ),
    (
        "keithley",
        "Index,Reading,Unit,Date,Time,Fractional Seconds\n"
        + lines("{0},0.{0},Amp DC," + KEITHLEY_TIME, [QUARTERS[n] for n in (0, 1, 2, 4, 5, 8)]),
        "--voltage 2V",
        {"bench": 2},
    ),
    (
        "mangohud",
        "os,cpu,gpu,ram\nLinux,Acme 8-Core,Acme RX,16000\n"
        "fps,frametime,cpu_power,gpu_load,gpu_power,elapsed\n"
        + lines("60,16.6,20,90,100,{}00000000", range(3, 9)),
        "",
        {"cpu": 10, "gpu": 50},
    ),
    (
        "arbin",
        "Data_Point,Test_Time,DateTime,Step_Index,Current,Voltage,Charge_Energy\n"
        + lines("{0},{0}.0,170954100{0}.0,,1.5,4.0,0.0", range(4)),
        "",
        {"bench": 18},
    ),
    (
        "ptdaemon",
        lines(
            "Time,03-04-2024 08:30:0{}.500,Watts,{},Volts,230.0,Amps,0.5,PF,0.7,Mark,run",
            enumerate(["80.0", "80.0", "-1.000000", "80.0", "80.0", "80.0"]),
        ),
        "",
        {"bench": 240},
    ),
    (
        "energibridge",
        "Delta,Time,CPU_USAGE_0,DRAM_ENERGY (J),GPU0_POWER (mWatts),PACKAGE_ENERGY (J)\n"
        + lines(
            "500,{},12,70.0,4000,{}", [(1709541000000 + 500 * n, 900 + 7 * n) for n in range(5)]
        ),
        "",
        {"DRAM": 0, "PACKAGE": 28, "GPU0": 8},
    ),
    (
        "perf-stat",
        lines(
            "  {0}.000100,5.50,Joules,power/energy-pkg/,1000,100.00,,\n"
            "  {0}.000100,1234,,cycles,1000,100.00,1.2,GHz\n"
            "  {0}.000100,0.25,Joules,power/energy-ram/,1000,100.00,,",
            range(1, 5),
        ),
        "",
        {"pkg": 22, "ram": 1},
    ),
    (
        "perf-stat",
        "#   time   counts unit events\n"
        + lines(
            "   {}.001   {} Joules power/energy-cores/", [(1, "2.50"), (2, "3.50"), (3, "1.00")]
        ),
        "",
        {"cores": 7},
    ),
    (
        "tegrastats",
        lines(
            "03-04-2024 08:30:0{} RAM 900/7620MB (lfb 4x4MB) SWAP 0/3810MB CPU [3%@729,off] "
            "cpu@41.5C VDD_IN {}mW/4100mW VDD_CPU_GPU_CV 500mW/480mW",
            [(n // 2, 3000 + 2000 * (n % 2)) for n in range(8)],
        ),
        "",
        {"VDD_IN": 12, "VDD_CPU_GPU_CV": 1.5},
    ),
    (
        "perf-stat",
        lines("   {}.001000000   2,50 Joules power/energy-pkg/", range(1, 4)),
        "",
        {"pkg": 7.5},
    ),
    (
        "tegrastats",
        "RAM 900/3964MB IRAM 0/252kB(lfb 252kB) CPU [3%@102] POM_5V_IN 2000/1900\n" * 3,
        "--rate 1",
        {"POM_5V_IN": 4},
    ),
    (
        "rigol",
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1.000000e-02,2.000000e-03\n"
        + lines("{},5.00e-02,3.00e+00,", range(11)),
        "--current CH1 --voltage CH2 --shunt 0.1",
        {"CH1": 0.03},
    ),
    (
        "keysight-n6705",
        'N6705 exported datalog\n"Sample interval: 0.25"\n\n'
        "Sample,Volt avg 1,Curr avg 1,Volt avg 2,Curr avg 2\n" + lines("{},2,1,5,2", range(5)),
        "",
        {"bench1": 2, "bench2": 10},
    ),
    (
        "power-gadget",
        "System Time,RDTSC,Elapsed Time (sec),Processor Power_0(Watt),"
        "Cumulative Processor Energy_0(Joules),Package PL1_0(Watt)\n"
        + lines("08:30:0{0}:250, 99, {0}.250, 6.000, 1.0, 45.000", range(3))
        + "\nTotal Elapsed Time (sec) = 2.25\n",
        "",
        {"Processor_0": 12},
    ),
    (
        "powermetrics",
        "Machine model: Mac\n\n"
        + lines(
            "*** Sampled system activity (Mon Mar  4 08:30:00 2024 +0100) ({}ms elapsed) ***\n\n"
            "CPU 0 frequency: 900 MHz\nCPU Power: {} mW\nGPU Power: 10 mW\n"
            "Combined Power (CPU + GPU + ANE): 2000 mW\n\nGPU Power: 11 mW",
            [("500.00", 1000), ("1500.00", 200), ("1000.00", 400)],
        ),
        "",
        {"CPU": 1.2, "GPU": 0.03, "Combined": 6},
    ),
    (
        "macmon",
        '{"temp":{"cpu_temp_avg":40.5},"ecpu_usage":[900,0.1],"cpu_power":0.5,"all_power":2.0}\n'
        * 3,
        "--rate 1",
        {"cpu": 1, "all": 4},
    ),
    (
        "powerstat",
        "Running for 3.0 seconds (3 samples at 1.0 second intervals).\n\n"
        "  Time    User  Nice   Sys  Idle    IO  Run Ctxt/s  IRQ/s  Watts TCPU_P\n"
        + lines("08:30:0{}   0.1   0.0   0.1  99.8   0.0    1  400  300   7.50  42.00", range(3))
        + "-------- -----\n Average   0.1   0.0   0.1  99.8   0.0  1.0  400  300   7.50  42.00\n"
        "Histogram (of 3 power measurements)\n7.000 - 7.999     3 ####\n",
        "",
        {"bench": 15},
    ),
    (
        "powerjoular",
        "Date,CPU Utilization,Total Power,CPU Power,GPU Power\n"
        + lines("2024-03-04 08:30:0{},0.1,9.0,4.0,5.0", range(3)),
        "",
        {"Total": 18, "CPU": 8, "GPU": 10},
    ),
    (
        "afterburner",
        lines(
            "00, 04-03-2024 08:30:0{0}, Hardware monitoring log v1.6\n"
            "01, 04-03-2024 08:30:0{0}, Acme 900\n"
            "02, 04-03-2024 08:30:0{0}, Power   ,CPU power   \n"
            "03, 04-03-2024 08:30:0{0}, 0       ,%       ,0.000   ,150.000\n"
            "80, 04-03-2024 08:30:0{0}, 11.000  ,20.000  \n"
            "80, 04-03-2024 08:30:0{1}, 11.000  ,20.000  ",
            [(0, 1), (2, 3)],
        ),
        "",
        {"CPU": 60},
    ),
    (
        "nvidia-smi-dmon",
        "#Date       Time        gpu    pwr  gtemp  rxpci\n"
        "#YYYYMMDD   HH:MM:SS    Idx      W      C   MB/s\n"
        + lines(" 20240304  08:30:0{0}  0  40  45  -\n 20240304  08:30:0{0}  1  90  60  2", "012"),
        "",
        {"gpu0": 80, "gpu1": 180},
    ),
    (
        "turbostat",
        "turbostat version 2024.03.04\n"
        + lines(
            "usec\tTime_Of_Day_Seconds\tCPU\tBusy%\tPkgWatt\tRAMWatt\n"
            "90\t170954100{0}.250000\t-\t4.0\t12.50\t1.00\n"
            "40\t170954100{0}.249000\t0\t4.0\t12.50\t1.00\n"
            "40\t170954100{0}.250000\t1\t4.0",
            (0, 2, 4),
        ),
        "",
        {"PkgWatt": 50, "RAMWatt": 4},
    ),
    (
        "key-value",
        lines("ts={0}s state=on volts=5V amps=0.{1}A", [(0, 1), (1, 3), (2, 1)]),
        "",
        {"bench": 2},
    ),
    (
        "key-value",
        "Hello\nPower limit: 9 W\n"
        + lines(
            "08:30:0{0}.100 -> Bus Voltage:   4,00 V\n08:30:0{0}.101 -> Shunt Voltage: 5 mV\n"
            "08:30:0{0}.102 -> Current:       50 mA\n08:30:0{0}.103 -> ",
            range(4),
        ),
        "",
        {"bench": 0.6},
    ),
    (
        "key-value",
        lines("[2024-03-04T08:30:0{0}Z] INFO cpu=2W\nup\n[2024-03-04T08:30:0{0}Z] gpu=3W", "012"),
        "",
        {"cpu": 4, "gpu": 6},
    ),
    (
        "key-value",
        lines('{{"timestamp": 170954100{}.5, "plug": {{"power_w": 3.5, "on": true}}}}', range(3)),
        "",
        {"plug": 7},
    ),
    ("key-value", lines("[   {}.250000] ina: power=500mW", range(3)), "", {"bench": 1}),
    ("key-value", lines("Mar  4 08:30:0{} host meter[7]: power=5W", range(3)), "", {"bench": 10}),
    # What sigrok-cli -O analog prints for a supply, and for a multimeter.
    (
        "key-value",
        lines("V1: 5.0000 V DC\nI1: {} DC", ["0.2 A", "200.0 mA", "200000 µA"]),
        "--rate 1",
        {"bench1": 2},
    ),
    ("key-value", "P1: 250.00 µA DC\n" * 3, "--rate 1 --voltage 4V", {"bench1": 0.002}),
]


@pytest.mark.parametrize("name, text, flags, expected", TOOLS, ids=[tool[0] for tool in TOOLS])
def test_known_tool(importer, name, text, flags, expected):
    assert expected == joules(importer, text, flags)
    assert f"the format {name}:" in importer.said


def test_every_format_is_tested_and_documented():
    names = {path.stem for path in (ROOT / "config/formats").glob("*.conf")}
    assert names == {tool[0] for tool in TOOLS}
    page = (ROOT / "docs/reference/formats.md").read_text()
    assert not [name for name in names if f"| `{name}` |" not in page]


# Each has a text, flags, the joules, and words that `import` must say, or with ! must not.
TABLES = {
    "words in a cell": (
        "timestamp, name, utilization.gpu [%], memory.used [MiB], power.draw [W]\n"
        + lines(
            "2024/03/04 08:30:0{}.000, Acme RX 70 80, 80 %, 512 MiB, {}",
            enumerate(["[N/A]"] + ["90.00 W"] * 3),
        ),
        "",
        {"draw": 180},
        "'power.draw [W]' as power|timed by 'timestamp'",
    ),
    "a row for each device": (
        "t_s,index,p_W\n" + lines("{0}.000,0,50\n{0}.002,1,150", range(3)),
        "",
        {"index0": 100, "index1": 300},
        "--ignore 2",
    ),
    "devices without a name": (
        "t_s,p_W\n" + lines("{0}.000,50\n{0}.002,50", range(4)),
        "",
        {"bench": 150.1},
        "bursts of 2",
    ),
    "a rail that comes late": (
        "t_s,what,p_W\n" + lines("{},cpu,1", range(1200)) + "1200,gpu,2\n1201,gpu,2\n",
        "--split what",
        {"cpu": 1199, "gpu": 2},
        "where 'what' is 'gpu'",
    ),
    "seconds with one digit": (
        'Date,Time,"CPU Package Power [W]",\r\n'
        + lines("4.3.2024,8:{}.250,30.000,\r", ["29:56", "29:58", "30:0", "30:2"]),
        "",
        {"CPU_Package": 180},
        "!footer",
    ),
    "another kind of current": (
        't_s,"Core VID [V]","GPU Power [W]","Current DL rate [KB/s]","GPU Power [W]","Fan I [A]"\n'
        + lines("{},1.1,10,300,4,1", range(3)),
        "",
        {"GPU": 20, "GPU_2": 8},
        "left out 'Current DL rate [KB/s]'|warning: left out 'Fan I [A]'",
    ),
    "a summary with numbers": (
        "Time [ms],Battery Power [uW]\n"
        + lines("{},2500000", range(0, 1000, 200))
        + ',\n\nSummary:\nSensor Id,Name,Type,Average\n3,"Battery Power",Power [uW],2500000.0\n',
        "",
        {"Battery": 2},
        "line 9 and the rest (3 in all)",
    ),
    "a summary like the data": (
        "t_ms,p_W\n0,2\n1000,2\n\nStatistics\nSamples,Mean\n2,2\n",
        "",
        {"bench": 2},
        "line 5 and the rest (3 in all)",
    ),
    "a phase angle": (
        "t_s,v_V,i_A,Phase (deg)\n0,230,1,60\n1,230,1,60\n",
        "",
        {"bench": 230},
        "apparent power",
    ),
    "a pair beside a power": (
        "t_s,board voltage (V),board current (A),fan power (W)\n0,5,1,2\n1,5,1,2\n",
        "",
        {"board": 5, "fan": 2},
        "!left out",
    ),
    "two kinds of rail": (
        "t_s,CPU energy (J),GPU power (W)\n0,0,3\n1,2,3\n",
        "",
        {"GPU": 3},
        "warning: left out 'CPU energy (J)'",
    ),
    "words for units": (
        "time_ms,in-volts_mV,in-ampere_mA,in-watt_mW,ch0-volts_mV,ch0-ampere_mA,ch0-watt_mW\n"
        + lines("{},12000,0500,06000,05000,0800,04000", range(0, 600, 100)),
        "",
        {"in": 3, "ch0": 2},
        "!warning",
    ),
    "a counter of samples": (
        "timestamp sample_in_packet voltage_V current_A dp_V energy_Ws capacity_As\n"
        + lines("1709541000.{:02}0 {} 5.0 0.2 0.6 0.0 0.0", [(n, n % 4) for n in range(21)]),
        "",
        {"bench": 0.2},
        "!warning|left out 'energy_Ws'",
    ),
    "a power factor": (
        "Time (s),Voltage (V),Current (A),Power Factor\n0,120,2,0.75\n4,120,2,-0.75\n",
        "",
        {"bench": 720},
        "and the power factor",
    ),
    "a setting": (
        "t_s,v_V,i_A,Sense\n0,3,1,4W\n2,3,1,4W\nTotal,,2,\n",
        "",
        {"bench": 6},
        "left out 'Sense'",
    ),
    "tabs and words": (
        "t_s\t name\t load [%]\t p_W\n" + lines("{}\t Acme RX 70 80\t 80 %\t 2 W", range(3)),
        "",
        {"bench": 4},
        "!warning",
    ),
    "a running total": (
        "t_s,Energy (mWh)\n0,100\n1,101\n2,103\n60,110\n61,111\n",
        "",
        {"bench": 39.6},
        "a running total of energy (its values rise)|!warning",
    ),
    "a total that restarts": (
        "t_s,pkg_uJ\n" + lines("{},{}000000", enumerate([5, 7, 1, 4])),
        "--energy 2",
        {"pkg": 5},
        "goes back at line 4",
    ),
    "a total that reads 0 once": (
        "t_s,e_J\n" + lines("{},{}", enumerate([900, 901, 0, 903, 904])),
        "--energy 2",
        {"bench": 4},
        "goes back at line 4",
    ),
    "what is left": (
        "t_s,Voltage (V),Charge (mAh)\n0,4,50\n10,4,49\n20,3,48\n",
        "",
        {"bench": 27},
        "charge that counts down",
    ),
    "an energy in each row": (
        "t_s,Delta energy (J)\n10,2\n11,3\n12,\n13,4\n",
        "",
        {"Delta": 9},
        "each row's energy|1 gap",
    ),
    "means over durations": (
        "dt_ms,p_W\n500,4\n1500,2\n",
        "--duration dt",
        {"bench": 5},
        "timed by 'dt_ms'",
    ),
    "seconds and microseconds": (
        "tv_sec,tv_usec,p_W\n7,500000,2\n8,0,2\n8,250000,2\n",
        "",
        {"bench": 1.5},
        "timed by 'tv_sec', 'tv_usec'",
    ),
    "a column for each part": (
        "year,month,day,hour,minute,second,p_W\n2024,2,29,23,59,58,2\n2024,3,1,0,0,1,2\n",
        "",
        {"bench": 6},
        "the first is at 1 s",
    ),
    "parts by flag": (
        "a,b,c,p_W\n04-Mar-2024,23:59:59,500,2\n05-Mar-2024,00:00:01,0,2\n",
        "--time a --time b --time c:ms",
        {"bench": 3},
        "timed by 'a', 'b', 'c'",
    ),
    "a finer time later": (
        "Time,Elapsed (ms),p_W\n08:30:00,1000,1\n08:30:00,1500,3\n08:30:01,2000,1\n",
        "",
        {"bench": 2},
        "timed by 'Elapsed (ms)'",
    ),
    "whole Unix milliseconds": (
        "timestamp,p_W\n1709541000000,2\n1709541000500,2\n",
        "",
        {"bench": 1},
        "taken as Unix time in ms",
    ),
    "a rare repeated time": (
        "t_s,p_W\n" + lines("{},1", range(30)) + "29,3\n30,1\n",
        "",
        {"bench": 31},
        "line 32 repeats a time",
    ),
    "error codes": (
        "t_s,p_uW\n"
        + lines(
            "{},{}",
            enumerate(
                [4294967295, 1000, 1000, 65535, 65535, 1000, 1000, -9999, 1000, 2**64 - 1, 1000]
            ),
        ),
        "",
        {"bench": 0.002},
        "line 2 has an error code in place of a reading (5 in all)",
    ),
    "a scaled error code": (
        "t_s,p_W\n0,2\n1,2\n2,4294.967295\n3,2\n4,9.91E37\n5,2\n",
        "",
        {"bench": 2},
        "(2 in all)",
    ),
    "a reading like an error code": (
        "t_s,p_mW\n0,60000\n1,65535\n2,60000\n",
        "",
        {"bench": 125.535},
        "!error code",
    ),
    "a hole from a power cut": (
        "t_s,p_W\n" + lines("{},1", range(1100)) + "\0" * 300_000 + "1100,1\n",
        "",
        {"bench": 1100},
        "!warning",
    ),
    "a pair beside a power with no name": (
        "t_s,usb_V,usb_A,p_W\n0,5,1,2\n1,5,1,2\n",
        "",
        {"bench": 2},
        "warning: 'p_W' is used in place of 'usb_A'|--current 3 --power 4",
    ),
    "a pair and a power by flag": (
        "t_s,usb_V,usb_A,p_W\n0,5,1,2\n1,5,1,2\n",
        "--current 3 --power 4",
        {"usb": 5, "bench": 2},
        "!left out",
    ),
    "a power that no flag names": (
        "t_s,usb_V,usb_A,fan_W\n0,5,1,2\n1,5,1,2\n",
        "--current 3",
        {"usb": 5},
        "left out 'fan_W', since the flags",
    ),
    "a current beside two powers": (
        "t_s,probe_V,i_A,fan_W,led_W\n0,5,1,2,3\n1,5,1,2,3\n",
        "",
        {"fan": 2, "led": 3},
        "warning: left out 'i_A', for lack of a voltage",
    ),
    "a time for each sensor": (
        "Time [ms],Load [%],Time [ms],Power [W]\n0,5,0,2\n100,5,1000,2\n",
        "",
        {"bench": 2},
        "!warning|column 3 is used",
    ),
    "a time for each rail": (
        "t_s,a_W,t_s,b_W\n0,1,0,1\n1,1,3,1\n",
        "",
        {"a": 1, "b": 1},
        "warning: 'b_W' is timed by column 1|--power 4",
    ),
    "lines in quotes": (
        '[Data]\n"Run Time (h),Current (A),Potential (V)"\n"0.000,0.5,4"\n"0.001,0.5,4"\n',
        "",
        {"bench": 7.2},
        "!warning",
    ),
    "thousands in quotes": (
        'p_mW\n"1,000,000.0"\n"1,000,000.0"\n',
        "--rate 1",
        {"bench": 1000},
        "!warning",
    ),
    "a discharge": (
        "t_s,v_V,i_A\n0,4,-2\n3,4,-2\n",
        "",
        {"bench": 0, "bench.reverse": 24},
        "bench.reverse: 24 J",
    ),
    "brackets in full width": (
        "t（ｓ）,Power [W]（Raw）,Power [W]（Delta）\n0,2,1\n3,2,1\n",
        "",
        {"Raw": 6},
        "left out 'Power [W]（Delta）'",
    ),
    "a gap before a column of units": (
        "t_s,Reading,Unit\n0,NaN,mW\n1,2000,mW\n3,2000,mW\n",
        "",
        {"bench": 4},
        "a column gives its unit",
    ),
    "a pattern": ("t_s,a_x,b_x,c\n0,1,2,3\n1,1,2,3\n", "--power *_x:W", {"a_x": 1, "b_x": 2}, ""),
    "a filter": (
        "t_s,id,p_W\n0,a,1\n0,b,5\n# note\n1,a,1\n1,b,5\n",
        "--rows id=a",
        {"bench": 1},
        "left out 2 rows where 'id' is not 'a'|1 line has no readings",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_table(importer, name):
    text, flags, expected, words = TABLES[name]
    assert expected == joules(importer, text, flags)
    for part in words.split("|"):
        assert (part.lstrip("!") in importer.said) != part.startswith("!"), importer.said


# Each has a text, the flag of the message to use, and the joules that it gives.
ADVICE = {
    "a steady energy as amounts": ("t_s,e_J\n1,6\n2,6\n3,6\n", r"--energy-per-row \d", 18),
    "a steady energy as a total": ("t_s,e_J\n1,6\n2,6\n3,7\n", r"--energy \d", 1),
    "a coarse time": ("t_s,p_W\n0,1\n0,3\n1,2\n1,4\n", "--same-time mean", 2.5),
    "two runs": ("t_s,p_W\n0,1\n1,1\n0,5\n1,5\n", r"--last-line \d", 1),
    "a table below": ("t_s,p_W\n0,1\n1,1\nTotals\n5,9\n", r"--last-line \d", 1),
    "rows after a strange header": ("t_s,p_W\n0,1\n1,1\na,b\n2,1\n", r"--last-line \d", 1),
    "another kind of time": (
        "Time,p_W\n10:00:00,1\n10:00:01,1\n10h00m02,1\n10h00m03,1\n",
        r"--last-line \d",
        1,
    ),
    "a bare decimal comma": ("Time,p_W\n10:00:00,1,5\n10:00:02,2\n", "--decimal comma", 3.5),
    "thousands in the last time": ('t_ms,p_W\n0,2\n"1,000",2\n', "--decimal point", 2),
    "a level that wavers": (
        "t_s,e_J\n" + lines("{},{}", enumerate([50, 51] * 5)),
        r"--energy-per-row \d",
        505,
    ),
    "page faults": ("t_s,v_V,i_A,PF\n0,5,1,40\n1,5,1,40\n", r"--ignore \d", 5),
}


@pytest.mark.parametrize("name", ADVICE)
def test_a_refusal_prints_the_flag_that_gives_the_answer(importer, name):
    text, pattern, expected = ADVICE[name]
    flag = re.search(pattern, importer.run(text, status=1))
    assert flag, importer.said
    assert {"bench": expected} == joules(importer, text, flag[0])


@pytest.mark.parametrize(
    "header, units, expected",
    [
        ("elapsed,cpu_power,gpu_power,x", "s mW W", {"cpu": 0.004, "gpu": 6}),
        ("t_s,Voltage,Current,x", "mA V", {"bench": 0.012}),
        ("t_s,usb_voltage,usb_A,fan_W", "V", {"usb": 12, "fan": 8}),
    ],
)
def test_one_refusal_asks_for_all_missing_units(importer, header, units, expected):
    text = f"{header}\n0,2,3,4\n2,2,3,4\n"
    flags = re.search("--.*", importer.run(text, status=1))[0]
    assert expected == joules(importer, text, flags.replace("UNIT", "{}").format(*units.split()))


def test_a_log_of_changes_is_told_the_step_that_bridges_its_pauses(importer):
    times = [*range(20), 25, 45, 105.2, 106, 9000, 9001]
    text = "t_s,p_W\n" + lines("{},2", times)
    assert {"bench": 41.6} == joules(importer, text)
    assert "add --max-step 61s" in importer.said
    assert {"bench": 214} == joules(importer, text, "--max-step 61s")


def test_named_values_after_a_long_boot_log(importer):
    text = lines("[ boot ] step {} of 400 is done, with status=0", range(400))
    text += lines("t={}ms power=2W", range(2001))
    assert {"bench": 4} == joules(importer, text)
    assert "no readings" in importer.said


def test_alternating_current_is_not_read_as_direct(importer):
    said = importer.run("V1: 230.0 V AC\nI1: 1.0 A AC\n" * 3, "--rate", "1", status=1)
    assert "bench.csv:1:" in said


OWN_FORMAT = """\ufeff# A meter of one's own.\r
about = the Acme meter\r
  match = ACME *\r
field time = ^@([0-9]+)\r
field = <([a-z]+) ([0-9]+)>\r
time = time:ms\r
current = load:mA\r
voltage = 2V\r
"""
OWN_LOG = "ACME 3000\n@0 <load 500> <fan 7>\n@4000 <load 500> <fan 9>\n"


def test_a_user_can_add_a_format(importer, folder):
    importer.run(OWN_LOG, status=1)
    (folder / "acme.conf").write_text(OWN_FORMAT)
    assert {"load": 4} == joules(importer, OWN_LOG, "--format acme.conf")
    formats = importer.config / "railtrace/formats"
    formats.mkdir(parents=True)
    (folder / "acme.conf").rename(formats / "acme.conf")
    assert {"load": 6} == joules(importer, OWN_LOG, "--voltage 3V")
    assert "the format acme: the Acme meter" in importer.said
    importer.run(OWN_LOG, "--format", "none", status=1)
    assert "acme, afterburner" in importer.run(OWN_LOG, "--format", "acne", status=1)


@pytest.mark.parametrize(
    "line, words",
    [
        ("colour = red", "2: colour: there is no such key"),
        ("field = ([a-z]+", "POSIX"),
        ("field = ([a-z]+)", "the name and the value"),
        ("dates = ymd", "2: dates: write dmy"),
        ("power", "2: write 'key = value'"),
        ("about = " + "x" * 200, "2: the line is longer"),
    ],
    ids=range(6),
)
def test_a_bad_format_is_refused_with_its_line(importer, folder, line, words):
    (folder / "bad.conf").write_text(f"# A comment\n{line}\n")
    assert words in importer.run(OWN_LOG, "--format", "bad.conf", status=1)
