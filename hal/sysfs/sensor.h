// SPDX-License-Identifier: Apache-2.0
/* A device's energy, power, voltage and current sensors, and which of them share a rail. */
#pragma once

#include "hal/formula.h"

enum quantity {
	ENERGY,
	POWER,
	VOLTAGE,
	CURRENT,
	QUANTITY_COUNT,
};

enum {
	NO_INDEX = -1,
	MAX_INDEX = 9999
};

/* One energy, power, voltage or current input. Its strings belong to its device. */
struct sensor {
	enum quantity quantity;
	int index;
	/* The sensor's name in its attributes, such as "power1". */
	const char *id;
	const char *label;
	struct term term;
	/* For an average, the time that it covers. Otherwise 0. */
	int64_t average_ns;
	bool disabled;
	/* It is measured between two pins, and `index` is the number of the first. */
	bool differential;
	/* The driver's rule that it matches and the resulting key (see driver.h), or NULL. */
	const struct rule *rule;
	const char *key;
};

struct sensors {
	struct sensor *all;
	size_t count;
	size_t count_of[QUANTITY_COUNT];
	/* Sensors with the same index belong together. That holds in IIO, but not in hwmon. */
	bool numbered_by_channel;
	/* The device is a general ADC, whose voltages may be unrelated to its currents. */
	bool unrelated_voltages;
};

void sensors_add(struct sensors *sensors, const struct sensor *sensor);
/* Returns the only sensor of that quantity on the same rail as `sensor`, or NULL. Accepts NULL. */
const struct sensor *sensors_find_on_same_rail(const struct sensors *sensors,
					       const struct sensor *sensor, enum quantity quantity);
/* Whether pairing two sensors is a guess, with neither a rule nor labels to support it. */
bool sensors_pairing_is_guess(const struct sensor *a, const struct sensor *b);
