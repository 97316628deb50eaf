// SPDX-License-Identifier: Apache-2.0
/* Times for rows: scans that come at irregular intervals, and may each lack some channels. */
#pragma once

#include "agent/sampler/pace.h"
#include "hal/buffer.h"

struct scan_rows {
	size_t channels;
	/* For each channel, the stamp of its last value, or -1. */
	int64_t *last_stamps;
	/* The rows have no timestamps, or ones too coarse to tell them apart. */
	bool by_arrival;
	/* When the last batch arrived, or 0, and the time between batches. */
	int64_t arrived_ns;
	struct pace pace;
	/* The most values that one channel had in that batch, if `by_arrival`. */
	int64_t rounds;
};

void scan_rows_init(struct scan_rows *rows, size_t channels, bool by_arrival);
void scan_rows_done(struct scan_rows *rows);

/*
 * Takes a batch of rows. Afterwards `by_arrival` says whether it has replaced the stamps with times
 * on our clock. Returns by how much those may be off, because the rows came together.
 */
int64_t scan_rows_assign_stamps(struct scan_rows *rows, const struct scans *scans, uint8_t *gaps,
				size_t count, int64_t arrived_ns);
