// SPDX-License-Identifier: Apache-2.0
/* The answer to "how many joules, on which rail, and can I trust it?" for one trace. */
#pragma once

#include <jansson.h>

#include "agent/analysis/common/summary.h"
#include "agent/analysis/report/region_integrator.h"

struct report_options {
	/* Since the trace's first sample. 0 is its start, and its end. */
	int64_t from_ns, to_ns;
	/* Patterns, or NULL for all. */
	const char *rails;
};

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
	/* Whatever weakens the result. */
	char **warnings;
	size_t warning_count;
};

/* The index must outlive it. Logs why if it gives NULL. */
struct report *report_new(struct trace_index *index, const struct report_options *options);
void report_free(struct report *report);

/* Whether the patterns choose the rail of that name and note. */
bool report_chooses(const char *patterns, const struct rail_note *note, const char *name);
/* For report_new(), once the rails' figures are final. */
void report_decide_total(struct report *report, const char *patterns);

/* Of the region, or of the span if that is NULL. NAN if no part flowed backwards. */
double report_total_net_j(const struct report *report, const struct report_region *region);

bool report_has_instant(const struct report *report, const struct trace_mark *mark);
/* The rail's energy less that of its reverse rail, or NAN if it has none. `region` may be NULL. */
double report_net_j(const struct report *report, size_t rail, const struct report_region *region);
/* A region's energy on the rails that make the total. */
struct estimate report_total_of(const struct report *report, const struct report_region *region);

/* docs/reference/reports.md lists the keys. The caller owns it. */
json_t *report_json(const struct report *report);
void report_print(const struct report *report, FILE *out);
