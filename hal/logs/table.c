// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "hal/logs/choices.h"
#include "hal/logs/detect.h"
#include "hal/logs/labels.h"
#include "hal/logs/pairing.h"

#define MAX_COLUMNS 8192
#define MAX_FOOTER_ROWS 1000
#define MAX_SUMMARY_ROWS 32
#define MAX_WARNINGS 40
/* After this many numbers of one length, a shorter one at the very end is taken to be cut. */
#define FIXED_WIDTH_ROWS 8

static bool fail_at(struct table *table, uint64_t line, char *problem)
{
	if (problem)
		layout_fail(&table->layout, &(struct row){ line }, "%s", problem);
	free(problem);
	return !table->layout.error;
}

static bool check_rows(struct table *table)
{
	uint64_t line;
	const char *error = rows_error(table->rows, &line);

	return fail_at(table, line, table->layout.error ? NULL : xstrdup(error));
}

static struct log_options merged_options(struct log_options options,
					 const struct log_options *format)
{
	options.delimiter = (char)(options.delimiter ?: format->delimiter);
	options.decimal_mark = (char)(options.decimal_mark ?: format->decimal_mark);

	options.shunt_ohms = options.shunt_ohms ?: format->shunt_ohms;
	options.averages |= format->averages;
	if (!options.volts && !log_options_name(&options, ROLE_VOLTAGE, ROLE_VOLTAGE))
		options.volts = format->volts;
	if (!options.rate_hz && !log_options_name(&options, ROLE_TIME, ROLE_TIME))
		options.rate_hz = format->rate_hz;
	return options;
}

static bool is_export(struct layout *layout)
{
	struct export_columns columns = {
		layout_column(layout, "rail"),	    layout_column(layout, "subsystem"),
		layout_column(layout, "energy_j"),  layout_column(layout, "gap"),
		layout_column(layout, "simulated"),
	};

	if (columns.rail && columns.subsystem && columns.energy && columns.gap && columns.simulated)
		layout->exported = columns;
	return layout->exported.rail;
}

static bool find_layout(struct table *table, const struct log_handler *handler)
{
	struct layout *layout = &table->layout;

	table->has_data = check_rows(table) && detect_header_and_columns(layout);
	if (table->has_data && layout->column_count > MAX_COLUMNS)
		return layout_fail(layout, NULL, "there are more than 8,192 columns; remove some");
	if (!table->has_data || !choices_apply(layout))
		return false;
	FOR_EACH(column, layout->columns, rows_delimiter(table->rows) ? layout->column_count : 0)
		if (cell_is_value(row_cell(layout->first, column->index)))
			layout->min_cells = column->index + 1;
	labels_find_units(layout);
	if (!handler->exported_row || log_options_name(layout->options, ROLE_TIME, ROLE_VOLTAGE) ||
	    !is_export(layout)) {
		labels_find_rail_name_column(layout);
		if (!pair_columns(layout))
			return false;
	}
	values_start(&table->values, layout);
	if (!times_start(&table->times, layout, &table->values))
		return false;
	if (!layout->exported.rail)
		labels_check(layout);
	return true;
}

/* Whether the row has one cell too many, because its only number has a bare decimal comma. */
static bool has_split_number(const struct table *table, const struct row *row)
{
	size_t numbers = 0;

	if (rows_delimiter(table->rows) != ',' || row->count != table->layout.column_count + 1)
		return false;
	FOR_EACH(cell, row->cells, row->count)
		numbers += cell_is_number(*cell, &(struct number){});
	return numbers == 2 && isdigit((unsigned char)*row->cells[row->count - 1]) &&
	       cell_is_number(row->cells[row->count - 2], &(struct number){});
}

