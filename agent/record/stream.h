// SPDX-License-Identifier: Apache-2.0
/* One recording: a set of rails at a sampling rate, written to one sink. */
#pragma once

#include "agent/energy/stream_rail.h"
#include "agent/marks/mark.h"
#include "agent/record/rails.h"
#include "base/warnings.h"
#include "proto/metadata.h"

struct stream_setup {
	/* The sink must outlive the stream. */
	struct sink *sink;
	/* Name patterns as for --rails, or NULL for all rails. */
	const char *rails;
	/* If 0, each rail uses its configured rate or the default. */
	double rate_hz;
	/* The longest time from reading a sample to passing it to the sink, or NEVER. */
	int64_t commit_ns;
	/* Replaces DEFAULT_RATE_HZ, unless it is 0. */
	double default_hz;
	/* If no rate is set, the most scans per second to keep from a buffer. 0 keeps all. */
	double max_scan_hz;
	/* The stream always runs, so it must not enable an IIO buffer, which is exclusive. */
	bool background;
	/* What it records is already under way, so points that are held back would be lost. */
	bool has_begun;
	/* If not 0, how long its end may take to read the last marks, in place of a few seconds. */
	int64_t last_marks_timeout_ns;
	/* If not 0, the most samples that the sink should be given at a time. */
	size_t max_batch;
};

struct stream_loss {
	uint64_t missed_deadlines;
	/* Samples lost to a full ring or sink. Their energy is included in the next sample. */
	uint64_t dropped_samples;
	uint64_t marks;
};

struct stream {
	struct stream_setup setup;
	struct writer *writer;
	/* Indexed by the rail's number, and NULL where the stream does not want it. */
	struct stream_rail **stream_rails;
	size_t rail_slots, rail_count;
	/* All of the machine's rails. NULL until the first stream_add_if_chosen(). */
	const struct rails *rails;
	/* May be NULL. */
	const struct metadata *metadata;

	/* When its rails had their first points, or 0 before that. */
	int64_t began_ns;
	int64_t start_ns, start_cpu_ns, committed_ns, status_ns;
	/*
	 * The bytes written up to the last description of all rails, and that description's size.
	 */
	uint64_t described_at_bytes, description_bytes;
	/* The count of dropped blocks when that description began. */
	uint64_t described_at_drops;
	struct stream_loss reported_loss;
	/* Marks that never reached the writer. */
	uint64_t lost_marks;
	/* Since when the sink has had no room for marks, or 0. */
	int64_t full_since_ns;
	struct warnings warnings;
};

#define FOR_EACH_STREAM_RAIL(stream_rail, stream)                                  \
	for (struct stream_rail **slot = (stream)->stream_rails, *(stream_rail);   \
	     slot && slot < (stream)->stream_rails + (stream)->rail_slots; slot++) \
		if (((stream_rail) = *slot))

/* Returns NULL if the stream does not record that rail. */
static inline struct stream_rail *stream_find_rail(const struct stream *stream, uint32_t rail)
{
	return rail < stream->rail_slots ? stream->stream_rails[rail] : NULL;
}

struct stream *stream_new(const struct stream_setup *setup);
void stream_free(struct stream *stream);

/* After a reload, returns whether a new stream would have the same rail names and rates. */
bool stream_matches_setup(const struct stream *stream, const struct stream_setup *setup);
/* Adds the rail to the stream, if the stream's patterns select it and it is not there yet. */
void stream_add_if_chosen(struct stream *stream, const struct rail *rail);
void stream_add_points(struct stream *stream, const struct point *points, size_t count);
/*
 * Call after each batch of points, with the time of the next. Commits what cannot wait until then,
 * and repeats descriptions and status when due.
 */
void stream_write_periodic_events(struct stream *stream, int64_t next_batch_ns);
int stream_flush(struct stream *stream);
/* Writes the last points and the final status. Nothing may be written afterwards. */
int stream_finish(struct stream *stream);

/* Writes the clocks, status, metadata, warnings, unrecorded rails and each rail's details. */
void stream_write_descriptions(struct stream *stream);
/* Stores a warning in the trace, for example about a bad option. Repeats are ignored. */
void stream_add_warning(struct stream *stream, const char *message);
/* Returns true while the sink is full, unless it seems stuck. A mark would then drop a block. */
bool stream_wants_marks_held(struct stream *stream);
void stream_write_mark(struct stream *stream, const struct mark *mark);

/* Returns the nearest ancestor of the rail that this stream records, or NULL. */
const struct stream_rail *stream_parent_rail(const struct stream *stream,
					     const struct stream_rail *stream_rail);
/* Adds the meters and rails that the stream does not record to the total's omissions. */
void stream_omit_unrecorded(const struct stream *stream, struct total *total);
struct stream_loss stream_loss(const struct stream *stream);
