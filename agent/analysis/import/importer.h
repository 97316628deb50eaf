// SPDX-License-Identifier: Apache-2.0
/* What the parts of an import share. Those that give an error have logged it. */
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

	/* On the instrument's clock. `shift_ns` makes a trace's time of one. */
	int64_t first_ns, last_ns, shift_ns, max_step_ns;
	/* The rows of data so far, and the last one's line and watts. */
	uint64_t count, last_line;
	double *watts;
	/* For each rail that has a column of them. */
	double *greatest_volts;
	/* How long the last row's last cell was, and how many rows running had one that long. */
	size_t last_length, equal_lengths;
	uint64_t holes, first_hole_line;
	/* What is wrong with a row that may be the first of a footer, and how many have come. */
	char *doubt;
	uint64_t doubt_line, doubted_rows;
};

/* Takes the problem over. */
static inline int importer_refuse(const struct importer *importer, const struct row *row,
				  char *problem)
{
	int error = problem ? rows_refuse(importer->rows, row->line, "%s", problem) : 0;

	free(problem);
	return error;
}