/* With a cell too many or too few, the others may have shifted into the wrong columns. */
static char *check_width(const struct table *table, const struct row *row)
{
	const struct layout *layout = &table->layout;
	size_t needed = layout->exported.rail ? layout->column_count : layout->min_cells,
	       width = row->count;

	FOR_EACH(rail, layout->rails, layout->rail_count)
		needed = MAX(needed,
			     MAX(rail->reading->index, rail->voltage ? rail->voltage->index : 0) +
				     1);
	while (width > layout->column_count && !*row->cells[width - 1])
		width--;
	if (width >= needed && (width <= layout->column_count || layout->format->header))
		return NULL;
	return xasprintf(
		"the row has %zu cell%s, but the %s has %zu; %s", width, plural(width),
		layout->header ? "header" : "first", layout->column_count,
		has_split_number(table, row)
			? "if its last comma is a decimal one, add --decimal comma"
		: width > needed && rows_delimiter(table->rows) == ','
			? "if the commas are decimal ones, save it with semicolons between "
			  "the cells and use --delimiter ';'"
			: "correct it, or remove it");
}

struct table *table_new(const struct log_format *format, const struct log_options *options,
			const struct line *lines, size_t count, bool is_whole,
			const struct log_handler *handler, void *context)
{
	struct table *table = xcalloc(1, sizeof(*table));
	struct layout *layout = &table->layout;

	table->options = merged_options(*options, &format->options);
	*layout = (struct layout){ format, &table->options, .warnings.limit = MAX_WARNINGS };
	layout->rows = table->rows = rows_new(format, table->options.delimiter, options->is_live,
					      lines, count, &layout->warnings);
	if (is_whole)
		rows_add_line(table->rows, NULL);
	if (!find_layout(table, handler))
		return table;
	table->readings = readings_new(layout, &table->times, &table->info, handler, context);
	if (!has_split_number(table, layout->first))
		fail_at(table, layout->first->line,
			check_width(table, layout->first)
				?: readings_check_first_row(table->readings));
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	readings_free(table->readings);
	values_done(&table->values);
	layout_done(&table->layout);
	rows_free(table->rows);
	free(table->footer_error);
	free(table);
}

/* Only the rails' cells are compared, since a header may have a time of its own. */
static bool repeats_heading(const struct layout *layout, const struct row *row)
{
	for (const struct row *heading = layout->header;
	     heading && heading < MIN(layout->header + 2, layout->first); heading++) {
		const struct column *exported = layout->exported.energy;
		bool is_same = !exported ||
			       text_equal(row_cell(row, exported->index), exported->heading.text);

		FOR_EACH(rail, layout->rails, layout->rail_count) {
			const char *cell = row_cell(row, rail->reading->index);

			is_same = is_same &&
				  text_equal(cell, row_cell(heading, rail->reading->index)) &&
				  !cell_is_missing(cell) &&
				  (!cell_is_value(cell) ||
				   (!cell_is_value(row->cells[0]) &&
				    text_equal(row->cells[0], heading->cells[0])));
		}
		FOR_EACH(column, layout->columns, is_same ? layout->column_count : 0)
			if (column->has_own_unit && layout_uses_column(layout, column))
				is_same &= text_equal(row_cell(row, column->index),
						      row_cell(heading, column->index));
		if (is_same)
			return true;
	}
	return false;
}

/* A second header may have other units, even if it is written as a comment. */
static bool is_new_heading(const struct layout *layout, const struct row *row)
{
	bool is_new = false;

	if (!rows_delimiter(layout->rows) || row->count != layout->column_count ||
	    cell_is_value(row->cells[0]))
		return false;
	FOR_EACH(column, layout->columns, layout->column_count) {
		if (!column->has_own_unit || cell_is_value(row->cells[column->index]))
			continue;

		struct heading heading = heading_parse(row->cells[column->index], "");

		is_new |= heading.unit.quantity &&
			  text_equal(heading.title, column->heading.title) &&
			  memcmp(&heading.unit, &column->heading.unit, sizeof(heading.unit)) != 0;
		heading_done(&heading);
	}
	return is_new;
}

/*
 * Detects a truncated file. Complete files often lack the final newline too, so only a last number
 * that is shorter than the previous one is suspect.
 */
