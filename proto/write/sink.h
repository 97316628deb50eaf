// SPDX-License-Identifier: Apache-2.0
/* Where a stream's blocks go: a file, or a buffer of traced. */
#pragma once

#include "base/bytes.h"

enum framing {
	/* As in a trace file: each packet has a tag, a length and a sequence id. */
	FRAMING_FILE,
	/* As in traced's shared memory: each packet is preceded only by its length. */
	FRAMING_CHUNK,
};

enum {
	SINK_MIN_BLOCK = 4080,
	/* Only for FRAMING_CHUNK, whose header counts the packets in 10 bits. */
	SINK_MAX_PACKETS = 1023,
};

/* A block is a series of whole trace packets that can be read without any other block. */
struct block {
	uint8_t *data;
	size_t size;
	size_t packet_count;
};

struct sink {
	/* Writes the whole block or nothing. -ENOBUFS means that there may be room later. */
	int (*write)(struct sink *sink, const struct block *block);
	enum framing framing;
	/* The size of the largest block that the sink accepts, at least SINK_MIN_BLOCK. */
	size_t block_size;
};
