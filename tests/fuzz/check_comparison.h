// SPDX-License-Identifier: Apache-2.0
/* What must hold for the comparison of any two results. */
#pragma once

#include "agent/analysis/compare/compare.h"
#include "agent/analysis/compare/compare_json.h"
#include "agent/analysis/compare/compare_text.h"
#include "tests/fuzz/fuzz.h"

static bool has_unusable_rail(const struct comparison *comparison)
{
	FOR_EACH(failure, comparison->failures.all, comparison->failures.count)
		if (strstr(*failure, " cannot be judged, since "))
			return true;
	return false;
}

static void check_change(const struct comparison *comparison, const struct change *change)
{
	CHECK(!(change->low > change->difference.value) &&
	      !(change->high < change->difference.value));
	CHECK(change->verdict != VERDICT_MORE || change->b > change->a);
	CHECK(change->verdict != VERDICT_LESS || change->b < change->a);
	/* A rail that falls can fail the gate only by being unusable, as at 0 J. */
	CHECK(change->verdict != VERDICT_LESS || !change->fails || has_unusable_rail(comparison));
}

static void check_comparison(const struct result *a, const struct result *b)
{
	struct compare_options options = { .has_gate = true, .limit_percent = 5, .all = true };
	struct comparison *comparison = comparison_new(a, b, &options);

	if (!comparison)
		return;

	json_t *json = comparison_json(comparison);
	struct fuzz_output text;

	FOR_EACH(change, comparison->rails, comparison->rail_count)
		check_change(comparison, change);
	FOR_EACH(change, comparison->ranked.all, comparison->ranked.count)
		check_change(comparison, change);
	FOR_EACH(change, comparison->regions.all, comparison->regions.count)
		check_change(comparison, change);
	check_change(comparison, &comparison->total);
	CHECK(a != b || (!comparison->ranked.count && !comparison->unmatched.count));
	CHECK(json_array_size(json_object_get(json, "rails")) == comparison->rail_count);
	CHECK(json_array_size(json_object_get(json, "changes")) == comparison->ranked.count);
	comparison_print(comparison, fuzz_output_open(&text));
	fuzz_output_close(&text);
	json_decref(json);
	comparison_free(comparison);
}
