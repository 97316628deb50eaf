// SPDX-License-Identifier: Apache-2.0
/* Sums a report's regions by name and by set. */
#pragma once

#include "agent/analysis/report/report_data.h"

enum region_key {
	REGION_NAME,
	REGION_SET,
};

/* `is_first` is true for the first region that has its name or set. */
typedef void region_visitor(void *context, const struct report_region *region, bool is_first);

/*
 * Visits the regions that have that key, in its order and then in their own. Returns 0, or logs and
 * returns an error.
 */
int regions_visit_by(const struct region_spool *regions, enum region_key key, region_visitor *visit,
		     void *context);
/* Fills report->names and report->sets. Logs any error. */
int report_sum_regions(struct report *report);
