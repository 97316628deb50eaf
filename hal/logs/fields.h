// SPDX-License-Identifier: Apache-2.0
/*
 * Turns lines of named fields, such as "power=5W", into the rows of a table. A row may take several
 * lines: it ends when it has every column, or when a name comes again.
 */
#pragma once

#include "base/warnings.h"
#include "hal/logs/formats.h"
#include "hal/logs/row.h"

struct fields;

struct fields *fields_new(const struct log_format *format, struct warnings *warnings);
void fields_free(struct fields *fields);

/*
 * Before fields_freeze_columns(), `take` must be NULL, and this only learns the names. A NULL line
 * is the end of the log. Returns false if the line has text, but no field.
 */
bool fields_add_line(struct fields *fields, const struct line *line, row_consumer *take,
		     void *context);
/* Makes a column of each name that recurs, and passes the header to `take` if there is any. */
void fields_freeze_columns(struct fields *fields, row_consumer *take, void *context);
