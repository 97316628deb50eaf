// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/merge_events.h"

#include "base/alloc.h"
#include "base/text.h"

static void rename_uuid(Pf__DebugAnnotation *annotation, struct merge_ids *ids, uint32_t machine)
{
	if (annotation->value_case == PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE &&
	    (text_equal(annotation->name, "session_uuid") ||
	     text_equal(annotation->name, "clock_uuid") ||
	     text_equal(annotation->name, "onto_clock_uuid")))
		annotation->uint_value = merge_ids_uuid(ids, machine, annotation->uint_value);
}

/* A sync point's two bounds move outward, so that they still hold. */
static void move_time(Pf__DebugAnnotation *annotation, const struct alignment *alignment)
{
	int side = text_equal(annotation->name, "latest_ns") -
		   text_equal(annotation->name, "earliest_ns");

	if (annotation->value_case != PF__DEBUG_ANNOTATION__VALUE_INT_VALUE ||
	    (!side && !text_equal(annotation->name, "start_ns")) || annotation->int_value <= 0 ||
	    annotation->int_value > (int64_t)MAX_TRACE_TIME_NS)
		return;

	struct moment moment = alignment_convert(alignment, annotation->int_value);

	annotation->int_value = moment.ns + side * moment.uncertainty_ns;
}

/* What was on the input's own clock must now name it. */
static void name_clock(struct event *additions, const struct trace_event *event, uint64_t uuid)
{
	const char *key = event->is_mark				  ? "clock_uuid"
			  : text_equal(event->message->name, "alignment") ? "onto_clock_uuid"
									  : NULL;

	if (key && !trace_event_find(event, key))
		event_add_id(additions, key, uuid);
}

bool merge_put_event(struct bytes *out, const struct packet *packet, struct merge_ids *ids,
		     const struct alignment *alignment)
{
	struct trace_event event;
	struct event additions = {};
	bool moves = alignment_moves(alignment);

	if (!trace_event_open(&event, packet))
		return false;

	Pf__TrackEvent message = *event.message;
	AUTO_FREE Pf__DebugAnnotation **kept =
		xcalloc(message.n_debug_annotations + 1, sizeof(*kept));
	size_t count = 0;

	FOR_EACH(annotation, message.debug_annotations, message.n_debug_annotations) {
		rename_uuid(*annotation, ids, packet->machine);
		if (moves)
			move_time(*annotation, alignment);
		/* Its times no longer count from that boot. */
		if (!moves || !text_equal((*annotation)->name, "boot_id"))
			kept[count++] = *annotation;
	}
	if (moves)
		name_clock(&additions, &event, alignment->clock.uuid);
	if (additions.annotation_count)
		kept[count++] = additions.annotations;
	message.debug_annotations = kept;
	message.n_debug_annotations = count;

	AUTO_FREE uint8_t *packed = xcalloc(pf__track_event__get_packed_size(&message), 1);

	wire_put_bytes(out, PACKET_TRACK_EVENT, packed, pf__track_event__pack(&message, packed));
	trace_event_done(&event);
	return true;
}

void merge_write_alignment(struct sink *sink, uint32_t sequence, const struct alignment *alignment,
			   const uint64_t *session_uuids, size_t uuid_count)
{
	const struct foreign_clock *clock = &alignment->clock;
	struct writer *writer = writer_new(sink, "railtrace");
	int64_t time_ns = alignment->start_ns;
	struct event event = clock_event("alignment", clock, time_ns);

	writer_set_identity(writer, 0, sequence, 0);
	clock_write_description(writer, clock, NULL, 0, time_ns);
	event_add_integer(&event, "uncertainty_ns", alignment->uncertainty_ns);
	event_add_text(&event, "basis", alignment->basis);
	writer_event(writer, &event);

	FOR_EACH(each, alignment->points, alignment->point_count)
		clock_write_sync(writer, clock, &(struct clock_way){ each->way }, &each->point,
				 false, alignment_convert(alignment, each->point.ticks).ns);
	FOR_EACH(uuid, session_uuids, uuid_count) {
		event = clock_event("stream_clock", clock, time_ns);
		event_add_id(&event, "session_uuid", *uuid);
		writer_event(writer, &event);
	}
	writer_commit(writer);
	writer_free(writer);
}
