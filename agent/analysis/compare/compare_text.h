// SPDX-License-Identifier: Apache-2.0
/* The tables and sentences of a comparison, for a terminal and for the HTML page. */
#pragma once

#include "agent/analysis/compare/change.h"
#include "agent/output/table.h"

enum {
	SECTION_DIFFERENCES,
	SECTION_RAILS,
	SECTION_REGIONS,
	SECTION_RANKED,
	SECTION_UNMATCHED,
	SECTION_COUNT,
};

/* A table, whose first row has the headings, and the sentences under it. Either may be empty. */
struct section {
	const char *title;
	struct table table;
	struct warnings notes;
};

/* A table of changes has at most `max_rows`. Free each section with section_done(). */
void comparison_describe(const struct comparison *comparison, size_t max_rows,
			 struct section sections[SECTION_COUNT]);
void section_done(struct section *section);
/* Returns "NAME, 10 runs" or "NAME, a trace of 5 s", which the caller frees. */
char *describe_result(const struct result *result);

void comparison_print(const struct comparison *comparison, FILE *out);
