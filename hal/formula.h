// SPDX-License-Identifier: Apache-2.0
/* Describes how to compute a rail's reading from the numbers in a device's attributes. */
#pragma once

#include "base/clock.h"
#include "hal/meter.h"

/* A gain or a shunt can be changed at any time, but rarely is, so scales are reread this often. */
#define SCALE_REREAD_NS NS_PER_S

/* What turns a product into the units of a reading. */
#define UNIT_MICROJOULE 1.0
#define UNIT_MILLIJOULE 1e3
#define UNIT_JOULE 1e6
#define UNIT_MICROWATT 1e3
#define UNIT_MILLIWATT 1e6
#define UNIT_PICOWATT 1e-3

/* Above any DC bus of a rack, and below any mains. */
#define MAINS_MILLIVOLTS 75000

/* What a rail's first readings are checked for. */
enum first_check {
	CHECK_NONE,
	/* The load always draws power, so readings near 0 are no data until a real one comes. */
	CHECK_NEVER_OFF,
	/* The first term is in millivolts, and nothing says that it is DC. */
	CHECK_MAINS,
};

/* Names of attributes, for (value + offset) * scale. The last two may be NULL. */
struct term {
	const char *value, *offset, *scale;
};

/* All but the first term and the unit are optional. */
struct formula {
	struct term terms[2];
	double unit;
	/* A value by which the driver says that it does not know. */
	double unknown;
	enum first_check check;
	/* A signed current that gives an unsigned power its direction. */
	const char *direction_current;
	/* The rail's voltage and current, and what turns those into volts and amps. */
	struct term volts, amps;
	double volts_amps_unit;
};

/* Returns a copy whose strings the pool owns. */
static inline struct term term_copy(const struct term *term, struct pool *pool)
{
	return (struct term){ pool_strdup(pool, term->value), pool_strdup(pool, term->offset),
			      pool_strdup(pool, term->scale) };
}
