# SPDX-License-Identifier: Apache-2.0
"""Register values for i2c-stub, and the watts that they stand for by the chips' data sheets."""

from dataclasses import dataclass

from .machine import Machine


I2C = "/sys/bus/i2c"
# What every one of these drivers assumes when no firmware says otherwise.
SHUNT_OHMS = 0.01


def words(registers: dict[int, int]) -> dict[int, int]:
    """The chips are big-endian, and SMBus words are not."""
    return {at: (value & 0xFF) << 8 | value >> 8 for at, value in registers.items()}


@dataclass(frozen=True)
class Chip:
    name: str
    driver: str
    address: int
    registers: dict[int, int]
    watts: dict[str, float]

    @property
    def device(self) -> str:
        return f"{I2C}/devices/0-{self.address:04x}"

    @property
    def rail(self) -> str:
        return next(iter(self.watts))


def ina226(address: int, power: int, driver: str = "ina2xx", channel: str = "power1") -> Chip:
    """`power` is in counts, and negative for a current that flows backwards."""
    # The drivers calibrate a count of current to one of shunt voltage. One of power is 25 times it.
    watts = power * 25 * 2.5e-6 / SHUNT_OHMS
    # At 12 V. The stub computes nothing, so current is set too; register 6 says "converted".
    current = power * 25 // 12 & 0xFFFF
    registers = words({1: current, 2: 9600, 3: abs(power), 4: current, 6: 8})
    return Chip("ina226", driver, address, registers, {f"ina226@0-{address:04x}.{channel}": watts})


def ina3221(address: int, *channels: tuple[int, int]) -> Chip:
    """A channel is its counts of shunt voltage (40 uV) and of bus voltage (8 mV)."""
    registers, watts = {0: 0x7127}, {}
    for number, (shunt, bus) in enumerate(channels, 1):
        registers |= {2 * number - 1: shunt << 3, 2 * number: bus << 3}
        watts[f"ina3221@0-{address:04x}.in{number}"] = shunt * 40e-6 / SHUNT_OHMS * bus * 8e-3
    return Chip("ina3221", "ina3221", address, words(registers), watts)


def ina238(address: int, power: int) -> Chip:
    # The driver calibrates a count of current to 20 uV over the shunt. One of power is a fifth.
    watts = power * 0.2 * 20e-6 / SHUNT_OHMS
    # The stub answers a 24-bit read with the low bytes of three registers.
    registers = words({5: 3840, 7: 250}) | dict(enumerate(power.to_bytes(3, "big"), 8))
    return Chip("ina238", "ina238", address, registers, {f"ina238@0-{address:04x}.power1": watts})


INA226 = ina226(0x40, 960)
INA3221 = ina3221(0x41, (125, 625), (250, 1500), (50, 400))
INA226_IIO = ina226(0x42, 1200, "ina2xx_adc", "power2")
INA238 = ina238(0x43, 70000)
SECOND_INA226 = ina226(0x44, 240)
CHIPS = [INA226, INA3221, INA226_IIO, INA238, SECOND_INA226]


class Board:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.plugged: list[Chip] = []

    def power_on(self) -> None:
        self.plugged.clear()
        self.machine.run(
            f"modprobe i2c-stub chip_addr={','.join(str(chip.address) for chip in CHIPS)}\n"
            "modprobe -a i2c-dev ina2xx ina3221 ina238 ina2xx-adc\n"
            # Two drivers claim the name ina226, so each chip is bound by hand.
            f"echo 0 >{I2C}/drivers_autoprobe"
        )
        for chip in CHIPS:
            self.set_registers(chip)

    def set_registers(self, chip: Chip) -> None:
        self.machine.run(
            "\n".join(
                f"busybox i2cset -f -y 0 {chip.address:#x} {at:#x} {value:#x} w"
                for at, value in chip.registers.items()
            )
        )

    def plug(self, *chips: Chip) -> None:
        for chip in chips:
            self.plugged.append(chip)
            self.machine.run(
                f"echo {chip.name} {chip.address:#x} >{I2C}/devices/i2c-0/new_device\n"
                f"echo 0-{chip.address:04x} >{I2C}/drivers/{chip.driver}/bind\n"
                "if [ -d /run/udev ]; then udevadm settle; fi"
            )

    def unplug(self, *chips: Chip) -> None:
        for chip in chips:
            self.plugged.remove(chip)
            self.machine.run(f"echo {chip.address:#x} >{I2C}/devices/i2c-0/delete_device")

    def hwmon_of(self, chip: Chip) -> str:
        return self.machine.run(f"ls {chip.device}/hwmon")
