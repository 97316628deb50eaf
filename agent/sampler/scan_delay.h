// SPDX-License-Identifier: Apache-2.0
/*
 * Checks a count of scans against our clock. Scans that arrive late were either held up, and later
 * ones are on time again, or some were lost uncounted, and all later ones are as late. So late
 * scans are held back until it is known which.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/clock.h"

/* Scans that stay equally late for this long follow a loss. */
#define STEADY_DELAY_NS (500 * NS_PER_MS)
#define MAX_HELD_BATCHES 1024

/* Set `tolerance_ns`, and zero the rest. */
struct scan_delay {
	int64_t tolerance_ns;
	/* The arrival time minus the stamp for a scan that is on time, as of `offset_at_ns`. */
	int64_t offset_ns, offset_at_ns;

	/* The batches that are held back, oldest first. */
	struct held_batch {
		/* The number of held scans up to its end. */
		size_t end;
		/* When it arrived, and that time minus its last stamp. */
		int64_t arrived_ns, offset_ns;
	} held[MAX_HELD_BATCHES];
	size_t held_count;
};

/* What to do with the held scans. Those from `end` on stay held. */
struct delay_verdict {
	/* Drop the scans before `first`, since the loss is somewhere among them. */
	size_t first, end;
	/* Add this to the stamps from `first` on, and to all that follow. */
	int64_t lost_ns;
	/* When the scan before `end` arrived. */
	int64_t arrived_ns;
};

/*
 * Call it after each batch. `count` scans are held, this batch included, and `stamp` is the last.
 */
struct delay_verdict scan_delay_check_batch(struct scan_delay *delay, size_t count, int64_t stamp,
					    int64_t arrived_ns, bool is_full);