static char *check_ending(struct table *table, const struct row *row)
{
	struct layout *layout = &table->layout;
	const char *cell = row->cells[row->count - 1];
	size_t length = strlen(cell + strspn(cell, "+-"));

	if (row->is_unterminated && length < table->last_length &&
	    row->count <= layout->column_count &&
	    layout_uses_column(layout, &layout->columns[row->count - 1])) {
		char *problem = xasprintf(
			"the file ends in '%.60s' in %s, which is shorter than the number before "
			"it and may be cut off; if it is complete, add a newline",
			cell, layout->columns[row->count - 1].label);

		if (table->equal_lengths >= FIXED_WIDTH_ROWS)
			return problem;
		warnings_add(&layout->warnings, "line %" PRIu64 ": %s, and if not, remove it",
			     row->line, problem);
		free(problem);
	}
	table->equal_lengths = length == table->last_length ? table->equal_lengths + 1 : 1;
	table->last_length = length;
	return NULL;
}

/* Whether any rail's cell passes the test. */
static bool any_reading(const struct layout *layout, const struct row *row,
			bool (*test)(const char *cell))
{
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (test(row_cell(row, rail->reading->index)))
			return true;
	return layout->exported.rail;
}

static bool has_text(const char *cell)
{
	return *cell;
}

static bool is_reading(const char *cell)
{
	return isdigit((unsigned char)*cell) || cell_is_missing(cell) || cell_is_overload(cell) ||
	       cell_is_value(cell);
}

/* Whether the row's time starts with a digit, and it has a reading and nearly enough cells. */
static bool looks_like_data(const struct layout *layout, const struct row *row)
{
	const char *time = row_cell(row, layout->time.main ? layout->time.main->index : 0);

	return isdigit((unsigned char)*time) && row->count + 1 >= layout->min_cells &&
	       any_reading(layout, row, cell_is_value);
}

/* A whole row whose time is a number is data, whatever is wrong with that number. */
static bool is_surely_data(const struct layout *layout, const struct row *row)
{
	return !row->is_unterminated && row->count == layout->column_count && layout->time.main &&
	       !layout->time.clock &&
	       cell_is_number(row_cell(row, layout->time.main->index), &(struct number){});
}

/*
 * A footer starts at a bad row, which may be one of data that was cut off. Later rows may look like
 * data only in a short table with a header of its own, whose times do not continue the log's.
 */
static void take_footer_row(struct table *table, const struct row *row, char *problem,
			    bool continues)
{
	const struct layout *layout = &table->layout;
	bool is_first = !table->footer_rows++;

	if (is_first) {
		table->footer_error = xstrdup(problem);
		table->footer_line = row->line;
	}
	if (*row_cell(row, 0) && *row_cell(row, 1) && !row_has_value(row))
		table->summary_rows = MAX_SUMMARY_ROWS;

	bool is_data = !is_first && (!problem || looks_like_data(layout, row));

	if (is_first && (!table->info.row_count || is_surely_data(layout, row)))
		fail_at(table, row->line, xstrdup(problem));
	else if (table->footer_rows > MAX_FOOTER_ROWS ||
		 (is_data && (continues || !table->summary_rows--)))
		fail_at(table, table->footer_line,
			xasprintf("%s; if the data ends here, add --last-line %" PRIu64,
				  table->footer_error, table->footer_line - 1));
	free(problem);
}

static char *check_labels(const struct layout *layout, const struct row *row)
{
	FOR_EACH(column, layout->columns, layout->column_count)
		if (column->change_error && !text_equal(row_cell(row, column->index),
							row_cell(layout->first, column->index)))
			return xasprintf("%s changes, so %s", column->label, column->change_error);
	return NULL;
}

