// SPDX-License-Identifier: Apache-2.0
#include "proto/write/event.h"

#include <assert.h>

struct event event_new(enum event_id id, int64_t time_ns)
{
	return (struct event){ PF__TRACK_EVENT__TYPE__INSTANT, .time_ns = time_ns,
			       .name = event_names[id] };
}

static Pf__DebugAnnotation *append_annotation(struct event *event, enum arg arg,
					      Pf__DebugAnnotation__ValueCase type)
{
	assert(event->annotation_count < EVENT_MAX_ANNOTATIONS);

	Pf__DebugAnnotation *annotation = &event->annotations[event->annotation_count++];

	pf__debug_annotation__init(annotation);
	annotation->name = (char *)arg_table[arg].name;
	annotation->value_case = type;
	return annotation;
}

void event_add_string(struct event *event, enum arg arg, const char *value)
{
	assert(arg_table[arg].type == TYPE_TEXT);
	if (value)
		append_annotation(event, arg, PF__DEBUG_ANNOTATION__VALUE_STRING_VALUE)
			->string_value = (char *)value;
}

void event_add_double(struct event *event, enum arg arg, double value)
{
	assert(arg_table[arg].type == TYPE_REAL);
	if (value || !arg_table[arg].optional)
		append_annotation(event, arg, PF__DEBUG_ANNOTATION__VALUE_DOUBLE_VALUE)
			->double_value = value;
}

void event_add_unsigned(struct event *event, enum arg arg, uint64_t value)
{
	const struct arg_info *info = &arg_table[arg];

	assert(info->type != TYPE_TEXT && info->type != TYPE_REAL);
	if (!value && info->optional)
		return;
	if (info->type == TYPE_BOOL)
		append_annotation(event, arg, PF__DEBUG_ANNOTATION__VALUE_BOOL_VALUE)->bool_value =
			value != 0;
	else if (info->type == TYPE_INT)
		append_annotation(event, arg, PF__DEBUG_ANNOTATION__VALUE_INT_VALUE)->int_value =
			(int64_t)value;
	else
		append_annotation(event, arg, PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE)->uint_value =
			value;
}

void event_add_signed(struct event *event, enum arg arg, int64_t value)
{
	event_add_unsigned(event, arg, (uint64_t)value);
}
