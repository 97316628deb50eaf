// SPDX-License-Identifier: Apache-2.0
/* How the times of one trace map to the clock of a reference trace, and with what error. */
#pragma once

#include "agent/clock/timebase.h"
#include "base/alloc.h"
#include "proto/read/index.h"

/* The user's alignment options for one trace. A zeroed struct has none. */
struct alignment_request {
	bool same_clock, by_wall_clock, by_offset, has_max_error, has_max_drift;
	int64_t wall_error_ns, offset_ns;
	const char **marks;
	size_t mark_count;
	/* The points from --sync. Their `ticks` are times in this trace, in nanoseconds. */
	struct sync_point *points;
	size_t point_count;
	/* --doubt (the possible error of each point) and --max-drift. Not used for wall clocks. */
	int64_t max_error_ns;
	double max_drift;
};

struct merge_input {
	struct trace_index *trace;
	/* Ignored for the first input. */
	struct alignment_request request;
	/* If the input's times are shifted, drop the packets that cannot be, instead of failing. */
	bool rails_only;
};

struct alignment_point {
	struct sync_point point;
	const char *way;
};

/* A zeroed alignment leaves times unchanged. */
struct alignment {
	struct foreign_clock clock;
	struct timebase *timebase;
	struct alignment_point *points;
	size_t point_count, point_capacity;
	/* The trace's start time, converted to the reference clock. */
	int64_t start_ns;
	/* The greatest uncertainty of any time in the trace. */
	int64_t uncertainty_ns;
	/* Text that says how the alignment was found, and what it assumes. */
	char *basis;
};

/* The inputs and the output of the search for one trace's alignment. */
struct aligner {
	struct alignment *alignment;
	const struct trace_index *trace, *reference;
	const struct alignment_request *request;
	/* All inputs of the merge. The first is not always the reference. */
	const struct merge_input *inputs;
	size_t input_count;
};

struct time_extent {
	int64_t first_ns, last_ns;
};

static inline int64_t saturated_sum(int64_t a, int64_t b)
{
	int64_t sum;

	return !__builtin_add_overflow(a, b, &sum) ? sum : a > 0 ? INT64_MAX : INT64_MIN;
}

static inline bool alignment_request_has_points(const struct alignment_request *request)
{
	return request->by_offset || request->mark_count || request->point_count;
}

static inline bool alignment_is_requested(const struct alignment_request *request)
{
	return request->by_wall_clock || alignment_request_has_points(request);
}

/* Logs why the trace cannot be aligned: an error if the user asked for it, else a warning. */
int alignment_log_failure(const struct trace_index *trace, const struct alignment_request *request,
			  const char *format, ...) PRINTF(3, 4);
/* Returns the time span of the trace's samples and marks, which is 0 to 0 if it has none. */
struct time_extent trace_time_extent(const struct trace_index *trace);

/* Returns 0 if no stream of the trace has a boot id. */
uint64_t trace_boot_id(const struct trace_index *trace);

/* Adds a sync point, after widening its time range by the margin on both sides. */
void alignment_add_point(struct alignment *alignment, const char *way, struct sync_point point,
			 int64_t margin_ns);
void alignment_done(struct alignment *alignment);

static inline bool alignment_shifts_times(const struct alignment *alignment)
{
	return alignment->timebase;
}

/* Converts a time of the trace to the reference clock. The result may be negative. */
struct moment alignment_convert_time(const struct alignment *alignment, int64_t time_ns);
/* Like alignment_convert_time(), but clamps the result to the times that a trace can hold. */
struct moment alignment_convert_time_clamped(const struct alignment *alignment, int64_t time_ns);
