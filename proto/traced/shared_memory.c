// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/shared_memory.h"

#include <endian.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"

enum {
	MIN_PAGE = 4096,
	MAX_SIZE = 32 * 1024 * 1024,
	LAYOUT_SHIFT = 28,
	CHUNK_BEING_WRITTEN = 1,
	CHUNK_COMPLETE = 3,
};

int shared_memory_map(struct shared_memory *memory, int fd, size_t page_size)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;
	if (page_size < MIN_PAGE || page_size % MIN_PAGE || status.st_size < (off_t)page_size ||
	    status.st_size > MAX_SIZE)
		return -EPROTO;

	void *base = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	shared_memory_unmap(memory);
	*memory = (struct shared_memory){ base, (size_t)status.st_size, page_size };
	return 0;
}

void shared_memory_unmap(struct shared_memory *memory)
{
	if (memory->base)
		munmap(memory->base, memory->size);
	*memory = (struct shared_memory){};
}

size_t chunk_encode(const struct chunk *chunk, uint8_t *out)
{
	uint64_t header = htole64(chunk->id | (uint64_t)chunk->writer_id << 32 |
				  (uint64_t)chunk->block->packet_count << 48);

	memcpy(out, &header, CHUNK_HEADER_SIZE);
	memcpy(out + CHUNK_HEADER_SIZE, chunk->block->data, chunk->block->size);
	return CHUNK_HEADER_SIZE + chunk->block->size;
}

/* Chooses how to divide a page: into the smallest chunks that fit, since padding wastes buffer. */
static uint32_t layout_with_smallest_chunks(size_t page_size, size_t chunk_size)
{
	static const size_t chunks_in[] = { [1] = 1, 2, 4, 7, 14 };
	uint32_t layout = COUNT_OF(chunks_in) - 1;

	while (layout > 1 &&
	       ((page_size - PAGE_HEADER_SIZE) / chunks_in[layout] & ~(size_t)3) < chunk_size)
		layout--;
	return layout;
}

int shared_memory_store(struct shared_memory *memory, const struct chunk *chunk)
{
	uint32_t layout = layout_with_smallest_chunks(memory->page_size,
						      CHUNK_HEADER_SIZE + chunk->block->size)
			  << LAYOUT_SHIFT;

	/* Search from the first page, so that pages that are never needed never become resident. */
	for (size_t number = 0; number < memory->size / memory->page_size; number++) {
		uint8_t *page = memory->base + number * memory->page_size;
		_Atomic uint32_t *state = (_Atomic uint32_t *)page;
		uint32_t unused = 0;

		if (!atomic_compare_exchange_strong(state, &unused, layout | CHUNK_BEING_WRITTEN))
			continue;
		chunk_encode(chunk, page + PAGE_HEADER_SIZE);
		atomic_store_explicit(state, layout | CHUNK_COMPLETE, memory_order_release);
		return (int)number;
	}
	return -ENOBUFS;
}
