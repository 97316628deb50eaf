// SPDX-License-Identifier: Apache-2.0
/* Runs the command of `stat` again and again, and marks each run in the trace. */
#pragma once

#include "agent/analysis/stat/stat.h"
#include "agent/cli/common/measurement.h"

struct stat_plan {
	char **command;
	/* For the shell, or NULL. */
	char *prepare;
	int64_t runs, warmups, idle_ns;
	bool show_output;
};

/*
 * Fills `runs` with those that succeeded; the caller frees its arrays. Gives 0, even if a signal
 * cut it short, or the status to exit with, having logged why.
 */
int stat_runs_do(const struct stat_plan *plan, struct measurement *measurement,
		 struct stat_runs *runs);
