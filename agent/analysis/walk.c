// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/walk.h"

#include "base/alloc.h"

struct walker {
	struct interval interval;
	/* The last sample's energy as the trace has it. */
	uint64_t raw_uj;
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

static void take_sample(void *context, const struct sample *sample)
{
	const struct walk *walk = context;
	struct walker *walker = &walk->walkers[sample->rail];
	struct interval *interval = &walker->interval;

	if (!interval->rail) {
		*interval = (struct interval){ walk->index->rails.all[sample->rail],
					       sample->time_ns, sample->time_ns };
	} else if (sample->time_ns <= interval->end_ns) {
		return;
	} else {
		bool fell = sample->energy_uj < walker->raw_uj;

		interval->start_ns = interval->end_ns;
		interval->start_uj = interval->end_uj;
		interval->end_ns = sample->time_ns;
		if (!fell &&
		    __builtin_add_overflow(interval->start_uj, sample->energy_uj - walker->raw_uj,
					   &interval->end_uj))
			interval->end_uj = UINT64_MAX;
		interval->gap = passes_gap(walker);
		interval->fell = fell && !interval->gap;
		interval->gap |= fell;
	}
	walker->raw_uj = sample->energy_uj;
	walk->consume(walk->context, interval);
}

int trace_walk(struct trace_index *index, enum order order, interval_consumer *consume,
	       void *context)
{
	AUTO_FREE struct walker *walkers = xcalloc(index->rails.count, sizeof(*walkers));

	return trace_index_samples(index, order, take_sample,
				   &(struct walk){ index, walkers, consume, context });
}
