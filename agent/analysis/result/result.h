// SPDX-License-Identifier: Apache-2.0
/* What was measured, in one form for a trace and for a result of `stat`. Unknown values are NAN. */
#pragma once

#include <stdio.h>

#include "agent/analysis/result/indicator.h"
#include "agent/analysis/stat/region_stats.h"
#include "base/warnings.h"
#include "proto/metadata.h"

struct result_rail {
	char *name;
	/* The name that the rail had before the configuration renamed it, or NULL. */
	char *alias;
	/* The energy of one run. A trace is one run, so its energy has no standard error. */
	struct mean joules;
	/* The bounds of that energy, from what the meter resolves. */
	double low_j, high_j;
	/* The standard error comes from the runs, or from slices of the trace. */
	struct mean watts;
	struct bounded_mean peak_w;
	bool in_total, reverse, frozen;
	/* The runs were too short for a reliable value, or even for a confidence interval. */
	bool too_short, no_confidence_interval;
	/* How long the runs should have been. */
	double shortest_run_s;
	/* The trace has the rail's power for less than half of its time. */
	bool mostly_missing;
	/* Some runs have no value, or the rail's samples begin late or end early in the trace. */
	bool has_missing_part;
};

struct result {
	const char *name;
	bool is_trace;
	json_int_t runs;
	bool simulated, idle_subtracted;
	/* How many warnings `stat` gave. */
	size_t warning_count;
	/* The duration of one run. */
	struct mean seconds;
	/* Its `name` is NULL if there is no total. */
	struct result_rail total;
	bool total_is_partial;
	struct result_rail *rails;
	size_t rail_count;
	/* The trace is damaged, or its recording did not end in order. */
	bool is_cut_off;
	/* A result of railtrace 0.1.0, which has no peaks and no regions. */
	bool is_old;
	struct region_stats_list regions;
	struct metadata metadata;
	struct indicators indicators;
	/* A trace's warnings, and what makes the indicators incomplete. */
	struct warnings notes;
};

/* Accepts NULL. */
void result_free(struct result *result);
/* Returns NULL if the result has no rail of that name. */
const struct result_rail *result_find_rail(const struct result *result, const char *name);
