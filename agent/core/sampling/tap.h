// SPDX-License-Identifier: Apache-2.0
/* One rail as its sampler sees it: when to read it, and what a read makes of its energy. */
#pragma once

#include "agent/core/sampling/demand.h"
#include "agent/core/sampling/ring.h"

/* A read that comes later than this, and than a period, leaves a gap. */
#define STALL_NS INT64_C(1000000000)

/* One attempt to read a tap. */
struct attempt {
	int64_t tick_ns, start_ns, end_ns;
	int error;
	bool refreshed, hardware_time;
	struct reading reading;
	/* How far from the reading's time its value may have been true. */
	int64_t uncertainty_ns;
	struct levels levels;
};

struct tap {
	uint32_t rail;
	int64_t period_ns, update_ns;
	/* When to read next, or NEVER. It may differ from the deadline, which is on the grid. */
	int64_t due_ns, deadline_ns;
	int64_t last_tick_ns, late_ns;
	/* With jitter, how far into its period the next read falls, and the last one did. Ticks
	 * leave it out. */
	int64_t delay_ns, last_delay_ns;
	bool jitter, levels;
	/* When a stream last asked for a point. */
	int64_t asked_ns;
	/* What the next point must tell, since none before it has. */
	uint8_t untold_flags, untold_gap;
	bool gap_announced;
	bool holding;
	struct energy energy;
	/* An unusual reading that waits for a verdict, and the last one that repeated it. */
	struct attempt held, repeat;
};

/* A tap's part of one scan of a buffer. */
struct scan {
	/* 0 if unknown. */
	int64_t time_ns;
	int64_t power_nw;
	struct levels levels;
	enum gap_cause gap;
	uint16_t doubt;
};

void tap_set_demand(struct tap *tap, const struct demand *demand, int64_t now_ns);
/* Whether an attempt that ends at that time is so late that it leaves a gap. */
bool tap_is_stalled(const struct tap *tap, int64_t time_ns);
/* Starts a gap, and says so in the ring unless it has already. */
void tap_interrupt(struct tap *tap, struct ring *ring, enum gap_cause cause, int error);
/* Whether a counter's reading is unusual, so that it is worth reading again at once. */
bool tap_wants_second_read(const struct tap *tap, const struct attempt *attempt);
/* Adds the attempt to the rail's energy, stores the point, and schedules the next. */
void tap_record(struct tap *tap, struct ring *ring, const struct attempt *attempt);

/* Adds the scan to the rail's energy, if it can, and stores the point if it `fits`. */
bool tap_take_scan(struct tap *tap, struct ring *ring, const struct scan *scan, bool fits);
/* The next reading is due from now on, and lateness counts from here. */
void tap_expect(struct tap *tap, int64_t now_ns);

static inline bool tap_owes_point(const struct tap *tap)
{
	return tap->period_ns && tap->asked_ns > tap->last_tick_ns;
}
