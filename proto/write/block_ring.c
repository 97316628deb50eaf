// SPDX-License-Identifier: Apache-2.0
#include "proto/write/block_ring.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

void block_ring_done(struct block_ring *ring)
{
	free(ring->bytes);
}

static void append_to_ring(struct block_ring *ring, const void *data, size_t size)
{
	size_t at = (size_t)(ring->end % ring->size), first = MIN(size, ring->size - at);

	memcpy(ring->bytes + at, data, first);
	memcpy(ring->bytes, (const uint8_t *)data + first, size - first);
	ring->end += size;
}

static void copy_from_ring(const struct block_ring *ring, uint64_t offset, void *data, size_t size)
{
	size_t at = (size_t)(offset % ring->size), first = MIN(size, ring->size - at);

	memcpy(data, ring->bytes + at, first);
	memcpy((uint8_t *)data + first, ring->bytes, size - first);
}

void block_ring_add(struct block_ring *ring, const struct block *block)
{
	uint32_t length = 0;

	while (ring->end - ring->oldest + sizeof(length) + block->size > ring->size) {
		copy_from_ring(ring, ring->oldest, &length, sizeof(length));
		ring->oldest += sizeof(length) + length;
	}
	length = (uint32_t)block->size;
	append_to_ring(ring, &length, sizeof(length));
	append_to_ring(ring, block->data, block->size);
}

uint64_t block_ring_read(const struct block_ring *ring, uint64_t offset, struct bytes *out)
{
	uint32_t length = 0;

	copy_from_ring(ring, offset, &length, sizeof(length));
	copy_from_ring(ring, offset + sizeof(length), bytes_reserve(out, length), length);
	out->size += length;
	return offset + sizeof(length) + length;
}

struct bytes block_ring_copy(const struct block_ring *ring)
{
	struct bytes copy = {};

	bytes_reserve(&copy, (size_t)(ring->end - ring->oldest));
	for (uint64_t at = ring->oldest; at < ring->end;)
		at = block_ring_read(ring, at, &copy);
	return copy;
}

void block_ring_resize(struct block_ring *ring, size_t size)
{
	struct block_ring resized = { xcalloc(size, 1), size };
	uint32_t length = 0;

	for (uint64_t at = ring->oldest; at < ring->end; at += sizeof(length) + length) {
		copy_from_ring(ring, at, &length, sizeof(length));
		if (ring->end - at > size)
			continue;
		copy_from_ring(ring, at, resized.bytes, (size_t)(ring->end - at));
		resized.end = ring->end - at;
		break;
	}
	block_ring_done(ring);
	*ring = resized;
}
