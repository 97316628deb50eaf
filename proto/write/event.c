// SPDX-License-Identifier: Apache-2.0
#include <assert.h>

#include "proto/write/writer.h"

static Pf__DebugAnnotation *add(struct event *event, const char *name,
				Pf__DebugAnnotation__ValueCase type)
{
	assert(event->annotation_count < WRITER_MAX_ANNOTATIONS);

	Pf__DebugAnnotation *annotation = &event->annotations[event->annotation_count++];

	pf__debug_annotation__init(annotation);
	annotation->name = (char *)name;
	annotation->value_case = type;
	return annotation;
}

void event_add_text(struct event *event, const char *name, const char *text)
{
	if (text)
		add(event, name, PF__DEBUG_ANNOTATION__VALUE_STRING_VALUE)->string_value =
			(char *)text;
}

void event_add_integer(struct event *event, const char *name, int64_t value)
{
	add(event, name, PF__DEBUG_ANNOTATION__VALUE_INT_VALUE)->int_value = value;
}

void event_add_id(struct event *event, const char *name, uint64_t id)
{
	add(event, name, PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE)->uint_value = id;
}

void event_add_real(struct event *event, const char *name, double value)
{
	add(event, name, PF__DEBUG_ANNOTATION__VALUE_DOUBLE_VALUE)->double_value = value;
}

void event_add_flag(struct event *event, const char *name, bool value)
{
	add(event, name, PF__DEBUG_ANNOTATION__VALUE_BOOL_VALUE)->bool_value = value;
}
