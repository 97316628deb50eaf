// SPDX-License-Identifier: Apache-2.0
/* The options of every command that reads meters. */
#pragma once

#include "agent/cli/common/command.h"
#include "agent/record/context.h"

/* For the commands that run another command. */
#define FLAG_PRIVATE_MARKS(value)                                                            \
	{                                                                                    \
		"marks", 0, "PATH", flag_store_text, value,                                  \
			"Receive marks on this socket (default: a private socket that only " \
			"COMMAND uses)"                                                      \
	}

#define FLAG_SYSTEM(value)                                                               \
	{                                                                                \
		"system", 0, NULL, flag_set_true, value,                                 \
			"Also record which processes ran, and the kernel's counters of " \
			"interrupts, idle states, frequencies, temperatures and devices" \
	}

struct meter_options {
	struct sources sources;
	const char *config_path;
	char *rails;
	double rate_hz;
	struct sampling sampling;
};

/* Parsing `meter_flags` fills `meter_options`. */
extern const struct flag_group meter_flags;
extern struct meter_options meter_options;

/*
 * Loads the configuration and finds the meters that the options choose. With `strict`, a
 * configuration rule that cannot be applied is an error instead of a warning.
 */
int meter_options_context(struct context *context, bool strict);
/* The same with `strict`, but also fails if there is no rail. Logs why if it returns false. */
bool meter_options_find_rails(struct context *context);
