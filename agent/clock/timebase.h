// SPDX-License-Identifier: Apache-2.0
/*
 * Turns the ticks of a clock that is not ours into our nanoseconds, with a hard bound on the error.
 * The bound holds as long as that clock's rate against ours
 *  - is within `max_drift` of the nominal one,
 *  - differs between any two moments by no more than TIMEBASE_RATE_JUMP, plus TIMEBASE_RATE_CREEP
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

/* Room for NTP's corrections, and for a crystal that warms up. */
#define TIMEBASE_RATE_JUMP 10e-6
#define TIMEBASE_RATE_CREEP 0.1e-6

/* The truth is no further from `ns` than the uncertainty. */
struct moment {
	int64_t ns, uncertainty_ns;
};

struct timebase;

/* Keeps that many sync points, at least 4. When full, it forgets the one that tells least. */
struct timebase *timebase_new(const struct tick_rate *rate, size_t capacity);
void timebase_free(struct timebase *timebase);

/* `about_ns` is when the clock showed that, to within a quarter of the time between wraps. */
int64_t timebase_unwrap(struct timebase *timebase, uint64_t raw_ticks, int64_t about_ns);
/*
 * Gives true if no steady clock could explain the point: the clock stepped, and a new segment
 * starts. Within a segment, points may come in any order.
 */
bool timebase_sync(struct timebase *timebase, const struct sync_point *point);
/*
 * Gives false if there is no sync point yet. Ticks from before the last step still convert, unless
 * the clock shows them again after it. Between the two points around a step, the uncertainty
 * covers both sides. A new sync point moves the results, within their uncertainty.
 */
bool timebase_convert(const struct timebase *timebase, int64_t ticks, struct moment *moment);
/*
 * How much faster than nominal the clock ran, as a fraction, on average since its last step.
 * Gives false if the sync points tell no more than `max_drift` does.
 */
bool timebase_drift(const struct timebase *timebase, double *drift, double *uncertainty);
