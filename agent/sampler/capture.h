// SPDX-License-Identifier: Apache-2.0
/*
 * Reads batches of scans from a meter's buffer, and converts their timestamps to our clock. A scan
 * is one sample of every channel. Memory is allocated only at the start.
 */
#pragma once

#include "agent/sampler/scan_clock.h"
#include "agent/sampler/scan_delay.h"
#include "agent/sampler/scan_rows.h"
#include "agent/sampler/scan_timing.h"

/* A zeroed capture is stopped. */
struct capture {
	struct buffer *buffer;
	/* After a fetch, the first `ready` scans have their final time, or 0 if it is unknown. */
	struct scans scans;
	/* For each scan, the enum gap_cause for the time since the previous scan. */
	uint8_t *gaps;
	size_t ready;
	int64_t uncertainty_ns;
	/* Its timebase is NULL if the timestamps are already on our clock. */
	struct scan_clock clock;
	/* The last fetch found that the next row is overdue. */
	bool has_paused;

	/* Scans from `ready` to `count` are held back until their time is known. */
	size_t count, capacity;
	bool shares_stamps;
	struct delivery delivery;
	struct scan_timing timing;

	/* The remaining fields are for a run with a descriptor. */
	struct scan_rows rows;
	struct scan_delay delay;
	/* The total duration of scans that were lost uncounted, and the last ready stamp. */
	int64_t lost_ns, last_stamp;
	/* When the last fetch ended, and the last one that had scans. */
	int64_t fetched_ns, delivered_ns;
	/* The backend may have more scans, whatever its descriptor says. */
	bool has_more;
	/* A fetch error that is returned once the scans that came before it are delivered. */
	int error;
};

static inline bool capture_has_rows(const struct capture *capture)
{
	return capture->rows.last_stamps;
}

int capture_start(struct capture *capture, struct buffer *buffer,
		  const struct buffer_request *request, struct undo_log *undo);
void capture_stop(struct capture *capture, struct undo_log *undo);
/*
 * Waits for the next batch, but only for 0.1 s if the run has a descriptor. `ready` may be 0
 * afterwards. After an error, call capture_stop().
 */
int capture_fetch(struct capture *capture);
