// SPDX-License-Identifier: Apache-2.0
/*
 * How long each key ran in each of a rail's windows. It is recorded once, and read several times.
 */
#pragma once

#include "agent/analysis/attribute/windows.h"

#define KEY_IDLE UINT32_MAX
#define KEY_UNKNOWN (UINT32_MAX - 1)

struct cpu_time {
	size_t id;
	double seconds;
};

/*
 * Sums of CPU time by key or row, which cost only as much as the ids in use. Zeroed, it is empty.
 */
struct time_sums {
	struct cpu_time *all;
	size_t count, capacity;
	/* For each id, its index in `all` if that holds it. */
	uint32_t *indexes;
	size_t id_count;
};

void time_sums_add(struct time_sums *sums, size_t id, double seconds);
void time_sums_done(struct time_sums *sums);

struct window_usage {
	struct window window;
	/* The CPU time of all keys, and that in which nobody knows what ran. */
	double busy_s, unknown_s;
	/* Set `count` to 0 to empty these. */
	struct time_sums keys, rows;
};

void window_usage_done(struct window_usage *usage);

struct usage {
	/* Where the windows come from. */
	struct spool *windows;
	struct spool spool;
	struct cpu_use *cpus;
	/* `cpus` has `cpu_limit` elements, of which the rail feeds `cpu_count`. */
	uint32_t cpu_limit, cpu_count;
	struct window_usage open;

	/* Set these before reading. */
	const uint32_t *row_of_key;
	size_t key_count, row_count;
};

/* `feeds` says for each CPU whether its tasks count. */
void usage_init(struct usage *usage, struct spool *windows, const bool *feeds, uint32_t cpu_limit);
void usage_done(struct usage *usage);

void usage_switch(struct usage *usage, int64_t time_ns, uint32_t cpu, uint32_t key);
/* Ends the recording, if it has not ended, and goes back to the first window. */
void usage_rewind(struct usage *usage);
/* Returns false, and an empty window, after the last. */
bool usage_read(struct usage *usage, struct window_usage *next);
