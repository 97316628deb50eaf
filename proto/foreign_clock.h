// SPDX-License-Identifier: Apache-2.0
/* What a trace records about a clock other than its own, such as that of a meter. */
#pragma once

#include <stdint.h>

struct tick_rate {
	double hz;
	/* The tick count at which the clock wraps around to 0, or 0 if it never does. */
	uint64_t wrap_ticks;
	/* How far the true rate may be from `hz`, as a fraction such as 500e-6. */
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

/* One method of reading a clock, and the shortest and longest time that a read has taken. */
struct clock_read_method {
	const char *name;
	int64_t least_latency_ns, greatest_latency_ns;
};
