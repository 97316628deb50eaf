// SPDX-License-Identifier: Apache-2.0
/* Keeps the newest blocks of a stream, in a fixed amount of memory. */
#pragma once

#include "proto/write/sink.h"

/* A zeroed ring has size 0. */
struct block_ring {
	uint8_t *bytes;
	size_t size;
	/* Byte offsets of the stored data, which never wrap. Each block follows its length. */
	uint64_t oldest, end;
};

/* Changes the ring's size, keeping the newest blocks that fit. */
void block_ring_resize(struct block_ring *ring, size_t size);
void block_ring_done(struct block_ring *ring);

/* Drops the oldest blocks to make room. The block must be smaller than the ring. */
void block_ring_add(struct block_ring *ring, const struct block *block);
/* Appends the block at that offset to `out`, and returns the next block's offset. */
uint64_t block_ring_read(const struct block_ring *ring, uint64_t offset, struct bytes *out);
/* Returns all blocks, oldest first, which together are a valid trace. */
struct bytes block_ring_copy(const struct block_ring *ring);
