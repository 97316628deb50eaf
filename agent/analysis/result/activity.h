// SPDX-License-Identifier: Apache-2.0
/* Turns a trace's context switches and kernel counters into indicators. */
#pragma once

#include "agent/analysis/result/indicator.h"
#include "agent/analysis/result/slices.h"
#include "agent/analysis/stat/stat_data.h"

/*
 * Adds the indicators within `runs`, or within the whole trace if that is NULL. `notes` gets what
 * makes them incomplete. Logs any error.
 */
int activity_read(struct indicators *indicators, struct warnings *notes, struct trace_index *index,
		  const struct slices *runs);
/* Returns the "activity" of `stat --json`, or JSON null after logging an error. */
json_t *activity_of_runs_json(const struct stat_result *result);
