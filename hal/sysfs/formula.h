// SPDX-License-Identifier: Apache-2.0
/*
 * A meter whose readings are products of numbers in attributes, as those of hwmon, IIO, powercap
 * and chargers all are. The backend says which attributes; this file reads them.
 */
#pragma once

#include "hal/inventory.h"
#include "hal/sysfs/device.h"

/* What turns a product into the units of a reading. */
#define UNIT_MICROJOULE 1.0
#define UNIT_MILLIJOULE 1e3
#define UNIT_JOULE 1e6
#define UNIT_MICROWATT 1e3
#define UNIT_MILLIWATT 1e6
#define UNIT_PICOWATT 1e-3

/* Above any DC bus of a rack, and below any mains. */
#define MAINS_MILLIVOLTS 75000

/* What a rail's first readings are checked for. */
enum first_check {
	CHECK_NONE,
	/* The load always draws power, so readings near 0 are no data until a real one comes. */
	CHECK_NEVER_OFF,
	/* The first term is in millivolts, and nothing says that it is DC. */
	CHECK_MAINS,
};

/* Names of attributes, for (value + offset) * scale. The last two may be NULL. */
struct term {
	const char *value, *offset, *scale;
};

/* All but the first term and the unit are optional. */
struct formula {
	struct term terms[2];
	double unit;
	/* A value by which the driver says that it does not know. */
	double unknown;
	enum first_check check;
	/* A signed current that gives an unsigned power its direction. */
	const char *direction_current;
	/* The rail's voltage and current, and what turns those into volts and amps. */
	struct term volts, amps;
	double level_unit;
};

/* The ends of a 32-bit range, or an errno that a driver printed as unsigned. */
bool is_error_code(double value);
/* A copy that lives as long as the meter. */
struct term term_keep(const struct term *term, struct meter *meter);

struct meter *formula_meter_new(const char *backend, const struct device *device);
/* Leaves the meter unread while this runtime_status attribute says that it sleeps. */
void formula_meter_guard(struct meter *meter, const struct device *device, const char *status);
/* Adds the channel, or tells the inventory why it cannot be opened and gives false. */
bool formula_meter_add(struct meter *meter, struct inventory *inventory,
		       const struct device *device, const struct channel *channel,
		       const struct formula *formula);
