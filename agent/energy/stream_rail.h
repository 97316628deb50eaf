// SPDX-License-Identifier: Apache-2.0
/* One rail within one stream: which of its points the stream takes, and its gaps. */
#pragma once

#include "agent/energy/rail_spec.h"
#include "agent/energy/rail_stats.h"
#include "proto/write/writer.h"

#define EVERY_SCAN 1

/* One direction of flow, which is one rail in the trace. */
struct flow {
	/* NULL for a reverse flow that has not begun. It stays if the rail is renamed. */
	char *name;
	size_t handle;
	/* The rail's total when the stream began, so that each stream counts from 0. */
	struct energy_sum base;
	/* Its total at the last sample. The statistics has what was written, which may be rounded
	 * down.
	 */
	struct energy_sum total;
	struct rail_stats stats;
};

struct stream_rail {
	const struct rail_spec *spec;
	struct writer *writer;
	int64_t period_ns, joined_ns, deadline_ns;
	/* Its period while the points come from a buffer. */
	int64_t scan_period_ns;
	/* The newest point. Unless it is written, it is kept for a gap or for the end. */
	struct point last;
	bool has_last, last_written;
	/* While the stream waits for slower meters at its start, the stream rail only keeps up. */
	bool waiting;
	/* It takes one point from after this time, and no more. */
	int64_t closing_ns;

	enum gap_cause gap;
	int gap_error;
	int64_t gap_start_ns;
	/* Each is 0 until it is first needed. */
	size_t gap_track, volts_track, amps_track;

	/* It has had points from a buffer, and the greatest uncertainty of any point. */
	bool buffered;
	uint16_t uncertainty;
	/* What its last description said of the buffer. */
	int64_t described_scan_ns;
	uint64_t described_clock;

	/* POINT_COUNTED and POINT_MAY_LAG, if any point had them. */
	uint8_t kind_flags;
	uint8_t loss_flags;
	uint64_t missed_deadlines, overrun_samples;
	/* Something has changed that no event describes yet. */
	bool undescribed;
	struct flow forward, reverse;
};

struct stream_rail *stream_rail_new(struct writer *writer, const struct rail_spec *spec,
				    const char *name, int64_t period_ns);
void stream_rail_free(struct stream_rail *stream_rail);

void stream_rail_take(struct stream_rail *stream_rail, const struct point *point);
/* Counts scans that did not fit the sampler's ring, if the stream would have written them. */
void stream_rail_count_dropped(struct stream_rail *stream_rail, uint64_t dropped_scans);
/* Sets `undescribed` if the scan period or the clock of the meter's buffer has changed. */
void stream_rail_check_buffer(struct stream_rail *stream_rail, uint64_t clock_uuid);
/* The time between its samples, as a rule. */
int64_t stream_rail_period_ns(const struct stream_rail *stream_rail);
/* How far from its sample's time a value may have been true. */
int64_t stream_rail_uncertainty_ns(const struct stream_rail *stream_rail);
/* Adds to a `rail` event how the flow is measured, and how finely. */
void stream_rail_describe_method(const struct stream_rail *stream_rail, const struct flow *flow,
				 struct event *event);
/* Ends its waiting, with the newest point as its first. */
void stream_rail_begin(struct stream_rail *stream_rail);
/* Writes the last point, and closes a gap that is still open. */
void stream_rail_finish(struct stream_rail *stream_rail, int64_t end_ns);
