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
	/* The name and subsystem as written in the trace, or NULL if it has none. */
	char *own_name, *subsystem;
	uint32_t rate_hz;
	bool has_two_names;
	/* The byte offset in the file where the rail first appears. */
	uint64_t offset;

	/* The number of samples so far, and the energy of the last one. */
	uint64_t samples;
	struct energy_sum last;
	/* Each sample has its own timestamp_ms, as Android's do. */
	bool has_own_times;
	int64_t first_ns, last_ns;

	/* The rest is set by trace_rails_finish(). `number` is the index in trace_rails.all. */
	size_t number;
	/* Unique within the trace. */
	char *name;
	/* What railtrace's events say about the rail. Never NULL, but empty for other writers. */
	const struct rail_note *note;
	/* Its `rail` event is missing though its stream has others, so its parent is unknown. */
	bool note_is_lost;
	/* Where its gaps are listed: in `note`, or for a reverse rail, in the forward rail's. */
	const struct rail_note *gap_note;
	/* The rail that contains this one, and the rail that this is the reverse of. Or NULL. */
	const struct trace_rail *parent, *forward;
	/* A number that is the same for all rails that were recorded in one stream. */
	size_t stream;
	/* The uuid of the clock of the machine that recorded the rail. Set by the index. */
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

/* A zeroed struct is empty. */
struct trace_rails {
	void *group_tree;
	struct rail_group **groups;
	size_t group_count, created_count;
	/* After finishing: the rails with samples, in an order independent of the file's. */
	struct trace_rail **all;
	size_t count;
};

void trace_rails_done(struct trace_rails *rails);

/* Each finds the group or rail, or adds it. They return NULL past the TRACE_MAX limits. */
struct rail_group *trace_rails_group(struct trace_rails *rails, uint32_t machine, uint64_t uuid);
struct trace_rail *trace_rails_find_or_add(struct trace_rails *rails, struct rail_group *group,
					   uint32_t index, uint64_t offset);

static inline struct trace_rail *rail_group_find(const struct rail_group *group, uint32_t index)
{
	return group && index < group->index_count ? group->by_index[index] : NULL;
}

/* Sorts and names the rails, and links them to their notes and parents. */
void trace_rails_finish(struct trace_rails *rails, const struct trace_notes *notes);
