// SPDX-License-Identifier: Apache-2.0
/* The settings by which a chip trades speed for noise: averaging and conversion time. */
#pragma once

#include "hal/meter.h"
#include "hal/undo_log.h"

/* Reads the meter's settings. If a killed run left some changed, uses their original values. */
void settings_load(struct meter *meter);

/* Each returns the value that the chip chose, since it has only a few steps. */
int settings_set_averaging(const struct meter *meter, struct undo_log *undo, double *count);
int settings_set_conversion(const struct meter *meter, struct undo_log *undo, double *seconds);
/* How often the chip has a new value as it is set now, or 0 if unknown. */
int64_t settings_period_ns(const struct meter *meter);
/* The meter's `update_ns`, scaled from the settings that were found to the present ones. */
int64_t settings_update_ns(const struct meter *meter);
