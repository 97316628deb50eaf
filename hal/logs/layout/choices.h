// SPDX-License-Identifier: Apache-2.0
/* Finds the columns that flags and the format name. Flags come first. */
#pragma once

#include "hal/logs/layout/layout.h"

/* Sets `layout->choices`. Returns NULL, or a column that a flag names but the log lacks. */
const struct named_column *choices_find(struct layout *layout);
/* Gives the chosen columns their quantities and units, and sets the filter, split and duration. */
bool choices_apply(struct layout *layout);
/*
 * Returns the flags that would give a unit to this column and to each rail's. They name every rail,
 * since such flags leave out the others. The caller frees them.
 */
char *choices_suggest_unit_flags(const struct layout *layout, const struct column *column);
