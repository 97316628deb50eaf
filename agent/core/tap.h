// SPDX-License-Identifier: Apache-2.0
/* One rail as its sampler sees it: when to read it, and what a read makes of its energy. */
#pragma once

#include "agent/core/energy.h"
#include "agent/core/ring.h"

/* A read that comes later than this, and than a period, leaves a gap. */
#define STALL_NS INT64_C(1000000000)

/* What the streams together want of a rail. */
struct demand {
	/* 0 if none wants it. */
	int64_t period_ns;
	/* One of them starts or ends, and wants a point now. */
	bool point_now;
	struct calibration calibration;
};

struct tap {
	uint32_t rail;
	int64_t period_ns;
	/* When to read next, or NEVER. It may differ from the deadline, which is on the grid. */
	int64_t due_ns, deadline_ns;
	int64_t last_tick_ns, late_ns;
	/* When a stream last asked for a point. */
	int64_t asked_ns;
	/* What the next point must tell, since none before it has. */
	uint8_t untold_flags, untold_gap;
	bool gap_announced;
	struct energy energy;
};

/* One attempt to read a tap. */
struct attempt {
	int64_t tick_ns, start_ns, end_ns;
	int error;
	bool refreshed, hardware_time;
	struct reading reading;
};

void tap_set_demand(struct tap *tap, const struct demand *demand, int64_t now_ns);
/* Whether an attempt that ends at that time is so late that it leaves a gap. */
bool tap_is_stalled(const struct tap *tap, int64_t time_ns);
/* Starts a gap, and says so in the ring unless it has already. */
void tap_interrupt(struct tap *tap, struct ring *ring, enum gap_cause cause, int error);
/* Adds the attempt to the rail's energy, stores the point, and schedules the next. */
void tap_record(struct tap *tap, struct ring *ring, const struct attempt *attempt);

static inline bool tap_owes_point(const struct tap *tap)
{
	return tap->period_ns && tap->asked_ns > tap->last_tick_ns;
}
