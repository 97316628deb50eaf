// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_event.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "proto/read/relay_clocks.h"
#include "proto/write/writer.h"

enum {
	EVENT_TYPE = 9,
	EVENT_CATEGORY = 22,
	TYPE_COUNTER = 4,
};

static bool bytes_are(struct wire bytes, const char *text)
{
	return wire_size(bytes) == strlen(text) && memcmp(bytes.at, text, strlen(text)) == 0;
}

enum event_kind trace_event_kind(const struct packet *packet)
{
	struct wire rest = packet->payload, category = {};
	struct wire_field field;
	uint64_t type = 0;

	while (packet->kind == PACKET_TRACK_EVENT && wire_next(&rest, &field)) {
		if (field.number == EVENT_TYPE)
			type = field.value;
		else if (field.number == EVENT_CATEGORY && !category.at)
			category = field.bytes;
	}
	if (bytes_are(category, CATEGORY_NOTE))
		return type == TYPE_COUNTER ? EVENT_COUNTER : EVENT_NOTE;
	return bytes_are(category, CATEGORY_MARK) ? EVENT_MARK : EVENT_NOT_OURS;
}

bool trace_event_open(struct trace_event *event, const struct packet *packet)
{
	enum event_kind kind = trace_event_kind(packet);

	if (kind != EVENT_NOTE && kind != EVENT_MARK)
		return false;
	*event = (struct trace_event){
		.message = pf__track_event__unpack(NULL, wire_size(packet->payload),
						   packet->payload.at),
		.time_ns = packet->timestamp <= MAX_TRACE_TIME_NS ? (int64_t)packet->timestamp : 0,
		.machine = packet->machine,
		.sequence = packet->sequence,
		.is_mark = kind == EVENT_MARK,
	};
	return event->message;
}

void trace_event_shift(struct trace_event *event, int64_t offset_ns)
{
	static const char *const times[] = { "start_ns", "earliest_ns", "latest_ns" };

	if (!offset_ns)
		return;
	event->time_ns = time_shifted(event->time_ns, offset_ns);
	FOR_EACH(name, times, COUNT_OF(times)) {
		Pf__DebugAnnotation *time = trace_event_find(event, *name);

		if (time && time->value_case == PF__DEBUG_ANNOTATION__VALUE_INT_VALUE)
			time->int_value = time_shifted(time->int_value, offset_ns);
	}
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

int64_t trace_event_duration(const struct trace_event *event, const char *name)
{
	int64_t ns = trace_event_integer(event, name);

	return MIN(MAX(ns, 0), MAX_DURATION_NS);
}

double trace_event_real(const struct trace_event *event, const char *name)
{
	const Pf__DebugAnnotation *annotation = trace_event_find(event, name);

	return annotation && annotation->value_case == PF__DEBUG_ANNOTATION__VALUE_DOUBLE_VALUE
		       ? annotation->double_value
		       : (double)trace_event_integer(event, name);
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
