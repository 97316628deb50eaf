// SPDX-License-Identifier: Apache-2.0
/* The configuration file. Throughout, NULL or 0 means that a key was not given. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One [rail PATTERN] section. */
struct rail_rule {
	char *pattern;
	int line, name_line, parent_line;
	char *name, *subsystem, *parent;
	double rate_hz, gain, max_power_w;
	/* NAN if not given, since 0 may undo an earlier rule. */
	double offset_w;
};

struct config {
	char *path;
	double rate_hz;
	char *rails;

	char *socket;
	double max_rate_hz;
	bool android_power;

	struct rail_rule *rules;
	size_t rule_count;
};

/*
 * A NULL path means the system's file, if there is one. Gives NULL and a message for the caller to
 * free if the file is bad.
 */
struct config *config_load(const char *path, char **problem);
void config_free(struct config *config);
