// SPDX-License-Identifier: Apache-2.0
/* The rhythm of a buffer's scans: it gives each a time of its own, and notices those that are
 * missing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	SCAN_TIMING_MEMORY = 16
};

/* Set the first two and zero the rest. All times are on the clock of the stamps. */
struct scan_timing {
	/* The period that the driver states, or 0. A slow bus may well make the real one longer. */
	int64_t nominal_ns;
	/* How much later than its scan a stamp may be. */
	int64_t slack_ns;

	uint64_t scans, steps;
	int64_t last_ns;
	/* The latest periods, and what is long and what is typical among them. */
	int64_t recent_ns[SCAN_TIMING_MEMORY];
	int64_t long_ns, typical_ns;
};

/*
 * Scans that share a stamp end at it, and are spread over the time since the stamp before, but
 * never over a loss. So pass such a run whole. `gaps` gets GAP_OVERRUN for a scan that follows lost
 * ones, GAP_CLOCK_STEP for one whose stamp goes back, and else GAP_NONE.
 */
void scan_timing_spread(struct scan_timing *scan_timing, int64_t *stamps, uint8_t *gaps,
			size_t count);
/* How far apart the scans have a habit of coming, if that leaves conversions out. Else 0. */
int64_t scan_timing_slow_step_ns(const struct scan_timing *scan_timing);
