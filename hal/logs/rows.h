// SPDX-License-Identifier: Apache-2.0
/* Turns a log's lines into rows: those of a CSV table, or those of a format's fields. */
#pragma once

#include "base/warnings.h"
#include "hal/logs/formats.h"
#include "hal/logs/row.h"

struct rows;

/* Splits the first lines, for rows_head(). If `delimiter` is 0, it is detected from them. */
struct rows *rows_new(const struct log_format *format, char delimiter, bool is_live,
		      const struct line *lines, size_t count, struct warnings *warnings);
void rows_free(struct rows *rows);

/* If the format supplies the header, that is the first row. */
const struct row *rows_head(const struct rows *rows, size_t *count);
/* Returns 0 for fields. */
char rows_delimiter(const struct rows *rows);
/* Returns how many lines the format found no field in, or ignores. */
uint64_t rows_unused_lines(const struct rows *rows);
/* Returns NULL, or why no more rows will come, and the line that is at fault. */
const char *rows_error(const struct rows *rows, uint64_t *line);

/* Later rows go to `take`, and no longer to the head. */
void rows_set_consumer(struct rows *rows, row_consumer *take, void *context);
/* A NULL line is the end of the log. */
void rows_add_line(struct rows *rows, const struct line *line);

bool row_is_comment(const struct row *row);
/* Whether any cell is a number, a time, or a word for a missing one. */
bool row_has_value(const struct row *row);
