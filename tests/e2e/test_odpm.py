# SPDX-License-Identifier: Apache-2.0
"""A Pixel's power monitor: one file of counters, with the hardware's own time."""

import pytest
from fixtures.system import WITHOUT_PRIVILEGE, now_ns, wait_for
from pytest import approx

MAIN = {"S2M_VDD_CPUCL2": "CPU(BIG)", "L2M_ALIVE(DDR)": "DDR", "VSYS_PWR_MODEM": "Modem"}
SUB = {"S2S_VDD_G3D": "GPU", "S4S_VDD2H_MEM": "DDR"}
CPU, ALIVE, MODEM = MAIN
# Well above 32 bits, as on a phone that has been up for days.
BASE_UJ = 190_000_000_000
FAST = ("--rate", 200)


class Pmic:
    """Its clock starts a little in the past, and moves only when told to."""

    def __init__(self, sysfs, live, chip, rails, disabled=(), **files):
        self.start_ms = self.time_ms = now_ns() // 10**6 - 2000
        self.subsystems = dict(rails)
        self.channels = [dict(rail=rail, uj=BASE_UJ, since=0) for rail in [*rails, *disabled]]
        self.energy, self.enabled = live.new(), live.new()
        self.publish()
        usual = dict(name=chip, energy_value=self.energy.path, enabled_rails=self.enabled.path)
        usual |= dict(sampling_rate="125.000000", ext_sampling_rate="30.512500")
        usual |= dict(available_rails="BUCK4S(S4S_VDD2H_MEM):DDR", lpf_power="t=1\nCH0[X], 5")
        for n in range(len(self.channels)):
            usual |= {f"in_energy{n}_mean_raw": b"", f"in_power{n}_scale": "0.5"}
        self.folder = sysfs.iio(f"platform/acpm/{chip}-meter", **(usual | files))

    def lines(self):
        return [f"t={self.time_ms}\n"] + [
            f"CH{n}(T={self.time_ms - each['since']})[{each['rail']}], {each['uj']}\n"
            for n, each in enumerate(self.channels)
        ]

    def listed(self):
        rails = [(n, each["rail"]) for n, each in enumerate(self.channels)]
        return [f"CH{n}[{r}]:{self.subsystems[r]}\n" for n, r in rails if r in self.subsystems]

    def publish(self):
        self.enabled.text("".join(self.listed()))
        self.energy.text("".join(self.lines()))

    def count(self, ms):
        """Channel N draws N + 1 watts."""
        self.time_ms += ms
        for n, channel in enumerate(self.channels):
            channel["uj"] += (n + 1) * ms * 1000

    def show(self, text):
        # A doubtful value is read twice, so the third read is of a later tick.
        self.energy.text(text).wait_for_reads(3)

    def advance(self, ms):
        self.count(ms)
        self.show("".join(self.lines()))

    def switch(self, number, rail, subsystem):
        self.subsystems[rail] = subsystem
        self.channels[number] = dict(rail=rail, uj=0, since=self.time_ms)
        self.count(10)
        self.publish()

    def offsets_ms(self, rail):
        return [time / 10**6 - self.start_ms for time in rail.times]


class Pac1934(Pmic):
    def lines(self):
        return [f"{self.time_ms}\n"] + [f"{each['rail']}, {each['uj']}\n" for each in self.channels]

    def listed(self):
        return [f"{rail}:{subsystem}\n" for rail, subsystem in self.subsystems.items()]


@pytest.fixture
def pmic(sysfs, live):
    return Pmic(sysfs, live, "s2mpg14-odpm", MAIN, disabled=["S9M_UNUSED"])


def joules(trace):
    return {rail.name: rail.joules for rail in trace.rails}


