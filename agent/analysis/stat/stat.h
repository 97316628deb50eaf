// SPDX-License-Identifier: Apache-2.0
/* The energy of a command, from the regions of its runs in a trace. */
#pragma once

#include "agent/analysis/stat/stat_data.h"

/* The arguments must outlive it. */
struct stat_result *stat_result_new(const struct report *report, const struct stat_runs *runs);
void stat_result_free(struct stat_result *result);
/* Whether any rail was read for a whole run. Its meter may have been too slow to tell. */
bool stat_has_energy(const struct stat_result *result);

/* docs/reference/statistics.md lists the keys. The caller owns it. */
json_t *stat_json(const struct stat_result *result);
void stat_print(const struct stat_result *result, FILE *out);
