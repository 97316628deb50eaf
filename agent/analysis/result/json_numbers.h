// SPDX-License-Identifier: Apache-2.0
/* Reads the numbers that `stat --json` writes, and checks their range. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "agent/analysis/stat/statistics.h"

/* The largest number accepted: far above any measurement, but its square does not overflow. */
#define MAX_AMOUNT 1e100
#define MAX_FREEDOM 1e7

/* Returns false unless the value is a number in the range, or is null or absent (NAN). */
bool json_read_optional_number(const json_t *object, const char *key, double least, double most,
			       double *amount);
/* `all_runs` is used if the object has no count of its own. Returns NULL, or the invalid key. */
const char *json_read_mean(const json_t *object, json_int_t all_runs, struct mean *mean);
/* Reads [low, high], where null means no upper bound. Both are NAN if it is not such a pair. */
void json_read_bounds(const json_t *array, double *low, double *high);
