// SPDX-License-Identifier: Apache-2.0
#include "agent/marks/mark_ring.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "include/railtrace_mark.h"

enum {
	RING_SIZE = RAILTRACE_RING_SIZE_,
	WINDOW_SIZE = 64 * 1024,
	/* A thread leaves at most one hole, of under 512 bytes. */
	MAX_HOLES = 1024,
	MAX_HOLE_BYTES = MAX_HOLES * 512,
	/* Give up on a hole this far behind, before it makes the sender run out of room. */
	MAX_HOLE_DISTANCE = RING_SIZE / 8 * 7,
};

bool mark_ring_is_memory(int fd)
{
	struct statfs status;

	/* Only files in memory have seals. Ask that first, since statfs() may block on others. */
	return fcntl(fd, F_GET_SEALS) >= 0 && fstatfs(fd, &status) == 0 &&
	       status.f_type == TMPFS_MAGIC;
}

enum mark_ring_state mark_ring_update(struct mark_ring *ring)
{
	struct {
		uint32_t head, lost;
	} counters;

	/* The kernel's copy need not be atomic, so an impossible value gets a second try. */
	for (int tries = 0; tries < 2; tries++) {
		if (pread(ring->fd, &counters, sizeof(counters), RING_SIZE) != sizeof(counters) ||
		    counters.head - ring->unread.start > RING_SIZE)
			continue;
		/* The lines must be read after the head that covers them. */
		__sync_synchronize();
		ring->unread.end = counters.head;
		if ((int32_t)(counters.lost - ring->lost) > 0) {
			ring->handler->on_lost(ring->handler, counters.lost - ring->lost);
			ring->lost = counters.lost;
		}
		return MARK_RING_MORE;
	}
	return MARK_RING_DAMAGED;
}

/* Copies the start of the range. Returns its size, or -1 if the file has shrunk. */
static ssize_t copy_window(const struct mark_ring *ring, struct mark_range range,
			   char window[WINDOW_SIZE])
{
	size_t size = MIN(range.end - range.start, WINDOW_SIZE), offset = range.start % RING_SIZE;
	size_t first = MIN(size, RING_SIZE - offset), second = size - first;

	if ((first && pread(ring->fd, window, first, (off_t)offset) != (ssize_t)first) ||
	    (second && pread(ring->fd, window + first, second, 0) != (ssize_t)second))
		return -1;
	return (ssize_t)size;
}

static bool add_hole(struct mark_ring *ring, struct mark_range hole)
{
	size_t bytes = hole.end - hole.start;

	FOR_EACH(other, ring->holes, ring->hole_count)
		bytes += other->end - other->start;
	if (ring->hole_count == MAX_HOLES || bytes > MAX_HOLE_BYTES)
		return false;
	APPEND(ring->holes, ring->hole_count) = hole;
	return true;
}

/*
 * Advances the range over the lines in one window. Free memory is all zeros, and a line has none,
 * so a line is finished exactly if no zero lies between its two newlines.
 */
static enum mark_ring_state read_window(struct mark_ring *ring, struct mark_range *range)
{
	char window[WINDOW_SIZE], *line = window, *end;
	ssize_t size = copy_window(ring, *range, window);
	bool is_last = range->end - range->start <= WINDOW_SIZE;

	if (size < 0)
		return MARK_RING_DAMAGED;
	for (; (end = memchr(line, '\n', (size_t)(window + size - line))); line = end + 1) {
		uint32_t length = (uint32_t)(end - line), next = range->start + length + 1;

		*end = '\0';
		if (strlen(line) < length) {
			if (ring->unread.end - range->start > MAX_HOLE_DISTANCE)
				ring->handler->on_lost(ring->handler, 1);
			else if (!add_hole(ring, (struct mark_range){ range->start, next }))
				return MARK_RING_DAMAGED;
		} else if (length) {
			if (!ring->handler->has_room(ring->handler))
				return MARK_RING_PAUSED;
			ring->handler->on_line(ring->handler, line);
		}
		range->start = next;
	}
	return is_last ? MARK_RING_DONE : line == window ? MARK_RING_DAMAGED : MARK_RING_MORE;
}

enum mark_ring_state mark_ring_read(struct mark_ring *ring)
{
	AUTO_FREE struct mark_range *holes = ring->holes;
	size_t hole_count = ring->hole_count;
	enum mark_ring_state state = MARK_RING_DONE;

	/* The holes come first, so that each thread's marks stay in order. */
	ring->holes = NULL;
	ring->hole_count = 0;
	FOR_EACH(hole, holes, hole_count) {
		if (state == MARK_RING_DONE)
			state = read_window(ring, hole);
		if (hole->start == hole->end)
			continue;
		/* A hole ends in a newline, which only damage can remove. */
		if (state == MARK_RING_DONE || !add_hole(ring, *hole))
			state = MARK_RING_DAMAGED;
	}
	return state == MARK_RING_DONE ? read_window(ring, &ring->unread) : state;
}

uint32_t mark_ring_tail(const struct mark_ring *ring)
{
	uint32_t distance = 0;

	FOR_EACH(hole, ring->holes, ring->hole_count)
		distance = MAX(distance, ring->unread.start - hole->start);
	return ring->unread.start - distance;
}

uint64_t mark_ring_count_unread(const struct mark_ring *ring)
{
	struct mark_range range = ring->unread;
	char window[WINDOW_SIZE], previous = '\n';
	uint64_t count = ring->hole_count;

	for (ssize_t size; (size = copy_window(ring, range, window)) > 0;
	     range.start += (uint32_t)size)
		FOR_EACH(byte, window, size) {
			count += previous == '\n' && *byte != '\n';
			previous = *byte;
		}
	return count;
}

void mark_ring_done(struct mark_ring *ring)
{
	close_descriptor(&ring->fd);
	free(ring->holes);
}
