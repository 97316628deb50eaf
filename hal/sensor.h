// SPDX-License-Identifier: Apache-2.0
/* The single quantities that an hwmon or IIO device offers, before they are made into rails. */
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
	NO_INDEX = -1
};

/* Its strings live as long as the device. */
struct sensor {
	enum quantity quantity;
	int index;
	/* "power1" */
	const char *id;
	const char *label;
	struct term term;
	bool disabled;
};

struct sensors {
	struct sensor *all;
	size_t count;
	size_t count_of[QUANTITY_COUNT];
};

void sensors_add(struct sensors *sensors, const struct sensor *sensor);
/* These give NULL if there is none such. */
const struct sensor *sensors_at(const struct sensors *sensors, enum quantity quantity, int index);
const struct sensor *sensors_labelled(const struct sensors *sensors, enum quantity quantity,
				      const char *label);
const struct sensor *sensors_only(const struct sensors *sensors, enum quantity quantity);

/* The voltage that clearly belongs to a current: it has the same label, or both are alone. */
const struct sensor *sensors_voltage_of(const struct sensors *sensors,
					const struct sensor *current);

/* The channel and formula of a rail that a sensor measures alone, or as a voltage with a current.
 */
void sensor_describe(const struct sensor *sensor, const struct sensor *current,
		     struct channel *channel, struct formula *formula);
/* Names the voltage and the current behind a power or a counter. Either may be NULL. */
void formula_set_levels(struct formula *formula, const struct sensor *voltage,
			const struct sensor *current);
/* The same, where they clearly belong to the sensor: they have its label, or all three are alone.
 */
void sensors_guess_levels(const struct sensors *sensors, const struct sensor *sensor,
			  struct formula *formula);
/* Offers the voltages and currents to the configuration's [pair] sections. */
void sensors_offer(const struct sensors *sensors, struct inventory *inventory,
		   const struct device *device, int64_t update_ns);
/* Tells the inventory why a voltage or current makes no rail. */
void sensors_explain(const struct sensors *sensors, const struct sensor *sensor,
		     struct inventory *inventory, const struct device *device);
/* Lets the device's label name the channels that have none of their own. */
void sensors_inherit_label(struct meter *meter, const char *device_label);
