// SPDX-License-Identifier: Apache-2.0
/* Reads and changes a chip's averaging and conversion time, which trade speed for noise. */
#pragma once

#include "hal/meter.h"
#include "hal/undo_log.h"

/* Reads the meter's settings. If a killed run left some changed, uses their original values. */
void settings_load(struct meter *meter);

/*
 * These change a setting. A chip supports only a few values, so they return the one that it chose
 * through the last argument.
 */
int settings_set_averaging(const struct meter *meter, struct undo_log *undo, double *count);
int settings_set_conversion(const struct meter *meter, struct undo_log *undo, double *seconds);
/* Returns the chip's sampling period with its current settings, or 0 if unknown. */
int64_t settings_period_ns(const struct meter *meter);
/* Returns the meter's `update_ns`, adjusted for any settings changed since discovery. */
int64_t settings_update_ns(const struct meter *meter);
