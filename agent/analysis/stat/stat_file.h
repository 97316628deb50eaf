// SPDX-License-Identifier: Apache-2.0
/* Reads a file written by `stat --json`. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "agent/analysis/stat/statistics.h"

/* A mean that is missing from the file is NAN. */
struct stat_file_rail {
	const char *name;
	struct mean joules;
	bool in_total, reverse, frozen;
	/* The runs were too short for a reliable value, or even for a confidence interval. */
	bool too_short, no_confidence_interval;
	/* How long the runs should have been, or NAN. */
	double shortest_run_s;
};

struct stat_file {
	const char *name;
	json_t *root;
	json_int_t runs;
	bool simulated, idle_subtracted;
	size_t warning_count;
	struct mean seconds;
	/* Its `name` is NULL if the file has no total. */
	struct stat_file_rail total;
	bool total_is_partial;
	struct stat_file_rail *rails;
	size_t rail_count;
};

/* `name` must outlive the result. On failure, logs the error and returns NULL. */
struct stat_file *stat_file_read(FILE *in, const char *name);
void stat_file_free(struct stat_file *file);
/* Returns NULL if the file has no rail of that name. */
const struct stat_file_rail *stat_file_find_rail(const struct stat_file *file, const char *name);
