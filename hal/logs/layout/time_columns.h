// SPDX-License-Identifier: Apache-2.0
/* Finds the columns that hold a row's time. */
#pragma once

#include "hal/logs/layout/times.h"

/* Returns the first column that may hold the time, going by the first row alone, or NULL. */
const struct column *time_columns_first(const struct layout *layout);
/* Chooses the time's columns, or a rate, from the first rows. Returns false if there is neither. */
bool time_columns_choose(struct times *times, struct layout *layout, struct values *values);
/* For people: what times the rows. The caller frees it. */
char *time_columns_describe(const struct layout *layout);
