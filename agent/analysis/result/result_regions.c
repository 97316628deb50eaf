// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/result_regions.h"

#include <math.h>

#include "agent/analysis/result/json_numbers.h"
#include "agent/analysis/stat/stat_data.h"

static bool read_optional_mean(const json_t *object, struct mean *mean)
{
	return !json_read_mean(json_is_null(object) ? NULL : object, 1, mean);
}

bool bounded_mean_read_json(const json_t *object, struct bounded_mean *figure)
{
	json_read_bounds(json_object_get(object, "bounds"), &figure->low, &figure->high);
	return read_optional_mean(object, &figure->mean);
}

static void add_energy_indicator(struct result *result, enum indicator_kind kind, char *name,
				 char *rail, struct mean mean, const json_t *object)
{
	/* The regions were too short for the meter. */
	if (json_is_null(json_object_get(object, "ci95")))
		mean.error = NAN;
	indicators_add(&result->indicators, (struct indicator){ kind, name, rail, .mean = mean });
}

static bool read_rail_metrics(struct result *result, struct region_stats *stats, size_t position,
			      const json_t *object)
{
	struct bounded_mean *of = stats->rails[position].of;
	char *rail =
		position < result->rail_count ? result->rails[position].name : result->total.name;

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		if (!bounded_mean_read_json(json_object_get(object, metric_keys[metric]),
					    &of[metric]))
			return false;
	if (!rail)
		return true;
	add_energy_indicator(result, INDICATOR_REGION_ENERGY, stats->name, rail,
			     of[METRIC_ENERGY].mean,
			     json_object_get(object, metric_keys[METRIC_ENERGY]));
	add_energy_indicator(result, INDICATOR_REGION_PER_ITEM, stats->name, rail,
			     of[METRIC_PER_ITEM].mean,
			     json_object_get(object, metric_keys[METRIC_PER_ITEM]));
	return true;
}

static void add_timing_indicators(struct result *result, const struct region_stats *stats)
{
	double seconds = result->seconds.value;
	struct mean rate = { stats->count.value / seconds, stats->count.error / seconds,
			     stats->count.freedom };

	if (fabs(rate.value) < MAX_AMOUNT && !(fabs(rate.error) > MAX_AMOUNT))
		indicators_add(
			&result->indicators,
			(struct indicator){ INDICATOR_REGION_RATE, stats->name, .mean = rate });
	indicators_add(&result->indicators,
		       (struct indicator){ INDICATOR_REGION_DURATION, stats->name,
					   .mean = stats->seconds });
}

static bool read_region(struct result *result, const json_t *object)
{
	struct region_stats_list *list = &result->regions;
	const char *name = json_string_value(json_object_get(object, "name"));
	const json_t *rails = json_object_get(object, "rails");

	if (!name || json_array_size(rails) != result->rail_count)
		return false;

	struct region_stats *stats = &PUSH(list->all, list->count, list->capacity);

	*stats = (struct region_stats){
		xstrdup(name),
		.left_out = (size_t)json_integer_value(json_object_get(object, "left_out")),
		.overlapping = json_is_true(json_object_get(object, "overlapping")),
		.rails = xcalloc(result->rail_count + 1, sizeof(*stats->rails)),
	};
	if (!read_optional_mean(json_object_get(object, "count"), &stats->count) ||
	    !read_optional_mean(json_object_get(object, "duration_s"), &stats->seconds) ||
	    !read_optional_mean(json_object_get(object, "items"), &stats->items))
		return false;
	add_timing_indicators(result, stats);
	for (size_t i = 0; i < result->rail_count; i++) {
		const json_t *rail = json_array_get(rails, i);

		if (!text_equal(json_string_value(json_object_get(rail, "name")),
				result->rails[i].name) ||
		    !read_rail_metrics(result, stats, i, rail))
			return false;
	}
	return read_rail_metrics(result, stats, result->rail_count,
				 json_object_get(object, "total"));
}

bool result_read_regions(struct result *result, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (!read_region(result, json_array_get(array, i)))
			return false;
	indicators_sort(&result->indicators);
	return true;
}
