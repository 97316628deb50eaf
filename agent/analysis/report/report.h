// SPDX-License-Identifier: Apache-2.0
/* The answer to "how many joules, on which rail, and can I trust it?" for one trace. */
#pragma once

#include <jansson.h>

#include "agent/analysis/report/report_data.h"

struct report_options {
	/* Since the trace's first sample. 0 is its start, and its end. */
	int64_t from_ns, to_ns;
	/* Patterns, or NULL for all. */
	const char *rails;
};

/* The index must outlive it. Logs why if it gives NULL. */
struct report *report_new(struct trace_index *index, const struct report_options *options);
void report_free(struct report *report);

/* docs/reference/reports.md lists the keys. The caller owns it. */
json_t *report_json(const struct report *report);
void report_print(const struct report *report, FILE *out);
