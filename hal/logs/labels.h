// SPDX-License-Identifier: Apache-2.0
/* Columns that are no readings, but say whose reading a row holds, or in which unit. */
#pragma once

#include "hal/logs/layout.h"

/* Sets the columns' `units` and `why_steady`, once the rails are known. Logs why if it fails. */
int labels_find(struct layout *layout, const struct rows *rows);
/* The unit in a cell such as "mA" or "Amp DC". */
struct unit labels_unit(const char *cell);
