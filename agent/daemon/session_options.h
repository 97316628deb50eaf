// SPDX-License-Identifier: Apache-2.0
/* The options of a session. Perfetto sessions cannot be refused, so errors become warnings. */
#pragma once

#include "agent/record/context.h"
#include "agent/record/stream.h"

#define SESSION_MAX_WARNINGS 8

/* A zeroed struct selects the defaults. */
struct session_options {
	double rate_hz;
	char *rails;
	struct warnings warnings;
};

void session_options_done(struct session_options *options);

void session_options_set(struct session_options *options, const char *key, const char *value);
/* Parses lines of key=value. */
void session_options_parse(struct session_options *options, const char *text);
/* Limits the rate to the daemon's max_rate, and warns about patterns that match no rail. */
void session_options_check(struct session_options *options, const struct context *context);
/* Adds a warning, and takes ownership of the message. NULL adds nothing. */
void session_options_warn(struct session_options *options, char *message);
/* Returns the rails and rates for the stream. `rate_hz` is the daemon's --rate, or 0. */
struct stream_setup session_options_to_stream_setup(const struct session_options *options,
						    const struct context *context, double rate_hz);
