// SPDX-License-Identifier: Apache-2.0
/* What the kernel's power_supply drivers really report. */
#pragma once

#include <stdint.h>

#include "hal/device.h"

enum supply_kind {
	/* The flow through a battery, in both directions. */
	SUPPLY_BATTERY,
	/* A measurement of what a charger takes in. */
	SUPPLY_INPUT,
	/* The same, but 0 or unknown unless the battery charges. */
	SUPPLY_INPUT_WHILE_CHARGING,
	/* None of the rest makes a rail. */
	SUPPLY_CHARGE_CURRENT,
	SUPPLY_CONTRACT,
	SUPPLY_OUTPUT,
	/* Another supply's readings, passed on. */
	SUPPLY_COPY,
};

enum battery_quirk {
	/* Current and power are never negative. */
	BATTERY_UNSIGNED = 1 << 0,
	/* They are positive while it discharges, against the ABI. */
	BATTERY_INVERTED = 1 << 1,
	BATTERY_MILLIAMPS = 1 << 2,
	/* Its power_now is much coarser than voltage times current. */
	BATTERY_COARSE_POWER = 1 << 3,
	/* Its current is an estimate, or has an unknown offset. */
	BATTERY_ROUGH_CURRENT = 1 << 4,
	/* Its charge_counter wraps, runs backwards, or counts something else. */
	BATTERY_ODD_COUNTER = 1 << 5,
	/* Each is a pack of its own, never a second gauge on one, so they may be added up. */
	BATTERY_PACK = 1 << 6,
	/* To read energy_now, the driver writes a mode to the battery, and then writes it back. */
	BATTERY_COSTLY_ENERGY = 1 << 7,
};

struct supply_driver {
	/* Below the kernel's drivers/, without ".c". */
	const char *file;
	/* A pattern for the supply's name or, after '@', the name of its device's driver. */
	const char *match;
	uint8_t kind, quirks;
	/* How long the driver keeps a value, or 0 if it asks the chip each time. */
	uint16_t cache_ms;
};

/* NULL if the driver is not known. The device's `chip` must be the supply's name. */
const struct supply_driver *supply_driver_find(const struct device *device);
