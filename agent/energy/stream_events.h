// SPDX-License-Identifier: Apache-2.0
/* Writes a stream's `status`, `metadata` and `rail` events, for both the recorder and `import`. */
#pragma once

#include "agent/energy/stream_rail.h"
#include "agent/energy/total.h"
#include "proto/metadata.h"

/* The fields of a `status` event. The counts are totals for the stream so far. */
struct stream_status {
	int64_t start_ns, agent_cpu_ns;
	uint64_t missed_deadlines, dropped_samples, lost_marks;
	/* 0 if it is not known. */
	uint64_t boot_id;
	/* True for the last event of the stream. */
	bool complete;
};

/* The parts of a `rail` event that do not come from the rail's samples. */
struct rail_description {
	const char *backend, *device;
	/*
	 * Names that may be NULL. For an imported rail of reverse energy, `reverse_of` names the
	 * forward rail.
	 */
	const char *parent, *alias, *reverse_of;
	int64_t period_ns, time_uncertainty_ns;
	struct total_facts facts;
	bool simulated;
};

/*
 * Makes room in the writer for a status event. That may drop a block, so call this before counting
 * the stream's losses.
 */
void reserve_status_event(struct writer *writer);
void write_status_event(struct writer *writer, const struct stream_status *status, int64_t time_ns);
/* Writes one event for each entry. Accepts NULL. */
void write_metadata_events(struct writer *writer, const struct metadata *metadata, int64_t time_ns);
/* Writes one event for the rail, and another for its reverse direction if it has one. */
void write_rail_events(const struct stream_rail *rail, const struct rail_description *description,
		       int64_t time_ns);