@pytest.mark.parametrize(
    "main, sub, channels, order",
    [
        ("s2mpg10", "s2mpg11", 8, 1),
        ("s2mpg12", "s2mpg13", 12, -1),
        ("s2mpg14", "s2mpg15", 12, 1),
        ("s2mpg14", "s2mpg15", 12, -1),
        ("later", "later-sub", 16, 1),
    ],
)
def test_both_pmics_are_read_in_either_order(agent, sysfs, live, main, sub, channels, order):
    rails = {
        main: MAIN | {f"M{n}": "Other" for n in range(len(MAIN), channels)},
        sub: SUB | {f"S{n}": "Other" for n in range(len(SUB), channels)},
    }
    pmics = {chip: Pmic(sysfs, live, f"{chip}-odpm", rails[chip]) for chip in [main, sub][::order]}
    recording = agent.start_recording(*FAST)
    pmics[main].advance(200)
    pmics[sub].advance(100)
    trace = recording.stop()
    expected = {rail: (n + 1) * 0.2 for n, rail in enumerate(rails[main])}
    expected |= {rail: (n + 1) * 0.1 for n, rail in enumerate(rails[sub])}
    assert joules(trace) == approx(expected)
    assert {rail.name: rail.subsystem for rail in trace.rails} == rails[main] | rails[sub]
    assert recording.table["total"][0] == approx(sum(expected.values()), rel=1e-3)


def test_disabled_channels_and_stubs_are_not_rails(agent, pmic):
    listing = agent.listing()
    found = [(rail["name"], rail["backend"], rail["method"]) for rail in listing["rails"]]
    assert found == [(name, "odpm", "counter") for name in MAIN]
    assert listing["skipped"] == []


def test_samples_have_the_hardwares_times_and_repeats_are_dropped(agent, pmic):
    recording = agent.start_recording(*FAST)
    for ms in [160, 173, 410]:
        pmic.advance(ms)
        pmic.energy.wait_for_reads(5)
    rail = recording.stop()[ALIVE]
    assert pmic.offsets_ms(rail) == [0, 160, 160 + 173, 160 + 173 + 410]
    assert (rail.watts, rail.gaps) == (approx(2), [])


@pytest.mark.parametrize("hz", ["7.812500", "125.000000", "1000.000000"])
def test_default_rate_is_just_below_the_throttle(agent, sysfs, live, hz):
    pmic = Pmic(sysfs, live, "s2mpg14-odpm", MAIN, sampling_rate=hz)
    recording = agent.start_recording()
    pmic.count(100)
    pmic.publish()
    throttle_s = 20 / float(hz)
    assert throttle_s < recording.stop()[CPU].description["period_ns"] / 1e9 < throttle_s + 0.015


@pytest.mark.parametrize("text, cause", [("", "no_data"), ("t=\n", "bad_value")])
def test_failed_refresh_loses_no_energy(agent, pmic, text, cause):
    recording = agent.start_recording(*FAST)
    pmic.advance(100)
    pmic.show(text)
    pmic.advance(400)
    trace = recording.stop()
    assert joules(trace) == approx({CPU: 1 * 0.5, ALIVE: 2 * 0.5, MODEM: 3 * 0.5})
    assert trace[CPU].causes == [cause]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda line: "",
        lambda line: "garbage\n",
        lambda line: line.replace("(T=", "(T=x"),
        lambda line: line.replace(", ", ", -"),
        lambda line: f"{line.split(',')[0]}, {2**64 - 1}\n",
    ],
    ids=["missing", "garbage", "bad duration", "negative", "all ones"],
)
def test_bad_line_costs_no_other_rail(agent, pmic, spoil):
    recording = agent.start_recording(*FAST)
    pmic.count(100)
    lines = pmic.lines()
    pmic.show("".join([lines[0], spoil(lines[1]), *lines[2:]]))
    pmic.advance(100)
    trace = recording.stop()
    assert joules(trace) == approx({CPU: 1 * 0.2, ALIVE: 2 * 0.2, MODEM: 3 * 0.2})
    assert (pmic.offsets_ms(trace[CPU]), trace[CPU].causes) == ([0, 200], ["bad_value"])
    assert (pmic.offsets_ms(trace[ALIVE]), trace[ALIVE].causes) == ([0, 100, 200], [])


