// SPDX-License-Identifier: Apache-2.0
/* One recording: a choice of rails at a rate, written to one sink under uuids of its own. */
#pragma once

#include "agent/energy/stream_rail.h"
#include "agent/record/rails.h"

struct stream_setup {
	/* It must outlive the stream. */
	struct sink *sink;
	/* Patterns, or NULL for all. */
	const char *rails;
	/* 0 leaves each rail to its configured rate, or to the default. */
	double rate_hz;
	/* How long samples may wait for their block to fill. */
	int64_t commit_ns;
	/* A default lower than the usual one, or 0. */
	double default_hz;
	/* With no rate it takes every scan of a buffer, up to this many a second unless this is 0.
	 */
	double max_scan_hz;
	/* It runs all the time, so it must not start a buffer and keep it from others. */
	bool background;
};

struct stream_loss {
	uint64_t missed_deadlines;
	/* Taken, but lost to a full ring or a full sink. Their energy is in the next sample. */
	uint64_t dropped_samples;
};

struct stream {
	struct stream_setup setup;
	struct writer *writer;
	/* Indexed by the rail's number, and NULL where the stream does not want it. */
	struct stream_rail **stream_rails;
	size_t rail_slots, rail_count;
	/* All of the machine's rails, or NULL until one is offered. */
	const struct rails *rails;

	int64_t start_ns, start_cpu_ns, committed_ns, status_ns;
	/* The stream's size when it last described all its rails, and how much that took. */
	uint64_t described_at_bytes, description_bytes;
	struct stream_loss reported_loss;
	uint64_t lost_marks;
	char **warnings;
	size_t warning_count;
};

#define FOR_EACH_STREAM_RAIL(stream_rail, stream)                                  \
	for (struct stream_rail **slot = (stream)->stream_rails, *(stream_rail);   \
	     slot && slot < (stream)->stream_rails + (stream)->rail_slots; slot++) \
		if (((stream_rail) = *slot))

/* NULL if the stream does not want that rail. */
static inline struct stream_rail *stream_find_rail(const struct stream *stream, uint32_t rail)
{
	return rail < stream->rail_slots ? stream->stream_rails[rail] : NULL;
}

struct stream *stream_new(const struct stream_setup *setup);
void stream_free(struct stream *stream);

/* Whether a new stream would have the same names and rates, now that the configuration is new. */
bool stream_fits(const struct stream *stream, const struct stream_setup *setup);
/* Gives the rail a stream rail if the stream wants it and it has none. */
void stream_offer(struct stream *stream, const struct rail *rail);
void stream_take(struct stream *stream, const struct point *points, size_t count);
/* Call after each batch of points. It commits and repeats things as they fall due. */
void stream_tick(struct stream *stream);
int stream_flush(struct stream *stream);
/* The last call that writes. */
int stream_finish(struct stream *stream);

/* Notes the meters and rails that the stream leaves out. */
void stream_omit_unrecorded(const struct stream *stream, struct total *total);
struct stream_loss stream_loss(const struct stream *stream);
