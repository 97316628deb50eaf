// SPDX-License-Identifier: Apache-2.0
/* A meter that multiplies a current sensor by a voltage sensor, or by a fixed voltage. */
#pragma once

#include "hal/inventory.h"

#define PAIR_BACKEND "pair"

struct pair {
	const char *name;
	/* If `voltage` is NULL, `fixed_volts` is used. */
	const struct pair_input *current, *voltage;
	double fixed_volts;
	/* The current may be part of another rail too. */
	bool may_overlap;
};

/*
 * Adds the meter, or lists it as skipped if it cannot be opened. Never blocks. After
 * pair_inputs_close(), the new meter describes the rail but must not be read.
 */
void pair_meter_add(struct inventory *inventory, const struct pair *pair);
