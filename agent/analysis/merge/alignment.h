// SPDX-License-Identifier: Apache-2.0
/* Works out how the times of one trace lie on the clock of another, and how sure that is. */
#pragma once

#include "agent/clock/timebase.h"
#include "base/alloc.h"
#include "proto/read/index.h"

/* What the user says of a trace. Zeroed, it says nothing. */
struct alignment_request {
	bool same_clock, by_wall_clock, by_offset, has_doubt, has_max_drift;
	int64_t wall_doubt_ns, offset_ns;
	const char **marks;
	size_t mark_count;
	/* Their ticks are the trace's own times. */
	struct sync_point *points;
	size_t point_count;
	/* These two go with an offset, marks and points. */
	int64_t doubt_ns;
	double max_drift;
};

struct alignment_point {
	struct sync_point point;
	const char *way;
};

/* Zeroed, it leaves times as they are. */
struct alignment {
	struct foreign_clock clock;
	struct timebase *timebase;
	struct alignment_point *points;
	size_t point_count, point_capacity;
	/* Where the trace starts once it is moved. */
	int64_t start_ns;
	/* The greatest, over all of the trace. */
	int64_t uncertainty_ns;
	/* Words for how it was found, and what that assumes. */
	char *basis;
};

/* The inputs and the output of the search for one trace's alignment. */
struct aligner {
	struct alignment *alignment;
	const struct trace_index *trace, *reference;
	const struct alignment_request *request;
};

struct extent {
	int64_t first_ns, last_ns;
};

static inline int64_t saturated_sum(int64_t a, int64_t b)
{
	int64_t sum;

	return !__builtin_add_overflow(a, b, &sum) ? sum : a > 0 ? INT64_MAX : INT64_MIN;
}

static inline bool alignment_has_points(const struct alignment_request *request)
{
	return request->by_offset || request->mark_count || request->point_count;
}

static inline bool alignment_is_asked(const struct alignment_request *request)
{
	return request->by_wall_clock || alignment_has_points(request);
}

/* Logs why the trace cannot move, and the cure: an error if that was asked for, else a warning. */
int alignment_refuse(const struct trace_index *trace, const struct alignment_request *request,
		     const char *format, ...) PRINTF(3, 4);
/* Returns the time span of the trace's samples and marks, which is 0 to 0 if it has none. */
struct extent extent_of(const struct trace_index *trace);

/* Adds a sync point, after widening its time range by the margin on both sides. */
void alignment_add_point(struct alignment *alignment, const char *way, struct sync_point point,
			 int64_t margin_ns);
void alignment_done(struct alignment *alignment);

static inline bool alignment_moves(const struct alignment *alignment)
{
	return alignment->timebase;
}

/* Converts a time of the trace to the reference clock. The result may be negative. */
struct moment alignment_apply(const struct alignment *alignment, int64_t time_ns);
/* The result is always a time that a trace can hold. */
struct moment alignment_convert(const struct alignment *alignment, int64_t time_ns);
