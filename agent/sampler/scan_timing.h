// SPDX-License-Identifier: Apache-2.0
/* Tracks the period of a buffer's scans, to give each scan its own time and detect lost scans. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	SCAN_TIMING_MEMORY = 16
};

/* Set the first two fields and zero the rest. Times are on the clock that stamps the scans. */
struct scan_timing {
	/* The period that the driver reports, or 0. A slow bus can make the real period longer. */
	int64_t nominal_ns;
	/* How long after a scan its timestamp may have been taken. */
	int64_t slack_ns;

	uint64_t scans, steps;
	int64_t last_ns;
	/* The latest observed periods, the longest one that recurs, and their median. */
	int64_t recent_ns[SCAN_TIMING_MEMORY];
	int64_t long_ns, typical_ns;
};

/*
 * Spreads scans that share a timestamp evenly over the time before it, but not across lost scans.
 * Pass all scans of one timestamp in one call. Sets `gaps` to GAP_OVERRUN for a scan that follows
 * lost scans, to GAP_CLOCK_STEP if the timestamp went back, and otherwise to GAP_NONE.
 */
void scan_timing_spread_shared_stamps(struct scan_timing *timing, int64_t *stamps, uint8_t *gaps,
				      size_t count);
/* Returns the observed period if it is so long that conversions are skipped, otherwise 0. */
int64_t scan_timing_period_if_too_slow_ns(const struct scan_timing *timing);
