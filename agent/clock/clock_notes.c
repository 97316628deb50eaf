// SPDX-License-Identifier: Apache-2.0
#include "agent/clock/clock_notes.h"

#include "base/alloc.h"
#include "proto/packet.h"

struct event clock_event(enum event_id id, const struct foreign_clock *clock, int64_t time_ns)
{
	struct event event = event_new(id, time_ns);

	event_add(&event, ARG_CLOCK_UUID, clock->uuid);
	return event;
}

void clock_write_description(struct writer *writer, const struct foreign_clock *clock,
			     const struct clock_way *ways, size_t way_count, int64_t time_ns)
{
	struct event event = clock_event(EVENT_CLOCK, clock, time_ns);

	event_add(&event, ARG_NAME, clock->name);
	event_add(&event, ARG_TICKS_PER_SECOND, clock->rate.hz);
	event_add(&event, ARG_WRAP_TICKS, clock->rate.wrap_ticks);
	event_add(&event, ARG_MAX_DRIFT_PPM, clock->rate.max_drift * 1e6);
	writer_event(writer, &event);

	FOR_EACH(way, ways, way_count) {
		event = clock_event(EVENT_CLOCK_READING, clock, time_ns);
		event_add(&event, ARG_WAY, way->name);
		event_add(&event, ARG_LEAST_LATENCY_NS, way->least_latency_ns);
		event_add(&event, ARG_GREATEST_LATENCY_NS, way->greatest_latency_ns);
		writer_event(writer, &event);
	}
}

void clock_write_sync(struct writer *writer, const struct foreign_clock *clock,
		      const struct clock_way *way, const struct sync_point *point, bool step,
		      int64_t time_ns)
{
	struct event event = clock_event(EVENT_SYNC, clock, time_ns);

	event_add(&event, ARG_WAY, way->name);
	event_add(&event, ARG_TICKS, point->ticks);
	event_add(&event, ARG_EARLIEST_NS, point->earliest_ns);
	event_add(&event, ARG_LATEST_NS, point->latest_ns);
	event_add(&event, ARG_STEP, step);
	writer_event(writer, &event);
}

void clock_write_wall_time(struct sink *file, int64_t time_ns, int64_t wall_ns)
{
	Pf__ClockSnapshot__Clock boot = PF__CLOCK_SNAPSHOT__CLOCK__INIT;
	Pf__ClockSnapshot snapshot = PF__CLOCK_SNAPSHOT__INIT;
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
	struct bytes block = {};
	uint8_t packed[96];

	boot.has_clock_id = boot.has_timestamp = true;

	Pf__ClockSnapshot__Clock wall = boot;

	boot.clock_id = CLOCK_ID_BOOTTIME;
	boot.timestamp = (uint64_t)time_ns;
	wall.clock_id = CLOCK_ID_REALTIME;
	wall.timestamp = (uint64_t)wall_ns;
	snapshot.clocks = (Pf__ClockSnapshot__Clock *[]){ &boot, &wall };
	snapshot.n_clocks = 2;
	snapshot.has_primary_trace_clock = true;
	snapshot.primary_trace_clock = CLOCK_ID_BOOTTIME;
	packet.has_trusted_packet_sequence_id = true;
	packet.trusted_packet_sequence_id = (uint32_t)random_uuid();
	packet.data_case = PF__TRACE_PACKET__DATA_CLOCK_SNAPSHOT;
	packet.clock_snapshot = &snapshot;
	wire_put_bytes(&block, TRACE_PACKET_FIELD, packed, pf__trace_packet__pack(&packet, packed));
	file->write(file, &(struct block){ block.data, block.size });
	bytes_done(&block);
}
