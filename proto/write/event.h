// SPDX-License-Identifier: Apache-2.0
/* Builds one event and its annotations, for a writer. */
#pragma once

#include "proto/events.h"
#include "proto/track_event.pb-c.h"

#define EVENT_MAX_ANNOTATIONS 36

struct event {
	Pf__TrackEvent__Type type;
	/* A handle from writer_add_track(), or 0 for the stream's root track. */
	size_t track;
	int64_t time_ns;
	const char *name;
	/* The counter's value. Other types of event do not use it. */
	double value;
	Pf__DebugAnnotation annotations[EVENT_MAX_ANNOTATIONS];
	size_t annotation_count;
};

/* Returns an instant event on the root track. */
struct event event_new(enum event_id id, int64_t time_ns);

/* Adds an annotation, of the type that proto/events.h states. Text is not copied. */
/* clang-format off */
#define event_add(event, arg, value)             \
	_Generic((value),                        \
		 char *: event_add_string,       \
		 const char *: event_add_string, \
		 double: event_add_double,       \
		 uint64_t: event_add_unsigned,   \
		 default: event_add_signed)(event, arg, value)
/* clang-format on */

void event_add_string(struct event *event, enum arg arg, const char *value);
void event_add_double(struct event *event, enum arg arg, double value);
void event_add_unsigned(struct event *event, enum arg arg, uint64_t value);
void event_add_signed(struct event *event, enum arg arg, int64_t value);
