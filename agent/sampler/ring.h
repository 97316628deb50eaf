// SPDX-License-Identifier: Apache-2.0
/* A lock-free queue of points. One sampler thread pushes, and the main loop takes. */
#pragma once

#include <stdatomic.h>

#include "agent/energy/point.h"

struct ring {
	struct point *points;
	/* A power of two. */
	size_t capacity;
	atomic_size_t pushed, taken;
};

/* No other thread may use the ring meanwhile. Queued points are kept, so it may stay larger. */
void ring_resize(struct ring *ring, size_t at_least);
void ring_done(struct ring *ring);
/* Passes all queued points to `consume`, in one or two calls. */
void ring_drain(struct ring *ring, point_consumer *consume, void *context);

static inline size_t ring_count(const struct ring *ring)
{
	return atomic_load_explicit(&ring->pushed, memory_order_acquire) -
	       atomic_load_explicit(&ring->taken, memory_order_acquire);
}

/* Returns the slot for the next point, or NULL if the ring is full. ring_commit() publishes it. */
static inline struct point *ring_reserve(struct ring *ring)
{
	size_t pushed = atomic_load_explicit(&ring->pushed, memory_order_relaxed);

	return ring_count(ring) == ring->capacity ? NULL
						  : &ring->points[pushed & (ring->capacity - 1)];
}

static inline void ring_commit(struct ring *ring)
{
	size_t pushed = atomic_load_explicit(&ring->pushed, memory_order_relaxed);

	atomic_store_explicit(&ring->pushed, pushed + 1, memory_order_release);
	/* Otherwise the next store would miss the cache, and the next unlock would wait for it. */
	__builtin_prefetch(&ring->points[(pushed + 2) & (ring->capacity - 1)], 1);
}

static inline bool ring_push(struct ring *ring, const struct point *point)
{
	struct point *place = ring_reserve(ring);

	if (place) {
		*place = *point;
		ring_commit(ring);
	}
	return place;
}