def test_rail_switch_ends_one_rail_and_starts_another(agent, pmic):
    def switch(rail, subsystem):
        reads = pmic.enabled.reads
        pmic.switch(0, rail, subsystem)
        wait_for(lambda: pmic.enabled.reads > reads, "a new search")
        # The new list is in use once a main loop's turn has passed.
        pmic.energy.wait_for_reads(60)

    recording = agent.start_recording(*FAST)
    pmic.advance(100)
    switch("S4M_VDD_CPUCL0", "CPU(LITTLE)")
    pmic.advance(300)
    switch(CPU, "CPU(BIG)")
    pmic.advance(200)
    trace = recording.stop()
    whole_s = (100 + 10 + 300 + 10 + 200) / 1000
    assert joules(trace) == approx(
        {CPU: 0.1 + 0.2, "S4M_VDD_CPUCL0": 0.3, ALIVE: 2 * whole_s, MODEM: 3 * whole_s}
    )
    assert trace["S4M_VDD_CPUCL0"].subsystem == "CPU(LITTLE)"
    assert trace[CPU].causes == trace["S4M_VDD_CPUCL0"].causes == ["removed"]
    assert trace[ALIVE].gaps == []


def test_new_start_time_is_a_reset_even_if_the_counter_rose(agent, pmic):
    pmic.channels[0]["uj"] = 0
    pmic.publish()
    recording = agent.start_recording(*FAST)
    pmic.advance(100)
    pmic.channels[0].update(uj=0, since=pmic.time_ms)
    pmic.advance(500)
    pmic.advance(200)
    trace = recording.stop()
    assert (trace[CPU].joules, trace[CPU].causes) == (approx(0.1 + 0.2), ["reset"])
    assert (trace[ALIVE].joules, trace[ALIVE].causes) == (approx(2 * 0.8), [])


def test_rail_on_two_channels_is_counted_once_and_nameless_rails_stay_apart(agent, sysfs, live):
    Pmic(sysfs, live, "s2mpg14-odpm", {CPU: "CPU", "(null)": "(null)"}, disabled=[CPU, "(null)"])
    listing = agent.listing()
    assert [rail["name"] for rail in listing["rails"]] == [CPU, "(null).CH1", "(null).CH3"]
    (skipped,) = listing["skipped"]
    assert skipped["reason"] == f"another channel already measures {CPU}"


def test_older_pixels_have_several_pac1934_in_a_plainer_format(agent, sysfs, live):
    chips = [
        Pac1934(sysfs, live, f"pac{n}", rails, name="microchip,pac1934", sampling_rate=1024)
        for n, rails in enumerate([MAIN, SUB])
    ]
    recording = agent.start_recording(*FAST)
    for chip in chips:
        chip.advance(100)
    trace = recording.stop()
    assert joules(trace) == approx(dict(zip([*MAIN, *SUB], [0.1, 0.2, 0.3, 0.1, 0.2])))
    assert {rail.name: rail.subsystem for rail in trace.rails} == MAIN | SUB
    assert chips[0].offsets_ms(trace[CPU]) == [0, 100]


def test_older_pixels_rate_change_rescales_the_past_and_adds_no_energy(agent, sysfs, live):
    rate = live.new().text(1024)
    files = dict(name="microchip,pac1934", sampling_rate=rate.path)
    chip = Pac1934(sysfs, live, "pac", {CPU: "CPU"}, **files)
    chip.channels[0]["uj"] = 1_000_000
    chip.publish()
    recording = agent.start_recording(*FAST)
    chip.advance(100)
    rate.text(256)
    chip.channels[0]["uj"] *= 1024 // 256
    chip.advance(100)
    chip.advance(300)
    rail = recording.stop()[CPU]
    assert (rail.joules, rail.causes) == (approx(0.1 + 0.3), ["reset"])


@pytest.mark.parametrize("file", ["energy_value", "enabled_rails"])
def test_lack_of_privilege_is_told_with_its_hint(agent, sysfs, live, file):
    pmic = Pmic(sysfs, live, "s2mpg14-odpm", MAIN, **{file: "private"})
    (pmic.folder / file).chmod(0)
    sysfs.meter("other", 1_000_000)
    recording = agent.start_recording("-d", "100ms", wrapper=WITHOUT_PRIVILEGE)
    assert recording.finish().names == ["other"]
    assert recording.process.err.count("run as root") == 1
