// SPDX-License-Identifier: Apache-2.0
/* Adds up readings of the kernel's counters, and writes them as `counter` events. */
#pragma once

#include "agent/system/counter_reader.h"
#include "proto/write/writer.h"

/* A zeroed struct has had no reading. */
struct counter_totals {
	void *counter_tree, *part_tree;
	struct counter_total **all;
	size_t count, capacity;
	/* The time of the last reading, and the writer's count of dropped blocks before it. */
	int64_t time_ns;
	uint64_t dropped_blocks;
};

void counter_events_write(struct counter_totals *totals, const struct counter_reader *reader,
			  struct writer *writer);
void counter_totals_done(struct counter_totals *totals);
