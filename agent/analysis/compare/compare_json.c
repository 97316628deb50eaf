// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/compare/compare_json.h"

#include "agent/output/formatting.h"

/* `key` is the JSON key for the amounts: "energy_j", "mean_w" or "duration_s". */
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

static json_t *indicator_change_json(const struct comparison *comparison,
				     const struct change *change)
{
	return json_pack(
		"{ss ss ss? ss? ss so so so so so ss}", "kind", indicator_kinds[change->kind].key,
		"name", change->name, "rail", change->rail, "detail", change->detail, "unit",
		unit_of_change(comparison, change), "a", json_real_or_null(change->a), "b",
		json_real_or_null(change->b), "change", json_real_or_null(change->difference.value),
		"ci95", json_interval(change->low, change->high), "p_value",
		json_real_or_null(mean_p_value(change->difference)), "verdict",
		verdicts[change->verdict].key);
}

static json_t *result_json(const struct result *result)
{
	return json_pack("{so so ss so}", "name", text_to_json(result->name), "metadata",
			 metadata_json(&result->metadata), "type",
			 result->is_trace ? "trace" : "stat", "duration_s",
			 json_real_or_null(result->seconds.value));
}

static json_t *explanation_json(const struct comparison *comparison)
{
	json_t *ranked = json_array(), *unmatched = json_array();

	FOR_EACH(change, comparison->ranked.all, comparison->ranked.count) {
		json_t *object = indicator_change_json(comparison, change);

		json_object_set_new(object, "score", json_real_or_null(change->score));
		json_object_set_new(object, "with_power",
				    change->with_power ? json_boolean(change->with_power > 0)
						       : json_null());
		json_array_append_new(ranked, object);
	}
	FOR_EACH(change, comparison->unmatched.all, comparison->unmatched.count)
		json_array_append_new(unmatched, indicator_change_json(comparison, change));
	return json_pack("{s[oo] so sI sI so so}", "inputs", result_json(comparison->a),
			 result_json(comparison->b), "changes", ranked, "compared",
			 (json_int_t)comparison->compared_count, "within_noise",
			 (json_int_t)comparison->noisy_count, "unmatched", unmatched,
			 "not_compared", warnings_json(&comparison->not_compared));
}

static json_t *regions_json(const struct comparison *comparison)
{
	json_t *regions = json_array();

	FOR_EACH(change, comparison->regions.all, comparison->regions.count)
		json_array_append_new(regions, indicator_change_json(comparison, change));
	return regions;
}

static json_t *differences_json(const struct comparison *comparison)
{
	json_t *differences = json_array();

	FOR_EACH(each, comparison->differences, comparison->difference_count)
		json_array_append_new(differences,
				      json_pack("{ss ss ss? ss?}", "kind",
						metadata_kind_names[each->entry->kind], "key",
						each->entry->key, "a", each->a, "b", each->b));
	return differences;
}

json_t *comparison_json(const struct comparison *comparison)
{
	const struct compare_options *options = &comparison->options;
	const char *key = comparison->by_power ? "mean_w" : "energy_j";
	json_t *rails = json_array();

	FOR_EACH(change, comparison->rails, comparison->rail_count)
		json_array_append_new(rails, change_json(change, key));

	json_t *json = json_pack(
		"{s[II] sb so so so so so}", "runs", comparison->a->runs, comparison->b->runs,
		"simulated", comparison_is_simulated(comparison), "rails", rails, "total",
		change_json(&comparison->total, key), "duration",
		change_json(&comparison->duration, "duration_s"), "gate",
		options->has_gate
			? json_pack("{sf sb sb so}", "fail_above_percent", options->limit_percent,
				    "passed", !comparison->failures.count, "inconclusive",
				    comparison->inconclusive_count > 0, "failures",
				    warnings_json(&comparison->failures))
			: json_null(),
		"warnings", warnings_json(&comparison->warnings));

	json_object_set_new(json, "regions", regions_json(comparison));
	json_object_set_new(json, "differences", differences_json(comparison));
	json_object_update_new(json, explanation_json(comparison));
	return json;
}
