// SPDX-License-Identifier: Apache-2.0
/* The users' marks in a trace, with each region's two ends matched by id. */
#pragma once

#include "proto/read/trace_rails.h"

/* A region, or an instant, which starts and ends at once. */
struct trace_mark {
	uint32_t machine, sequence;
	/* The clock is that of the machine that stamped it. */
	uint64_t id, clock;
	bool is_instant;
	/* After settling the name is never NULL. */
	char *name, *set;
	/* 0 for an edge that the trace lacks. */
	int64_t start_ns, end_ns;
	/* The first and last sample of the streams that hold it. 0 if they are not known. */
	int64_t stream_first_ns, stream_last_ns;
};

/* Zeroed, it is empty. */
struct trace_marks {
	/* After settling: each once, by start. */
	struct trace_mark *all;
	size_t count, capacity;
};

void trace_marks_done(struct trace_marks *marks);
void trace_marks_take(struct trace_marks *marks, const struct trace_event *event);
/* The rails must be settled. */
void trace_marks_settle(struct trace_marks *marks, const struct trace_rails *rails);
