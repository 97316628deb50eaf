// SPDX-License-Identifier: Apache-2.0
/* Reads a battery by its power, by voltage and current, or by the charge that remains. */
#pragma once

#include "hal/inventory.h"

/*
 * Returns a meter with that channel, whose method it chooses. `quirks` are those of enum
 * battery_quirk. Returns NULL, having told the inventory why, if nothing can be measured.
 */
struct meter *battery_meter_new(struct inventory *inventory, struct device *device,
				struct channel *channel, unsigned quirks);
