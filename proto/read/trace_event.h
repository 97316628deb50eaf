// SPDX-License-Identifier: Apache-2.0
/* One of railtrace's own events, read back from a trace. */
#pragma once

#include "proto/events.h"
#include "proto/packet.h"
#include "proto/track_event.pb-c.h"

/* The longest duration: over a year, yet a time plus a hundred of them cannot overflow. */
#define MAX_DURATION_NS (INT64_C(1) << 55)

struct trace_event {
	Pf__TrackEvent *message;
	/* EVENT_UNKNOWN for a mark. */
	enum event_id id;
	int64_t time_ns;
	uint32_t machine, sequence;
	/* True for a user's mark, and false for an event of the agent. */
	bool is_mark;
};

enum event_kind {
	KIND_FOREIGN,
	KIND_AGENT,
	KIND_MARK,
	/* A voltage or current reading. */
	KIND_COUNTER,
};

/* Classifies a packet without unpacking it, since a trace may have millions of events. */
enum event_kind trace_event_kind(const struct packet *packet);
/* Returns false, with nothing to free, unless the packet is of KIND_AGENT or KIND_MARK. */
bool trace_event_open(struct trace_event *event, const struct packet *packet);
/* Adds the offset to the event's time and to the times in its annotations. */
void trace_event_shift_times(struct trace_event *event, int64_t offset_ns);
void trace_event_done(struct trace_event *event);

/* Returns NULL if the event lacks that annotation. */
Pf__DebugAnnotation *trace_event_find(const struct trace_event *event, enum arg arg);
/* Returns a signed, unsigned or boolean annotation, or 0 if it is missing. */
int64_t trace_event_integer(const struct trace_event *event, enum arg arg);
/* Returns an integer annotation, clamped to the range from 0 to MAX_DURATION_NS. */
int64_t trace_event_duration(const struct trace_event *event, enum arg arg);
/* Returns a real or an integer annotation, or 0 if it is missing. */
double trace_event_real(const struct trace_event *event, enum arg arg);
/* Returns a text annotation as trace_text() does, or NULL if it is missing. */
char *trace_event_text(const struct trace_event *event, enum arg arg);

/* Returns a copy in valid UTF-8 and of limited length, to be freed. NULL stays NULL. */
char *trace_text(const char *text);
