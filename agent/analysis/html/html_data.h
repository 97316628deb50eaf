// SPDX-License-Identifier: Apache-2.0
/* The data for the page's tables, cut down to what fits in the page. */
#pragma once

#include "agent/analysis/profile/profile.h"
#include "agent/analysis/report/report.h"

struct html_tables {
	/*
	 * The parts of report_json() that the page shows. A time since boot may be too large for
	 * JavaScript, so times count from the first sample. `left_out` says what did not fit.
	 */
	json_t *report;
	/*
	 * The regions, sets and names, in a more compact form than report_json() uses. `rails`
	 * lists the indexes of the rails that are included, with null for the total. Each row is
	 * [name, set, start_ns, duration_ns, count, flags, items, energy...]. Each energy is
	 * [joules, low, high, quality flags, joules per item, gap cause], without trailing unused
	 * ones. The arrays `flags` and `quality_flags` have a label for each bit.
	 */
	json_t *regions;
	/* As in html_flame.h, or NULL. */
	json_t *flame;
	/* How many of the report's rails are included, and the size of all the data. */
	size_t rail_count, bytes;
};

/* All but the report may be NULL. */
struct html_tables html_tables_make(const struct report *report,
				    const struct attribution *attribution,
				    const struct profile *profile, const json_t *battery);
void html_tables_done(struct html_tables *tables);
