// SPDX-License-Identifier: Apache-2.0
/* Writes the events that describe a foreign clock, and its sync points. */
#pragma once

#include "agent/clock/timebase.h"
#include "proto/write/writer.h"

/* Returns an event that names the clock, for the caller to complete and write. */
struct event clock_event(enum event_id id, const struct foreign_clock *clock, int64_t time_ns);
/* Names must be no longer than EVENT_MAX_TEXT. */
void clock_write_description(struct writer *writer, const struct foreign_clock *clock,
			     const struct clock_way *ways, size_t way_count, int64_t time_ns);
void clock_write_sync(struct writer *writer, const struct foreign_clock *clock,
		      const struct clock_way *way, const struct sync_point *point, bool step,
		      int64_t time_ns);
