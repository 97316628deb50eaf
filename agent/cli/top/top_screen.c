// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/top/top_screen.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/common/table.h"
#include "agent/cli/top/top_terminal.h"
#include "base/clock.h"

enum {
	/* Each of these includes the space before it. */
	AMOUNT_WIDTH = 11,
	NOTE_WIDTH = 12,
	MIN_SPARK_WIDTH = 10,
	/* A long name is cut to make room for the first two amounts, but not below this. */
	MIN_NAME_WIDTH = 6,
	INDENT = 2,
};

/* On a narrow terminal, the last columns are dropped first. */
static const char *const amount_headings[] = { "POWER", "ENERGY", "MEAN", "PEAK" };

/* Column widths, from left to right, and how many amounts fit. 0 for what does not fit. */
struct layout {
	int name, amount_count, note, spark;
};

static struct layout lay_out(const struct top_view *view)
{
	struct layout layout = { .name = (int)strlen("total") };
	int widest = MAX(MIN(COLS - 2 * AMOUNT_WIDTH, MAX(COLS / 3, 24)), MIN_NAME_WIDTH);
	bool has_notes = false;

	FOR_EACH(row, view->rows, view->summary.count) {
		int width = INDENT * row->depth + terminal_width(row->name);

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

static int note_column(const struct layout *layout)
{
	return layout->name + layout->amount_count * AMOUNT_WIDTH + 2;
}

static void put_right(int line, const struct layout *layout, int index, attr_t style,
		      const char *text)
{
	int width = MIN((int)strlen(text), AMOUNT_WIDTH - 1);

	if (index < layout->amount_count)
		terminal_put(line, layout->name + (index + 1) * AMOUNT_WIDTH - width, width, style,
			     text);
}

static void put_amounts(int line, const struct layout *layout, const struct top_row *row,
			attr_t style)
{
	struct table amounts = {};
	double joules = row->figures.joules;

	if (row->gap_cause)
		table_add(&amounts, "gap");
	else
		table_add_amount(&amounts, row->watts, "W");
	/* A server uses a megajoule within a day, and that many digits would not fit. */
	if (joules >= 1e6)
		table_add(&amounts, "%.3f MJ", joules / 1e6);
	else
		table_add_amount(&amounts, joules, "J");
	table_add_amount(&amounts, row->figures.mean_w, "W");
	table_add_amount(&amounts, row->figures.peak_w, "W");
	for (int i = 0; i < (int)amounts.cell_count; i++) {
		put_right(line, layout, i, !i && row->gap_cause ? COLOR_PAIR(PAIR_WARNING) : style,
			  amounts.cells[i]);
		free(amounts.cells[i]);
	}
	free(amounts.cells);
}

/* The newest step is on the right, and the scale runs from 0 to the highest step shown. */
static void put_sparkline(int line, int column, int width, const float *history)
{
	/* The full block is not used, so that neighbouring rows do not touch. */
	const wchar_t *levels = terminal_has_unicode() ? L"▁▂▃▄▅▆▇" : L"_.-=+*#";
	float highest = 0;

	for (int age = 0; age < width; age++)
		highest = fmaxf(highest, history[age]);
	for (int age = 0; age < width && history[age] != TOP_UNREAD; age++) {
		bool gap = isnan(history[age]);
		long level = !gap && highest > 0 ? lroundf(6 * history[age] / highest) : 0;

		attrset(COLOR_PAIR(gap ? PAIR_WARNING : PAIR_POWER));
		mvaddnwstr(line, column + width - 1 - age, gap ? L"x" : &levels[level], 1);
	}
}

static void put_row(int line, const struct layout *layout, const struct top_row *row, attr_t style)
{
	int indent = MIN(INDENT * row->depth, layout->name / 2);
	uint64_t gaps = row->figures.gaps;
	AUTO_FREE char *count =
		xasprintf(gaps ? "%" PRIu64 " gap%s" : "", gaps, gaps > 1 ? "s" : "");

	terminal_put(line, indent, layout->name - indent, style, row->name);
	put_amounts(line, layout, row, style);
	terminal_put(line, note_column(layout), layout->note - 2, COLOR_PAIR(PAIR_WARNING),
		     row->gap_cause ?: count);
	put_sparkline(line, note_column(layout) + layout->note, layout->spark, row->history);
}

static void put_headings(int line, const struct layout *layout)
{
	mvhline(line, 0, ' ' | A_REVERSE, COLS);
	terminal_put(line, 0, layout->name, A_REVERSE, "RAIL");
	for (int i = 0; i < (int)COUNT_OF(amount_headings); i++)
		put_right(line, layout, i, A_REVERSE, amount_headings[i]);
	terminal_put(line, note_column(layout), layout->note, A_REVERSE, "GAPS");
	terminal_put(line, note_column(layout) + layout->note, layout->spark, A_REVERSE, "HISTORY");
}

static void put_title(const struct top_view *view, int64_t elapsed_ns,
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

	terminal_put(0, 0, COLS, A_BOLD, title);
}

/* Explains the total on the spare lines. Returns false if they do not describe it. */
static bool put_notes(const struct total *total, int line)
{
	bool describe = total->exists && (total->parts > 1 || total->partial) && line < LINES - 1;
	struct warnings notes = {};

	if (describe)
		warnings_take(&notes, total_describe(total));
	total_warn(total, &notes);
	for (size_t i = 0; i < notes.count && line < LINES - 1; i++)
		terminal_put(line++, 0, COLS, A_DIM, notes.all[i]);
	warnings_done(&notes);
	return describe;
}

static void put_footer(const char *note)
{
	static const char keys[] = "q quit  r reset  arrows scroll";
	const int column = sizeof(keys) + 1;

	terminal_put(LINES - 1, 0, COLS, A_DIM, keys);
	terminal_put(LINES - 1, column, COLS, A_NORMAL, terminal_message() ?: note ?: "");
}

void top_screen_draw(const struct top_view *view, int64_t elapsed_ns, struct top_scroll *scroll)
{
	terminal_begin();

	/* On a terminal with few lines, drop other lines so that at least one rail is shown. */
	bool title = LINES >= 2, total = LINES >= 3 && view->total.name, headings = LINES >= 5,
	     footer = LINES >= 7;
	struct layout layout = lay_out(view);
	int count = (int)view->summary.count, line = title + headings;

	scroll->page = LINES - title - total - headings - footer;
	scroll->first_row = MAX(MIN(scroll->first_row, count - scroll->page), 0);
	if (title)
		put_title(view, elapsed_ns, scroll);
	if (headings)
		put_headings(1, &layout);
	for (int i = 0; i < MIN(scroll->page, count); i++)
		put_row(line++, &layout, &view->rows[scroll->first_row + i], A_NORMAL);
	if (total)
		put_row(line++, &layout, &view->total, A_BOLD);
	if (footer) {
		AUTO_FREE char *note = put_notes(&view->summary.total, line)
					       ? NULL
					       : total_describe(&view->summary.total);

		put_footer(note);
	}
	refresh();
}
