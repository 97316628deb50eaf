// SPDX-License-Identifier: Apache-2.0
/* Statistics of a command's energy over repeated runs. Each run is a region in a trace. */
#pragma once

#include "agent/analysis/stat/stat_data.h"

/* The arguments must outlive the result. On failure, logs the error and returns NULL. */
struct stat_result *stat_result_new(const struct report *report, const struct stat_runs *runs);
void stat_result_free(struct stat_result *result);
/* Returns true if any rail was recorded for a whole run, even by a meter that was too slow. */
bool stat_has_energy(const struct stat_result *result);

/* docs/reference/statistics.md lists the keys. The caller owns the result. */
json_t *stat_json(const struct stat_result *result);
void stat_print(const struct stat_result *result, FILE *out);
