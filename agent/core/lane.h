// SPDX-License-Identifier: Apache-2.0
/* One rail within one stream: which of its points the stream takes, and its gaps. */
#pragma once

#include "agent/core/rails.h"
#include "agent/core/ring.h"
#include "agent/core/tally.h"
#include "proto/writer.h"

/* One direction of flow, which is one rail in the trace. */
struct flow {
	/* NULL for a reverse flow that has not begun. It stays if the rail is renamed. */
	char *name;
	size_t handle;
	/* The rail's total when the stream began, so that each stream counts from 0. */
	uint64_t base_uj;
	struct tally tally;
};

struct lane {
	const struct rail *rail;
	struct writer *writer;
	int64_t period_ns, joined_ns, deadline_ns;
	struct flow forward, reverse;
	/* The newest point. Unless it is written, it is kept for a gap or for the end. */
	struct point last;
	bool has_last, last_written;
	/* While the stream waits for slower meters at its start, the lane only keeps up. */
	bool waiting;
	/* It takes one point from after this time, and no more. */
	int64_t closing_ns;

	enum gap_cause gap;
	int gap_error;
	int64_t gap_start_ns;
	/* 0 until the first gap. */
	size_t gap_track;

	uint8_t loss_flags;
	uint64_t missed_deadlines, overrun_samples;
	/* A flow has begun that no event describes yet. */
	bool undescribed;
};

struct lane *lane_new(struct writer *writer, const struct rail *rail, const char *name,
		      int64_t period_ns);
void lane_free(struct lane *lane);

void lane_take(struct lane *lane, const struct point *point);
/* Ends its waiting, with the newest point as its first. */
void lane_begin(struct lane *lane);
/* Writes the last point, and closes a gap that is still open. */
void lane_finish(struct lane *lane, int64_t end_ns);
