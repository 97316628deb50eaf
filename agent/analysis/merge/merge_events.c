// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/merge_events.h"

#include "agent/clock/clock_events.h"
#include "base/alloc.h"

/*
 * Converts a time to the reference clock. `bound` is -1 for a lower bound and 1 for an upper bound,
 * which are widened by the alignment's uncertainty, and otherwise 0.
 */
static void convert_time_annotation(Pf__DebugAnnotation *annotation, int bound,
				    const struct alignment *alignment)
{
	if (annotation->value_case != PF__DEBUG_ANNOTATION__VALUE_INT_VALUE ||
	    annotation->int_value <= 0 || annotation->int_value > (int64_t)MAX_TRACE_TIME_NS)
		return;

	struct moment moment = alignment_convert_time_clamped(alignment, annotation->int_value);

	annotation->int_value = moment.ns + bound * moment.uncertainty_ns;
}

bool merge_rewrite_event(struct bytes *out, const struct packet *packet, struct merge_ids *ids,
			 const struct alignment *alignment)
{
	struct trace_event event;
	struct event additions = {};
	bool moves = alignment_shifts_times(alignment);

	if (!trace_event_open(&event, packet))
		return false;

	Pf__TrackEvent message = *event.message;
	AUTO_FREE Pf__DebugAnnotation **kept =
		xcalloc(message.n_debug_annotations + 1, sizeof(*kept));
	size_t count = 0;

	FOR_EACH(each, message.debug_annotations, message.n_debug_annotations) {
		Pf__DebugAnnotation *annotation = *each;
		enum arg arg = arg_from_name(annotation->name);

		if (arg_table[arg].holds == HOLDS_UUID &&
		    annotation->value_case == PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE)
			annotation->uint_value =
				merge_ids_map_uuid(ids, packet->machine, annotation->uint_value);
		if (arg_table[arg].holds == HOLDS_TIME && moves)
			convert_time_annotation(annotation, arg_table[arg].bound, alignment);
		/* Drop the boot id from shifted events: they no longer count from that boot. */
		if (!moves || arg != ARG_BOOT_ID)
			kept[count++] = annotation;
	}

	enum arg clock = event.is_mark ? ARG_CLOCK_UUID : ARG_ONTO_CLOCK_UUID;

	/*
	 * An event with no clock uuid is on its input's own clock. After the shift that is not the
	 * output's clock, so add its uuid.
	 */
	if (moves && (event.is_mark || event.id == EVENT_ALIGNMENT) &&
	    !trace_event_find(&event, clock)) {
		event_add(&additions, clock, alignment->clock.uuid);
		kept[count++] = additions.annotations;
	}
	message.debug_annotations = kept;
	message.n_debug_annotations = count;
	wire_put_message(out, PACKET_TRACK_EVENT, &message.base);
	trace_event_done(&event);
	return true;
}

void merge_write_alignment(struct sink *sink, uint32_t sequence, const struct alignment *alignment,
			   const uint64_t *session_uuids, size_t uuid_count)
{
	const struct foreign_clock *clock = &alignment->clock;
	struct writer *writer = writer_new(sink, ROOT_TRACK_NAME);
	int64_t time_ns = alignment->start_ns;
	struct event event = clock_event(EVENT_ALIGNMENT, clock, time_ns);

	writer_set_identity(writer, 0, sequence, 0);
	clock_write_description(writer, clock, NULL, 0, time_ns);
	event_add(&event, ARG_UNCERTAINTY_NS, alignment->uncertainty_ns);
	event_add(&event, ARG_BASIS, alignment->basis);
	writer_write_event(writer, &event);

	FOR_EACH(each, alignment->points, alignment->point_count)
		clock_write_sync(writer, clock, &(struct clock_read_method){ each->way },
				 &each->point, false,
				 alignment_convert_time_clamped(alignment, each->point.ticks).ns);
	FOR_EACH(uuid, session_uuids, uuid_count) {
		event = clock_event(EVENT_STREAM_CLOCK, clock, time_ns);
		event_add(&event, ARG_SESSION_UUID, *uuid);
		writer_write_event(writer, &event);
	}
	writer_commit(writer);
	writer_free(writer);
}
