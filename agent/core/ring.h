// SPDX-License-Identifier: Apache-2.0
/* Carries points from a sampler to the main loop. One thread pushes and one takes, with no lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum point_flag {
	/* No energy: it only says that a gap has begun. */
	POINT_NOTICE = 1,
	/* Since the rail's last point, a deadline was missed, or a point did not fit the ring. */
	POINT_AFTER_MISS = 2,
	POINT_AFTER_OVERRUN = 4,
};

struct point {
	int64_t time_ns;
	/* When the sampler woke for it. Streams choose their points by this. */
	int64_t tick_ns;
	uint64_t forward_uj, reverse_uj;
	uint32_t rail;
	uint8_t flags;
	/* An enum gap_cause, for the time since the rail's last point. */
	uint8_t gap;
	/* For a notice, the errno of the failed read, or 0. */
	uint16_t error;
};

struct ring {
	struct point *points;
	/* A power of two. */
	size_t capacity;
	atomic_size_t pushed, taken;
};

typedef void point_consumer(void *context, const struct point *points, size_t count);

/* Neither side may run meanwhile. It keeps the points, and so may stay larger than asked. */
void ring_resize(struct ring *ring, size_t at_least);
void ring_done(struct ring *ring);
/* Hands over all that is there, in one or two runs. */
void ring_drain(struct ring *ring, point_consumer *consume, void *context);

static inline size_t ring_count(const struct ring *ring)
{
	return atomic_load_explicit(&ring->pushed, memory_order_acquire) -
	       atomic_load_explicit(&ring->taken, memory_order_acquire);
}

static inline bool ring_push(struct ring *ring, const struct point *point)
{
	size_t pushed = atomic_load_explicit(&ring->pushed, memory_order_relaxed);

	if (ring_count(ring) == ring->capacity)
		return false;
	ring->points[pushed & (ring->capacity - 1)] = *point;
	atomic_store_explicit(&ring->pushed, pushed + 1, memory_order_release);
	return true;
}
