// SPDX-License-Identifier: Apache-2.0
/* Runs the command of `railtrace stat` repeatedly, and marks each run as a region in a trace. */
#pragma once

#include "agent/record/run/measurement.h"
#include "proto/read/index.h"

struct stat_plan {
	/* With no path, the trace goes to a temporary file. */
	struct measurement_setup setup;
	/* A shell command to run before each run, or NULL. */
	char *prepare;
	int64_t runs, warmups, idle_ns;
	bool show_output;
};

struct stat_recording {
	/* NULL if the trace could not be read back. */
	struct trace_index *trace;
	/* The region ids of the successful runs, and of the parts of the idle time. */
	uint64_t *ids, *idle_ids;
	size_t count, idle_count;
};

/* Returns the exit status. */
typedef int stat_result_printer(const struct stat_recording *recording);

/*
 * Does the runs, and calls `show_result` unless one failed or none ended. Returns the exit status.
 */
int stat_runs_record(const struct stat_plan *plan, struct context *context,
		     stat_result_printer *show_result);
