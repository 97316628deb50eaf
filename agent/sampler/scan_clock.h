// SPDX-License-Identifier: Apache-2.0
/* Follows the foreign clock that stamps a buffer's scans, while they come. Only its start
 * allocates. */
#pragma once

#include "agent/clock/clock_notes.h"
#include "hal/buffer.h"

/* One wait for a batch, on our clock. */
struct delivery {
	int64_t asked_ns, arrived_ns;
};

struct scan_clock {
	struct foreign_clock clock;
	struct clock_way way;
	struct timebase *timebase;
	const struct buffer_run *run;
	/* It is one of this machine's clocks, so it can be read at will. */
	bool readable;

	/* Since the last sync point: the promptest reading, and the link's greatest latency. */
	struct sync_point best;
	int64_t latency_ns, synced_ns;
	/* Those readings, and how many of their best were too late to be believed. */
	unsigned readings, doubted;
	/* The last call made this sync point. */
	bool has_new_sync, stepped;
	struct sync_point new_sync;

	/* The last scan, on both clocks. */
	bool anchored;
	int64_t last_ticks;
	struct moment last;
};

/* The name and the run must outlive it. */
void scan_clock_init(struct scan_clock *clock, const char *name, const struct buffer_run *run,
		     bool readable);
void scan_clock_done(struct scan_clock *clock);
/* Whether scans have long come too late to read it by. Only an empty queue can tell why. */
bool scan_clock_is_lost(const struct scan_clock *clock);

/*
 * Turns stamps into our time, and gives their uncertainty. Where the clock was set, `gaps` gets
 * GAP_CLOCK_STEP, and the scans of this batch before that get the time 0.
 */
int64_t scan_clock_convert(struct scan_clock *clock, const struct delivery *delivery,
			   int64_t *stamps, uint8_t *gaps, size_t count);
