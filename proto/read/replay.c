// SPDX-License-Identifier: Apache-2.0
#include "proto/read/replay.h"

struct replay {
	struct trace_index *index;
	sample_consumer *consume;
	void *context;
};

static void replay_packet(void *context, const struct packet *packet)
{
	const struct replay *replay = context;

	if (packet->kind != PACKET_POWER_RAILS)
		return;

	const struct rail_group *group =
		trace_rails_group(&replay->index->rails, packet->machine, packet->session_uuid);
	int64_t packet_ns = clocks_convert(&replay->index->clocks, packet);
	int64_t offset_ns = relay_clocks_offset_ns(&replay->index->relays, packet->machine);
	struct wire rest = packet->payload;
	struct energy_data energy;

	while (power_rails_next_energy(&rest, &energy)) {
		const struct trace_rail *rail = rail_group_find(group, energy.index);
		int64_t time_ns = time_shifted(sample_time_ns(&energy, packet_ns), offset_ns);

		if (rail && rail->samples && time_ns)
			replay->consume(replay->context,
					&(struct sample){ time_ns, energy.sum.uj,
							  packet->offset & SAMPLE_OFFSET_MASK,
							  rail->number & SAMPLE_RAIL_MASK,
							  .energy_fj = energy.sum.fj });
	}
}

int trace_replay(struct trace_index *index, sample_consumer *consume, void *context)
{
	if (index->rails_in_order)
		return trace_index_packets(index, replay_packet,
					   &(struct replay){ index, consume, context });

	struct sorter *sorter = sorter_new(consume, NULL, context);
	int error = trace_index_packets(index, replay_packet,
					&(struct replay){ index, sorter_add, sorter });

	return sorter_finish(sorter) ?: error;
}
