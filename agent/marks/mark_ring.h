// SPDX-License-Identifier: Apache-2.0
/*
 * Reads the lines that one sender writes into its shared memory. docs/reference/marks.md has the
 * layout. The memory is copied with pread() and never mapped or written, so nothing that the sender
 * does to it can crash or block the reader.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mark_handler {
	/* Returns false if the next line should wait. */
	bool (*has_room)(struct mark_handler *handler);
	/* The line has no newline, and may be changed. */
	void (*on_line)(struct mark_handler *handler, char *line);
	void (*on_lost)(struct mark_handler *handler, uint64_t count);
};

/* Positions count bytes from the ring's first use, and wrap at 2^32. */
struct mark_range {
	uint32_t start, end;
};

struct mark_ring {
	struct mark_handler *handler;
	int fd;
	struct mark_range unread;
	/* Earlier lines that a thread had reserved, but not finished writing. */
	struct mark_range *holes;
	size_t hole_count;
	/* The sender's count of lost marks, as far as it has been passed on. */
	uint32_t lost;
};

enum mark_ring_state {
	/* Every finished line up to the last update has been read. */
	MARK_RING_DONE,
	MARK_RING_MORE,
	/* The handler has no room. */
	MARK_RING_PAUSED,
	MARK_RING_DAMAGED,
};

/* Returns whether `fd` is a memfd, or another file that is in memory. */
bool mark_ring_is_memory(int fd);
/* Finds out how far the sender has written. Returns MARK_RING_MORE or MARK_RING_DAMAGED. */
enum mark_ring_state mark_ring_update(struct mark_ring *ring);
/* Passes on the next lines, about 64 KiB of them. */
enum mark_ring_state mark_ring_read(struct mark_ring *ring);
/* Returns the position before which the sender may reuse its memory. */
uint32_t mark_ring_tail(const struct mark_ring *ring);
/* Counts the unread and unfinished lines. Unfinished ones that are adjacent count as one. */
uint64_t mark_ring_count_unread(const struct mark_ring *ring);
/* Also closes the descriptor. */
void mark_ring_done(struct mark_ring *ring);
