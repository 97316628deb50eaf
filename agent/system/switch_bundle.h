// SPDX-License-Identifier: Apache-2.0
/* Collects one CPU's context switches, and writes them as a packet of Perfetto's ftrace events. */
#pragma once

#include "agent/system/threads.h"

#define BUNDLE_MAX_SWITCHES 256

/* To start, set `cpu` and leave the rest zero. */
struct switch_bundle {
	uint32_t cpu;
	/* Switches were lost before the first one in the bundle. */
	bool follows_loss;
	size_t count, name_count;
	int64_t last_ns;
	uint64_t times[BUNDLE_MAX_SWITCHES];
	int64_t states[BUNDLE_MAX_SWITCHES];
	int32_t tids[BUNDLE_MAX_SWITCHES];
	uint32_t name_indexes[BUNDLE_MAX_SWITCHES];
	char names[BUNDLE_MAX_SWITCHES][THREAD_NAME_SIZE];
};

/* Adds a switch to that thread. The bundle must not be full, and the time must not go back. */
void switch_bundle_add(struct switch_bundle *bundle, int64_t time_ns, bool previous_can_run,
		       int32_t tid, const char *name);
/* Returns an upper bound on the size of its packet. */
size_t switch_bundle_size(const struct switch_bundle *bundle);
/* Writes the bundle unless it is empty, and empties it. */
void switch_bundle_write(struct switch_bundle *bundle, struct writer *writer);
