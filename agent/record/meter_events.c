// SPDX-License-Identifier: Apache-2.0
#include "agent/record/meter_events.h"

#include "agent/record/stream.h"
#include "agent/sampler/active_meter.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

void meter_events_log(const struct meter_events *events, struct active_meter *active_meter,
		      const struct rails *rails)
{
	const struct rail *first = rails->all[active_meter->pollers[0].rail];

	FOR_EACH(poller, active_meter->pollers, active_meter->meter->channel_count) {
		struct rail *rail = rails->all[poller->rail];

		rail->capture_info = events->capture_info;
		rail->spec.scan_period_ns = events->capture_info.period_ns;
		rail->spec.update_ns = events->update_ns ?: rail->spec.update_ns;
	}
	if (events->restored)
		log_info("%s: restored the settings that an earlier run left changed", first->name);
	FOR_EACH(text, events->warnings.all, events->warnings.count) {
		if (text_equal(active_meter->last_warning, *text))
			continue;
		free(active_meter->last_warning);
		active_meter->last_warning = xstrdup(*text);
		log_warning("%s: %s", first->name, *text);
	}
}

/* Writes the regions that begin within the stream. `stream_rail` is one of the meter's. */
static void write_logic_input_regions(const struct meter_events *events,
				      const struct buffer *buffer,
				      const struct stream_rail *stream_rail, struct stream *stream)
{
	uint64_t number = rail_from_spec(stream_rail->spec)->number;

	if (!stream->began_ns)
		return;
	FOR_EACH(edge, events->edges, events->edge_count) {
		const char *name = buffer->input_names[edge->input];
		/* An id that the begin and the end both arrive at, and that no other input has. */
		uint64_t id = (uint64_t)edge->begin_ns ^
			      (number * MAX_LOGIC_INPUTS + edge->input + 1) << 50;
		struct mark mark = { MARK_BEGIN, id, edge->begin_ns, name, NULL };

		if (edge->end_ns)
			mark =
				(struct mark){ MARK_END, id,   edge->end_ns,
					       name,	 name, edge->begin_ns };
		mark.rail = stream_rail->forward.name;
		if (edge->begin_ns >= stream->began_ns && mark.time_ns <= stream_rail->closing_ns)
			stream_write_mark(stream, &mark);
	}
	stream_write_mark(stream, &(struct mark){ MARK_LOST, 2 * events->lost_regions });
}

void meter_events_write(const struct meter_events *events, const struct active_meter *active_meter,
			struct stream *stream)
{
	const struct stream_rail *first = NULL;

	FOR_EACH(poller, active_meter->pollers, active_meter->meter->channel_count) {
		struct stream_rail *stream_rail = stream_find_rail(stream, poller->rail);

		if (!stream_rail)
			continue;
		stream_rail_count_dropped(stream_rail, events->dropped_scans);
		stream_rail_check_buffer(stream_rail, events->capture_info.clock.uuid);
		first = first ?: stream_rail;
	}
	if (!first)
		return;
	FOR_EACH(text, events->warnings.all, events->warnings.count) {
		AUTO_FREE char *warning =
			xasprintf("%s: %s", rail_from_spec(first->spec)->name, *text);

		stream_add_warning(stream, warning);
	}
	write_logic_input_regions(events, active_meter->meter->buffer, first, stream);
	FOR_EACH(sync, events->syncs, events->sync_count)
		clock_write_sync(stream->writer, &events->capture_info.clock,
				 &events->capture_info.way, &sync->point, sync->step, now_ns());
}
