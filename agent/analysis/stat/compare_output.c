// SPDX-License-Identifier: Apache-2.0
#include <math.h>

#include "agent/analysis/stat/compare.h"
#include "base/text.h"

static const struct {
	const char *key, *words;
} verdicts[] = {
	[VERDICT_UNCLEAR] = { "no_clear_difference", "no clear difference" },
	[VERDICT_MORE] = { "more", "more" },
	[VERDICT_LESS] = { "less", "less" },
	[VERDICT_NO_INTERVAL] = { "too_few_runs", "too few runs to tell" },
	[VERDICT_ONLY_IN_A] = { "only_in_a", "only in A" },
	[VERDICT_ONLY_IN_B] = { "only_in_b", "only in B" },
	[VERDICT_TOO_SHORT] = { "too_short", "too short for the meter" },
	[VERDICT_NOT_MEASURED] = { "not_measured", "not measured" },
	[VERDICT_DIFFERENT_RAILS] = { "only_in_a", "adds other rails in B" },
};

static bool is_simulated(const struct comparison *comparison)
{
	return comparison->a->simulated || comparison->b->simulated;
}

/* `key` is the JSON key for the amounts: "energy_j" or "duration_s". */
static json_t *change_json(const struct change *change, const char *key)
{
	if (!change->name)
		return json_null();

	json_t *amounts = json_pack("{so so so so}", "a", json_real_or_null(change->a), "b",
				    json_real_or_null(change->b), "change",
				    json_real_or_null(change->difference.value), "ci95",
				    json_interval(change->low, change->high));
	json_t *percent = json_pack(
		"{so so}", "change",
		json_real_or_null(percent_of_baseline(change, change->difference.value)), "ci95",
		json_interval(percent_of_baseline(change, change->low),
			      percent_of_baseline(change, change->high)));

	return json_pack("{ss so so so so ss sb sb}", "name", change->name, key, amounts, "percent",
			 percent, "df", json_real_or_null(change->difference.freedom), "p_value",
			 json_real_or_null(mean_p_value(change->difference)), "verdict",
			 verdicts[change->verdict].key, "fails", change->fails, "inconclusive",
			 change->inconclusive);
}

json_t *comparison_json(const struct comparison *comparison)
{
	const struct compare_options *options = &comparison->options;
	json_t *rails = json_array();

	FOR_EACH(change, comparison->rails, comparison->rail_count)
		json_array_append_new(rails, change_json(change, "energy_j"));
	return json_pack("{s[II] sb so so so so so}", "runs", comparison->a->runs,
			 comparison->b->runs, "simulated", is_simulated(comparison), "rails", rails,
			 "total", change_json(&comparison->total, "energy_j"), "duration",
			 change_json(&comparison->duration, "duration_s"), "gate",
			 options->has_gate
				 ? json_pack("{sf sb sb so}", "fail_above_percent",
					     options->limit_percent, "passed",
					     !comparison->failures.count, "inconclusive",
					     comparison->inconclusive_count > 0, "failures",
					     warnings_json(&comparison->failures))
				 : json_null(),
			 "warnings", warnings_json(&comparison->warnings));
}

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

static void add_change_row(struct table *table, const struct change *change, const char *unit)
{
	if (!change->name)
		return;
	table_add_cell(table, "%s", change->name);
	table_add_amount(table, change->a, unit);
	table_add_amount(table, change->b, unit);
	add_percent_or_amount_cell(table, change, change->difference.value, unit);
	add_percent_or_amount_cell(table, change, change->low, unit);
	add_percent_or_amount_cell(table, change, change->high, unit);
	table_add_cell(table, "%s%s", verdicts[change->verdict].words,
		       change->fails	      ? ": FAILS"
		       : change->inconclusive ? ": inconclusive"
					      : "");
}

void comparison_print(const struct comparison *comparison, FILE *out)
{
	const struct stat_file *files[] = { comparison->a, comparison->b };
	struct table table = { "lrrrrrl" };

	FOR_EACH(file, files, COUNT_OF(files))
		print_escaped_line(out, "%c: %s, %" JSON_INTEGER_FORMAT " run%s",
				   file == files ? 'A' : 'B', (*file)->name, (*file)->runs,
				   plural((*file)->runs));
	fputc('\n', out);
	table_add_headings(&table, "RAIL,A,B,CHANGE,95% FROM,TO,");
	FOR_EACH(change, comparison->rails, comparison->rail_count)
		add_change_row(&table, change, "J");
	add_change_row(&table, &comparison->total, "J");
	add_change_row(&table, &comparison->duration, "s");
	table_print(&table, out);
	if (comparison->a->idle_subtracted)
		print_escaped_line(out, "The idle power is subtracted.");
	if (is_simulated(comparison))
		print_escaped_line(out, "This is simulated data.");
	if (!comparison->options.has_gate || comparison->failures.count)
		return;
	print_escaped_line(out, "Passed: no rail is shown to have risen by more than %g%%.",
			   comparison->options.limit_percent);
	if (comparison->inconclusive_count)
		print_escaped_line(out,
				   "That is inconclusive, since noise could hide such a rise.");
}
