// SPDX-License-Identifier: Apache-2.0
/* Finds mirrors: channels that show the same hardware counter, as the dies of an AMD CPU do. */
#pragma once

#include "hal/inventory.h"

/* Reads the inventory's counters, and fills in its `mirrors`. */
void mirrors_find(struct inventory *inventory);
