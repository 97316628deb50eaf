// SPDX-License-Identifier: Apache-2.0
/* The energy of each rail and region in one trace, with error bounds and warnings. */
#pragma once

#include <jansson.h>

#include "agent/analysis/report/report_data.h"

struct report_options {
	/* The span to report, counted from the trace's first sample. 0 means no limit. */
	int64_t from_ns, to_ns;
	/* The patterns of --rails, or NULL for all rails. */
	const char *rails;
};

/* The index must outlive the report. On failure, logs the error and returns NULL. */
struct report *report_new(struct trace_index *index, const struct report_options *options);
void report_free(struct report *report);

/*
 * docs/reference/reports.md lists the keys. The lists that can be long are empty: "regions",
 * "names", "sets" and "marks". The caller owns the result.
 */
json_t *report_json(const struct report *report);
/* Prints that object, which may have gained keys, and fills in the long lists one row at a time. */
void report_print_json(const struct report *report, const json_t *json, FILE *out);
json_t *report_instant_json(const struct trace_mark *mark);
void report_print(const struct report *report, FILE *out);
