// SPDX-License-Identifier: Apache-2.0
/* The figures of the regions that share a name, over several runs. A trace counts as one run. */
#pragma once

#include "agent/analysis/report/report_data.h"
#include "agent/analysis/stat/statistics.h"

/*
 * Each is computed for every run. The peak is then the highest of those, and the others the mean.
 */
enum metric {
	/* The energy of an average region, and of the costliest one. */
	METRIC_ENERGY,
	METRIC_MAX_ENERGY,
	METRIC_MEAN_POWER,
	METRIC_PEAK_POWER,
	METRIC_PER_ITEM,
	METRIC_COUNT,
};

/* Their keys in JSON. */
extern const char *const metric_keys[METRIC_COUNT];

struct bounded_mean {
	/* The value is NAN if unknown. The error is that of the variation between runs. */
	struct mean mean;
	/* The bounds from what the meter resolves. `high` is INFINITY if energy may be missing. */
	double low, high;
};

struct rail_metrics {
	struct bounded_mean of[METRIC_COUNT];
};

struct region_stats {
	char *name;
	/* How many such regions a run has, and the duration and the items of one. */
	struct mean count, seconds, items;
	/* The regions that lack a begin or an end, and so are in no figure. */
	size_t left_out;
	/* Some regions share time, whose energy is then in each of them. */
	bool overlapping;
	/* One for each rail, and a last one for the total. NULL if the name was not asked for. */
	struct rail_metrics *rails;
};

/* A zeroed struct is empty. */
struct region_stats_list {
	/* Sorted by name. */
	struct region_stats *all;
	size_t count, capacity;
	/* Marks were lost, so any name may lack some of its regions. */
	bool marks_lost;
};

struct region_stats_input {
	/* It must have all of the trace's rails. */
	const struct report *report;
	/* The report's regions, in their order. */
	struct report_regions regions;
	/* In time order. A single run without a mark stands for the whole trace. */
	const struct report_region *const *runs;
	size_t run_count;
	/* `rail` is a position in the report, or the number of rails for the total. */
	struct estimate (*energy_in)(const void *context, const struct report_region *region,
				     size_t rail);
	const void *context;
	/* Optional. The power to subtract from all but the peak, indexed like `rail` above. */
	const struct mean *idle_w;
	/* Says which names get figures for the rails. It is called once for each, in order. */
	bool (*is_wanted)(const void *wanted, const char *name, size_t position);
	const void *wanted;
};

/*
 * Also stores the runs' own peak power in `run_peaks`, which is indexed like `rail` above. Reads
 * the trace again, and logs any error.
 */
int region_stats_compute(struct region_stats_list *list, const struct region_stats_input *input,
			 struct bounded_mean *run_peaks);
void region_stats_list_done(struct region_stats_list *list);
