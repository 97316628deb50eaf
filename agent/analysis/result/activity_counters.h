// SPDX-License-Identifier: Apache-2.0
/* Turns the kernel's counters into indicators. */
#pragma once

#include "agent/analysis/result/indicator.h"
#include "agent/analysis/result/slices.h"

/* With `runs` NULL, it covers all readings. Logs any error. */
int activity_read_counters(struct indicators *indicators, struct trace_index *index,
			   const struct slices *runs);
