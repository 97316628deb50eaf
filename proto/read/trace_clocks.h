// SPDX-License-Identifier: Apache-2.0
/* The clocks in a trace that are not its own: meters', and those of merged or relayed machines. */
#pragma once

#include "proto/foreign_clock.h"
#include "proto/read/relay_clocks.h"
#include "proto/read/trace_event.h"

/* Stands for the trace's own clock where a uuid is expected. */
#define OWN_CLOCK 0
/* A relayed machine's clock has no uuid in the trace. Real ones are random, so none is as small. */
#define RELAY_CLOCK(machine) ((uint64_t)(machine))

struct sync_note {
	struct sync_point point;
	int64_t time_ns;
	bool step;
};

struct clock_note {
	uint64_t uuid;
	/* NULL, and a rate of 0, if its description is lost. */
	char *name;
	struct tick_rate rate;
	struct clock_way *ways;
	size_t way_count;
	/* After settling: in order, and once each. */
	struct sync_note *syncs;
	size_t sync_count, sync_capacity;
	/* If a merge aligned it: how, to which clock, and how well. Else NULL and 0. */
	char *basis;
	uint64_t onto;
	int64_t alignment_ns;
	/* NULL unless it is a relayed machine's. */
	const struct relay_clock *relay;
};

/* Zeroed, it is empty. */
struct trace_clocks {
	void *clock_tree, *stream_tree;
	struct clock_note **all;
	size_t count;
};

void trace_clocks_done(struct trace_clocks *clocks);
void trace_clocks_take(struct trace_clocks *clocks, const struct trace_event *event);
/* The relay's clock must outlive them. */
void trace_clocks_add_relay(struct trace_clocks *clocks, const struct relay_clock *relay);
void trace_clocks_settle(struct trace_clocks *clocks);

/* The clock of the machine that recorded those rails. */
uint64_t trace_clocks_of_stream(const struct trace_clocks *clocks, uint64_t session_uuid);
/* How far apart two times may be that the trace has as equal, if these two machines took them. */
int64_t trace_clocks_apart_ns(const struct trace_clocks *clocks, uint64_t a, uint64_t b);
size_t clock_note_steps(const struct clock_note *clock);
