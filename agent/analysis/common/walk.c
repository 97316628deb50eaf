// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/walk.h"

#include <sys/param.h>

#include "agent/config/patterns.h"
#include "agent/energy/rail_stats.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"
#include "proto/read/replay.h"

/* The gap cause to report when the energy decreases and no event says why. */
#define UNEXPLAINED_CAUSE "reset"

struct walk {
	struct rail_walk *rail_walks;
	const struct walk_visitor *visitor;
	void *context;
};

struct rail_walk {
	const struct walk *walk;
	const struct trace_rail *rail;
	bool is_counter;
	/* The last sample's time, its energy as stored (`raw`), and without resets (`sum`). */
	int64_t time_ns;
	struct energy_sum raw, sum;
	/* The newest sample, held back until the next one shows whether it is an outlier. */
	int64_t pending_ns;
	struct energy_sum pending;
	bool dropped_outlier;
	/* Whether the energy has decreased and not risen since, and its value before that. */
	bool has_fallen;
	struct energy_sum fell_from;
	/* The first gap that no sample has passed yet, and a time not after its start. */
	size_t next_gap;
	int64_t next_gap_ns;
	struct curve curve;
};

bool trace_rail_is_selected(const char *patterns, const struct rail_note *note, const char *name)
{
	return patterns_select_rail(patterns, (const char *[]){ note->alias, name }, 2);
}

/* A rail is an energy counter unless its description names another method. */
bool trace_rail_is_counter(const struct trace_rail *rail)
{
	return !rail->note->method || text_equal(rail->note->method, "counter");
}

int64_t trace_rail_period_ns(const struct trace_rail *rail)
{
	return (rail->last_ns - rail->first_ns) / (int64_t)MAX(rail->samples - 1, 1);
}

struct stated_resolution trace_rail_resolution(const struct trace_rail *rail)
{
	const struct rail_note *note = rail->note;
	bool may_lag = trace_rail_is_counter(rail) && !note->stamped && !rail->has_own_times;

	return (struct stated_resolution){
		.may_lag = may_lag,
		.powers_down = note->powers_down,
		.averages = note->averages,
		.update_ns = note->update_ns,
		.timing_ns = MAX(note->time_uncertainty_ns - (may_lag ? note->update_ns : 0), 0),
		.step_uj = note->step_j > 0 ? note->step_j * 1e6 : 1,
	};
}

const char *trace_rail_gap_cause(const struct trace_rail *rail, int64_t from_ns, int64_t to_ns)
{
	const struct rail_note *note = rail->gap_note;
	size_t low = COUNT_WHILE(i, note->gap_count, note->gaps[i].start_ns < from_ns);

	return low < note->gap_count && note->gaps[low].start_ns < to_ns ? note->gaps[low].cause
									 : UNEXPLAINED_CAUSE;
}

/* Returns the cause of a gap between the last sample and `time_ns`, or NULL. */
static const char *consume_gaps_before(struct rail_walk *rail_walk, int64_t time_ns)
{
	const struct rail_note *note = rail_walk->rail->gap_note;
	const char *cause = NULL;

	for (; rail_walk->next_gap < note->gap_count &&
	       note->gaps[rail_walk->next_gap].start_ns < time_ns;
	     rail_walk->next_gap++)
		if (note->gaps[rail_walk->next_gap].start_ns >= rail_walk->time_ns)
			cause = note->gaps[rail_walk->next_gap].cause;
	rail_walk->next_gap_ns = rail_walk->next_gap < note->gap_count
					 ? note->gaps[rail_walk->next_gap].start_ns
					 : NEVER;
	return cause;
}

static void pass_interval_to_visitor(void *context, const struct interval *interval)
{
	const struct rail_walk *rail_walk = context;

	rail_walk->walk->visitor->interval(rail_walk->walk->context, rail_walk->rail, interval);
}

/*
 * Adds the sample's energy, and returns the kind of break before it. If the energy returns to its
 * old level after a decrease, the decrease was a glitch and not a reset.
 */
