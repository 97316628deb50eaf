// SPDX-License-Identifier: Apache-2.0
/* What a session may ask for. It cannot be refused, so a bad option becomes a warning. */
#pragma once

#include "agent/record/context.h"
#include "agent/record/stream.h"

enum {
	SESSION_MAX_WARNINGS = 8
};

/* Zeroed, it asks for the defaults. */
struct session_options {
	double rate_hz;
	char *rails;
	char *warnings[SESSION_MAX_WARNINGS];
	size_t warning_count;
};

void session_options_done(struct session_options *options);

void session_options_set(struct session_options *options, const char *key, const char *value);
/* Takes lines of key=value. */
void session_options_parse(struct session_options *options, const char *text);
/* Lowers the rate to the daemon's cap, and warns of patterns that fit no rail. */
void session_options_check(struct session_options *options, const struct context *context);
/* Takes the message over. NULL adds nothing. */
void session_options_warn(struct session_options *options, char *message);
/* The rails and rates of its stream. `rate_hz` is the daemon's, from a flag, or 0. */
struct stream_setup session_options_setup(const struct session_options *options,
					  const struct context *context, double rate_hz);
