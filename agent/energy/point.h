// SPDX-License-Identifier: Apache-2.0
/* A point is a rail's total energy at one time. Samplers and `import` produce points. */
#pragma once

#include "hal/meter.h"
#include "proto/energy_sum.h"

enum point_flag {
	/* The point carries no energy. It only announces that a gap has begun. */
	POINT_GAP_START = 1,
	/* A deadline was missed since the rail's last point. */
	POINT_AFTER_MISS = 2,
	/* An earlier point was dropped because the sampler's ring was full. */
	POINT_AFTER_OVERRUN = 4,
	/*
	 * The point comes from the meter's hardware buffer, not from polling. `tick_ns` equals
	 * `time_ns`.
	 */
	POINT_SCAN = 8,
	POINT_HAS_VOLTS_AMPS = 16,
	/* The energy comes from a hardware counter, not from integrating power. */
	POINT_COUNTED = 32,
	/* The hardware does not report when it updated the counter, so the value may be old. */
	POINT_MAY_LAG = 64,
	POINT_KIND = POINT_COUNTED | POINT_MAY_LAG,
};

struct point {
	int64_t time_ns;
	/*
	 * When the sampler thread woke up to read this point. Streams use this time to pick the
	 * points that match their rate.
	 */
	int64_t tick_ns;
	uint64_t forward_uj, reverse_uj;
	uint32_t forward_fj, reverse_fj;
	uint32_t rail;
	uint8_t flags;
	/* The enum gap_cause for the time since the rail's last point. */
	uint8_t gap;
	union {
		/* With POINT_GAP_START, the errno of the failed read, or 0. */
		uint16_t error;
		/* Otherwise the uncertainty of `time_ns`. Decode it with point_uncertainty_ns(). */
		uint16_t uncertainty;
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

/*
 * Packs a duration into a 16-bit float with three fraction bits, rounding up. Packed values compare
 * like the durations.
 */
static inline uint16_t point_uncertainty_from_ns(int64_t ns)
{
	union {
		float real;
		uint32_t bits;
	} number = { (float)ns };

	return (uint16_t)((number.bits >> 20) + (ns > 0));
}

static inline int64_t point_uncertainty_ns(uint16_t uncertainty)
{
	union {
		uint32_t bits;
		float real;
	} number = { (uint32_t)uncertainty << 20 };

	return (int64_t)number.real;
}

typedef void point_consumer(void *context, const struct point *points, size_t count);
