// SPDX-License-Identifier: Apache-2.0
/*
 * Converts the ticks of a foreign clock to our nanoseconds, with a guaranteed bound on the error.
 * The bound holds as long as that clock's rate against ours
 *  - is within `max_drift` of the nominal one,
 *  - differs between any two moments by no more than TIMEBASE_RATE_JUMP, plus TIMEBASE_DRIFT_CHANGE
 *    for each second between them,
 * and the clock is not set. A step shows only at the next sync point, and only if it is greater
 * than the uncertainty there.
 *
 * Only timebase_new() allocates, and nothing logs or locks.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/foreign_clock.h"

/* The rate changes that we allow: a sudden one, as by NTP, and one per second, as by heat. */
#define TIMEBASE_RATE_JUMP 10e-6
#define TIMEBASE_DRIFT_CHANGE 0.1e-6

/* The true time is within `uncertainty_ns` of `ns`. */
struct moment {
	int64_t ns, uncertainty_ns;
};

struct timebase;

/* Keeps `capacity` sync points, at least 4. When full, it drops the least useful one. */
struct timebase *timebase_new(const struct tick_rate *rate, size_t capacity);
void timebase_free(struct timebase *timebase);

/*
 * Returns the tick count as if the counter never wrapped around. `about_ns` is the time of the
 * reading, to within a quarter of the time between wraps.
 */
int64_t timebase_unwrap_ticks(struct timebase *timebase, uint64_t raw_ticks, int64_t about_ns);
/*
 * Adds a sync point. Returns true if it contradicts the others, which means that the clock was set,
 * and a new segment starts. Within a segment, points may come in any order.
 */
bool timebase_sync(struct timebase *timebase, const struct sync_point *point);
/*
 * Converts ticks to our time. Returns false if there is no sync point yet. Ticks from before the
 * clock was last set still convert, unless the clock shows them again afterwards. Between the two
 * sync points around that jump, the uncertainty covers both sides. A new sync point changes the
 * results, within their uncertainty.
 */
bool timebase_convert(const struct timebase *timebase, int64_t ticks, struct moment *moment);
/*
 * Computes how much faster than nominal the clock ran since it was last set, as a fraction. Returns
 * false if the sync points bound the drift no better than `max_drift` does.
 */
bool timebase_drift(const struct timebase *timebase, double *drift, double *uncertainty);
