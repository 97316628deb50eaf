// SPDX-License-Identifier: Apache-2.0
/* The contents of a report, and the figures that are derived from them. */
#pragma once

#include "agent/analysis/report/region_spool.h"
#include "agent/analysis/report/suspends.h"
#include "agent/output/summary.h"

struct report_rail {
	const struct trace_rail *rail;
	/* The times of the rail's first and last samples within the report's span. */
	int64_t first_ns, last_ns;
	/* The time of its last sample before the span. */
	int64_t before_ns;
	/* True once a sample after the report's time range has been read. */
	bool past_span;
	/* How often the energy decreased with no gap to explain it. */
	uint64_t decreases;
	/* The bounds of the rail's energy in the span. */
	struct estimate estimate;
	/* The part of the rail's time error that comes from `merge` aligning two clocks. */
	int64_t alignment_ns;
};

struct report {
	struct trace_index *index;
	int64_t from_ns, to_ns;
	/*
	 * The time range of the marks to report. It is unlimited without --from and --to, since
	 * marks may lie outside the samples.
	 */
	int64_t marks_from_ns, marks_to_ns;
	/* The selected rails. rails[i] and summary.rails[i] describe the same rail. */
	struct report_rail *rails;
	struct summary summary;
	struct region_spool regions, names, sets;
	/* The shortest duration of any region, and of the report's span. */
	int64_t shortest_ns;
	struct suspends suspends;
	struct warnings warnings;
};

/* Call it after reading the marks or regions. Logs and returns a temporary file's error, or 0. */
int report_check(const struct report *report);
/* Returns true if the mark is an instant, not a region, and lies within the report's span. */
bool report_includes_instant_mark(const struct report *report, const struct trace_mark *mark);
/* Returns the sum of a region's energy over the rails that are in the total. */
struct estimate report_region_total(const struct report *report,
				    const struct report_region *region);
/*
 * Divides an energy of the region, and its bounds, by the region's items. The result is unknown if
 * there are no items, or if the energy does not cover the same time as their count.
 */
struct estimate report_per_item(const struct report_region *region, struct estimate energy);
/*
 * Net energy is forward energy minus reverse energy, within the region or, if that is NULL, within
 * the report's span. Both return NAN if there is no reverse rail.
 */
double report_net_j(const struct report *report, size_t rail, const struct report_region *region);
double report_total_net_j(const struct report *report, const struct report_region *region);
/* Returns true if the report should have a column for the error of the rails' timestamps. */
bool report_shows_time_error(const struct report *report);
