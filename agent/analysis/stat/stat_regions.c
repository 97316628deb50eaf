// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat_regions.h"

#include <math.h>
#include <sys/param.h>

#define MAX_PRINTED_NAMES 40

static bool lasts_less_than(const struct region_stats *stats, const struct series *series,
			    double updates)
{
	return stats->seconds.value < updates * series->step_s;
}

static const struct rail_metrics *metrics_of(const struct stat_result *result,
					     const struct region_stats *stats,
					     const struct series *series)
{
	return &stats->rails[stat_position_of(result, series)];
}

static json_t *mean_json(struct mean mean, bool has_interval)
{
	double margin = has_interval ? mean_ci95_half_width(mean) : NAN;

	if (!isfinite(mean.value))
		return json_null();
	return json_pack("{sf so so so}", "mean", mean.value, "ci95",
			 json_interval(mean.value - margin, mean.value + margin), "sem",
			 json_real_or_null(mean.error), "df", json_real_or_null(mean.freedom));
}

json_t *bounded_mean_json(const struct bounded_mean *figure, bool has_interval)
{
	json_t *object = mean_json(figure->mean, has_interval);

	if (json_is_object(object))
		json_object_set_new(object, "bounds",
				    json_pack("[oo]", json_real_or_null(figure->low),
					      json_real_or_null(figure->high)));
	return object;
}

static json_t *rail_json(const struct stat_result *result, const struct region_stats *stats,
			 const struct series *series)
{
	if (!series)
		return json_null();

	bool has_interval = !lasts_less_than(stats, series, MIN_UPDATES_FOR_INTERVAL);
	json_t *object =
		json_pack("{ss* sb}", "name", series->rail ? series->name : NULL, "too_short",
			  lasts_less_than(stats, series, MIN_UPDATES_PER_RUN));

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		json_object_set_new(
			object, metric_keys[metric],
			bounded_mean_json(&metrics_of(result, stats, series)->of[metric],
					  has_interval));
	return object;
}

json_t *stat_regions_json(const struct stat_result *result)
{
	json_t *array = json_array();

	FOR_EACH(stats, result->regions.all, MIN(result->regions.count, MAX_REGION_NAMES)) {
		json_t *rails = json_array();

		FOR_EACH(series, result->rails, result->report->summary.count)
			json_array_append_new(rails, rail_json(result, stats, series));
		json_array_append_new(array,
				      json_pack("{ss so sI sb so so so so}", "name", stats->name,
						"count", mean_json(stats->count, true), "left_out",
						(json_int_t)stats->left_out, "overlapping",
						stats->overlapping, "duration_s",
						mean_json(stats->seconds, true), "items",
						mean_json(stats->items, true), "rails", rails,
						"total", rail_json(result, stats, result->total)));
	}
	return array;
}

static void add_mean_cells(struct table *table, struct mean mean, bool has_interval)
{
	double percent = has_interval ? 100 * mean_ci95_half_width(mean) / fabs(mean.value) : NAN;

	table_add_amount(table, mean.value, "J");
	table_add_cell(table, percent < 100 ? "+-%.1f%%" : "", percent);
}

static void add_region_row(struct table *table, const struct stat_result *result,
			   const struct region_stats *stats, const struct series *series,
			   bool shows_items)
{
	const struct bounded_mean *of = metrics_of(result, stats, series)->of;
	bool has_interval = !lasts_less_than(stats, series, MIN_UPDATES_FOR_INTERVAL);
	AUTO_FREE char *notes = NULL;

	if (lasts_less_than(stats, series, MIN_UPDATES_PER_RUN))
		text_append(&notes, ", ", "too short");
	if (isinf(of[METRIC_ENERGY].high))
		text_append(&notes, ", ", "not measured in full");
	if (stats->overlapping)
		text_append(&notes, ", ", "overlaps count twice");
	if (stats->left_out)
		text_append(&notes, ", ", "leaves out %zu with no begin or end", stats->left_out);
	table_add_cell(table, "%s", stats->name);
	table_add_cell(table, "%.7g", round(100 * stats->count.value) / 100);
	table_add_amount(table, stats->seconds.value, "s");
	table_add_cell(table, "%s", series->rail ? series->name : "total");
	add_mean_cells(table, of[METRIC_ENERGY].mean, has_interval);
	table_add_amount(table, of[METRIC_MEAN_POWER].mean.value, "W");
	if (shows_items) {
		table_add_cell(table, isnan(stats->items.value) ? "-" : "%.10g",
			       round(100 * stats->items.value) / 100);
		add_mean_cells(table, of[METRIC_PER_ITEM].mean, has_interval);
	}
	table_add_cell(table, "%s", notes ?: "");
}

/* Like a report, it has a row for the total or, if there is none, for each top-level rail. */
void stat_print_regions(const struct stat_result *result, FILE *out)
{
	const struct region_stats_list *list = &result->regions;
	size_t count = MIN(list->count, MAX_PRINTED_NAMES);
	bool shows_items = false;

	if (!count)
		return;
	FOR_EACH(stats, list->all, count)
		shows_items |= !isnan(stats->items.value);

	struct table table = { shows_items ? "lrrlrrrrrrl" : "lrrlrrrl" };

	table_add_headings(&table, "REGION,PER RUN,LENGTH,RAIL,ENERGY,,POWER");
	table_add_headings(&table, shows_items ? "ITEMS,PER ITEM,," : "");
	FOR_EACH(stats, list->all, count) {
		if (result->total)
			add_region_row(&table, result, stats, result->total, shows_items);
		FOR_EACH(series, result->rails, result->total ? 0 : result->report->summary.count)
			if (!series->rail->parent)
				add_region_row(&table, result, stats, series, shows_items);
	}
	fputc('\n', out);
	table_print(&table, out);
	if (list->count > count)
		fprintf(out, "... and %zu more, which --json has.\n", list->count - count);
}
