// SPDX-License-Identifier: Apache-2.0
/* A report's regions with their energies, in a temporary file if there are many. */
#pragma once

#include "agent/analysis/report/region_integrator.h"

/* A region, or the sum of those that share a name or a set. */
struct report_region {
	/* The mark that defines the region. For a sum of regions, that of the first one. */
	const struct trace_mark *mark;
	/* For a sum, `duration_ns` is the sum of the regions' durations. */
	int64_t start_ns, end_ns, duration_ns;
	/* A sum omits the regions that have no begin or no end, and counts them in `left_out`. */
	size_t count, left_out;
	bool missing_begin, missing_end, clipped, overlapping;
	/* A sum has a count of items only if all its regions have one, and share a name. */
	bool has_items;
	uint64_t items;
	/* The region's energy on each of the report's rails. */
	struct estimate *energy;
};

/* Regions in memory. */
struct report_regions {
	struct report_region *all;
	size_t count;
};

struct region_spool {
	struct spool spool;
	size_t count, rail_count;
};

struct region_reader {
	struct spool_reader reader;
	struct trace_mark mark;
	struct report_region region;
};

/* The region, its mark and its energies are valid for one turn. */
#define FOR_EACH_REGION(region, regions)                        \
	for (struct region_reader region##_reader               \
	     __attribute__((cleanup(region_reader_done))) = {}, \
	     *region##_once = &region##_reader;                 \
	     region##_once; region##_once = NULL)               \
		for (const struct report_region *region;        \
		     (region = region_spool_next(regions, &region##_reader));)

/* Free its `spool` with spool_done(). */
struct region_spool region_spool_empty(size_t rail_count);
void region_spool_add(struct region_spool *regions, const struct report_region *region);
/* Returns NULL at the end, and after an error, which spool_check() reports. */
const struct report_region *region_spool_next(const struct region_spool *regions,
					      struct region_reader *reader);
void region_reader_done(struct region_reader *reader);

/* Returns a copy with its own mark and energies. report_region_done() frees those. */
struct report_region report_region_copy(const struct report_region *region, size_t rail_count);
void report_region_done(struct report_region *region);
/* Returns copies of the first regions, at most `most`. */
struct report_regions region_spool_load(const struct region_spool *regions, size_t most);
void report_regions_done(struct report_regions *regions);
