// SPDX-License-Identifier: Apache-2.0
#include "proto/read/replay.h"

struct replay {
	struct trace_index *index;
	sample_consumer *consume;
	void *context;
};

static void replay_samples(void *context, const struct sample_batch *batch)
{
	const struct replay *replay = context;
	const struct packet *packet = batch->packet;
	const struct rail_group *group =
		trace_rails_group(&replay->index->rails, packet->machine, packet->session_uuid);
	struct sample_clock clock = sample_clock_of(replay->index, packet);
	size_t count = batch->count;

	FOR_EACH(sample, batch->samples, count) {
		const struct trace_rail *rail = rail_group_find(group, sample->energy.index);
		int64_t time_ns = sample_clock_time_ns(&clock, sample);

		if (rail && rail->samples && time_ns)
			replay->consume(replay->context,
					&(struct sample){ time_ns, sample->energy.sum.uj,
							  sample->energy.sum.fj,
							  (uint32_t)rail->number,
							  .offset = sample->offset });
	}
}

int trace_replay(struct trace_index *index, sample_consumer *consume, void *context)
{
	struct reader_visitor visitor = { .samples = replay_samples };

	if (index->rails_in_order)
		return trace_index_visit(index, visitor,
					 &(struct replay){ index, consume, context });

	struct sorter *sorter = sorter_new(consume, NULL, context);
	int error =
		trace_index_visit(index, visitor, &(struct replay){ index, sorter_add, sorter });

	return sorter_finish(sorter) ?: error;
}
