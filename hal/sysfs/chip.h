// SPDX-License-Identifier: Apache-2.0
/* One hwmon or IIO device on its way to being a meter: its sensors become rails, by its row. */
#pragma once

#include "hal/sysfs/driver.h"
#include "hal/sysfs/formula_meter.h"

struct chip {
	struct inventory *inventory;
	struct device *device;
	const struct driver *driver;
	struct sensors sensors;
	struct meter *meter;
	/* The backend's part of a rail: the unit of a counter or power, and the shunt. */
	void (*describe)(struct chip *chip, const struct sensor *sensor, struct channel *channel,
			 struct formula *formula);
	/* One for each of the meter's channels. */
	struct formula *formulas;
	size_t formula_count;
};

/* Finds its row and applies the rules. Returns false if there is nothing in it to read. */
bool chip_identify(struct chip *chip, const struct driver *table);
/* Adds the rails to the meter, and tells the inventory why any other sensor is left out. */
void chip_add_rails(struct chip *chip);
/* Releases the contents, but for the meter. */
void chip_done(struct chip *chip);