static __attribute__((noinline)) enum break_kind add_energy_after_break(struct rail_walk *rail_walk,
									bool *unexplained)
{
	struct energy_sum now = rail_walk->pending, from = rail_walk->raw;
	bool fell = energy_sum_less(now, from);
	bool returned = rail_walk->has_fallen && !energy_sum_less(now, rail_walk->fell_from);

	if (fell && !rail_walk->has_fallen)
		rail_walk->fell_from = from;
	if (fell || energy_sum_less(from, now))
		rail_walk->has_fallen = fell;
	if (returned)
		from = rail_walk->fell_from;

	struct energy_sum increase = fell ? (struct energy_sum){} : energy_sum_subtract(now, from);
	const char *cause = consume_gaps_before(rail_walk, rail_walk->pending_ns);
	bool damaged = fell || rail_walk->dropped_outlier;

	rail_walk->sum = energy_sum_add(rail_walk->sum, increase);
	rail_walk->dropped_outlier = false;
	*unexplained = damaged && !cause;
	if (!cause)
		return damaged || returned ? BREAK_UNKNOWN : BREAK_NONE;
	return break_kind_of(true,
			     rail_walk->is_counter && !returned && !text_equal(cause, "reset"),
			     energy_sum_uj(increase));
}

static bool may_follow_break(const struct rail_walk *rail_walk)
{
	return rail_walk->pending_ns > rail_walk->next_gap_ns || rail_walk->has_fallen ||
	       rail_walk->dropped_outlier || energy_sum_less(rail_walk->pending, rail_walk->raw);
}

static void process_pending_sample(struct rail_walk *rail_walk)
{
	const struct walk *walk = rail_walk->walk;
	bool fell = false;
	enum break_kind gap = BREAK_NONE;

	if (!may_follow_break(rail_walk))
		rail_walk->sum = energy_sum_add(
			rail_walk->sum, energy_sum_subtract(rail_walk->pending, rail_walk->raw));
	else if (rail_walk->time_ns)
		gap = add_energy_after_break(rail_walk, &fell);
	rail_walk->raw = rail_walk->pending;
	rail_walk->time_ns = rail_walk->pending_ns;
	if (walk->visitor->sample)
		walk->visitor->sample(walk->context, rail_walk->rail, rail_walk->time_ns, fell);
	curve_add(&rail_walk->curve, rail_walk->time_ns, rail_walk->sum, gap,
		  pass_interval_to_visitor, rail_walk);
}

/* Called for every sample, so all but its rare callees are inlined. */
static __attribute__((flatten)) void on_sample(void *context, const struct sample *sample)
{
	const struct walk *walk = context;
	struct rail_walk *rail_walk = &walk->rail_walks[sample->rail];
	struct energy_sum energy = sample_energy(sample);

	if (sample->time_ns <= rail_walk->pending_ns)
		return;
	/*
	 * If the energy lies between that of the last two samples, the pending one was a spike, so
	 * drop it. A counter reset would have gone lower.
	 */
	if (energy_sum_less(energy, rail_walk->pending) && rail_walk->time_ns &&
	    !energy_sum_less(energy, rail_walk->raw))
		rail_walk->dropped_outlier = true;
	else if (rail_walk->pending_ns)
		process_pending_sample(rail_walk);
	rail_walk->pending_ns = sample->time_ns;
	rail_walk->pending = energy;
}

int trace_walk(struct trace_index *index, const struct walk_visitor *visitor, void *context)
{
	AUTO_FREE struct rail_walk *rail_walks = xcalloc(index->rails.count, sizeof(*rail_walks));
	struct walk walk = { rail_walks, visitor, context };

	FOR_EACH(rail, index->rails.all, index->rails.count) {
		struct rail_walk *rail_walk = &rail_walks[(*rail)->number];

		rail_walk->walk = &walk;
		rail_walk->rail = *rail;
		rail_walk->is_counter = trace_rail_is_counter(*rail);
		rail_walk->curve.stated = trace_rail_resolution(*rail);
	}

	int error = trace_replay(index, on_sample, &walk);

	FOR_EACH(rail_walk, rail_walks, index->rails.count) {
		if (rail_walk->pending_ns)
			process_pending_sample(rail_walk);
		curve_finish(&rail_walk->curve, pass_interval_to_visitor, rail_walk);
		if (visitor->end)
			visitor->end(context, rail_walk->rail, &rail_walk->curve);
	}
	return error;
}
