// SPDX-License-Identifier: Apache-2.0
/* One of railtrace's own events, read back from a trace. */
#pragma once

#include "proto/events.h"
#include "proto/packet.h"
#include "proto/track_event.pb-c.h"

/* Over a year, and short enough that a time plus a hundred of them cannot overflow. */
#define MAX_DURATION_NS (INT64_C(1) << 55)

struct trace_event {
	Pf__TrackEvent *message;
	/* EVENT_UNKNOWN for a mark. */
	enum event_id id;
	int64_t time_ns;
	uint32_t machine, sequence;
	/* A user's mark, as opposed to a note of the agent's. */
	bool is_mark;
};

enum event_kind {
	KIND_FOREIGN,
	KIND_AGENT,
	KIND_MARK,
	/* Volts or amps. */
	KIND_COUNTER,
};

/* Counters and others' events may be millions, and this tells without unpacking them. */
enum event_kind trace_event_kind(const struct packet *packet);
/* Gives false, with nothing to release, if the packet holds no note or mark. */
bool trace_event_open(struct trace_event *event, const struct packet *packet);
/* Moves its time, and the times in its annotations, to another clock. */
void trace_event_shift(struct trace_event *event, int64_t offset_ns);
void trace_event_done(struct trace_event *event);

/* NULL if there is none of that name. */
Pf__DebugAnnotation *trace_event_find(const struct trace_event *event, enum arg arg);
/* Takes a signed, unsigned or boolean value. 0 if there is none. */
int64_t trace_event_integer(const struct trace_event *event, enum arg arg);
/* The same, but within 0 and MAX_DURATION_NS. */
int64_t trace_event_duration(const struct trace_event *event, enum arg arg);
/* Takes an integer too. 0 if there is none. */
double trace_event_real(const struct trace_event *event, enum arg arg);
/* As trace_text(). */
char *trace_event_text(const struct trace_event *event, enum arg arg);

/* Text from a trace as valid UTF-8 of a sane length, for the caller to free. NULL stays NULL. */
char *trace_text(const char *text);
