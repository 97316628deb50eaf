// SPDX-License-Identifier: Apache-2.0
/* The single quantities that an hwmon or IIO device offers, and which of them belong together. */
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

/* Its strings live as long as the device. */
struct sensor {
	enum quantity quantity;
	int index;
	/* "power1" */
	const char *id;
	const char *label;
	struct term term;
	/* The window of a mean, or 0. */
	int64_t average_ns;
	bool disabled;
	/* Between two pins. Its number is only that of the first. */
	bool differential;
	/* The rule that it matches, and its key under that rule, or NULL. */
	const struct rule *rule;
	const char *key;
};

struct sensors {
	struct sensor *all;
	size_t count;
	size_t count_of[QUANTITY_COUNT];
	/* As in IIO, where one channel's quantities share a number. In hwmon they do not. */
	bool numbered_by_channel;
	/* An ADC, whose voltages need have nothing to do with the currents of the same number. */
	bool unrelated_voltages;
};

void sensors_add(struct sensors *sensors, const struct sensor *sensor);
/* The one sensor of that quantity that measures the same rail, or NULL. `sensor` may be NULL. */
const struct sensor *sensors_partner(const struct sensors *sensors, const struct sensor *sensor,
				     enum quantity quantity);
/* Whether partners are so only by their numbers, or for want of any other choice. */
bool sensors_assumed(const struct sensor *a, const struct sensor *b);
