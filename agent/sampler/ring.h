// SPDX-License-Identifier: Apache-2.0
/* Carries points from a sampler to the main loop. One thread pushes and one takes, with no lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hal/meter.h"
#include "proto/energy_sum.h"

enum point_flag {
	/* No energy: it only says that a gap has begun. */
	POINT_NOTICE = 1,
	/* Since the rail's last point, a deadline was missed, or a point did not fit the ring. */
	POINT_AFTER_MISS = 2,
	POINT_AFTER_OVERRUN = 4,
	/* It is from a buffer, so its tick is its time. */
	POINT_SCAN = 8,
	POINT_HAS_VOLTS_AMPS = 16,
	/* It is a counter's. */
	POINT_COUNTED = 32,
	/* The hardware does not say when that counter last moved, so its value may be old. */
	POINT_MAY_LAG = 64,
	POINT_KIND = POINT_COUNTED | POINT_MAY_LAG,
};

struct point {
	int64_t time_ns;
	/* When the sampler woke for it. Streams choose their points by this. */
	int64_t tick_ns;
	uint64_t forward_uj, reverse_uj;
	uint32_t forward_fj, reverse_fj;
	uint32_t rail;
	uint8_t flags;
	/* An enum gap_cause, for the time since the rail's last point. */
	uint8_t gap;
	union {
		/* For a notice, the errno of the failed read, or 0. */
		uint16_t error;
		/* Else how far off its time may be, in a code that grows with it. */
		uint16_t doubt;
	};
	struct volts_amps volts_amps;
};

static inline struct energy_sum point_forward(const struct point *point)
{
	return (struct energy_sum){ point->forward_uj, point->forward_fj };
}

static inline struct energy_sum point_reverse(const struct point *point)
{
	return (struct energy_sum){ point->reverse_uj, point->reverse_fj };
}

/* The code is a float with three bits of fraction, rounded up. */
static inline uint16_t point_doubt_from_ns(int64_t ns)
{
	union {
		float real;
		uint32_t bits;
	} number = { (float)ns };

	return (uint16_t)((number.bits >> 20) + (ns > 0));
}

static inline int64_t point_doubt_ns(uint16_t doubt)
{
	union {
		uint32_t bits;
		float real;
	} number = { (uint32_t)doubt << 20 };

	return (int64_t)number.real;
}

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

/* The place for the next point, or NULL if the ring is full. ring_commit() hands it over. */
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
