// SPDX-License-Identifier: Apache-2.0
/* The input and the result of stat_result_new(). */
#pragma once

#include "agent/analysis/report/report.h"
#include "agent/analysis/stat/region_stats.h"
#include "agent/output/formatting.h"

/* A run should last for at least this many updates of its meter. */
#define MIN_UPDATES_PER_RUN 10
/*
 * The fewest meter updates that a run must last to get a confidence interval. A shorter run may
 * contain no whole update, and shares samples with adjacent runs.
 */
#define MIN_UPDATES_FOR_INTERVAL 2
/* The most names of regions that a result has figures for. */
#define MAX_REGION_NAMES 1000

/* The runs and the idle periods, as the ids of their regions in the trace. */
struct stat_runs {
	char **command;
	size_t planned, warmups;
	uint64_t *ids, *idle_ids;
	size_t count, idle_count;
};

/* Whether an energy counter stopped changing, and the likely reason. */
enum counter_state {
	COUNTER_RUNNING,
	/* Stopped for part of the recording, so the energy may be too low. */
	COUNTER_FROZEN,
	/* Never changed. The meter's update period may be longer than the recording. */
	COUNTER_TOO_SLOW,
	/* Never changed, although the meter is fast enough and the rail always draws power. */
	COUNTER_DEAD,
	/* Never changed. The meter is fast enough, but the rail may have been switched off. */
	COUNTER_RAIL_OFF,
};

/* One quantity over all runs: a rail's joules, the total's joules, or the duration in seconds. */
struct series {
	const char *name;
	/* NULL for the total and the duration. */
	const struct summary_rail *rail;
	/* The value of each run, minus any idle energy. NAN if it was not fully measured. */
	double *values;
	struct mean mean, idle_w;
	double deviation, mean_w;
	/* The means of the runs' lower and upper energy bounds. */
	double low_j, high_j;
	/* The time resolution of the meter, at the rate at which it was sampled. */
	double step_s;
	/* How long a run must last for this meter, rounded up to two digits. NAN if unknown. */
	double shortest_run_s;
	/*
	 * Whether the runs span too few meter updates for a reliable value, and whether too few
	 * even for a confidence interval.
	 */
	bool too_short, no_confidence_interval;
	enum counter_state counter_state;
	/* All runs together have too few counter updates to give any value. */
	bool unresolved;
	/* The possible offset of all the rail's timestamps, if the meter's own clock made them. */
	double clock_error_s;
};

struct stat_result {
	const struct report *report;
	const struct stat_runs *runs;
	/* The duration, then the total if there is one, then the report's rails. */
	struct series *all;
	size_t count;
	struct series *duration, *total, *rails;
	/* The regions that the command marked during its runs. */
	struct region_stats_list regions;
	/* The highest power in any run, at each stat_position_of(). */
	struct bounded_mean *peaks;
	double idle_s;
	/* Notes are printed under the table. Warnings say why the result may be unreliable. */
	struct warnings notes, warnings;
};

/* Returns a rail's position in the report, or the number of rails for the total. */
static inline size_t stat_position_of(const struct stat_result *result, const struct series *series)
{
	return series->rail ? (size_t)(series - result->rails) : result->report->summary.count;
}
