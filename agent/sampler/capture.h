// SPDX-License-Identifier: Apache-2.0
/* A running buffer, as batches of scans with times on our clock. Only its start and stop allocate.
 */
#pragma once

#include "agent/sampler/scan_clock.h"
#include "agent/sampler/scan_timing.h"

/* Zeroed, it is stopped. */
struct capture {
	struct buffer *buffer;
	/* After a fetch, the first `ready` scans have their times, or 0 if those cannot be known.
	 */
	struct scans scans;
	/* For each, the enum gap_cause of the time before it. */
	uint8_t *gaps;
	size_t ready;
	int64_t uncertainty_ns;
	/* Its timebase is NULL if the stamps need none. */
	struct scan_clock clock;

	/* The scans after the ready ones wait for a stamp that is to be believed. */
	size_t count, capacity;
	bool shares_stamps;
	struct delivery delivery;
	struct scan_timing scan_timing;
};

int capture_start(struct capture *capture, struct buffer *buffer,
		  const struct buffer_request *request, struct undo_log *undo);
void capture_stop(struct capture *capture, struct undo_log *undo);
/* Waits for the next batch, which may leave none ready. After an error it must be stopped. */
int capture_fetch(struct capture *capture);
