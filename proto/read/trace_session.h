// SPDX-License-Identifier: Apache-2.0
/* What traced says in a trace of its sessions: when they ran, and what their buffers refused. */
#pragma once

#include "proto/packet.h"

struct session_edge {
	int64_t time_ns;
	bool is_end;
};

/* Zeroed, it is empty. */
struct trace_session {
	/* Traces that were joined with cat have those of several sessions. */
	struct session_edge *edges;
	size_t edge_count;
	/* The size of a buffer that dropped chunks for being larger than itself, or 0. */
	uint64_t too_small_bytes;
	/* A buffer with the DISCARD policy became full. */
	bool filled;
	/* It is a copy of a session that went on, so no data source has ended in it. */
	bool cloned;
};

/* Either is 0 if traced did not say. */
struct session_span {
	int64_t start_ns, end_ns;
};

void trace_session_done(struct trace_session *session);
/* Ignores all but traced's service events and statistics. */
void trace_session_take(struct trace_session *session, const struct packet *packet);
/* The session that was running at that time. */
struct session_span trace_session_at(const struct trace_session *session, int64_t time_ns);
