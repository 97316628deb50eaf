// SPDX-License-Identifier: Apache-2.0
/* The users' marks in a trace, with each region's two ends matched by id. */
#pragma once

#include "agent/analysis/trace_event.h"

/* A region, or an instant, which starts and ends at once. */
struct trace_mark {
	uint32_t machine;
	uint64_t id;
	bool is_instant;
	/* After settling the name is never NULL. */
	char *name, *set;
	/* 0 for an edge that the trace lacks. */
	int64_t start_ns, end_ns;
};

/* Zeroed, it is empty. */
struct trace_marks {
	/* After settling: each once, by start. */
	struct trace_mark *all;
	size_t count, capacity;
};

void trace_marks_done(struct trace_marks *marks);
void trace_marks_take(struct trace_marks *marks, const struct trace_event *event);
void trace_marks_settle(struct trace_marks *marks);
