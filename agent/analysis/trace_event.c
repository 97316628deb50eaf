// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/trace_event.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "proto/writer.h"

bool trace_event_open(struct trace_event *event, const struct packet *packet)
{
	struct wire payload = packet->payload;

	/* Others' events may be millions, and this rules them out without unpacking them. */
	if (packet->kind != PACKET_TRACK_EVENT ||
	    !memmem(payload.at, wire_size(payload), CATEGORY_NOTE, strlen(CATEGORY_NOTE)))
		return false;
	*event = (struct trace_event){
		.message = pf__track_event__unpack(NULL, wire_size(payload), payload.at),
		.time_ns = packet->timestamp <= MAX_TRACE_TIME_NS ? (int64_t)packet->timestamp : 0,
		.machine = packet->machine,
		.sequence = packet->sequence,
	};

	const char *category = event->message && event->message->n_categories
				       ? event->message->categories[0]
				       : NULL;

	event->is_mark = text_equal(category, CATEGORY_MARK);
	if (event->is_mark || text_equal(category, CATEGORY_NOTE))
		return true;
	trace_event_done(event);
	return false;
}

void trace_event_done(struct trace_event *event)
{
	pf__track_event__free_unpacked(event->message, NULL);
}

Pf__DebugAnnotation *trace_event_find(const struct trace_event *event, const char *name)
{
	FOR_EACH(annotation, event->message->debug_annotations, event->message->n_debug_annotations)
		if (text_equal((*annotation)->name, name))
			return *annotation;
	return NULL;
}

int64_t trace_event_integer(const struct trace_event *event, const char *name)
{
	const Pf__DebugAnnotation *annotation = trace_event_find(event, name);

	switch (annotation ? annotation->value_case : PF__DEBUG_ANNOTATION__VALUE__NOT_SET) {
	case PF__DEBUG_ANNOTATION__VALUE_BOOL_VALUE:
		return annotation->bool_value;
	case PF__DEBUG_ANNOTATION__VALUE_INT_VALUE:
		return annotation->int_value;
	case PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE:
		return (int64_t)annotation->uint_value;
	default:
		return 0;
	}
}

char *trace_event_text(const struct trace_event *event, const char *name)
{
	const Pf__DebugAnnotation *annotation = trace_event_find(event, name);

	return annotation && annotation->value_case == PF__DEBUG_ANNOTATION__VALUE_STRING_VALUE
		       ? trace_text(annotation->string_value)
		       : NULL;
}

char *trace_text(const char *text)
{
	return text ? text_clean(text, WRITER_MAX_TEXT) : NULL;
}
