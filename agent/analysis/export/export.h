// SPDX-License-Identifier: Apache-2.0
/* A trace's rails as tidy CSV, in time order: one row for each rail and sample. */
#pragma once

#include <stdio.h>

#include "proto/read/index.h"

struct export_options {
	/* 0 for the samples as they are. */
	int64_t period_ns;
	/* Patterns, or NULL for all. */
	const char *rails;
};

/* Logs any error but one in writing, which stays in `out`. */
int export_csv(struct trace_index *index, const struct export_options *options, FILE *out);
