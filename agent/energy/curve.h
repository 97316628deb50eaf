// SPDX-License-Identifier: Apache-2.0
/*
 * Turns a rail's samples into intervals with a power, without more detail than the meter resolves.
 *
 * A sample at which the energy changed is a "knot". Samples that repeat an old value are merged
 * into the next knot. The energy reached a knot's value at some time in a range before its sample.
 * Power is the slope of the straightest line of energy over time that passes through all those
 * ranges. This is the "taut string" method.
 */
#pragma once

#include <stddef.h>

#include "agent/energy/resolution.h"
#include "proto/energy_sum.h"

enum {
	CURVE_KNOTS = 32,
	/* An increase of more than this many counter steps has a negligible rounding error. */
	CURVE_FEW_STEPS = FINE_BELOW_UJ,
};

enum break_kind {
	BREAK_NONE,
	/* A gap whose energy is unknown. */
	BREAK_UNKNOWN,
	/* A gap during which a counter kept counting: the energy is known, but not its timing. */
	BREAK_COUNTED,
};

/*
 * A span of time between two samples, with its energy and power. A rail's first sample is reported
 * as an interval of zero length.
 */
struct interval {
	int64_t start_ns, end_ns;
	struct energy_sum start, end;
	/* `end` minus `start`. */
	double uj;
	/* The estimated power, and a lower bound on the peak power. NAN if unknown. */
	double watts, peak_w;
	/*
	 * The latest times at which the energy is known to have been within one counter step of
	 * `start` and of `end`. 0 if unknown.
	 */
	int64_t start_until_ns, end_until_ns;
	bool gap;
	/* The energy was used within this interval, so the interval counts in the mean power. */
	bool measured;
	/* This is a slow counter's first change, so some of the energy predates the interval. */
	bool began_earlier;
};

typedef void interval_consumer(void *context, const struct interval *interval);

/* A sample at which the energy changed. `previous_ns` is the time of the sample before it. */
struct knot {
	int64_t time_ns, previous_ns;
	struct energy_sum sum;
	/* The increase since the knot before. */
	double uj;
};

/*
 * The state of the line that is fitted to a rail's energy over time. To initialize it, set `stated`
 * and zero the rest. It holds no pointers, so it can be copied.
 */
struct curve {
	struct stated_resolution stated;
	struct change_history changes;
	/* The counter has risen by just one step, so an unchanged sample does not prove 0 W. */
	bool coarse;
	/*
	 * `at_start`: knots[0] begins the line, as the first sample or after a gap or a time of 0
	 * W. `after_unknown`: the energy just before knots[0] is unknown.
	 */
	bool at_start, after_unknown;
	/* The fitted line's time at knots[0], and the start of its current straight segment. */
	int64_t line_ns, straight_ns;
	struct energy_sum straight_sum;
	/* The stored samples. knots[0] is the end of the last interval that was emitted. */
	size_t count;
	struct knot knots[CURVE_KNOTS];
};

/* The part of curve_add() that handles gaps and samples that need smoothing. */
void curve_add_slow_path(struct curve *curve, int64_t time_ns, struct energy_sum sum,
			 enum break_kind gap, interval_consumer *consume, void *context);

/* Whether a sample that rose by `uj` is precise enough in time and energy to need no smoothing. */
static inline bool curve_needs_no_smoothing(const struct curve *curve, double uj)
{
	return !curve->stated.may_lag &&
	       (uj ? uj >= CURVE_FEW_STEPS * curve->stated.step_uj : !curve->coarse);
}

static inline bool curve_has_emitted_all(const struct curve *curve)
{
	return curve->count == 1 && curve->knots[0].time_ns == curve->changes.last_ns;
}

/* Moves the curve's last sample forward without emitting intervals. No samples may be pending. */
static inline void curve_skip_to(struct curve *curve, int64_t time_ns, struct energy_sum sum)
{
	curve->changes.last_ns = curve->knots[0].time_ns = time_ns;
	curve->knots[0].sum = sum;
	curve->at_start = true;
}

/*
 * Adds a sample. Times must increase, and energy must not decrease. Intervals are emitted in order,
 * up to CURVE_KNOTS knots late. The common case, an exact sample, is inline for speed.
 */
static inline void curve_add(struct curve *curve, int64_t time_ns, struct energy_sum sum,
			     enum break_kind gap, interval_consumer *consume, void *context)
{
	struct knot *last = curve->knots;
	double uj = energy_sum_rise(last->sum, sum);

	if (gap || !curve_has_emitted_all(curve) || !curve_needs_no_smoothing(curve, uj))
		return curve_add_slow_path(curve, time_ns, sum, gap, consume, context);

	double watts = uj * 1e3 / (double)(time_ns - last->time_ns);

	consume(context, &(struct interval){ last->time_ns, time_ns, last->sum, sum, uj, watts,
					     watts, .end_until_ns = time_ns, .measured = true });
	curve_skip_to(curve, time_ns, sum);
}

/* Emits the remaining intervals. */
void curve_finish(struct curve *curve, interval_consumer *consume, void *context);

/* The meter's update period and energy step, as reported by the driver or seen in the samples. */
int64_t curve_update_ns(const struct curve *curve);
double curve_step_uj(const struct curve *curve);
/* Returns the counter's longest pause if it may have frozen, otherwise 0. */
int64_t curve_freeze_duration_ns(const struct curve *curve);
/* Whether a slow counter changed just once, so that the time for that energy is unknown. */
bool curve_changed_only_once(const struct curve *curve);
/* Returns how far below the true energy a value can be because the counter rounds it down. */
double curve_rounding_error_uj(const struct curve *curve);

/* Returns the part of an interval's energy that lies between two times inside it. */
static inline double interval_uj_between(const struct interval *interval, int64_t from_ns,
					 int64_t to_ns)
{
	double uj = interval->uj * (double)(to_ns - from_ns) /
		    (double)(interval->end_ns - interval->start_ns);
	double resolved_uj = interval->watts * (double)(to_ns - from_ns) * 1e-3;

	return interval->began_earlier && resolved_uj < uj ? resolved_uj : uj;
}
