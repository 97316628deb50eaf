// SPDX-License-Identifier: Apache-2.0
/* The users' marks in a trace, with each region's two ends matched by id. */
#pragma once

#include "proto/read/trace_rails.h"

/* A region of time, or an instant, whose start and end are equal. */
struct trace_mark {
	uint32_t machine, sequence;
	/* `clock` is the uuid of the clock of the machine that made the mark. */
	uint64_t id, clock;
	bool is_instant, has_items;
	/* How many items the region handled, if `has_items`. */
	uint64_t items;
	/* After trace_marks_finish() the name is never NULL. */
	char *name, *set;
	/* The rail whose own samples timed the mark, or NULL. */
	char *rail;
	/* Either is 0 if the trace lacks that end of the region. */
	int64_t start_ns, end_ns;
	/* The times of the first and last sample of the streams that hold the mark, or 0. */
	int64_t stream_first_ns, stream_last_ns;
};

/* A zeroed struct is empty. */
struct trace_marks {
	/* After trace_marks_finish(): sorted by start, without duplicates. */
	struct trace_mark *all;
	size_t count, capacity;
};

void trace_marks_done(struct trace_marks *marks);
void trace_marks_add_event(struct trace_marks *marks, const struct trace_event *event);
/* Pairs each region's begin with its end, and sorts the marks. Call trace_rails_finish() first. */
void trace_marks_finish(struct trace_marks *marks, const struct trace_rails *rails);
