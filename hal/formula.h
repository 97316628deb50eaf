// SPDX-License-Identifier: Apache-2.0
/* Describes how to compute a rail's reading from the numbers in a device's attributes. */
#pragma once

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/meter.h"

/* A gain or a shunt can be changed at any time, but rarely is, so scales are reread this often. */
#define SCALE_REREAD_NS NS_PER_S

/* Values for `unit`: factors that convert a formula's result to microjoules or nanowatts. */
#define UNIT_MICROJOULE 1.0
#define UNIT_MILLIJOULE 1e3
#define UNIT_JOULE 1e6
#define UNIT_MICROWATT 1e3
#define UNIT_MILLIWATT 1e6
#define UNIT_PICOWATT 1e-3

/* Higher than any DC bus in a rack, and lower than any mains voltage. */
#define MAINS_MILLIVOLTS 75000

/* A plausibility check on a rail's first readings. */
enum first_readings_check {
	CHECK_NONE,
	/* The load always draws power, so discard readings near 0 until a plausible one comes. */
	CHECK_NEVER_OFF,
	/* Warn if the first term, in millivolts, is high enough to be mains AC. */
	CHECK_MAINS,
};

/* The names of three attributes, read as (value + offset) * scale. The last two may be NULL. */
struct term {
	const char *value, *offset, *scale;
};

/* The reading is terms[0] * terms[1] * unit. Only terms[0] and `unit` are required. */
struct formula {
	struct term terms[2];
	double unit;
	/* If not 0, a raw value that the driver uses to mean "unknown". */
	double unknown;
	enum first_readings_check check;
	/* The reading is an unsigned power, which gets the sign of `amps`. */
	bool sign_from_amps;
	/* The rail's voltage and current, and the factor that converts them to volts and amps. */
	struct term volts, amps;
	double volts_amps_unit;
};

/* Returns a copy whose strings the pool owns. */
static inline struct term term_copy(const struct term *term, struct pool *pool)
{
	return (struct term){ pool_strdup(pool, term->value), pool_strdup(pool, term->offset),
			      pool_strdup(pool, term->scale) };
}

/* Whether the term is a raw IIO value that has no scale attribute. */
static inline bool term_lacks_scale(const struct term *term)
{
	return term->value && !term->scale && text_equal(strrchr(term->value, '_'), "_raw");
}
