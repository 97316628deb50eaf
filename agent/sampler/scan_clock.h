// SPDX-License-Identifier: Apache-2.0
/* Converts scan timestamps from another clock to ours. Only scan_clock_init() allocates. */
#pragma once

#include "agent/clock/clock_events.h"
#include "hal/buffer.h"

/* When we asked for a batch of scans and when it arrived, on our clock. */
struct delivery {
	int64_t asked_ns, arrived_ns;
};

struct scan_clock {
	struct foreign_clock clock;
	struct clock_read_method way;
	struct timebase *timebase;
	const struct buffer_run *run;
	/* The clock is one of this machine's, so clock_gettime() can read it. */
	bool readable;

	/* Since the last sync point: the least delayed batch, and the link's highest latency. */
	struct sync_point best;
	int64_t latency_ns, synced_ns;
	/* Batches since the last sync point, and how often even the best one arrived too late. */
	unsigned readings, late_syncs;
	/* The last conversion added `new_sync`. With `stepped`, the clock had jumped. */
	bool has_new_sync, stepped;
	struct sync_point new_sync;

	/* The time of the last scan on both clocks, valid if `has_last`. */
	bool has_last;
	int64_t last_ticks;
	struct moment last;
	/* The largest uncertainty of a conversion since the last step. It may be slewed away. */
	int64_t worst_uncertainty_ns;
};

/* `name` and `run` must stay valid while the clock is in use. */
void scan_clock_init(struct scan_clock *clock, const char *name, const struct buffer_run *run,
		     bool readable);
void scan_clock_done(struct scan_clock *clock);
/* Whether scans keep arriving too late to synchronize by. The capture must then be restarted. */
bool scan_clock_has_lost_sync(const struct scan_clock *clock);

/*
 * Converts `stamps` to our clock and returns their uncertainty. If the other clock was set, `gaps`
 * gets GAP_CLOCK_STEP at that scan, and earlier scans of the batch get the time 0.
 */
int64_t scan_clock_convert(struct scan_clock *clock, const struct delivery *delivery,
			   int64_t *stamps, uint8_t *gaps, size_t count);
