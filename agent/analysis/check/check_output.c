// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/check/check_output.h"

#include <math.h>

#include "agent/output/formatting.h"

static void add_limit_row(struct table *table, const struct limit_check *limit)
{
	const struct budget *budget = limit->budget;
	const struct limit_kind_info *kind = &limit_kinds[limit->kind];

	table_add_cell(table, "%s", budget->name);
	table_add_cell(table, "%s", budget->region ?: "-");
	table_add_cell(table, "%s", budget->rail);
	table_add_cell(table, "%s", kind->key);
	table_add_amount(table, budget->limits[limit->kind], kind->unit);
	table_add_amount(table, limit->value, kind->unit);
	table_add_amount(table, limit->low, kind->unit);
	table_add_amount(table, limit->high, kind->unit);
	table_add_cell(table, "%s", outcome_names[limit->outcome].words);
}

static void print_conclusion(const struct check *check, FILE *out)
{
	static const char *const titles[] = { [OUTCOME_PASS] = "Passed",
					      [OUTCOME_INCONCLUSIVE] = "Inconclusive",
					      [OUTCOME_FAIL] = "Failed" };
	static const char *const words[OUTCOME_COUNT] = { "met", "inconclusive", "exceeded",
							  "not measured" };
	AUTO_FREE char *counts = NULL;

	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (check->outcome_counts[outcome])
			text_append(&counts, ", ", "%zu %s", check->outcome_counts[outcome],
				    words[outcome]);
	fprintf(out, "%s. Of %zu limit%s: %s.\n", titles[check_outcome(check)], check->limit_count,
		plural(check->limit_count), counts);
}

void check_print(const struct check *check, FILE *out)
{
	struct table table = { "llllrrrrl" };

	if (check->error)
		return;
	print_metadata(&check->result->metadata, out);
	table_add_headings(&table, "BUDGET,REGION,RAIL,,LIMIT,MEASURED,AT LEAST,AT MOST,");
	FOR_EACH(limit, check->limits, check->limit_count)
		add_limit_row(&table, limit);
	table_print(&table, out);
	if (check->result->idle_subtracted)
		fputs("The idle power is subtracted, except from a peak.\n", out);
	if (check->result->simulated)
		fputs("This is simulated data.\n", out);
	fputc('\n', out);
	FOR_EACH(limit, check->limits, check->limit_count)
		if (limit->outcome != OUTCOME_PASS)
			print_escaped_line(out, "%s: %s", limit->budget->name, limit->message);
	print_conclusion(check, out);
}

static json_t *limit_json(const struct limit_check *limit)
{
	const struct budget *budget = limit->budget;
	const struct limit_kind_info *kind = &limit_kinds[limit->kind];
	json_t *bounds = limit->outcome == OUTCOME_NOT_MEASURED
				 ? json_null()
				 : json_pack("[oo]", json_real_or_null(limit->low),
					     json_real_or_null(limit->high));

	return json_pack("{ss ss? ss ss ss sf so so ss so}", "budget", budget->name, "region",
			 budget->region, "rail", budget->rail, "quantity", kind->key, "unit",
			 kind->unit, "limit", budget->limits[limit->kind], "value",
			 json_real_or_null(limit->value), "bounds", bounds, "verdict",
			 outcome_names[limit->outcome].key, "message",
			 text_to_json(limit->message));
}

json_t *check_json(const struct check *check)
{
	static const struct result none;
	const struct result *result = check->result ?: &none;
	json_t *limits = json_array();

	FOR_EACH(limit, check->limits, check->limit_count)
		json_array_append_new(limits, limit_json(limit));
	return json_pack("{ss ss? so sb sb so so so}", "verdict",
			 outcome_names[check_outcome(check)].key, "error", check->error, "input",
			 text_to_json(check->input), "simulated", result->simulated,
			 "idle_subtracted", result->idle_subtracted, "metadata",
			 metadata_json(&result->metadata), "checks", limits, "warnings",
			 warnings_json(&check->warnings));
}
