// SPDX-License-Identifier: Apache-2.0
/* The state of one import. */
#pragma once

#include "agent/analysis/import/import_options.h"
#include "agent/analysis/import/import_stream.h"
#include "hal/logs/values.h"

struct importer {
	const char *name;
	const struct import_options *options;
	struct rows *rows;
	struct layout layout;
	struct values values;
	struct import_stream stream;

	/* Times on the instrument's clock. Add `shift_ns` to get a time in the trace. */
	int64_t first_ns, last_ns, shift_ns, max_step_ns;
	/* The number of data rows so far, and the last row's line and watts for each rail. */
	uint64_t count, last_line;
	double *watts;
	/* The highest voltage so far, for each rail that has a voltage column. */
	double *max_volts;
	/* The length of the last row's last cell, and how many consecutive rows had that length. */
	size_t last_length, equal_lengths;
	uint64_t time_gaps, first_gap_line;
	/* A bad row may start a footer. These are its error and line, and the rows since. */
	char *footer_error;
	uint64_t footer_line, footer_rows;
};

/* Logs and frees `problem`, and returns -EINVAL. Returns 0 if it is NULL. */
static inline int importer_error(const struct importer *importer, const struct row *row,
				 char *problem)
{
	int error = problem ? rows_error(importer->rows, row->line, "%s", problem) : 0;

	free(problem);
	return error;
}
