// SPDX-License-Identifier: Apache-2.0
/* Finds label columns: those that hold each row's unit, or the name of its rail. */
#pragma once

#include "hal/logs/layout.h"

/* Sets each column's `units` and `change_error`. Call it after pair_columns(). Logs any error. */
int labels_find(struct layout *layout, const struct rows *rows);
/* Parses the unit in a cell such as "mA" or "Amp DC". */
struct unit labels_unit(const char *cell);
