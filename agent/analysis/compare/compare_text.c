// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/compare/compare_text.h"

#include <math.h>
#include <stdint.h>
#include <sys/param.h>

#include "agent/output/formatting.h"

/* Without --all, a terminal gets this many rows of a table of changes. */
#define MAX_PRINTED_ROWS 20

/* Adds a percentage. If A is near 0 that would be meaningless, so it adds the amount instead. */
static void add_percent_or_amount_cell(struct table *table, const struct change *change,
				       double amount, const char *unit)
{
	double widest = fmax(fabs(change->difference.value), fmax(-change->low, change->high));

	if (percent_of_baseline(change, widest) < 1e3 && !isnan(amount))
		table_add_cell(table, "%+.2f%%", percent_of_baseline(change, amount));
	else
		table_add_amount(table, amount, unit);
}

static void add_change_cells(struct table *table, const struct change *change, const char *unit)
{
	bool lacks_slices = change->verdict == VERDICT_NO_INTERVAL && text_equal(unit, "W");
	const char *words =
		lacks_slices ? "too little data to tell" : verdicts[change->verdict].words;

	table_add_amount(table, change->a, unit);
	table_add_amount(table, change->b, unit);
	add_percent_or_amount_cell(table, change, change->difference.value, unit);
	add_percent_or_amount_cell(table, change, change->low, unit);
	add_percent_or_amount_cell(table, change, change->high, unit);
	table_add_cell(table, "%s%s", words,
		       change->fails	      ? ": FAILS"
		       : change->inconclusive ? ": inconclusive"
					      : "");
}

static void add_change_row(struct table *table, const struct change *change, const char *unit)
{
	if (!change->name)
		return;
	table_add_cell(table, "%s", change->name);
	add_change_cells(table, change, unit);
}

static void describe_differences(const struct comparison *comparison, struct section *section)
{
	*section = (struct section){ "How the measurements differ", { "lll" } };
	if (comparison->difference_count)
		table_add_headings(&section->table, "DIFFERS,A,B");
	FOR_EACH(each, comparison->differences, comparison->difference_count) {
		table_add_cell(&section->table, "%s%s",
			       each->entry->kind == METADATA_LABEL ? "label " : "",
			       each->entry->key);
		table_add_cell(&section->table, "%s", each->a ?: "-");
		table_add_cell(&section->table, "%s", each->b ?: "-");
	}
}

static void describe_rails(const struct comparison *comparison, struct section *section)
{
	const char *unit = comparison->by_power ? "W" : "J";

	*section = (struct section){ comparison->by_power ? "Mean power" : "Energy of a run",
				     { "lrrrrrl" } };
	table_add_headings(&section->table, "RAIL,A,B,CHANGE,95% FROM,TO,");
	FOR_EACH(change, comparison->rails, comparison->rail_count)
		add_change_row(&section->table, change, unit);
	add_change_row(&section->table, &comparison->total, unit);
	add_change_row(&section->table, &comparison->duration, "s");
	if (comparison->a->idle_subtracted)
		warnings_add(&section->notes, "The idle power is subtracted.");
	if (comparison_is_simulated(comparison))
		warnings_add(&section->notes, "This is simulated data.");
	if (!comparison->options.has_gate || comparison->failures.count)
		return;
	warnings_add(&section->notes, "Passed: no rail is shown to have risen by more than %g%%.",
		     comparison->options.limit_percent);
	if (comparison->inconclusive_count)
		warnings_add(&section->notes,
			     "That is inconclusive, since noise could hide such a rise.");
}

static void add_value_cell(struct table *table, double value, const char *unit, bool is_change)
{
	const char *plus = is_change && value > 0 ? "+" : "";
	double size = fabs(value);

	if (isnan(value))
		table_add_cell(table, "-");
	else if (text_equal(unit, "share"))
		table_add_cell(table, "%s%.1f%%", plus, 100 * value);
	else if (text_equal(unit, "/s"))
		table_add_cell(table, "%s%.*f/s", plus,
			       !size || size >= 100 ? 0
			       : size >= 1	    ? 1
						    : 3,
			       value);
	else if (text_equal(unit, "Hz"))
		table_add_cell(table, "%s%.0f MHz", plus, value / 1e6);
	else if (text_equal(unit, "C"))
		table_add_cell(table, "%s%.1f C", plus, value);
	else
		table_add_cell(table, "%s%s", plus, AMOUNT_TEXT(value, unit));
}

