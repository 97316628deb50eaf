// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_inputs.h"

#define REGION_COST_NS (NS_PER_S / MAX_REGIONS_PER_S)

static void begin_region(struct scan_inputs *inputs, uint8_t number, int64_t time_ns,
			 struct meter_events *events)
{
	struct logic_input *input = &inputs->all[number];
	int64_t rate_limit_ns = MAX(input->rate_limit_ns, time_ns) + REGION_COST_NS;

	/* Room is kept for the end of every open region. */
	if (rate_limit_ns > time_ns + MAX_REGION_BURST * REGION_COST_NS ||
	    events->edge_count + MAX_LOGIC_INPUTS >= MAX_INPUT_EDGES) {
		inputs->too_fast |= (uint8_t)(1U << number);
		events->lost_regions++;
		return;
	}
	*input = (struct logic_input){ time_ns, rate_limit_ns };
	events->edges[events->edge_count++] = (struct input_edge){ number, time_ns };
}

static void end_region(struct scan_inputs *inputs, uint8_t number, int64_t time_ns,
		       struct meter_events *events)
{
	struct logic_input *input = &inputs->all[number];

	if (input->begin_ns)
		events->edges[events->edge_count++] =
			(struct input_edge){ number, input->begin_ns, time_ns };
	input->begin_ns = 0;
}

void scan_inputs_find_edges(struct scan_inputs *inputs, const struct capture *capture,
			    struct meter_events *events)
{
	for (size_t i = 0; i < capture->ready; i++) {
		int64_t time_ns = capture->scans.stamps[i];
		uint8_t levels = capture->scans.inputs[i];
		unsigned changed = inputs->last_ns ? levels ^ inputs->levels : 0;

		if (time_ns <= inputs->last_ns)
			continue;
		for (uint8_t number = 0; changed >> number; number++) {
			if (!(changed >> number & 1) || !capture->buffer->input_names[number])
				continue;
			/* If the edge fell in a gap, let the region include the gap. */
			if (levels >> number & 1)
				begin_region(inputs, number,
					     time_ns - inputs->last_ns >
							     2 * capture->buffer->run.period_ns
						     ? inputs->last_ns
						     : time_ns,
					     events);
			else
				end_region(inputs, number, time_ns, events);
		}
		inputs->levels = levels;
		inputs->last_ns = time_ns;
	}
}
