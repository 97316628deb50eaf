// SPDX-License-Identifier: Apache-2.0
/* Reads a battery by its power, by voltage and current, or by the charge that remains. */
#pragma once

#include "hal/inventory.h"

/*
 * Returns a meter with that channel, and sets the channel's method. `quirks` holds flags of enum
 * battery_quirk. If nothing can be measured, lists the device as skipped and returns NULL.
 */
struct meter *battery_meter_new(struct inventory *inventory, struct device *device,
				struct channel *channel, unsigned quirks);
