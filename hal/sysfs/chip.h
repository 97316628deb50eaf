// SPDX-License-Identifier: Apache-2.0
/* Groups the sensors of an hwmon or IIO device into rails, using the driver table. */
#pragma once

#include "hal/sysfs/driver.h"
#include "hal/sysfs/formula_meter.h"

struct chip {
	struct inventory *inventory;
	struct device *device;
	const struct driver *driver;
	struct sensors sensors;
	struct meter *meter;
	/* Lets the backend fill in a rail's unit and shunt resistance. */
	void (*describe)(struct chip *chip, const struct sensor *sensor, struct channel *channel,
			 struct formula *formula);
	/* How to compute the reading of each of the meter's channels. */
	struct formula *formulas;
	size_t formula_count;
};

/* Finds the chip's driver and applies its rules. Returns false if there is nothing to read. */
bool chip_match_driver(struct chip *chip, const struct driver *table);
/* Adds the rails to the meter, and lists each unused sensor as skipped, with the reason. */
void chip_add_rails(struct chip *chip);
/* Frees what the chip owns, which does not include the meter. */
void chip_done(struct chip *chip);
