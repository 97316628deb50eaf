// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/ring.h"

#include <sys/param.h>

#include "base/alloc.h"

void ring_drain(struct ring *ring, point_consumer *consume, void *context)
{
	for (size_t left = ring_count(ring); left;) {
		size_t taken = atomic_load_explicit(&ring->taken, memory_order_relaxed);
		size_t at = taken & (ring->capacity - 1), run = MIN(left, ring->capacity - at);

		consume(context, &ring->points[at], run);
		atomic_store_explicit(&ring->taken, taken + run, memory_order_release);
		left -= run;
	}
}

static void push_all(void *ring, const struct point *points, size_t count)
{
	FOR_EACH(point, points, count)
		ring_push(ring, point);
}

void ring_resize(struct ring *ring, size_t at_least)
{
	struct ring resized = { .capacity = 1 };

	while (resized.capacity < MAX(at_least, ring_count(ring)))
		resized.capacity *= 2;
	if (resized.capacity == ring->capacity)
		return;
	resized.points = xreallocarray(NULL, resized.capacity, sizeof(struct point));
	ring_drain(ring, push_all, &resized);
	ring_done(ring);
	*ring = resized;
}

void ring_done(struct ring *ring)
{
	free(ring->points);
}
