// SPDX-License-Identifier: Apache-2.0
/* What a trace records about a clock other than its own, such as that of a meter. */
#pragma once

#include <stdint.h>

struct tick_rate {
	double hz;
	/* 0 if the clock never wraps. */
	uint64_t wrap_ticks;
	/* As a fraction, such as 500e-6. */
	double max_drift;
};

struct foreign_clock {
	uint64_t uuid;
	const char *name;
	struct tick_rate rate;
};

/* The foreign clock showed `ticks` (unwrapped) at some moment between these times of our clock. */
struct sync_point {
	int64_t ticks;
	int64_t earliest_ns, latest_ns;
};

/* One way of reading a clock, and how long such a reading has taken. */
struct clock_way {
	const char *name;
	int64_t least_latency_ns, greatest_latency_ns;
};
