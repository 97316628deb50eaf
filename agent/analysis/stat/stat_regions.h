// SPDX-License-Identifier: Apache-2.0
/* The marked regions in the JSON and the text of `stat`. */
#pragma once

#include "agent/analysis/stat/stat_data.h"

json_t *stat_regions_json(const struct stat_result *result);
/* Prints nothing if the runs have no regions. */
void stat_print_regions(const struct stat_result *result, FILE *out);
/* Returns a figure with its interval and its bounds, or JSON null if it is unknown. */
json_t *bounded_mean_json(const struct bounded_mean *figure, bool has_interval);
