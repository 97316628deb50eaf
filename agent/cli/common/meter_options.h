// SPDX-License-Identifier: Apache-2.0
/* The flags of every command that reads meters. */
#pragma once

#include <argp.h>

#include "agent/config/value.h"
#include "agent/record/context.h"

struct meter_options {
	struct sources sources;
	const char *config_path;
	char *rails;
	double rate_hz;
	struct sampling sampling;
	bool local;
};

/* For a command's `children`. */
extern const struct argp_child meter_options_children[];

/* They last until the program ends. */
const struct meter_options *meter_options(void);
/* Overrules --sysfs. The text must outlive the context. */
void meter_options_use_sysfs(const char *root);

/* Ends the program with a message if the flag's value is bad. */
void option_parse(struct argp_state *state, const char *flag, value_parser *parse, const char *text,
		  void *value);
/* context_load() by the flags. `strict` refuses rules that cannot be applied, instead of warning.
 */
int meter_options_context(struct context *context, bool strict);
/* The same, strictly, for a command that is useless with no rail. Logs why if it gives false. */
bool meter_options_find_rails(struct context *context);
