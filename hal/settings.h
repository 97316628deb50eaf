// SPDX-License-Identifier: Apache-2.0
/* The settings by which a chip trades speed for noise: averaging and conversion time. */
#pragma once

#include <stdint.h>

#include "hal/undo_log.h"

struct device;
struct meter;

/* Names of attributes, each NULL if the driver has none such. */
struct meter_settings {
	const char *averaging, *conversions[2], *frequency;
	/* What one more conversion adds to the value of `averaging`. */
	double averaging_step;
	/* The period is all conversions times the averaging, which `frequency` only rounds. */
	bool make_period;
	/* As found, or 0 with no such setting. */
	double averaging_found, conversion_found_s;
};

void settings_find_iio(struct meter *meter, struct device *device, bool make_period);
void settings_find_hwmon(struct meter *meter, struct device *device);

/* Describes the meter as it will be once the settings that a killed run left are restored. */
void settings_assume_restored(struct meter *meter);

/* Each returns the value that the chip chose, since it has only a few steps. */
int settings_set_averaging(const struct meter *meter, struct undo_log *undo, double *count);
int settings_set_conversion(const struct meter *meter, struct undo_log *undo, double *seconds);
/* How often the chip has a new value as it is set now, or 0 if unknown. */
int64_t settings_period_ns(const struct meter *meter);
/* The meter's `update_ns`, scaled from the settings that were found to the present ones. */
int64_t settings_update_ns(const struct meter *meter);
