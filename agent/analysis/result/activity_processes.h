// SPDX-License-Identifier: Apache-2.0
/* Turns context switches into the CPU time and wake-ups of each process name. */
#pragma once

#include "agent/analysis/result/indicator.h"
#include "agent/analysis/result/slices.h"

/* With `runs` NULL, it covers all switches. Logs any error. */
int activity_read_processes(struct indicators *indicators, struct warnings *notes,
			    struct trace_index *index, const struct slices *runs);
