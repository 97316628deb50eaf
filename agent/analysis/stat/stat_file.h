// SPDX-License-Identifier: Apache-2.0
/* A result of `stat --json`, read back. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "agent/analysis/stat/statistics.h"

/* A mean that the file lacks is NAN. */
struct stat_file_rail {
	const char *name;
	struct mean joules;
	bool in_total, reverse, frozen;
	/* The runs were too short for its meter, or even for an interval. */
	bool too_short, lacks_interval;
	/* How long they should have been, or NAN. */
	double shortest_run_s;
};

struct stat_file {
	const char *name;
	json_t *root;
	json_int_t runs;
	bool simulated, less_idle;
	size_t warning_count;
	struct mean seconds;
	/* It has no name if there is none. */
	struct stat_file_rail total;
	bool total_is_partial;
	struct stat_file_rail *rails;
	size_t rail_count;
};

/* `name` must outlive it. Logs why if it gives NULL. */
struct stat_file *stat_file_read(FILE *in, const char *name);
void stat_file_free(struct stat_file *file);
/* NULL if it has none of that name. */
const struct stat_file_rail *stat_file_find(const struct stat_file *file, const char *name);
