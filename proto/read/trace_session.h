// SPDX-License-Identifier: Apache-2.0
/* What traced wrote about its sessions: when they ran, and whether their buffers lost data. */
#pragma once

#include "proto/packet.h"

struct session_boundary {
	int64_t time_ns;
	bool is_end;
};

/* A zeroed struct is empty. */
struct trace_session {
	/* Session starts and ends. Traces that were joined with cat have several sessions. */
	struct session_boundary *edges;
	size_t edge_count;
	/* The size of a buffer that dropped chunks for being larger than itself, or 0. */
	uint64_t too_small_bytes;
	/* A buffer with the DISCARD policy became full. */
	bool filled;
	/* The trace was copied from a session that kept running, so its streams have no end. */
	bool cloned;
};

/* When a tracing session started and ended. Either is 0 if the trace does not record it. */
struct session_span {
	int64_t start_ns, end_ns;
};

void trace_session_done(struct trace_session *session);
/* Ignores all but traced's service events and statistics. */
void trace_session_add_packet(struct trace_session *session, const struct packet *packet);
/* Returns the start and end of the session that was running at that time. */
struct session_span trace_session_at(const struct trace_session *session, int64_t time_ns);
