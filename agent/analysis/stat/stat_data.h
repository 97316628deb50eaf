// SPDX-License-Identifier: Apache-2.0
/* The input and the result of stat_result_new(). */
#pragma once

#include "agent/analysis/common/findings.h"
#include "agent/analysis/report/report.h"
#include "agent/analysis/stat/statistics.h"

/* A run should span this many steps of its meter. */
#define FEWEST_STEPS 10

/* What was done, as the ids of regions. */
struct stat_runs {
	char **command;
	size_t planned, warmups;
	uint64_t *ids, *idle_ids;
	size_t count, idle_count;
};

/* Whether a counter stood still, and what that means. */
enum stillness {
	STILL_NEVER,
	/* For a part of the recording, so its energy may be too low. */
	STILL_FROZEN,
	/* The rest are for all of it. The meter may be slower than the recording is long. */
	STILL_TOO_SLOW,
	/* The meter is known to be quicker, and measures something that always draws power. */
	STILL_DEAD,
	/* The meter is known to be quicker, and measures a rail that can be switched off. */
	STILL_OFF,
};

/* The joules of a rail or of the total, or the seconds. */
struct series {
	const char *name;
	/* NULL unless it is a rail. */
	const struct summary_rail *rail;
	/* One a run, with any idle energy subtracted. NAN for a run that was not wholly measured.
	 */
	double *values;
	struct mean mean, idle_w;
	double deviation, mean_w;
	/* The mean of what the runs' energies can at least and at most have been. */
	double low_j, high_j;
	/* The shortest time in which its meter, as it was sampled, shows a change. */
	double step_s;
	/* How long a run must last for this meter, rounded up to two digits. NAN if unknown. */
	double shortest_run_s;
	/* A run spans too few of those steps to be judged, or even to have an interval. */
	bool too_short, lacks_interval;
	enum stillness stillness;
	/* The runs together span too few of its counter's updates to give any value. */
	bool unresolved;
	/* How far all its times may be off together, since a foreign clock stamped them. */
	double clock_doubt_s;
};

struct stat_result {
	const struct report *report;
	const struct stat_runs *runs;
	/* The duration, then the total if there is one, then the report's rails. */
	struct series *all;
	size_t count;
	struct series *duration, *total, *rails;
	double idle_s;
	/* What the table's reader must know, and what weakens the result. */
	struct warnings notes, warnings;
};
