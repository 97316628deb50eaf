// SPDX-License-Identifier: Apache-2.0
/* What the hwmon backend and its knowledge of drivers share. */
#pragma once

#include "hal/sensor.h"

/* One hwmon device on its way to being a meter. */
struct hwmon {
	struct inventory *inventory;
	struct device *device;
	struct sensors sensors;
	struct meter *meter;
};

/* A rail that a driver's rule may amend before it is added. */
struct hwmon_rail {
	struct channel channel;
	struct formula formula;
	const struct sensor *sensor;
};

/* `current` goes with a voltage, and is NULL otherwise. */
struct hwmon_rail hwmon_rail(const struct sensor *sensor, const struct sensor *current);
void hwmon_add(struct hwmon *hwmon, struct hwmon_rail *rail);

/* Adds the device's rails as its driver means them. */
void hwmon_apply_driver(struct hwmon *hwmon);
