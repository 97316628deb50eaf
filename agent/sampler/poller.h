// SPDX-License-Identifier: Apache-2.0
/* One rail as its sampler sees it: when to read it, and what a read makes of its energy. */
#pragma once

#include "agent/sampler/rail_request.h"
#include "agent/sampler/ring.h"

/* A read that comes later than this, and than a period, leaves a gap. */
#define STALL_NS INT64_C(1000000000)

/* One attempt to read a poller. */
struct attempt {
	int64_t tick_ns, start_ns, end_ns;
	int error;
	bool refreshed, hardware_time;
	struct reading reading;
	/* How far from the reading's time its value may have been true. */
	int64_t uncertainty_ns;
	struct volts_amps volts_amps;
};

struct poller {
	uint32_t rail;
	int64_t period_ns, update_ns;
	/* When to read next, or NEVER. It may differ from the deadline, which is on the grid. */
	int64_t due_ns, deadline_ns;
	int64_t last_tick_ns, late_ns;
	/* With jitter, how far into its period the next read falls, and the last one did. Ticks
	 * leave it out. */
	int64_t delay_ns, last_delay_ns;
	bool jitter, volts_amps;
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

/* A poller's part of one scan of a buffer. */
struct scan {
	/* 0 if unknown. */
	int64_t time_ns;
	int64_t power_nw;
	struct volts_amps volts_amps;
	enum gap_cause gap;
	uint16_t uncertainty;
};

void poller_set_request(struct poller *poller, const struct rail_request *request, int64_t now_ns);
/* Whether an attempt that ends at that time is so late that it leaves a gap. */
bool poller_is_stalled(const struct poller *poller, int64_t time_ns);
/* Starts a gap, and says so in the ring unless it has already. */
void poller_interrupt(struct poller *poller, struct ring *ring, enum gap_cause cause, int error);
/* Whether a counter's reading is unusual, so that it is worth reading again at once. */
bool poller_wants_second_read(const struct poller *poller, const struct attempt *attempt);
/* Adds the attempt to the rail's energy, stores the point, and schedules the next. */
void poller_record(struct poller *poller, struct ring *ring, const struct attempt *attempt);

/* Adds the scan to the rail's energy, if it can, and stores the point if it `fits`. */
bool poller_take_scan(struct poller *poller, struct ring *ring, const struct scan *scan, bool fits);
/* The next reading is due from now on, and lateness counts from here. */
void poller_expect(struct poller *poller, int64_t now_ns);

static inline bool poller_owes_point(const struct poller *poller)
{
	return poller->period_ns && poller->asked_ns > poller->last_tick_ns;
}