static void take_data_row(struct table *table, const struct row *row)
{
	struct layout *layout = &table->layout;
	int64_t time_ns = 0;
	char *problem = check_width(table, row) ?: check_ending(table, row);

	if (!problem && !layout->rate_hz)
		problem = times_parse(&table->times, row, &time_ns);
	table->info.resolution_ns = table->times.resolution_ns;
	/* Without a time, only the readings can show where a footer starts. */
	if (!problem && (layout->rate_hz || !layout->time.main) &&
	    !any_reading(layout, row, is_reading))
		problem = xasprintf("%s is not a number; correct it, or leave it blank for a gap",
				    layout->rails->reading->label);
	if (!table->options.is_live && (problem || table->footer_error)) {
		take_footer_row(table, row, problem, !problem && time_ns >= table->last_ns);
		return;
	}
	table->last_ns = time_ns;
	if (layout->rate_hz && table->info.row_count && row->after_blank &&
	    !table->options.is_live) {
		fail_at(table, row->line - 1,
			xasprintf("with --rate, a blank row may or may not be a lost sample; "
				  "remove it, or write NaN in it, "
				  "or if the data ends here, add --last-line %" PRIu64,
				  row->line - 1));
		return;
	}
	if (!problem && !fail_at(table, row->line, check_labels(layout, row)))
		return;
	problem = problem ?: readings_add_row(table->readings, row, time_ns);
	if (!problem || !table->options.is_live) {
		table->footer_rows = 0;
		fail_at(table, row->line, problem);
	} else if (++table->footer_rows > MAX_FOOTER_ROWS) {
		fail_at(table, row->line, problem);
	} else {
		if (table->footer_rows == 1)
			warnings_add(&layout->warnings, "line %" PRIu64 " leaves a gap: %s",
				     row->line, problem);
		readings_mark_gap(table->readings);
		free(problem);
	}
}

static void take_row(void *context, const struct row *row)
{
	struct table *table = context;
	const struct layout *layout = &table->layout;

	if (layout->error)
		return;
	if (repeats_heading(layout, row) ||
	    (!rows_delimiter(table->rows) && !any_reading(layout, row, has_text))) {
		table->skipped_rows++;
	} else if (!isdigit((unsigned char)*row->cells[0]) && is_new_heading(layout, row)) {
		fail_at(table, row->line,
			xstrdup("this header has other units than the first; split the file here"));
	} else if (!layout_selects_row(layout, row)) {
		++*(row_is_comment(row) ? &table->skipped_rows : &table->filtered_rows);
	} else if (table->options.decimal_mark == ',' && has_split_number(table, row)) {
		struct row joined = *row;
		AUTO_FREE char **cells = joined.cells = xcalloc(--joined.count, sizeof(*cells));
		AUTO_FREE char *number =
			xasprintf("%s,%s", row->cells[row->count - 2], row->cells[row->count - 1]);

		memcpy(cells, row->cells, joined.count * sizeof(*cells));
		cells[joined.count - 1] = number;
		take_data_row(table, &joined);
	} else {
		take_data_row(table, row);
	}
}

void table_deliver_first_lines(struct table *table)
{
	const struct layout *layout = &table->layout;
	size_t count;
	const struct row *head = rows_head(table->rows, &count);

	table->skipped_rows = (uint64_t)(layout->first - head) - (layout->header != NULL);
	for (const struct row *row = layout->first; row < layout->head_end; row++)
		take_row(table, row);
	rows_set_consumer(table->rows, take_row, table);
}

void table_add_line(struct table *table, const struct line *line)
{
	struct layout *layout = &table->layout;

	rows_add_line(table->rows, line);
	if (!check_rows(table) || line)
		return;

	uint64_t skipped = table->skipped_rows + rows_unused_lines(table->rows);

	readings_finish(table->readings);
	if (skipped)
		warnings_add(&layout->notes,
			     "%" PRIu64 " line%s no readings: titles, comments or the like",
			     skipped, skipped == 1 ? " has" : "s have");
	if (table->filtered_rows)
		warnings_add(&layout->notes, "left out %" PRIu64 " row%s where %s is not '%s'",
			     table->filtered_rows, plural(table->filtered_rows),
			     layout->filter->label, layout->filter_value);
	/* This one must not be lost to the limit. */
	layout->warnings.limit++;
	if (table->footer_error)
		warnings_add(&layout->warnings,
			     "line %" PRIu64 " and the rest (%" PRIu64
			     " in all) are left out as a footer: %s",
			     table->footer_line, table->footer_rows, table->footer_error);
	if (table->times.calendar.assumed_zone)
		warnings_add(
			&layout->notes,
			"the dates have no zone, so local time is assumed; set TZ for another");
}
