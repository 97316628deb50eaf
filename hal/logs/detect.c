// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/detect.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "hal/logs/labels.h"
#include "hal/logs/pairing.h"

#define MAX_HEADINGS_LISTED 12
/* The most comment lines that may lie between the header and the data. */
#define MAX_COMMENTS_BETWEEN 8

static bool has_value(const struct row *row)
{
	FOR_EACH(cell, row->cells, row->count)
		if (cell_is_value(*cell) ||
		    (**cell && (cell_is_missing(*cell) || cell_is_overload(*cell))))
			return true;
	return false;
}

/* A row of units may include unknown units, but no number and no name of a quantity. */
static bool is_units_row(const struct row *row, const struct row *above)
{
	bool has_unit = false;

	for (size_t i = 0; i < row->count; i++) {
		const char *cell = row->cells[i];
		struct heading heading = heading_parse(cell, "");
		bool is_unit = heading_unit(cell).quantity, is_name = heading.quantity && !is_unit;

		heading_done(&heading);
		if (is_name || cell_is_value(cell) || (is_unit && !*row_cell(above, i)))
			return false;
		has_unit |= is_unit;
	}
	return has_unit;
}

static void read_headings(struct layout *layout, const struct row *units)
{
	const struct row *sized = layout->header ?: layout->first;

	layout->column_count = sized->count;
	/* Ignore the empty column that a delimiter at the end of each line would make. */
	while (layout->header && layout->column_count > 1 &&
	       !*sized->cells[layout->column_count - 1])
		layout->column_count--;
	layout->columns = xcalloc(layout->column_count, sizeof(*layout->columns));
	for (size_t i = 0; i < layout->column_count; i++) {
		struct column *column = &layout->columns[i];
		struct number number;

		column->index = i;
		column->heading = heading_parse(row_cell(layout->header, i), row_cell(units, i));
		column->has_own_unit = column->heading.unit.quantity;
		column->label = *column->heading.text ? xasprintf("'%.60s'", column->heading.text)
						      : xasprintf("column %zu", i + 1);
		if (!column->heading.quantity &&
		    number_parse(row_cell(layout->first, i), &(struct notation){}, &number) !=
			    NUMBER_INVALID)
			column->heading.quantity = number.unit.quantity;
	}
}

static struct column *column_headed(const struct layout *layout, const char *text)
{
	FOR_EACH(column, layout->columns, layout->column_count)
		if (strcasecmp(column->heading.text, text) == 0)
			return column;
	return NULL;
}

/* Finds a column by heading or number. Returns NULL unless exactly one matches. */
static struct column *column_named(const struct layout *layout, const char *text)
{
	struct column *found = NULL;
	size_t count = 0;
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	for (int whole = 1; whole >= 0 && !count && *text; whole--) {
		FOR_EACH(column, layout->columns, layout->column_count) {
			if (strcasecmp(whole ? column->heading.text : column->heading.title,
				       text) != 0)
				continue;
			found = column;
			count++;
		}
	}
	if (!count && !*end && number >= 1 && number <= layout->column_count)
		return &layout->columns[number - 1];
	return count == 1 ? found : NULL;
}

static struct choice resolve_choice(const struct layout *layout, const struct named_column *named)
{
	struct choice choice = { named->quantity, column_named(layout, named->text) };
	const char *colon = strrchr(named->text, ':');

	if (!choice.column && colon && (choice.unit = unit_parse(colon + 1)).quantity) {
		AUTO_FREE char *name = xasprintf("%.*s", (int)(colon - named->text), named->text);

		choice.column = column_named(layout, name);
	}
	return choice;
}

static void find_time(struct layout *layout, const struct log_options *options)
{
	const struct column *date = NULL;

	FOR_EACH(named, options->columns, options->column_count)
		if (named->quantity == QUANTITY_TIME)
			layout->time = resolve_choice(layout, named).column;
	FOR_EACH(column, layout->columns, layout->column_count) {
		const char *cell = row_cell(layout->first, column->index);
		const struct heading *heading = &column->heading;
		bool has_clock = strchr(cell, ':') && cell_is_value(cell);

		if (heading->mentions_date && !has_clock && !heading->unit.quantity)
			date = date ?: column;
		else if (heading->quantity == QUANTITY_TIME ? !heading->is_auxiliary : has_clock)
			layout->time = layout->time ?: column;
	}
	if (layout->time && date != layout->time &&
	    date_parse(row_cell(layout->first, layout->time->index), &(struct calendar){},
		       &(int64_t){ 0 }) == DATE_TIME_OF_DAY)
		layout->date = date;
}

static bool is_export(struct layout *layout)
{
	struct export_columns columns = {
		column_headed(layout, "rail"),	    column_headed(layout, "subsystem"),
		column_headed(layout, "energy_j"),  column_headed(layout, "gap"),
		column_headed(layout, "simulated"),
	};

	if (columns.rail && columns.subsystem && columns.energy && columns.gap && columns.simulated)
		layout->exported = columns;
	return layout->exported.rail;
}

/* Whether `layout->first` looks like data for these headings, rather than another title line. */
static bool is_plausible(struct layout *layout, const struct log_options *options)
{
	bool has_reading = false, has_number = false;
	AUTO_FREE bool *is_named = xcalloc(layout->column_count, sizeof(*is_named));

	FOR_EACH(named, options->columns, options->column_count) {
		const struct column *column = resolve_choice(layout, named).column;

		if (!column)
			return false;
		is_named[column->index] = named->quantity != QUANTITY_TIME;
	}
	find_time(layout, options);
	FOR_EACH(column, layout->columns, layout->column_count) {
		const char *cell = row_cell(layout->first, column->index);

		if (!is_named[column->index] && column->heading.quantity < QUANTITY_POWER)
			continue;
		has_reading = true;
		has_number |= cell_is_value(cell) || cell_is_overload(cell) ||
			      (*cell && cell_is_missing(cell));
	}
	return has_reading &&
	       (layout->time ? cell_is_value(row_cell(layout->first, layout->time->index))
			     : has_number);
}

