// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/reader/footer.h"

#include <ctype.h>
#include <inttypes.h>

#include "hal/logs/reader/row_checks.h"

#define MAX_FOOTER_ROWS 1000
#define MAX_SUMMARY_ROWS 32

/* Whether the row's time starts with a digit, and it has a reading and nearly enough cells. */
static bool looks_like_data(const struct layout *layout, const struct row *row)
{
	const char *time = row_cell(row, layout->time.main ? layout->time.main->index : 0);

	return isdigit((unsigned char)*time) && row->count + 1 >= layout->min_cells &&
	       row_has_rail_cell(layout, row, cell_is_value);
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
__attribute__((noinline)) void footer_add_row(struct footer *footer, struct layout *layout,
					      const struct row *row, const char *problem,
					      bool continues_times)
{
	bool is_first = !footer->row_count++;

	if (is_first) {
		footer->error = xstrdup(problem);
		footer->line = row->line;
	}
	if (*row_cell(row, 0) && *row_cell(row, 1) && !row_has_value(row))
		footer->summary_rows = MAX_SUMMARY_ROWS;

	bool is_data = !is_first && (!problem || looks_like_data(layout, row));

	if (is_first && is_surely_data(layout, row))
		layout_fail(layout, row, "%s", problem);
	else if (footer->row_count > MAX_FOOTER_ROWS ||
		 (is_data && (continues_times || !footer->summary_rows--)))
		layout_fail(layout, &(struct row){ footer->line },
			    "%s; if the data ends here, add --last-line %" PRIu64, footer->error,
			    footer->line - 1);
}

void footer_add_warning(const struct footer *footer, struct warnings *warnings)
{
	/* This one must not be lost to the limit. */
	warnings->limit++;
	if (footer->row_count)
		warnings_add(warnings,
			     "line %" PRIu64 " and the rest (%" PRIu64
			     " in all) are left out as a footer: %s",
			     footer->line, footer->row_count, footer->error);
}
