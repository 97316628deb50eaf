// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/top/top_screen.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/cli/top/top_terminal.h"
#include "agent/output/table.h"
#include "base/clock.h"

enum {
	/* Column widths. Each includes the space before the column. */
	AMOUNT_WIDTH = 11,
	NOTE_WIDTH = 12,
	MIN_SPARK_WIDTH = 10,
	/* Long rail names are cut to make room for power and energy, but not below this width. */
	MIN_NAME_WIDTH = 6,
	INDENT = 2,
};

/* On a narrow terminal, the last columns are dropped first. */
static const char *const amount_headings[] = { "POWER", "ENERGY", "MEAN", "PEAK" };

/* The widths of the columns, and how many numeric columns fit. A column that does not fit is 0. */
struct layout {
	int name, amount_count, note, spark;
};

static struct layout compute_column_widths(const struct top_view *view)
{
	struct layout layout = { .name = (int)strlen("total") };
	int widest = MAX(MIN(COLS - 2 * AMOUNT_WIDTH, MAX(COLS / 3, 24)), MIN_NAME_WIDTH);
	bool has_notes = false;

	FOR_EACH(row, view->rows, view->summary.count) {
		int width = INDENT * row->depth + terminal_text_width(row->name);

		layout.name = MAX(layout.name, MIN(width, widest));
		has_notes |= row->gap_cause || row->figures.gaps;
	}

	int room = COLS - layout.name;

	layout.amount_count = MIN(MAX(room, 0) / AMOUNT_WIDTH, 2);
	if (!layout.amount_count)
		return (struct layout){ .name = COLS };
	room -= layout.amount_count * AMOUNT_WIDTH;
	layout.note = has_notes && room >= NOTE_WIDTH ? NOTE_WIDTH : 0;
	room -= layout.note;
	for (; layout.amount_count < (int)COUNT_OF(amount_headings) &&
	       room >= AMOUNT_WIDTH + MIN_SPARK_WIDTH;
	     room -= AMOUNT_WIDTH)
		layout.amount_count++;
	layout.spark = room >= MIN_SPARK_WIDTH ? MIN(room - 2, TOP_HISTORY) : 0;
	return layout;
}

static int gap_note_start_column(const struct layout *layout)
{
	return layout->name + layout->amount_count * AMOUNT_WIDTH + 2;
}

static void draw_right_aligned_cell(int line, const struct layout *layout, int index, attr_t style,
				    const char *text)
{
	int width = MIN((int)strlen(text), AMOUNT_WIDTH - 1);

	if (index < layout->amount_count)
		terminal_draw_text(line, layout->name + (index + 1) * AMOUNT_WIDTH - width, width,
				   style, text);
}

static void draw_power_and_energy_cells(int line, const struct layout *layout,
					const struct top_row *row, attr_t style)
{
	struct table amounts = {};
	double joules = row->figures.joules;

	if (row->gap_cause)
		table_add_cell(&amounts, "gap");
	else
		table_add_amount(&amounts, row->watts, "W");
	/* A server uses a megajoule within a day, and that many digits would not fit. */
	if (joules >= 1e6)
		table_add_cell(&amounts, "%.3f MJ", joules / 1e6);
	else
		table_add_amount(&amounts, joules, "J");
	table_add_amount(&amounts, row->figures.mean_w, "W");
	table_add_amount(&amounts, row->figures.peak_w, "W");
	for (int i = 0; i < (int)amounts.cell_count; i++) {
		draw_right_aligned_cell(line, layout, i,
					!i && row->gap_cause ? COLOR_PAIR(PAIR_WARNING) : style,
					amounts.cells[i]);
		free(amounts.cells[i]);
	}
	free(amounts.cells);
}

/* Draws the power history, newest on the right, scaled from 0 to the highest shown. */
static void draw_sparkline(int line, int column, int width, const float *history)
{
	/* The full block is not used, so that neighbouring rows do not touch. */
	const wchar_t *levels = terminal_has_unicode() ? L"▁▂▃▄▅▆▇" : L"_.-=+*#";
	float highest = 0;

	for (int age = 0; age < width; age++)
		highest = fmaxf(highest, history[age]);
	for (int age = 0; age < width && history[age] != TOP_NO_READING_YET; age++) {
		bool gap = isnan(history[age]);
		long level = !gap && highest > 0 ? lroundf(6 * history[age] / highest) : 0;

		attrset(COLOR_PAIR(gap ? PAIR_WARNING : PAIR_POWER));
		mvaddnwstr(line, column + width - 1 - age, gap ? L"x" : &levels[level], 1);
	}
}

