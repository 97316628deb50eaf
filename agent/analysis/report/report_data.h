// SPDX-License-Identifier: Apache-2.0
/* The contents of a report, and the figures that are derived from them. */
#pragma once

#include "agent/analysis/common/summary.h"
#include "agent/analysis/report/region_integrator.h"

struct report_rail {
	const struct trace_rail *rail;
	/* Of its samples within the span. */
	int64_t first_ns, last_ns;
	/* Of its last sample before the span. */
	int64_t before_ns;
	bool past_span;
	uint64_t falls;
	/* The bounds of its energy in the span. */
	struct estimate estimate;
	/* The part of its timing uncertainty that merges added. */
	int64_t alignment_ns;
};

/* A region, or the sum of those that share a name or a set. */
struct report_region {
	/* For a sum, the first of them. */
	const struct trace_mark *mark;
	/* For a sum, `duration_ns` adds up those of its regions. */
	int64_t start_ns, end_ns, duration_ns;
	/* A sum leaves out the regions that lack an edge, and counts them apart. */
	size_t count, left_out;
	bool missing_begin, missing_end, clipped, overlapping;
	/* One for each of the report's rails. */
	struct estimate *energy;
};

struct report_regions {
	struct report_region *all;
	size_t count;
};

struct report {
	struct trace_index *index;
	int64_t from_ns, to_ns;
	/* The same, but with no limit where the user set none, as marks may lie beyond the samples.
	 */
	int64_t marks_from_ns, marks_to_ns;
	/* The chosen rails. The two arrays run side by side. */
	struct report_rail *rails;
	struct summary summary;
	struct report_regions regions, names, sets;
	struct warnings warnings;
};

/* Returns true if the mark is an instant, not a region, and lies within the report's span. */
bool report_has_instant(const struct report *report, const struct trace_mark *mark);
/* Returns the sum of a region's energy over the rails that are in the total. */
struct estimate report_region_total(const struct report *report,
				    const struct report_region *region);
/*
 * Net energy is forward energy minus reverse energy, within the region or, if that is NULL, within
 * the report's span. Both return NAN if there is no reverse rail.
 */
double report_net_j(const struct report *report, size_t rail, const struct report_region *region);
double report_total_net_j(const struct report *report, const struct report_region *region);
/* Returns true if the error in the rails' timestamps is worth a column. */
bool report_shows_time_error(const struct report *report);
