// SPDX-License-Identifier: Apache-2.0
/* What must hold for the check of any result against any budgets. */
#pragma once

#include <math.h>

#include "agent/analysis/check/check_output.h"
#include "tests/fuzz/fuzz.h"

static size_t count_in(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void check_outputs(const struct check *check)
{
	json_t *json = check_json(check);
	struct fuzz_output text;

	CHECK(json && json_array_size(json_object_get(json, "checks")) == check->limit_count);
	json_decref(json);
	check_print(check, fuzz_output_open(&text));
	fuzz_output_close(&text);
	check_print_junit(check, fuzz_output_open(&text));
	fflush(text.file);
	CHECK(count_in(text.text, "<testcase") == (check->limit_count ?: 1));
	/* Each case has 4 tags, and the file 7 more. Users' text adds none. */
	CHECK(count_in(text.text, "<") ==
	      7 + 4 * (check->limit_count ?: 1) + count_in(text.text, "<property "));
	fuzz_output_close(&text);
}

static void check_budgets(const struct result *result, const struct budgets *budgets)
{
	struct check check = check_result(result, budgets);

	CHECK(check.limit_count >= budgets->count);
	FOR_EACH(limit, check.limits, check.limit_count) {
		double allowed = limit->budget->limits[limit->kind];

		CHECK(isnan(limit->low) == (limit->outcome == OUTCOME_NOT_MEASURED));
		CHECK(!(limit->low > limit->value) && !(limit->high < limit->value));
		CHECK(limit->outcome != OUTCOME_FAIL || !(limit->value <= allowed));
		CHECK(limit->outcome != OUTCOME_PASS || limit->value <= allowed);
		CHECK(limit->outcome == OUTCOME_PASS || check_outcome(&check) != OUTCOME_PASS);
	}
	check_outputs(&check);
	check_done(&check);
}