static void draw_rail_row(int line, const struct layout *layout, const struct top_row *row,
			  attr_t style)
{
	int indent = MIN(INDENT * row->depth, layout->name / 2);
	uint64_t gaps = row->figures.gaps;
	AUTO_FREE char *count =
		xasprintf(gaps ? "%" PRIu64 " gap%s" : "", gaps, gaps > 1 ? "s" : "");

	terminal_draw_text(line, indent, layout->name - indent, style, row->name);
	draw_power_and_energy_cells(line, layout, row, style);
	terminal_draw_text(line, gap_note_start_column(layout), layout->note - 2,
			   COLOR_PAIR(PAIR_WARNING), row->gap_cause ?: count);
	draw_sparkline(line, gap_note_start_column(layout) + layout->note, layout->spark,
		       row->history);
}

static void draw_headings(int line, const struct layout *layout)
{
	mvhline(line, 0, ' ' | A_REVERSE, COLS);
	terminal_draw_text(line, 0, layout->name, A_REVERSE, "RAIL");
	for (int i = 0; i < (int)COUNT_OF(amount_headings); i++)
		draw_right_aligned_cell(line, layout, i, A_REVERSE, amount_headings[i]);
	terminal_draw_text(line, gap_note_start_column(layout), layout->note, A_REVERSE, "GAPS");
	terminal_draw_text(line, gap_note_start_column(layout) + layout->note, layout->spark,
			   A_REVERSE, "HISTORY");
}

static void draw_title(const struct top_view *view, int64_t elapsed_ns,
		       const struct top_scroll *scroll)
{
	const struct total *total = &view->summary.total;
	int64_t seconds = elapsed_ns / NS_PER_S;
	int count = (int)view->summary.count;
	AUTO_FREE char *position = scroll->page < count
					   ? xasprintf("  rails %d-%d of %d", scroll->first_row + 1,
						       scroll->first_row + scroll->page, count)
					   : NULL;
	/* "SIMULATED" comes first, so that it is the last thing to be cut off. */
	AUTO_FREE char *title =
		xasprintf("%srailtrace top  %" PRId64 ":%02d:%02d%s%s",
			  summary_is_simulated(&view->summary) ? "SIMULATED  " : "", seconds / 3600,
			  (int)(seconds / 60 % 60), (int)(seconds % 60), position ?: "",
			  total->conflict[0]		    ? "  no total: rails may overlap"
			  : total->exists && total->partial ? "  partial total"
							    : "");

	terminal_draw_text(0, 0, COLS, A_BOLD, title);
}

/*
 * Draws notes on the total in the free lines below the table. Returns true if they include the list
 * of its rails.
 */
static bool draw_notes_on_total(const struct total *total, int line)
{
	bool describe = total->exists && (total->parts > 1 || total->partial) && line < LINES - 1;
	struct warnings notes = {};

	if (describe)
		warnings_add_and_free(&notes, total_describe(total));
	total_warn(total, &notes);
	for (size_t i = 0; i < notes.count && line < LINES - 1; i++)
		terminal_draw_text(line++, 0, COLS, A_DIM, notes.all[i]);
	warnings_done(&notes);
	return describe;
}

static void draw_footer(const char *note)
{
	static const char keys[] = "q quit  r reset  arrows scroll";
	const int column = sizeof(keys) + 1;

	terminal_draw_text(LINES - 1, 0, COLS, A_DIM, keys);
	terminal_draw_text(LINES - 1, column, COLS, A_NORMAL,
			   terminal_last_log_message() ?: (note ?: ""));
}

void top_screen_draw(const struct top_view *view, int64_t elapsed_ns, struct top_scroll *scroll)
{
	terminal_begin_frame();

	/* On a terminal with few lines, drop other lines so that at least one rail is shown. */
	bool title = LINES >= 2, total = LINES >= 3 && view->total.name, headings = LINES >= 5,
	     footer = LINES >= 7;
	struct layout layout = compute_column_widths(view);
	int count = (int)view->summary.count, line = title + headings;

	scroll->page = LINES - title - total - headings - footer;
	scroll->first_row = MAX(MIN(scroll->first_row, count - scroll->page), 0);
	if (title)
		draw_title(view, elapsed_ns, scroll);
	if (headings)
		draw_headings(1, &layout);
	for (int i = 0; i < MIN(scroll->page, count); i++)
		draw_rail_row(line++, &layout, &view->rows[scroll->first_row + i], A_NORMAL);
	if (total)
		draw_rail_row(line++, &layout, &view->total, A_BOLD);
	if (footer) {
		AUTO_FREE char *note = draw_notes_on_total(&view->summary.total, line)
					       ? NULL
					       : total_describe(&view->summary.total);

		draw_footer(note);
	}
	refresh();
}
