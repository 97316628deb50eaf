// SPDX-License-Identifier: Apache-2.0
/* Works out how the times of one trace lie on the clock of another, and how sure that is. */
#pragma once

#include "agent/clock/timebase.h"
#include "base/alloc.h"
#include "proto/read/index.h"

#define DEFAULT_WALL_DOUBT_NS (100 * INT64_C(1000000))
#define DEFAULT_MAX_DRIFT 200e-6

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

static inline bool alignment_has_points(const struct alignment_request *request)
{
	return request->by_offset || request->mark_count || request->point_count;
}

static inline bool alignment_is_asked(const struct alignment_request *request)
{
	return request->by_wall_clock || alignment_has_points(request);
}

enum kinship {
	KINSHIP_UNKNOWN,
	KINSHIP_SAME_BOOT,
	KINSHIP_OTHER_CLOCK,
};

/* Only boot ids and imports tell, since a wall clock may be set within one boot. */
enum kinship alignment_kinship(const struct trace_index *trace, const struct trace_index *other);
/* Warns, and gives true, if their wall clocks make them look like two boots. */
bool alignment_warn_of_dates(const struct trace_index *trace, const struct trace_index *reference);
/* Logs why the trace cannot move, and the cure: an error if that was asked for, else a warning. */
int alignment_refuse(const struct trace_index *trace, const struct alignment_request *request,
		     const char *format, ...) PRINTF(3, 4);
/* Refuses a trace that has neither rails nor marks. */
int alignment_check_content(const struct trace_index *trace, const struct trace_index *reference,
			    const struct alignment_request *request);
/*
 * With no points, it goes by the wall clocks. Logs what it found, or why it cannot. The alignment
 * needs alignment_done() either way.
 */
int alignment_find(struct alignment *alignment, const struct trace_index *trace,
		   const struct trace_index *reference, const struct alignment_request *request);
void alignment_done(struct alignment *alignment);

static inline bool alignment_moves(const struct alignment *alignment)
{
	return alignment->timebase;
}

/* The result is always a time that a trace can hold. */
struct moment alignment_convert(const struct alignment *alignment, int64_t time_ns);
