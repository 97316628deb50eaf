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
	/* The writer's count of dropped blocks before the last reading. */
	uint64_t dropped_blocks;
	/* That reading had every wake-up source, so any other is new. */
	bool knows_wakeup_sources;
};

void counter_events_write(struct counter_totals *totals, const struct counter_reader *reader,
			  struct writer *writer);
void counter_totals_done(struct counter_totals *totals);
