// SPDX-License-Identifier: Apache-2.0
/* The pages that traced shares with a producer, and the chunks in them. */
#pragma once

#include "proto/packet.h"
#include "proto/write/sink.h"

enum {
	PAGE_HEADER_SIZE = 8,
	CHUNK_HEADER_SIZE = 8,
};

struct shared_memory {
	uint8_t *base;
	size_t size, page_size;
};

struct chunk {
	/* The chunk's serial number, from 0. If one is skipped, traced holds back later chunks. */
	uint32_t id;
	uint16_t writer_id;
	const struct block *block;
};

/* The caller still owns the descriptor. */
int shared_memory_map(struct shared_memory *memory, int fd, size_t page_size);
void shared_memory_unmap(struct shared_memory *memory);

/* Stores the chunk at the start of a free page. Returns the page's number, or -ENOBUFS. */
int shared_memory_store(struct shared_memory *memory, const struct chunk *chunk);

/* Writes the header and the block, and returns their size. */
size_t chunk_encode(const struct chunk *chunk, uint8_t *out);
