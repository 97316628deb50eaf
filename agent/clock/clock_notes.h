// SPDX-License-Identifier: Apache-2.0
/* What a trace says of a clock that is not ours. Sync points stand apart, so more can be added. */
#pragma once

#include "agent/clock/timebase.h"
#include "proto/write/writer.h"

struct foreign_clock {
	uint64_t uuid;
	const char *name;
	struct tick_rate rate;
};

/* One way of reading a clock, and how long such a reading has taken. */
struct clock_way {
	const char *name;
	int64_t least_latency_ns, greatest_latency_ns;
};

/* An instant of that name about the clock, for the caller to add to and write. */
struct event clock_event(const char *name, const struct foreign_clock *clock, int64_t time_ns);
/* Names must be no longer than WRITER_MAX_TEXT. */
void clock_write_description(struct writer *writer, const struct foreign_clock *clock,
			     const struct clock_way *ways, size_t way_count, int64_t time_ns);
void clock_write_sync(struct writer *writer, const struct foreign_clock *clock,
		      const struct clock_way *way, const struct sync_point *point, bool step,
		      int64_t time_ns);

/* For a file whose times are no machine's: a clock snapshot that gives one of them a date. */
void clock_write_wall_time(struct sink *file, int64_t time_ns, int64_t wall_ns);
