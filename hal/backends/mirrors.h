// SPDX-License-Identifier: Apache-2.0
/* Finds channels that show one hardware counter, such as the dies of an AMD package. */
#pragma once

#include "hal/inventory.h"

/* Reads the inventory's counters, and fills in its `mirrors`. */
void mirrors_find(struct inventory *inventory);