/* Adds the cells WHAT, NAME, A and B. */
static void add_indicator_cells(struct table *table, const struct comparison *comparison,
				const struct change *change)
{
	AUTO_FREE char *name = xstrdup(change->name);

	if (change->rail)
		text_append(&name, " ", "on %s", change->rail);
	if (change->detail)
		text_append(&name, " ", "(%s)", change->detail);
	table_add_cell(table, "%s", indicator_kinds[change->kind].label);
	table_add_cell(table, "%s", name);
	add_value_cell(table, change->a, unit_of_change(comparison, change), false);
	add_value_cell(table, change->b, unit_of_change(comparison, change), false);
}

static bool has_system_data(const struct result *result)
{
	for (int kind = INDICATOR_PROCESS_WAKEUPS; kind < INDICATOR_KIND_COUNT; kind++)
		if (result->indicators.recorded[kind])
			return true;
	return false;
}

static void add_conclusion(const struct comparison *comparison, struct warnings *notes)
{
	const char *what = comparison->by_power ? "power" : "energy";
	const struct change *power = comparison->power;
	bool has_interval = comparison->total.name && !isnan(comparison->total.low);
	size_t clear = 0, beside = 0;

	FOR_EACH(change, comparison->ranked.all, comparison->ranked.count) {
		clear += change_is_clear(change);
		beside += change->with_power > 0 && change->kind != INDICATOR_RAIL;
	}
	FOR_EACH(rail, comparison->rails, comparison->rail_count)
		has_interval |= !isnan(rail->low);

	AUTO_FREE char *subject = power && power != &comparison->total
					  ? xasprintf("%s of %s", what, power->name)
					  : xstrdup(what);

	if (beside)
		warnings_add(
			notes,
			"These moved together with the %s. That does not show what caused what.",
			subject);
	else if (power)
		warnings_add(notes, "Nothing else that was recorded moved clearly with the %s.",
			     subject);
	else if (!has_interval)
		warnings_add(notes, "There is too little data to tell whether the %s changed.",
			     what);
	else if (clear)
		warnings_add(notes, "These changed, but the %s shows no clear difference.", what);
	else
		warnings_add(notes, "No change stands out from the noise.");
}

static void add_notes_on_omissions(const struct comparison *comparison, struct warnings *notes)
{
	AUTO_FREE char *list = NULL;
	size_t noisy = comparison->noisy_count;

	if (noisy && !comparison->options.all)
		warnings_add(notes,
			     "Left out: %zu difference%s that could be noise. --all shows %s.",
			     noisy, plural(noisy), noisy == 1 ? "it" : "them");
	FOR_EACH(kind, comparison->not_compared.all, comparison->not_compared.count)
		text_append(&list, ", ", "%s", *kind);
	if (list)
		warnings_add(notes, "Not compared: %s.", list);
	if (!has_system_data(comparison->a) || !has_system_data(comparison->b))
		warnings_add(notes, "To compare processes, interrupts, idle states and devices, "
				    "measure both with --system.");
}

static void add_note_on_further_rows(struct warnings *notes, size_t count, size_t max_rows)
{
	if (count > max_rows)
		warnings_add(notes, "--json lists %zu more.", count - max_rows);
}

static void describe_regions(const struct comparison *comparison, size_t max_rows,
			     struct section *section)
{
	const struct changes *regions = &comparison->regions;

