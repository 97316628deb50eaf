// SPDX-License-Identifier: Apache-2.0
/* The users' marks in a trace, with each region's two ends matched by id. */
#pragma once

#include "proto/read/record_sorter.h"
#include "proto/read/relay_clocks.h"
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
	const char *name, *set;
	/* The rail whose own samples timed the mark, or NULL. */
	const char *rail;
	/* Either is 0 if the trace lacks that end of the region. */
	int64_t start_ns, end_ns;
	/* The times of the first and last sample of the streams that hold the mark, or 0. */
	int64_t stream_first_ns, stream_last_ns;
};

/* A zeroed struct is empty. */
struct trace_marks {
	struct record_sorter events;
	/*
	 * The rest is set by trace_marks_finish(). These are sorted by start, without duplicates.
	 */
	struct spool all;
	size_t count;
	/* The earliest and the latest time of any mark, or 0. */
	int64_t first_ns, last_ns;
	uint32_t lowest_machine, highest_machine;
};

struct mark_reader {
	struct spool_reader reader;
	struct trace_mark mark;
};

/* The mark and its texts are valid for one turn. spool_check() on `all` tells of a failed read. */
#define FOR_EACH_MARK(mark, marks)                                                             \
	for (struct mark_reader mark##_reader __attribute__((cleanup(mark_reader_done))) = {}, \
					      *mark##_once = &mark##_reader;                   \
	     mark##_once; mark##_once = NULL)                                                  \
		for (const struct trace_mark *mark;                                            \
		     (mark = trace_marks_next(marks, &mark##_reader));)

void trace_marks_done(struct trace_marks *marks);
void trace_marks_add_event(struct trace_marks *marks, const struct trace_event *event);
/*
 * Pairs each region's begin with its end, and sorts the marks. Call trace_rails_finish() first.
 * Logs any error.
 */
int trace_marks_finish(struct trace_marks *marks, const struct trace_rails *rails,
		       const struct relay_clocks *relays);

const struct trace_mark *trace_marks_next(const struct trace_marks *marks,
					  struct mark_reader *reader);
void mark_reader_done(struct mark_reader *reader);

/* Appends the mark and its texts. trace_mark_unpack() returns a mark that points into those. */
void trace_mark_pack(struct bytes *packed, const struct trace_mark *mark);
struct trace_mark trace_mark_unpack(const void *packed);
/* One free() frees the copy and its texts. */
struct trace_mark *trace_mark_copy(const struct trace_mark *mark);
