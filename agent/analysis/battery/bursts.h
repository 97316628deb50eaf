// SPDX-License-Identifier: Apache-2.0
/* Finds the floor of a drain, and the bursts that rise above it. */
#pragma once

#include "agent/analysis/battery/drain.h"

struct burst {
	int64_t start_ns, end_ns;
	/* The drain's measured time and energy before the burst. Holes add nothing to them. */
	int64_t measured_before_ns;
	double joules_before;
	/* These include the floor. */
	double joules, peak_w;
	/* The number of the drain's steps in it. */
	int64_t steps;
	/* It touches a hole or an end of the drain, so it may have been longer. */
	bool cut_start, cut_end;
};

struct bursts {
	/* Each struct burst, in time order. */
	struct spool all;
	/* The whole drain. `zero_ns` is the time at exactly 0 W. */
	int64_t measured_ns, zero_ns, longest_zero_ns;
	double joules;
	/* The time outside bursts, and the mean power in it. */
	int64_t floor_ns;
	double floor_w;
	/* The floor's median, and the power that a burst must exceed. */
	double median_w, threshold_w;
};

/* Logs any error. Call bursts_done() in any case. */
int bursts_find(struct bursts *bursts, struct drain *drain);
void bursts_done(struct bursts *bursts);

#define FOR_EACH_BURST(each, bursts)                                               \
	for (struct burst each = (spool_rewind(&(bursts)->all), (struct burst){}); \
	     spool_read(&(bursts)->all, &(each), sizeof(each));)
