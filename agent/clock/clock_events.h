// SPDX-License-Identifier: Apache-2.0
/* Writes trace events that describe another device's clock, and pair its ticks with our time. */
#pragma once

#include "agent/clock/timebase.h"
#include "proto/write/writer.h"

/* Returns a trace event that holds the clock's uuid, for the caller to complete and write. */
struct event clock_event(enum event_id id, const struct foreign_clock *clock, int64_t time_ns);
/* Writes the clock's name, tick rate and read latencies. No name may exceed EVENT_MAX_TEXT. */
void clock_write_description(struct writer *writer, const struct foreign_clock *clock,
			     const struct clock_read_method *ways, size_t way_count,
			     int64_t time_ns);
void clock_write_sync(struct writer *writer, const struct foreign_clock *clock,
		      const struct clock_read_method *way, const struct sync_point *point,
		      bool step, int64_t time_ns);
