// SPDX-License-Identifier: Apache-2.0
/* Writes a trace as CSV in time order, with one row for each sample of each rail. */
#pragma once

#include <stdio.h>

#include "proto/read/index.h"

struct export_options {
	/* Resample at this period. 0 keeps the original samples. */
	int64_t period_ns;
	/* The patterns of --rails, or NULL for all rails. */
	const char *rails;
};

/* Logs any error except write errors, which the caller checks with ferror(out). */
int export_csv(struct trace_index *index, const struct export_options *options, FILE *out);
