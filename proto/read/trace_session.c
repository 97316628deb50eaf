// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_session.h"

#include <sys/param.h>

#include "base/alloc.h"

enum {
	/* Fields of TracingServiceEvent. */
	TRACING_STARTED = 2,
	TRACING_DISABLED = 5,
	CLONE_STARTED = 10,
	/* Field numbers in TraceStats, and in its BufferStats. */
	BUFFER_STATS = 1,
	ABI_VIOLATIONS = 9,
	BUFFER_SIZE = 12,
	CHUNKS_DISCARDED = 18,
	MAX_BOUNDARIES = 256,
};

void trace_session_done(struct trace_session *session)
{
	free(session->edges);
}

static void read_buffer_stats(struct trace_session *session, struct wire stats)
{
	struct wire_field field;
	uint64_t size = 0, violations = 0;

	while (wire_next(&stats, &field)) {
		if (field.number == BUFFER_SIZE)
			size = field.value;
		else if (field.number == ABI_VIOLATIONS)
			violations = field.value;
		else if (field.number == CHUNKS_DISCARDED)
			session->filled |= field.value > 0;
	}
	if (violations && size && size <= SHARED_MAX_PAGE)
		session->too_small_bytes = size;
}

void trace_session_add_packet(struct trace_session *session, const struct packet *packet)
{
	struct wire rest = packet->payload;
	struct wire_field field;

	while (packet->kind == PACKET_TRACE_STATS && wire_next(&rest, &field))
		if (field.number == BUFFER_STATS && field.type == WIRE_BYTES)
			read_buffer_stats(session, field.bytes);
	while (packet->kind == PACKET_SERVICE_EVENT && wire_next(&rest, &field)) {
		session->cloned |= field.number == CLONE_STARTED;
		if ((field.number == TRACING_STARTED || field.number == TRACING_DISABLED) &&
		    packet->timestamp && packet->timestamp <= MAX_TRACE_TIME_NS &&
		    session->edge_count < MAX_BOUNDARIES)
			APPEND(session->edges, session->edge_count) =
				(struct session_boundary){ (int64_t)packet->timestamp,
							   field.number == TRACING_DISABLED };
	}
}

struct session_span trace_session_at(const struct trace_session *session, int64_t time_ns)
{
	struct session_span span = {};
	int64_t earlier_end_ns = 0;

	FOR_EACH(edge, session->edges, session->edge_count) {
		if (edge->is_end && edge->time_ns >= time_ns)
			span.end_ns = MIN(span.end_ns ?: edge->time_ns, edge->time_ns);
		else if (edge->is_end)
			earlier_end_ns = MAX(earlier_end_ns, edge->time_ns);
		else if (edge->time_ns <= time_ns)
			span.start_ns = MAX(span.start_ns, edge->time_ns);
	}
	return span.start_ns > earlier_end_ns ? span : (struct session_span){};
}
