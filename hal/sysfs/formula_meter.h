// SPDX-License-Identifier: Apache-2.0
/*
 * A ready-made meter that computes each channel's reading by a formula. The hwmon, IIO, powercap
 * and charger backends only fill in the formulas.
 */
#pragma once

#include "hal/inventory.h"

/* Whether a value is INT32_MIN, INT32_MAX, or a negative errno printed as unsigned. */
bool is_error_code(double value);

struct meter *formula_meter_new(const char *backend, const struct device *device);
/* Makes reads fail with METER_ASLEEP while this runtime_status attribute says "suspended". */
void formula_meter_avoid_reads_while_suspended(struct meter *meter, const struct device *device,
					       const char *status);
/* Adds the channel. If an attribute cannot be opened, lists it as skipped and returns false. */
bool formula_meter_add_channel(struct meter *meter, struct inventory *inventory,
			       const struct device *device, const struct channel *channel,
			       const struct formula *formula);
