// SPDX-License-Identifier: Apache-2.0
/* The other clocks that a trace mentions: those of meters, and of merged or relayed machines. */
#pragma once

#include "proto/foreign_clock.h"
#include "proto/read/relay_clocks.h"
#include "proto/read/trace_event.h"

/* Stands for the trace's own clock where a uuid is expected. */
#define OWN_CLOCK 0
/* The clock uuid of a remote machine is its number. Real uuids are random, so much larger. */
#define RELAY_CLOCK(machine) ((uint64_t)(machine))

struct sync_note {
	struct sync_point point;
	int64_t time_ns;
	bool step;
};

struct clock_note {
	uint64_t uuid;
	/* The name is NULL and the rate 0 if the trace lacks the `clock` event. */
	char *name;
	struct tick_rate rate;
	struct clock_read_method *ways;
	size_t way_count;
	/* After trace_clocks_finish(): in time order, without duplicates. */
	struct sync_note *syncs;
	size_t sync_count, sync_capacity;
	/* If `merge` aligned the clock: how, to which clock, and the uncertainty. Else NULL, 0. */
	char *basis;
	uint64_t onto;
	int64_t alignment_ns;
	/* NULL unless this is the clock of a machine that sent its data through traced_relay. */
	const struct relay_clock *relay;
};

/* A zeroed struct is empty. */
struct trace_clocks {
	void *clock_tree, *stream_tree;
	struct clock_note **all;
	size_t count;
};

void trace_clocks_done(struct trace_clocks *clocks);
void trace_clocks_add_event(struct trace_clocks *clocks, const struct trace_event *event);
/* `relay` must outlive `clocks`. */
void trace_clocks_add_relay(struct trace_clocks *clocks, const struct relay_clock *relay);
void trace_clocks_finish(struct trace_clocks *clocks);

/* Returns the uuid of the clock of the machine that recorded that session uuid. */
uint64_t trace_clocks_uuid_of_stream(const struct trace_clocks *clocks, uint64_t session_uuid);
uint64_t trace_clocks_uuid_of_machine(const struct relay_clocks *relays, uint32_t machine);
/* Returns the greatest error when a time from clock `a` is compared with one from `b`. */
int64_t trace_clocks_uncertainty_between_ns(const struct trace_clocks *clocks, uint64_t a,
					    uint64_t b);
size_t clock_note_steps(const struct clock_note *clock);
