// SPDX-License-Identifier: Apache-2.0
#include "proto/events.h"

#include "base/text.h"

#define EVENT_ROW(id, name) name,
#define ARG_ROW(id, ...) { __VA_ARGS__ },

const char *const event_names[EVENT_UNKNOWN + 1] = { EVENTS(EVENT_ROW) };
const struct arg_info arg_table[ARG_UNKNOWN + 1] = { ARGS(ARG_ROW) };

enum event_id event_from_name(const char *name)
{
	enum event_id id = 0;

	while (id < EVENT_UNKNOWN && !text_equal(event_names[id], name))
		id++;
	return id;
}

enum arg arg_from_name(const char *name)
{
	enum arg arg = 0;

	while (arg < ARG_UNKNOWN && !text_equal(arg_table[arg].name, name))
		arg++;
	return arg;
}
