// SPDX-License-Identifier: Apache-2.0
/*
 * Turns a rail's samples into intervals whose power claims no more than the meter resolves.
 *
 * Samples that only repeat a counter's old value are joined to its next move. Each move then has a
 * range of times at which the energy can really have reached that value. Power is the slope of the
 * straightest line through all those ranges, as of a string pulled taut.
 */
#pragma once

#include <stddef.h>

#include "agent/energy/resolution.h"
#include "proto/energy_sum.h"

enum {
	CURVE_KNOTS = 32,
	/* A rise of more steps than this is rounded by too little to matter. */
	CURVE_FEW_STEPS = FINE_BELOW_UJ,
};

enum break_kind {
	BREAK_NONE,
	/* A gap in which energy is missing. */
	BREAK_UNKNOWN,
	/* A gap through which a counter ran: its energy is known, but not when it flowed. */
	BREAK_COUNTED,
};

/* A rail's first sample comes as an interval of no length. */
struct interval {
	int64_t start_ns, end_ns;
	struct energy_sum start, end;
	/* The difference of the two. */
	double uj;
	/* The best estimate, and what the samples prove the peak to reach. NAN if unknown. */
	double watts, peak_w;
	/* Until these times the energy was at most `start` and `end`, plus one step. 0 if unknown.
	 */
	int64_t start_until_ns, end_until_ns;
	bool gap;
	/* Its energy belongs to its time, so that both count in a mean. */
	bool measured;
	/* It is a counter's first move, so some of its energy is from before its start. */
	bool began_earlier;
};

typedef void interval_consumer(void *context, const struct interval *interval);

/* A sample at which the energy moved. */
struct knot {
	int64_t time_ns, previous_ns;
	struct energy_sum sum;
};

/* Zeroed but for `stated`, it has no sample. A copy is independent. */
struct curve {
	struct stated_resolution stated;
	struct moves moves;
	/* A rise of one step was seen, so samples with none may hide part of the next. */
	bool coarse;
	/* The first knot is no move, but the start of the samples or the end of a gap or of 0 W. */
	bool at_start, after_unknown;
	/* Where the line passes the first knot, and where its straight part began. */
	int64_t line_ns, straight_ns;
	struct energy_sum straight_sum;
	/* The first ends the last interval that was handed over. */
	size_t count;
	struct knot knots[CURVE_KNOTS];
};

/* Part of curve_add(). */
void curve_add_slowly(struct curve *curve, int64_t time_ns, struct energy_sum sum,
		      enum break_kind gap, interval_consumer *consume, void *context);

/* Whether a sample with that rise tells its own time and energy. */
static inline bool curve_is_exact(const struct curve *curve, double uj)
{
	return !curve->stated.may_lag &&
	       (uj ? uj >= CURVE_FEW_STEPS * curve->stated.step_uj : !curve->coarse);
}

/* Whether it has handed over all of its samples. */
static inline bool curve_is_idle(const struct curve *curve)
{
	return curve->count == 1 && curve->knots[0].time_ns == curve->moves.last_ns;
}

/* Moves an idle curve past exact samples, whose intervals the caller has dealt with. */
static inline void curve_skip_to(struct curve *curve, int64_t time_ns, struct energy_sum sum)
{
	curve->moves.last_ns = curve->knots[0].time_ns = time_ns;
	curve->knots[0].sum = sum;
	curve->at_start = true;
}

/*
 * Times must rise, and energy must not fall. Intervals come in order, up to 32 moves late. It is
 * inline since most samples are exact.
 */
static inline void curve_add(struct curve *curve, int64_t time_ns, struct energy_sum sum,
			     enum break_kind gap, interval_consumer *consume, void *context)
{
	struct knot *last = curve->knots;
	double uj = energy_sum_rise(last->sum, sum);

	if (gap || !curve_is_idle(curve) || !curve_is_exact(curve, uj))
		return curve_add_slowly(curve, time_ns, sum, gap, consume, context);

	double watts = uj * 1e3 / (double)(time_ns - last->time_ns);

	consume(context, &(struct interval){ last->time_ns, time_ns, last->sum, sum, uj, watts,
					     watts, .end_until_ns = time_ns, .measured = true });
	curve_skip_to(curve, time_ns, sum);
}

/* Hands over the rest. */
void curve_finish(struct curve *curve, interval_consumer *consume, void *context);

/* The time between the meter's updates and the size of its step, as stated or seen. */
int64_t curve_update_ns(const struct curve *curve);
double curve_step_uj(const struct curve *curve);
/* Its longest time with no move if it may have frozen, else 0. */
int64_t curve_frozen_ns(const struct curve *curve);
/* Whether it is a slow counter, and nothing tells over what time its only move built up. */
bool curve_moved_only_once(const struct curve *curve);
/* The energy that a value can lack just after an update. */
double curve_hidden_uj(const struct curve *curve);

/* The part of an interval's energy that lies between two times within it. */
static inline double interval_uj_between(const struct interval *interval, int64_t from_ns,
					 int64_t to_ns)
{
	double uj = interval->uj * (double)(to_ns - from_ns) /
		    (double)(interval->end_ns - interval->start_ns);
	double resolved_uj = interval->watts * (double)(to_ns - from_ns) * 1e-3;

	return interval->began_earlier && resolved_uj < uj ? resolved_uj : uj;
}
