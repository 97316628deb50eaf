// SPDX-License-Identifier: Apache-2.0
/* The parsed configuration file. NULL or 0 means that a key was not given. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/config/meter_rule.h"
#include "agent/config/value.h"
#include "agent/energy/rail_spec.h"

/* One [rail PATTERN] section. */
struct rail_rule {
	char *pattern;
	int line, name_line, parent_line;
	char *name, *subsystem, *parent;
	double rate_hz, gain, max_power_w, shunt_ohms;
	struct tuning tuning;
	bool bidirectional;
	int shunt_line, averaging_line, conversion_line, bidirectional_line;
	/* NAN if not given, since an offset of 0 can override an earlier rule. */
	double offset_w;
	/* A board file covers all variants of the board, so it is no error if this cannot apply. */
	bool from_board;
};

/* One [pair NAME] section. */
struct pair_rule {
	char *name, *current;
	struct voltage_choice voltage;
	int line, current_line, voltage_line;
	/* Its channels were found earlier. If they go missing, the device was unplugged. */
	bool was_found;
};

/* One [trigger NAME] section. */
struct trigger_rule {
	char *name, *rails;
	int line;
	double above_w, rate_hz;
	int64_t duration_ns, cooldown_ns;
};

struct flight_config {
	int64_t size, write_budget, keep_snapshots;
	double rate_hz;
	char *rails, *file, *snapshot_dir;
};

struct metrics_config {
	char *file;
	int64_t period_ns;
	double rate_hz;
};

/* How meters are read. Command-line flags can set these too. */
struct sampling {
	bool buffers, jitter, volts_amps, realtime;
	/* ANY_CPU, or the only one that the program may run on. */
	int cpu;
};

#define ANY_CPU (-1)
#define DEFAULT_SAMPLING                        \
	{                                       \
		.buffers = true, .cpu = ANY_CPU \
	}

struct config {
	char *path;
	struct sampling sampling;
	double rate_hz;
	char *rails;

	char *socket;
	double max_rate_hz;
	bool android_power;

	struct rail_rule *rules;
	size_t rule_count;
	/* The [meter NAME] sections, and the line of each heading. */
	struct named_meter *meters;
	int meter_lines[MAX_NAMED_METERS];
	size_t meter_count;
	bool local;
	struct pair_rule *pairs;
	size_t pair_count;
	/* Why the last search for meters could not build one of the pairs, or NULL. */
	char *pair_problem;
	struct trigger_rule *triggers;
	size_t trigger_count;
	struct flight_config flight;
	struct metrics_config metrics;

	bool use_board;
	/* The name of the board file that was applied. */
	const char *board;
	/* Only in a board file: globs for the device tree's "compatible" strings. */
	char *compatible;
};

/*
 * A NULL path means the system's file, if it exists. If the file is bad, returns NULL and sets
 * `problem` to a message that the caller frees.
 */
struct config *config_load(const char *path, char **problem);
struct config *config_from_text(const char *name, const char *text, char **problem);
void config_free(struct config *config);
void trigger_rule_done(struct trigger_rule *rule);
