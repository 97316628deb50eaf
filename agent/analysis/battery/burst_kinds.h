// SPDX-License-Identifier: Apache-2.0
/* Sorts bursts into kinds by their energy and length, and finds how often each kind comes. */
#pragma once

#include "agent/analysis/battery/bursts.h"

#define MAX_BURST_KINDS 8

/* Energy and mean power are those above the floor. */
struct burst_kind {
	int64_t count;
	/* The means of one burst. */
	double joules, duration_s, steps;
	double peak_w;
	/* The time from one burst to the next, which is a mean unless `regular`. NAN if unknown. */
	double period_s;
	/* The variance of the times between bursts, over their mean squared. By chance it is 1. */
	double spacing_variance;
	/* The bursts keep to a period or a repeating pattern throughout the drain. */
	bool regular;
	/* If regular, the length of that period or pattern, and how many whole ones were seen. */
	double cycle_s;
	int64_t cycles;
	/* These are the bursts that belong to no other kind. */
	bool mixed;
	/* What the kind adds to the mean power in the long run. */
	double mean_w;
};

struct burst_kinds {
	/* By falling mean power, and then the mixed kind. */
	struct burst_kind all[MAX_BURST_KINDS + 1];
	size_t count;
	/* The floor, with the spikes that are too small and irregular to be bursts. */
	double floor_w;
	/* The end of the first burst if no other is like it, as for a start-up. Otherwise 0. */
	int64_t start_up_end_ns;
};

/* `polled` says that a burst's energy depends on how many samples hit it. Logs any error. */
int burst_kinds_find(struct burst_kinds *kinds, struct bursts *bursts, bool polled);
