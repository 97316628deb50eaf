// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/flight_recorder.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "hal/limits.h"

/* The ring discards a whole block at a time, so a block must be a small part of the ring. */
#define BLOCKS_IN_RING 16
#define MIN_DESCRIPTIONS 4
#define MAX_BLOCK ((size_t)32 * 1024)
/* How often a partly filled block is stored if there is a file. Without one, it never is. */
#define FILE_COMMIT_NS NS_PER_S
/* About one sample's size. A small file takes only a few blocks at a time, so batches are small. */
#define SAMPLE_BYTES 16

static int store_block_in_ring_and_file(struct sink *sink, const struct block *block)
{
	struct flight_recorder *flight = CONTAINER_OF(sink, struct flight_recorder, sink);

	block_ring_add(&flight->ring, block);
	if (flight->file)
		flight_file_add_block(flight->file, block);
	return 0;
}

static void stop_and_free_stream(struct flight_recorder *flight)
{
	if (!flight->stream)
		return;
	recorder_stop(flight->recorder, flight->stream);
	stream_free(flight->stream);
	flight->stream = NULL;
}

/* Opening renames the existing file, so a reload must not reopen the same path. */
static bool can_keep_file_open(const struct flight_file *file, const struct flight_config *config)
{
	return config->file && text_equal(config->file, flight_file_status(file).path) &&
	       (config->size || flight_file_status(file).is_open);
}

static void apply_file_config(struct flight_recorder *flight, const struct flight_config *config)
{
	if (flight->file && !can_keep_file_open(flight->file, config)) {
		flight_file_free(flight->file);
		flight->file = NULL;
	}
	if (!config->file || !config->size)
		return;
	if (flight->file)
		flight_file_configure(flight->file, config);
	else
		flight->file = flight_file_new(flight->loop, config, &flight->ring);
}

void flight_recorder_configure(struct flight_recorder *flight, const struct flight_config *config)
{
	size_t size = (size_t)config->size;
	bool resized = size != flight->ring.size;
	struct stream_setup setup = {
		.sink = &flight->sink,
		.rails = config->rails,
		.rate_hz = config->rate_hz,
		.commit_ns = config->file ? FILE_COMMIT_NS : NEVER,
		.default_hz = BACKGROUND_RATE_HZ,
		.background = true,
		.max_batch = config->file ? size / BLOCKS_IN_RING / SAMPLE_BYTES : 0,
	};

	if (flight->stream && (resized || !stream_matches_setup(flight->stream, &setup)))
		stop_and_free_stream(flight);
	if (resized) {
		block_ring_resize(&flight->ring, size);
		flight->sink = (struct sink){ store_block_in_ring_and_file, FRAMING_FILE,
					      MIN(size / BLOCKS_IN_RING, MAX_BLOCK) };
	}
	apply_file_config(flight, config);
	if (!size)
		return;
	if (!flight->stream) {
		flight->stream = stream_new(&setup);
		recorder_start(flight->recorder, flight->stream);
	}
	flight->stream->setup.commit_ns = setup.commit_ns;
	flight->stream->setup.max_batch = setup.max_batch;
	if (flight->stream->description_bytes * MIN_DESCRIPTIONS > size)
		log_warning("the flight recorder is too small for %zu rails, and holds little but "
			    "their names; raise its size, or choose fewer",
			    flight->stream->rail_count);
}

void flight_recorder_stop(struct flight_recorder *flight)
{
	stop_and_free_stream(flight);
	if (flight->file)
		flight_file_flush_for_exit(flight->file);
}

void flight_recorder_done(struct flight_recorder *flight)
{
	flight_file_free(flight->file);
	block_ring_done(&flight->ring);
}

struct bytes flight_recorder_snapshot(struct flight_recorder *flight)
{
	if (flight->stream)
		recorder_flush(flight->recorder, flight->stream);
	return block_ring_copy(&flight->ring);
}

size_t flight_recorder_used_bytes(const struct flight_recorder *flight)
{
	size_t in_open_block =
		flight->stream ? writer_uncommitted_bytes(flight->stream->writer) : 0;

	return MIN((size_t)(flight->ring.end - flight->ring.oldest) + in_open_block,
		   flight->ring.size);
}
