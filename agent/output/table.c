// SPDX-License-Identifier: Apache-2.0
#include "agent/output/table.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

void table_add_cell(struct table *table, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);

	APPEND(table->cells, table->cell_count) = text_for_terminal(text);
}

void table_add_headings(struct table *table, const char *headings)
{
	AUTO_FREE char *copy = xstrdup(headings);

	for (char *rest = copy; rest;)
		table_add_cell(table, "%s", strsep(&rest, ","));
}

const char *amount_format(char buffer[NUMBER_TEXT_SIZE], double amount, const char *no_prefix,
			  const char *unit)
{
	/* A value that would round to 1.000 is treated as 1. */
	const double one = 0.99995;
	const char *prefix = no_prefix;
	double size = fabs(amount);

	if (!isfinite(amount))
		return "-";
	if (size > 0 && size < one) {
		prefix = size < one * 1e-3 ? "u" : "m";
		size *= size < one * 1e-3 ? 1e6 : 1e3;
	}

	int decimals = size > 1e-9 ? 3 - (int)floor(log10(size / one)) : 3;

	snprintf(buffer, NUMBER_TEXT_SIZE, "%.*f %s%s", decimals > 0 ? decimals : 0,
		 amount < 0 && size > 1e-9 ? -size : size, prefix, unit);
	return buffer;
}

void table_add_amount(struct table *table, double amount, const char *unit)
{
	/* A unit with no SI prefix gets a space in its place, to keep the column aligned. */
	table_add_cell(table, "%s", amount_format((char[NUMBER_TEXT_SIZE]){}, amount, " ", unit));
}

void table_print(struct table *table, FILE *out)
{
	size_t columns = strlen(table->alignment), pending_spaces = 0;
	AUTO_FREE size_t *widths = xcalloc(columns, sizeof(*widths));

	for (size_t i = 0; i < table->cell_count; i++)
		widths[i % columns] = MAX(widths[i % columns], text_width(table->cells[i]));
	for (size_t i = 0; i < table->cell_count; i++) {
		AUTO_FREE char *cell = table->cells[i];
		size_t column = i % columns, padding = widths[column] - text_width(cell);
		bool right = table->alignment[column] == 'r';

		/* Print spaces only before text, so that no line has trailing spaces. */
		pending_spaces += right ? padding : 0;
		if (*cell) {
			fprintf(out, "%*s%s", (int)pending_spaces, "", cell);
			pending_spaces = 0;
		}
		pending_spaces += 2 + (right ? 0 : padding);
		if (column == columns - 1) {
			fputc('\n', out);
			pending_spaces = 0;
		}
	}
	free(table->cells);
	*table = (struct table){ table->alignment };
}
