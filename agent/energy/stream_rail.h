// SPDX-License-Identifier: Apache-2.0
/* Writes one rail's samples and gaps to a stream, picking the points that match its rate. */
#pragma once

#include "agent/energy/rail_spec.h"
#include "agent/energy/rail_stats.h"
#include "proto/write/writer.h"

/* A `scan_period_ns` that keeps every scan of the meter's buffer. */
#define EVERY_SCAN 1

/* One direction of energy flow. Each direction is a separate rail in the trace. */
struct rail_direction {
	/*
	 * The name in the trace, which later renames do not change. NULL for the reverse direction
	 * until energy flows that way.
	 */
	char *name;
	size_t handle;
	/* The rail's total when the stream began, so that each stream counts from 0. */
	struct energy_sum base;
	/* The exact total at the last sample. `stats` has the written value, which is rounded. */
	struct energy_sum total;
	struct rail_stats stats;
};

struct stream_rail {
	const struct rail_spec *spec;
	struct writer *writer;
	int64_t period_ns, joined_ns, deadline_ns;
	/* The time between written samples when the points come from a meter's buffer. */
	int64_t scan_period_ns;
	/* The newest point. If it was not written yet, it is written before a gap or at the end. */
	struct point last;
	bool has_last, last_written;
	/* The stream is waiting for slower meters to start, so points are not written yet. */
	bool waiting;
	/* When to stop: the first point at or after this time is the last one written. */
	int64_t closing_ns;

	enum gap_cause gap;
	int gap_error;
	int64_t gap_start_ns;
	/* Track handles. Each is 0 until the track is first needed. */
	size_t gap_track, volts_track, amps_track;

	/* Whether any point came from a buffer, and the largest time uncertainty of any point. */
	bool buffered;
	uint16_t uncertainty;
	/* The buffer's scan period and clock as the last `rail` event gave them. */
	int64_t described_scan_ns;
	uint64_t described_clock;

	/* POINT_COUNTED and POINT_MAY_LAG, if any point had them. */
	uint8_t kind_flags;
	uint8_t loss_flags;
	uint64_t missed_deadlines, overrun_samples;
	/* A property has changed, so a new `rail` event must be written. */
	bool undescribed;
	struct rail_direction forward, reverse;
};

struct stream_rail *stream_rail_new(struct writer *writer, const struct rail_spec *spec,
				    const char *name, int64_t period_ns);
void stream_rail_free(struct stream_rail *rail);

void stream_rail_add_point(struct stream_rail *rail, const struct point *point);
/* Counts scans that did not fit the sampler's ring, if the stream would have written them. */
void stream_rail_count_dropped(struct stream_rail *rail, uint64_t dropped_scans);
/* Requests a new `rail` event if the scan period or the clock of the meter's buffer has changed. */
void stream_rail_check_buffer(struct stream_rail *rail, uint64_t clock_uuid);
/* Returns the nominal time between the rail's samples in this stream. */
int64_t stream_rail_period_ns(const struct stream_rail *rail);
/* Returns how far a sample's timestamp may be from the time of the measurement. */
int64_t stream_rail_uncertainty_ns(const struct stream_rail *rail);
/* Adds the rail's measuring method and resolution to a `rail` event. */
void stream_rail_add_method_to_event(const struct stream_rail *rail,
				     const struct rail_direction *flow, struct event *event);
/* Starts writing points, with the newest one as the first sample. */
void stream_rail_begin(struct stream_rail *rail);
/* Writes the last point, and closes a gap that is still open. */
void stream_rail_finish(struct stream_rail *rail, int64_t end_ns);
