// SPDX-License-Identifier: Apache-2.0
/* Tells a summary below a file's data from a damaged row within it. */
#pragma once

#include "hal/logs/layout/layout.h"

struct footer {
	/* The error and line of the bad row that started it, and the rows since. The owner frees
	 * it. */
	char *error;
	uint64_t line, row_count;
	/* How many more of its rows may look like data. */
	unsigned summary_rows;
};

/* `problem` is why the row is no data, or NULL. If this is no footer, sets the layout's error. */
void footer_add_row(struct footer *footer, struct layout *layout, const struct row *row,
		    const char *problem, bool continues_times);
void footer_add_warning(const struct footer *footer, struct warnings *warnings);
