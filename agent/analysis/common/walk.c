// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/walk.h"

#include <sys/param.h>

#include "agent/energy/rail_stats.h"
#include "base/alloc.h"
#include "base/text.h"
#include "proto/read/replay.h"

/* Where energy falls and no event says why. */
#define UNEXPLAINED_CAUSE "reset"

struct walk {
	struct walker *walkers;
	const struct walk_visitor *visitor;
	void *context;
};

struct walker {
	const struct walk *walk;
	const struct trace_rail *rail;
	bool is_counter;
	/* The last sample's time, its energy as the trace has it, and the same without resets. */
	int64_t time_ns;
	struct energy_sum raw, sum;
	/* Not yet used, since only the next sample can show that it is a stray. */
	struct sample held;
	bool dropped_stray;
	/* Where the energy stood before it fell, while it has not moved since. */
	bool has_fallen;
	struct energy_sum fell_from;
	size_t next_gap;
	struct curve curve;
};

/* Perfetto's rails are counters unless a note says otherwise. */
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
	size_t low = 0, high = note->gap_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (note->gaps[middle].start_ns < from_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < note->gap_count && note->gaps[low].start_ns < to_ns ? note->gaps[low].cause
									 : UNEXPLAINED_CAUSE;
}

/* Returns the cause of a gap between the last sample and that time, or NULL. */
static const char *pass_gaps(struct walker *walker, int64_t time_ns)
{
	const struct rail_note *note = walker->rail->gap_note;
	const char *cause = NULL;

	for (;
	     walker->next_gap < note->gap_count && note->gaps[walker->next_gap].start_ns < time_ns;
	     walker->next_gap++)
		if (note->gaps[walker->next_gap].start_ns >= walker->time_ns)
			cause = note->gaps[walker->next_gap].cause;
	return cause;
}

static void pass_interval(void *context, const struct interval *interval)
{
	const struct walker *walker = context;

	walker->walk->visitor->interval(walker->walk->context, walker->rail, interval);
}

/* After a fall, a value back at the old level means that the fall was a dip and no reset. */
static enum break_kind advance(struct walker *walker, const struct sample *sample,
			       bool *unexplained)
{
	struct energy_sum now = sample_sum(sample), from = walker->raw;
	bool fell = energy_sum_less(now, from);
	bool returned = walker->has_fallen && !energy_sum_less(now, walker->fell_from);

	if (fell && !walker->has_fallen)
		walker->fell_from = from;
	if (fell || energy_sum_less(from, now))
		walker->has_fallen = fell;
	if (returned)
		from = walker->fell_from;

	struct energy_sum rise = fell ? (struct energy_sum){} : energy_sum_subtract(now, from);
	const char *cause = pass_gaps(walker, sample->time_ns);
	bool damaged = fell || walker->dropped_stray;

	walker->sum = energy_sum_add(walker->sum, rise);
	walker->dropped_stray = false;
	*unexplained = damaged && !cause;
	if (!cause)
		return damaged || returned ? BREAK_UNKNOWN : BREAK_NONE;
	return break_kind_of(true, walker->is_counter && !returned && !text_equal(cause, "reset"),
			     energy_sum_uj(rise));
}

static void use_held(struct walker *walker)
{
	const struct sample *sample = &walker->held;
	const struct walk *walk = walker->walk;
	bool fell = false;
	enum break_kind gap = walker->time_ns ? advance(walker, sample, &fell) : BREAK_NONE;

	walker->raw = sample_sum(sample);
	walker->time_ns = sample->time_ns;
	if (walk->visitor->sample)
		walk->visitor->sample(walk->context, walker->rail, sample->time_ns, fell);
	curve_add(&walker->curve, sample->time_ns, walker->sum, gap, pass_interval, walker);
}

static void take_sample(void *context, const struct sample *sample)
{
	const struct walk *walk = context;
	struct walker *walker = &walk->walkers[sample->rail];

	if (sample->time_ns <= walker->held.time_ns)
		return;
	/* A counter that was reset does not land between its last two values. */
	if (energy_sum_less(sample_sum(sample), sample_sum(&walker->held)) && walker->time_ns &&
	    !energy_sum_less(sample_sum(sample), walker->raw))
		walker->dropped_stray = true;
	else if (walker->held.time_ns)
		use_held(walker);
	walker->held = *sample;
}

int trace_walk(struct trace_index *index, const struct walk_visitor *visitor, void *context)
{
	AUTO_FREE struct walker *walkers = xcalloc(index->rails.count, sizeof(*walkers));
	struct walk walk = { walkers, visitor, context };

	FOR_EACH(rail, index->rails.all, index->rails.count) {
		struct walker *walker = &walkers[(*rail)->number];

		walker->walk = &walk;
		walker->rail = *rail;
		walker->is_counter = trace_rail_is_counter(*rail);
		walker->curve.stated = trace_rail_resolution(*rail);
	}

	int error = trace_replay(index, take_sample, &walk);

	FOR_EACH(walker, walkers, index->rails.count) {
		if (walker->held.time_ns)
			use_held(walker);
		curve_finish(&walker->curve, pass_interval, walker);
		if (visitor->end)
			visitor->end(context, walker->rail, &walker->curve);
	}
	return error;
}
