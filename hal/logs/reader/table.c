// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/reader/table.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "hal/logs/layout/choices.h"
#include "hal/logs/layout/detect.h"
#include "hal/logs/layout/labels.h"
#include "hal/logs/layout/pairing.h"
#include "hal/logs/layout/time_columns.h"

#define MAX_COLUMNS 8192
#define MAX_BAD_ROWS 1000
#define MAX_WARNINGS 40

static bool fail_at(struct table *table, uint64_t line, char *problem)
{
	if (problem) {
		layout_fail(&table->layout, &(struct row){ line }, "%s", problem);
		free(problem);
	}
	return !table->layout.error;
}

static bool check_rows(struct table *table)
{
	uint64_t line;
	const char *error = rows_error(table->rows, &line);

	if (error && !table->layout.error)
		layout_fail(&table->layout, &(struct row){ line }, "%s", error);
	return !table->layout.error;
}

static struct log_options merged_options(struct log_options options,
					 const struct log_options *format)
{
	options.delimiter = (char)(options.delimiter ?: format->delimiter);
	options.decimal_mark = (char)(options.decimal_mark ?: format->decimal_mark);
	options.shunt_ohms = options.shunt_ohms ?: format->shunt_ohms;
	options.averages |= format->averages;
	if (!options.volts && !log_options_has_role(&options, ROLE_VOLTAGE, ROLE_VOLTAGE))
		options.volts = format->volts;
	if (!options.rate_hz && !log_options_has_role(&options, ROLE_TIME, ROLE_TIME))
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
		if (cell_is_value(first_cell(layout, column)))
			layout->min_cells = column->index + 1;
	labels_find_units(layout);
	if (!handler->exported_row ||
	    log_options_has_role(layout->options, ROLE_TIME, ROLE_VOLTAGE) || !is_export(layout)) {
		labels_find_rail_name_column(layout);
		if (!pair_columns(layout))
			return false;
	}
	values_start(&table->values, layout);
	if (!time_columns_choose(&table->times, layout, &table->values))
		return false;
	if (!layout->exported.rail)
		labels_check(layout);
	return true;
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
	table->readings =
		readings_new(layout, &table->times, &table->description, handler, context);
	if (!row_has_split_number(layout, layout->first))
		fail_at(table, layout->first->line,
			row_check_width(layout, layout->first)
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
	free(table->footer.error);
	free(table);
}

static bool has_text(const char *cell)
{
	return *cell;
}

/* A file's bad row is an error, unless it starts a footer. */
static void take_file_row(struct table *table, const struct row *row, int64_t time_ns,
			  char *problem)
{
	struct layout *layout = &table->layout;
	bool has_rows = table->description.row_count;

	if (has_rows && (problem || table->footer.row_count)) {
		footer_add_row(&table->footer, layout, row, problem,
			       !problem && time_ns >= table->last_ns);
		free(problem);
	} else if (has_rows && layout->rate_hz && row->after_blank) {
		layout_fail(
			layout, &(struct row){ row->line - 1 },
			"with --rate, a blank row may or may not be a lost sample; remove it, or "
			"write NaN in it, or if the data ends here, add --last-line %" PRIu64,
			row->line - 1);
	} else {
		table->last_ns = time_ns;
		fail_at(table, row->line, problem ?: row_check_labels(layout, row) ?: readings_add_row(table->readings, row, time_ns));
	}
}

/* A live log's bad row is a gap. */
__attribute__((noinline)) static void take_live_row(struct table *table, const struct row *row,
						    int64_t time_ns, char *problem)
{
	if (!problem && !fail_at(table, row->line, row_check_labels(&table->layout, row)))
		return;
	problem = problem ?: readings_add_row(table->readings, row, time_ns);
	table->bad_rows = problem ? table->bad_rows + 1 : 0;
	if (table->bad_rows == 1)
		warnings_add(&table->layout.warnings, "line %" PRIu64 " leaves a gap: %s",
			     row->line, problem);
	if (table->bad_rows > MAX_BAD_ROWS)
		layout_fail(&table->layout, row, "%s", problem);
	else if (problem)
		readings_mark_gap(table->readings);
	free(problem);
}

static void take_data_row(struct table *table, const struct row *row)
{
	struct layout *layout = &table->layout;
	int64_t time_ns = 0;
	char *problem =
		row_check_width(layout, row) ?: row_check_ending(layout, &table->last_cells, row);

	/* Without a time, only the readings can show where a footer starts. */
	if (!problem)
		problem = layout->time.main && !layout->rate_hz
				  ? times_parse(&table->times, row, &time_ns)
				  : row_check_readings(layout, row);
	table->description.resolution_ns = table->times.resolution_ns;
	if (table->options.is_live)
		take_live_row(table, row, time_ns, problem);
	else
		take_file_row(table, row, time_ns, problem);
}

__attribute__((noinline)) static void take_row_with_split_number(struct table *table,
								 const struct row *row)
{
	struct row joined = *row;
	AUTO_FREE char **cells = joined.cells = xcalloc(--joined.count, sizeof(*cells));
	AUTO_FREE char *number =
		xasprintf("%s,%s", row->cells[row->count - 2], row->cells[row->count - 1]);

	memcpy(cells, row->cells, joined.count * sizeof(*cells));
	cells[joined.count - 1] = number;
	take_data_row(table, &joined);
}

/* Calls would cost more than a row's work, so all is inlined except what is marked as rare. */
__attribute__((flatten)) static void take_row(void *context, const struct row *row)
{
	struct table *table = context;
	const struct layout *layout = &table->layout;

	if (layout->error)
		return;
	if (row_repeats_heading(layout, row) ||
	    (!rows_delimiter(table->rows) && !row_has_rail_cell(layout, row, has_text))) {
		table->skipped_rows++;
	} else if (!is_digit(*row->cells[0]) && is_heading_with_new_units(layout, row)) {
		fail_at(table, row->line,
			xstrdup("this header has other units than the first; split the file here"));
	} else if (!layout_selects_row(layout, row)) {
		++*(row_is_comment(row) ? &table->skipped_rows : &table->filtered_rows);
	} else if (table->options.decimal_mark == ',' && row_has_split_number(layout, row)) {
		take_row_with_split_number(table, row);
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
	rows_add_line(table->rows, line);
	check_rows(table);
}

void table_end(struct table *table)
{
	struct layout *layout = &table->layout;

	table_add_line(table, NULL);
	if (layout->error)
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
	footer_add_warning(&table->footer, &layout->warnings);
	if (table->times.calendar.assumed_zone)
		warnings_add(
			&layout->notes,
			"the dates have no zone, so local time is assumed; set TZ for another");
}
