// SPDX-License-Identifier: Apache-2.0
/* Reads the marked regions in a result of `stat`. */
#pragma once

#include "agent/analysis/result/result.h"

/* Reads what bounded_mean_json() wrote. Null is unknown. Returns false if it is invalid. */
bool bounded_mean_read_json(const json_t *object, struct bounded_mean *figure);
/* Adds the regions and their indicators, after the rails. Returns false if they are invalid. */
bool result_read_regions(struct result *result, const json_t *array);
