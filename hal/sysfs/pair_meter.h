// SPDX-License-Identifier: Apache-2.0
/* A meter of one rail: any current times any voltage, or times a fixed one. */
#pragma once

#include "hal/inventory.h"

#define PAIR_BACKEND "pair"

struct pair {
	const char *name;
	/* `voltage` is NULL for a fixed one. */
	const struct pair_input *current, *voltage;
	double fixed_volts;
	/* The current may be part of another rail too. */
	bool may_overlap;
};

/*
 * Adds the meter, or tells the inventory why it cannot be opened. It never blocks.
 * A meter made of closed inputs describes the rail, but must not be read.
 */
void pair_meter_add(struct inventory *inventory, const struct pair *pair);
