// SPDX-License-Identifier: Apache-2.0
/* The rails of a trace, each known by its machine, session uuid and index. */
#pragma once

#include "proto/energy_sum.h"
#include "proto/read/trace_notes.h"

enum {
	TRACE_MAX_RAILS = 65536,
	TRACE_MAX_INDEX = 4095,
	TRACE_MAX_UUIDS = 4096,
};

struct trace_rail {
	uint32_t machine, index;
	uint64_t uuid;
	/* As the trace has them. NULL if no descriptor gives them. */
	char *own_name, *subsystem;
	uint32_t rate_hz;
	bool has_two_names;
	/* Where it first appears. */
	uint64_t offset;

	/* Set as its samples are counted. */
	uint64_t samples;
	struct energy_sum last;
	/* Its samples carry the hardware's stamps, as Android's do. */
	bool has_own_times;
	int64_t first_ns, last_ns;

	/* The rest is set by trace_rails_settle(). Its place in the list: */
	size_t number;
	/* Unique within the trace. */
	char *name;
	/* Never NULL, but empty unless railtrace wrote the rail. */
	const struct rail_note *note;
	/* Others of its stream have one, so it may have a parent that we do not know of. */
	bool note_is_lost;
	/* Whose gaps it has: its own note, or for a reverse rail that of its forward one. */
	const struct rail_note *gap_note;
	/* Either may be NULL. Only a reverse rail has a forward one. */
	const struct trace_rail *parent, *forward;
	/* Equal for the rails of one stream. */
	size_t stream;
	/* That of the machine that recorded it. The index sets it. */
	uint64_t machine_clock;
};

/* The rails that share a machine and a uuid. */
struct rail_group {
	uint32_t machine;
	uint64_t uuid;
	int64_t first_ns;
	struct trace_rail **by_index;
	size_t index_count;
};

/* Zeroed, it is empty. */
struct trace_rails {
	void *group_tree;
	struct rail_group **groups;
	size_t group_count, created_count;
	/* After settling: those with samples, in an order that does not depend on the file's. */
	struct trace_rail **all;
	size_t count;
};

void trace_rails_done(struct trace_rails *rails);

/* Each of these adds what is not there yet. They give NULL past a limit. */
struct rail_group *trace_rails_group(struct trace_rails *rails, uint32_t machine, uint64_t uuid);
struct trace_rail *trace_rails_add(struct trace_rails *rails, struct rail_group *group,
				   uint32_t index, uint64_t offset);

static inline struct trace_rail *rail_group_find(const struct rail_group *group, uint32_t index)
{
	return group && index < group->index_count ? group->by_index[index] : NULL;
}

/* Orders and names the rails, and joins them to their notes and parents. */
void trace_rails_settle(struct trace_rails *rails, const struct trace_notes *notes);