/* `above` is the header, or a row of units under it, or NULL. */
static void try_header(struct layout *layout, const struct row *head, const struct row *above,
		       const struct row *first)
{
	bool has_units = above && above > head && is_units_row(above, above - 1);

	layout_done(layout);
	layout->first = first;
	layout->header = has_units ? above - 1 : above;
	read_headings(layout, has_units ? above : NULL);
}

static bool starts_data(struct layout *layout, const struct row *head, const struct row *first,
			const struct log_options *options)
{
	for (const struct row *above = first; above-- > head;) {
		/* Never use a row of data as the header, even if that row was rejected as data. */
		if (has_value(above) && above->count == first->count && above - 1 >= head &&
		    has_value(above - 1) && cell_is_value(above->cells[0]))
			break;
		try_header(layout, head, above, first);
		if (layout->column_count + 1 >= MIN(first->count, 3) &&
		    is_plausible(layout, options))
			return true;
		if (above == head || !row_is_comment(above) || first - above > MAX_COMMENTS_BETWEEN)
			break;
	}
	try_header(layout, head, NULL, first);
	return is_plausible(layout, options);
}

static char *list_headings(const struct layout *layout)
{
	char *list = NULL;

	FOR_EACH(column, layout->columns, MIN(layout->column_count, MAX_HEADINGS_LISTED))
		text_append(&list, ", ", "%s", column->label);
	return list;
}

/* Logs why no layout was found, assuming that the header is above the last block of numbers. */
static int log_why_no_layout(struct layout *layout, const struct rows *rows,
			     const struct log_options *options)
{
	size_t count;
	const struct row *head = rows_head(rows, &count), *first = NULL;

	FOR_EACH(row, head, count)
		if (has_value(row) &&
		    (row == head || !has_value(row - 1) || (row - 1)->count != row->count))
			first = row;
	if (!first)
		return rows_error(rows, count ? head->line : 1,
				  "there is no row of numbers%s; name an instrument's CSV file",
				  count ? " (for a rare delimiter, use --delimiter)" : "");
	try_header(layout, head, first > head ? first - 1 : NULL, first);

	AUTO_FREE char *list = list_headings(layout);
	uint64_t line = (layout->header ?: first)->line;

	FOR_EACH(named, options->columns, options->column_count)
		if (!resolve_choice(layout, named).column)
			return rows_error(
				rows, line,
				"--%s '%s' matches no column, or several; give one of %s, or "
				"a number from 1 to %zu",
				quantity_name(named->quantity), named->text, list,
				layout->column_count);
	find_time(layout, options);
	if (layout->time && !cell_is_value(row_cell(first, layout->time->index)))
		return rows_error(rows, first->line,
				  "'%.60s' in %s is not a time; write a number, or a date such as "
				  "2024-03-01 12:00:00",
				  row_cell(first, layout->time->index), layout->time->label);
	return rows_error(rows, line,
			  "none of %s is known to be power or current; name the columns, as in "
			  "--time 1:s --power 2:mW, or --current 2:A --voltage 3:V",
			  list);
}

/* Warns if a skipped row above the data looks like data itself. */
static void warn_of_skipped(const struct layout *layout, const struct row *head)
{
	for (const struct row *row = head; row < layout->first; row++) {
		if (row->count == layout->first->count && cell_is_value(row->cells[0])) {
			log_warning("line %ju has numbers, but is treated as a title; the data "
				    "starts at line %ju",
				    (uintmax_t)row->line, (uintmax_t)layout->first->line);
			return;
		}
	}
}

static int choose_rows(struct layout *layout, const struct rows *rows,
		       const struct log_options *options)
{
	AUTO_FREE char *list = list_headings(layout);

	layout->key = column_named(layout, options->key_column);
	layout->key_value = options->key_value;
	if (!layout->key)
		return rows_error(rows, layout->first->line,
				  "--rows '%s' matches no column, or several; give one of %s",
				  options->key_column, list);
	for (const struct row *row = layout->first; row < layout->head_end; row++) {
		if (!row_is_comment(row) && layout_selects_row(layout, row)) {
			layout->first = row;
			return 0;
		}
	}
	return rows_error(
		rows, layout->first->line,
		"none of the first rows has '%s' in %s; give --rows a value such as '%.60s'",
		layout->key_value, layout->key->label, row_cell(layout->first, layout->key->index));
}

int detect_layout(struct layout *layout, const struct rows *rows, const struct log_options *options)
{
	size_t count;
	const struct row *head = rows_head(rows, &count);

	*layout = (struct layout){};
	FOR_EACH(first, head, count) {
		if (row_is_comment(first) || !has_value(first) ||
		    !starts_data(layout, head, first, options))
			continue;
		layout->head_end = head + count;
		warn_of_skipped(layout, head);
		if (options->key_column && choose_rows(layout, rows, options))
			return -EINVAL;
		FOR_EACH(column, layout->columns, layout->column_count)
			if (cell_is_value(row_cell(layout->first, column->index)))
				layout->min_cells = column->index + 1;
		if (!options->column_count && layout->time && is_export(layout))
			return 0;

		AUTO_FREE struct choice *choices = xcalloc(options->column_count, sizeof(*choices));

		for (size_t i = 0; i < options->column_count; i++)
			choices[i] = resolve_choice(layout, &options->columns[i]);
		return pair_columns(layout, choices, rows, options) ?: labels_find(layout, rows);
	}
	return log_why_no_layout(layout, rows, options);
}
