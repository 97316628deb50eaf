// SPDX-License-Identifier: Apache-2.0
/* Finds channels that show one hardware counter, such as the dies of an AMD package. */
#pragma once

#include "hal/meter.h"

struct mirror {
	const struct channel *original, *copy;
	/* They rose together. If they stood still, they may be equal by chance. */
	bool confirmed;
};

struct inventory;

/* Reads the inventory's counters, and fills in its `mirrors`. */
void mirrors_find(struct inventory *inventory);
