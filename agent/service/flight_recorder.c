// SPDX-License-Identifier: Apache-2.0
#include "agent/service/flight_recorder.h"

#include <sys/param.h>

#include "agent/core/limits.h"
#include "base/clock.h"
#include "base/text.h"

/* The ring forgets a whole block at a time, so a block is a small part of it. */
#define BLOCKS_IN_RING 16
#define MAX_BLOCK ((size_t)32 * 1024)
/* Every fourth drain. Without a file, a block can wait until it is full. */
#define FILE_COMMIT_NS (900 * NS_PER_MS)

static int keep_block(struct sink *sink, const struct block *block)
{
	struct flight_recorder *flight = CONTAINER_OF(sink, struct flight_recorder, sink);

	block_ring_add(&flight->ring, block);
	if (flight->file)
		flight_file_add(flight->file, block);
	return 0;
}

static void end_stream(struct flight_recorder *flight)
{
	if (!flight->stream)
		return;
	recorder_stop(flight->recorder, flight->stream);
	stream_free(flight->stream);
	flight->stream = NULL;
}

static void change_file(struct flight_recorder *flight, const struct flight_config *config)
{
	flight_file_free(flight->file);
	free(flight->file_path);
	flight->file_path = xstrdup(config->file);
	flight->write_budget = config->write_budget;
	flight->file = config->file && config->size ? flight_file_open(flight->loop, config) : NULL;
}

void flight_recorder_configure(struct flight_recorder *flight, const struct flight_config *config)
{
	size_t size = (size_t)config->size;
	bool resized = size != flight->ring.size;
	struct stream_setup setup = { &flight->sink, config->rails, config->rate_hz, NEVER,
				      BACKGROUND_RATE_HZ };

	if (flight->stream && (resized || !stream_fits(flight->stream, &setup)))
		end_stream(flight);
	if (resized) {
		block_ring_resize(&flight->ring, size);
		flight->sink = (struct sink){ keep_block, FRAMING_FILE,
					      MIN(size / BLOCKS_IN_RING, MAX_BLOCK) };
	}
	if (resized || !flight->file || !text_equal(config->file, flight->file_path) ||
	    config->write_budget != flight->write_budget)
		change_file(flight, config);
	if (!size)
		return;
	if (!flight->stream) {
		flight->stream = stream_new(&setup);
		recorder_start(flight->recorder, flight->stream);
	}
	flight->stream->setup.commit_ns = flight->file ? FILE_COMMIT_NS : NEVER;
}

void flight_recorder_stop(struct flight_recorder *flight)
{
	end_stream(flight);
	if (flight->file)
		flight_file_finish(flight->file);
}

void flight_recorder_done(struct flight_recorder *flight)
{
	flight_file_free(flight->file);
	block_ring_done(&flight->ring);
	free(flight->file_path);
}

struct bytes flight_recorder_snapshot(struct flight_recorder *flight)
{
	if (flight->stream)
		recorder_flush(flight->recorder, flight->stream);
	return block_ring_copy(&flight->ring);
}
