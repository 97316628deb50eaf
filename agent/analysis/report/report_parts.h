// SPDX-License-Identifier: Apache-2.0
/* The steps of making a report that have files of their own. */
#pragma once

#include "agent/analysis/common/findings.h"
#include "agent/analysis/report/report.h"

/* Gauges the regions that touch the report's span, while the walk passes. */
struct region_integrators;

struct region_integrators *report_list_regions(struct report *report);
void region_integrators_take(struct region_integrators *integrators, size_t rail,
			     const struct interval *interval);
void region_integrators_end(struct region_integrators *integrators, size_t rail,
			    const struct curve *curve);
/* Gives each region its energy, and adds up names and sets. */
void report_conclude_regions(struct report *report, const struct region_integrators *integrators);
void region_integrators_free(struct region_integrators *integrators);

void report_find_warnings(struct report *report);

json_t *report_clocks_json(const struct report *report);
void report_print_clocks(const struct report *report, FILE *out);

json_t *integer_or_null(bool is_known, int64_t value);
/* Null for the trace's own clock. */
json_t *clock_uuid_json(uint64_t uuid);
