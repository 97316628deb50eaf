// SPDX-License-Identifier: Apache-2.0
/* What the kernel's power_supply drivers really report. */
#pragma once

#include <stdint.h>

#include "hal/device.h"

enum supply_kind {
	/* It measures the current into and out of a battery. */
	SUPPLY_BATTERY,
	/* It measures a charger's input. */
	SUPPLY_INPUT,
	/* It measures a charger's input, but reads 0 or unknown unless the battery charges. */
	SUPPLY_INPUT_WHILE_CHARGING,
	/* The remaining kinds are not recorded as rails. */
	SUPPLY_CHARGE_CURRENT,
	SUPPLY_CONTRACT,
	SUPPLY_OUTPUT,
	/* It repeats another supply's readings. */
	SUPPLY_COPY,
};

enum battery_quirk {
	/* Current and power are never negative. */
	BATTERY_UNSIGNED = 1 << 0,
	/* Current and power are positive while discharging, contrary to the kernel's ABI. */
	BATTERY_INVERTED = 1 << 1,
	BATTERY_MILLIAMPS = 1 << 2,
	/* Its power_now is much coarser than voltage times current. */
	BATTERY_COARSE_POWER = 1 << 3,
	/* Its current is an estimate, or has an unknown offset. */
	BATTERY_ESTIMATED_CURRENT = 1 << 4,
	/* Its charge_counter wraps, runs backwards, or counts something else. */
	BATTERY_BAD_COUNTER = 1 << 5,
	/* Each such supply is a separate battery pack, so they may be added up. */
	BATTERY_PACK = 1 << 6,
	/* Reading energy_now makes the driver change the battery's mode and change it back. */
	BATTERY_ENERGY_READ_WRITES = 1 << 7,
};

struct supply_driver {
	/* The driver's source file below the kernel's drivers/, without ".c". */
	const char *file;
	/* A pattern for the supply's name or, after '@', the name of its device's driver. */
	const char *match;
	uint8_t kind, quirks;
	/* How long the driver caches a value, or 0 if it reads the chip each time. */
	uint16_t cache_ms;
};

/* Returns NULL if the driver is not known. The device's `chip` must be the supply's name. */
const struct supply_driver *supply_driver_find(const struct device *device);