	*section = (struct section){ "Energy of a region", { "lllrrrrrl" } };
	if (regions->count)
		table_add_headings(&section->table, "REGION,RAIL,,A,B,CHANGE,95% FROM,TO,");
	FOR_EACH(change, regions->all, MIN(regions->count, max_rows)) {
		table_add_cell(&section->table, "%s", change->name);
		table_add_cell(&section->table, "%s", change->rail);
		table_add_cell(&section->table,
			       change->kind == INDICATOR_REGION_PER_ITEM ? "per item" : "each");
		add_change_cells(&section->table, change, "J");
	}
	add_note_on_further_rows(&section->notes, regions->count, max_rows);
}

static void describe_ranked(const struct comparison *comparison, size_t max_rows,
			    struct section *section)
{
	const struct changes *ranked = &comparison->ranked;
	struct table *table = &section->table;

	*section = (struct section){ "What changed, in the order to check it", { "rllrrrl" } };
	if (!comparison->by_power && !has_system_data(comparison->a) &&
	    !has_system_data(comparison->b))
		return;
	if (ranked->count)
		table_add_headings(table, ",WHAT,NAME,A,B,CHANGE,");
	FOR_EACH(change, ranked->all, MIN(ranked->count, max_rows)) {
		table_add_cell(table, "%td", change - ranked->all + 1);
		add_indicator_cells(table, comparison, change);
		add_value_cell(table, change->difference.value, unit_of_change(comparison, change),
			       true);
		table_add_cell(table, "%s",
			       !change_is_clear(change) ? "could be noise"
			       : change->with_power < 0 ? "moved the other way"
							: "");
	}
	add_note_on_further_rows(&section->notes, ranked->count, max_rows);
	add_conclusion(comparison, &section->notes);
	add_notes_on_omissions(comparison, &section->notes);
}

static void describe_unmatched(const struct comparison *comparison, size_t max_rows,
			       struct section *section)
{
	const struct changes *unmatched = &comparison->unmatched;

	*section = (struct section){ "Known on one side only", { "llrr" } };
	if (unmatched->count)
		table_add_headings(&section->table, "WHAT,NAME,A,B");
	FOR_EACH(change, unmatched->all, MIN(unmatched->count, max_rows))
		add_indicator_cells(&section->table, comparison, change);
	add_note_on_further_rows(&section->notes, unmatched->count, max_rows);
}

void comparison_describe(const struct comparison *comparison, size_t max_rows,
			 struct section sections[SECTION_COUNT])
{
	describe_differences(comparison, &sections[SECTION_DIFFERENCES]);
	describe_rails(comparison, &sections[SECTION_RAILS]);
	describe_regions(comparison, max_rows, &sections[SECTION_REGIONS]);
	describe_ranked(comparison, max_rows, &sections[SECTION_RANKED]);
	describe_unmatched(comparison, max_rows, &sections[SECTION_UNMATCHED]);
}

void section_done(struct section *section)
{
	FOR_EACH(cell, section->table.cells, section->table.cell_count)
		free(*cell);
	free(section->table.cells);
	warnings_done(&section->notes);
}

char *describe_result(const struct result *result)
{
	if (result->is_trace)
		return xasprintf("%s, a trace of %s", result->name,
				 SECONDS_TEXT(result->seconds.value));
	return xasprintf("%s, %" JSON_INTEGER_FORMAT " run%s", result->name, result->runs,
			 plural(result->runs));
}

void comparison_print(const struct comparison *comparison, FILE *out)
{
	AUTO_FREE char *a = describe_result(comparison->a), *b = describe_result(comparison->b);
	struct section sections[SECTION_COUNT];

	print_escaped_line(out, "A: %s", a);
	print_escaped_line(out, "B: %s", b);
	comparison_describe(comparison, comparison->options.all ? SIZE_MAX : MAX_PRINTED_ROWS,
			    sections);
	FOR_EACH(section, sections, SECTION_COUNT) {
		if (section->table.cell_count || section->notes.count)
			fputc('\n', out);
		/* The headings of the first tables say what they are. */
		if (section->table.cell_count && section >= &sections[SECTION_RANKED])
			fprintf(out, "%s:\n", section->title);
		table_print(&section->table, out);
		FOR_EACH(note, section->notes.all, section->notes.count)
			print_escaped_line(out, "%s", *note);
		section_done(section);
	}
}
