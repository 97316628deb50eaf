// SPDX-License-Identifier: Apache-2.0
/* A "note" collects what railtrace's events in a trace say about one stream, rail or gap. */
#pragma once

#include "base/warnings.h"
#include "proto/metadata.h"
#include "proto/read/trace_event.h"

/* A meter or rail that a stream did not record. `reason` and `detail` may be NULL. */
struct left_out_note {
	char *name, *reason, *detail;
};

struct stream_note {
	uint64_t track_uuid;
	uint32_t machine, sequence;
	size_t number;
	int64_t start_ns, format_version, missed_deadlines, dropped_samples, lost_marks;
	/* Identifies the boot in which the stream was recorded, or 0 if unknown. */
	uint64_t boot_id;
	bool complete;
	struct warnings warnings;
	struct left_out_note *omissions;
	size_t omission_count;
};

struct gap_note {
	int64_t start_ns;
	/* Why the rail had no readings. All gaps with that cause share the string. */
	const char *cause;
};

/* What a battery's fuel gauge says of the suspend between two times. Charging is negative. */
struct gauge_drop_note {
	int64_t start_ns, time_ns;
	double joules, error_j;
};

/* A suspend that happened between two times. */
struct suspend_note {
	uint32_t machine;
	/* The index sets `clock`, the uuid of the clock of the machine that recorded the stream. */
	uint64_t session_uuid, clock;
	int64_t start_ns, end_ns, asleep_ns;
	/* What woke the machine, or NULL. */
	char *reason;
};

struct rail_note {
	uint32_t machine;
	uint64_t uuid;
	char *name;
	/* The time of the latest `rail` event, then its values. Pointers are NULL without one. */
	int64_t described_ns;
	const struct stream_note *stream;
	char *method, *parent, *reverse_of, *alias, *scope, *excludes;
	bool imported, simulated, may_overlap, separate, mirror_confirmed;
	uint32_t sibling_group, mirror_group;
	int64_t stated_gaps;
	/* The hardware provides the timestamps of the samples. */
	bool stamped;
	/* The counter stops while its device is off; each value is a mean over `update_ns`. */
	bool powers_down, averages;
	/*
	 * The meter's time and energy steps, as its driver states them (update_ns, step_j) and as
	 * the recorder concluded (resolution_*). Each is 0 if unknown.
	 */
	int64_t update_ns, resolution_ns;
	double step_j, resolution_j;
	/* The uuid of the meter's clock, if the timestamps came from that clock. */
	uint64_t clock_uuid;
	/* The greatest timestamp error that any of the rail's `rail` events states. */
	bool has_time_uncertainty;
	int64_t time_uncertainty_ns;
	/* Periods with no readings, each ending at the next sample, in time order once finished. */
	struct gap_note *gaps;
	size_t gap_count, gap_capacity;
	/* In time order once finished. */
	struct gauge_drop_note *gauge_drops;
	size_t gauge_drop_count, gauge_drop_capacity;
};

/* A zeroed struct is empty. */
struct trace_notes {
	void *stream_tree, *rail_tree, *cause_tree;
	struct stream_note **streams;
	size_t stream_count;
	/* In the order in which they first appear. */
	struct rail_note **rails;
	size_t rail_count, rail_capacity;
	struct suspend_note *suspends;
	size_t suspend_count, suspend_capacity;
	/* The scheduling records that the kernel dropped. */
	uint64_t lost_records;
	/* That of all streams. */
	struct metadata metadata;
};

void trace_notes_done(struct trace_notes *notes);
void trace_notes_add_event(struct trace_notes *notes, const struct trace_event *event);
void trace_notes_finish(struct trace_notes *notes);

/* Returns what the trace says about a rail: an empty struct if nothing, or if `name` is NULL. */
const struct rail_note *trace_notes_of_rail(const struct trace_notes *notes, uint32_t machine,
					    uint64_t uuid, const char *name);
