// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_event.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "proto/read/relay_clocks.h"

enum {
	FIELD_TYPE = 9,
	FIELD_CATEGORY = 22,
};

static bool bytes_equal_text(struct wire bytes, const char *text)
{
	return wire_size(bytes) == strlen(text) && memcmp(bytes.at, text, strlen(text)) == 0;
}

enum event_kind trace_event_kind(const struct packet *packet)
{
	struct wire rest = packet->payload, category = {};
	struct wire_field field;
	uint64_t type = 0;

	while (packet->kind == PACKET_TRACK_EVENT && wire_next(&rest, &field)) {
		if (field.number == FIELD_TYPE)
			type = field.value;
		else if (field.number == FIELD_CATEGORY && !category.at)
			category = field.bytes;
	}
	if (bytes_equal_text(category, CATEGORY_AGENT))
		return type == PF__TRACK_EVENT__TYPE__COUNTER ? KIND_COUNTER : KIND_AGENT;
	return bytes_equal_text(category, CATEGORY_MARK) ? KIND_MARK : KIND_FOREIGN;
}

bool trace_event_open(struct trace_event *event, const struct packet *packet)
{
	enum event_kind kind = trace_event_kind(packet);

	if (kind != KIND_AGENT && kind != KIND_MARK)
		return false;
	*event = (struct trace_event){
		.message = WIRE_UNPACK(track_event, packet->payload),
		.time_ns = packet->timestamp <= MAX_TRACE_TIME_NS ? (int64_t)packet->timestamp : 0,
		.machine = packet->machine,
		.sequence = packet->sequence,
		.is_mark = kind == KIND_MARK,
	};
	event->id = event->message && !event->is_mark ? event_from_name(event->message->name)
						      : EVENT_UNKNOWN;
	return event->message;
}

void trace_event_shift_times(struct trace_event *event, int64_t offset_ns)
{
	if (!offset_ns)
		return;
	event->time_ns = time_shifted(event->time_ns, offset_ns);
	for (enum arg arg = 0; arg < ARG_UNKNOWN; arg++) {
		Pf__DebugAnnotation *time =
			arg_table[arg].holds == HOLDS_TIME ? trace_event_find(event, arg) : NULL;

		if (time && time->value_case == PF__DEBUG_ANNOTATION__VALUE_INT_VALUE)
			time->int_value = time_shifted(time->int_value, offset_ns);
	}
}

void trace_event_done(struct trace_event *event)
{
	pf__track_event__free_unpacked(event->message, NULL);
}

Pf__DebugAnnotation *trace_event_find(const struct trace_event *event, enum arg arg)
{
	FOR_EACH(annotation, event->message->debug_annotations, event->message->n_debug_annotations)
		if (text_equal((*annotation)->name, arg_table[arg].name))
			return *annotation;
	return NULL;
}

int64_t trace_event_integer(const struct trace_event *event, enum arg arg)
{
	const Pf__DebugAnnotation *annotation = trace_event_find(event, arg);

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

int64_t trace_event_duration(const struct trace_event *event, enum arg arg)
{
	int64_t ns = trace_event_integer(event, arg);

	return MIN(MAX(ns, 0), MAX_DURATION_NS);
}

double trace_event_real(const struct trace_event *event, enum arg arg)
{
	const Pf__DebugAnnotation *annotation = trace_event_find(event, arg);

	return annotation && annotation->value_case == PF__DEBUG_ANNOTATION__VALUE_DOUBLE_VALUE
		       ? annotation->double_value
		       : (double)trace_event_integer(event, arg);
}

char *trace_event_text(const struct trace_event *event, enum arg arg)
{
	const Pf__DebugAnnotation *annotation = trace_event_find(event, arg);

	return annotation && annotation->value_case == PF__DEBUG_ANNOTATION__VALUE_STRING_VALUE
		       ? trace_text(annotation->string_value)
		       : NULL;
}

char *trace_text(const char *text)
{
	return text ? text_to_valid_utf8(text, EVENT_MAX_TEXT) : NULL;
}
