// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/trace/walk.h"

#include "agent/analysis/trace/replay.h"
#include "base/alloc.h"

struct walker {
	struct interval interval;
	/* The last sample's energy as the trace has it. */
	uint64_t raw_uj;
	/* Not yet used, since only the next sample can show that it is a stray. */
	struct sample held;
	bool dropped_stray;
	/* Where the energy stood before it fell, while it has not moved since. Else 0. */
	uint64_t fell_from_uj;
	size_t next_gap;
};

struct walk {
	const struct trace_index *index;
	struct walker *walkers;
	interval_consumer *consume;
	void *context;
};

static bool passes_gap(struct walker *walker)
{
	const struct interval *interval = &walker->interval;
	const struct rail_note *note = interval->rail->gap_note;
	bool gap = false;

	for (; walker->next_gap < note->gap_count &&
	       note->gaps[walker->next_gap].start_ns < interval->end_ns;
	     walker->next_gap++)
		gap |= note->gaps[walker->next_gap].start_ns >= interval->start_ns;
	return gap;
}

/* After a fall, a value back at the old level means that the fall was a dip and no reset. */
static void advance(struct walker *walker, const struct sample *sample)
{
	struct interval *interval = &walker->interval;
	uint64_t uj = sample->energy_uj, from_uj = walker->raw_uj;
	bool fell = uj < from_uj, returned = walker->fell_from_uj && uj >= walker->fell_from_uj;

	if (returned)
		from_uj = walker->fell_from_uj;
	if (uj != walker->raw_uj)
		walker->fell_from_uj = fell ? walker->fell_from_uj ?: walker->raw_uj : 0;
	interval->start_ns = interval->end_ns;
	interval->start_uj = interval->end_uj;
	interval->end_ns = sample->time_ns;
	if (!fell && __builtin_add_overflow(interval->start_uj, uj - from_uj, &interval->end_uj))
		interval->end_uj = UINT64_MAX;
	interval->gap = passes_gap(walker);
	interval->fell = (fell || walker->dropped_stray) && !interval->gap;
	interval->gap |= interval->fell || returned;
	walker->dropped_stray = false;
}

static void use_held(const struct walk *walk, struct walker *walker)
{
	const struct sample *sample = &walker->held;

	if (walker->interval.rail)
		advance(walker, sample);
	else
		walker->interval =
			(struct interval){ walk->index->rails.all[walker - walk->walkers],
					   sample->time_ns, sample->time_ns };
	walker->raw_uj = sample->energy_uj;
	walk->consume(walk->context, &walker->interval);
}

static void take_sample(void *context, const struct sample *sample)
{
	const struct walk *walk = context;
	struct walker *walker = &walk->walkers[sample->rail];

	if (sample->time_ns <= walker->held.time_ns)
		return;
	/* A counter that was reset does not land between its last two values. */
	if (sample->energy_uj < walker->held.energy_uj && walker->interval.rail &&
	    sample->energy_uj >= walker->raw_uj)
		walker->dropped_stray = true;
	else if (walker->held.time_ns)
		use_held(walk, walker);
	walker->held.time_ns = sample->time_ns;
	walker->held.energy_uj = sample->energy_uj;
}

int trace_walk(struct trace_index *index, interval_consumer *consume, void *context)
{
	AUTO_FREE struct walker *walkers = xcalloc(index->rails.count, sizeof(*walkers));
	struct walk walk = { index, walkers, consume, context };
	int error = trace_replay(index, take_sample, &walk);

	FOR_EACH(walker, walkers, index->rails.count)
		if (walker->held.time_ns)
			use_held(&walk, walker);
	return error;
}
