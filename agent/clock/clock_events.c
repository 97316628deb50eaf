// SPDX-License-Identifier: Apache-2.0
#include "agent/clock/clock_events.h"

#include "base/alloc.h"

struct event clock_event(enum event_id id, const struct foreign_clock *clock, int64_t time_ns)
{
	struct event event = event_new(id, time_ns);

	event_add(&event, ARG_CLOCK_UUID, clock->uuid);
	return event;
}

void clock_write_description(struct writer *writer, const struct foreign_clock *clock,
			     const struct clock_read_method *ways, size_t way_count,
			     int64_t time_ns)
{
	struct event event = clock_event(EVENT_CLOCK, clock, time_ns);

	event_add(&event, ARG_NAME, clock->name);
	event_add(&event, ARG_TICKS_PER_SECOND, clock->rate.hz);
	event_add(&event, ARG_WRAP_TICKS, clock->rate.wrap_ticks);
	event_add(&event, ARG_MAX_DRIFT_PPM, clock->rate.max_drift * 1e6);
	writer_write_event(writer, &event);

	FOR_EACH(way, ways, way_count) {
		event = clock_event(EVENT_CLOCK_READING, clock, time_ns);
		event_add(&event, ARG_WAY, way->name);
		event_add(&event, ARG_LEAST_LATENCY_NS, way->least_latency_ns);
		event_add(&event, ARG_GREATEST_LATENCY_NS, way->greatest_latency_ns);
		writer_write_event(writer, &event);
	}
}

void clock_write_sync(struct writer *writer, const struct foreign_clock *clock,
		      const struct clock_read_method *way, const struct sync_point *point,
		      bool step, int64_t time_ns)
{
	struct event event = clock_event(EVENT_SYNC, clock, time_ns);

	event_add(&event, ARG_WAY, way->name);
	event_add(&event, ARG_TICKS, point->ticks);
	event_add(&event, ARG_EARLIEST_NS, point->earliest_ns);
	event_add(&event, ARG_LATEST_NS, point->latest_ns);
	event_add(&event, ARG_STEP, step);
	writer_write_event(writer, &event);
}
