// SPDX-License-Identifier: Apache-2.0
#include <math.h>
#include <string.h>

#include "agent/analysis/stat/stat.h"
#include "agent/analysis/stat/stat_regions.h"
#include "base/child.h"
#include "base/text.h"

static double series_ci95_half_width(const struct series *series)
{
	return series->no_confidence_interval ? NAN : mean_ci95_half_width(series->mean);
}

/* Returns [low, high] in joules. An infinite upper bound becomes JSON null. */
static json_t *bounds_json(const struct series *series)
{
	return isnan(series->low_j) ? json_null()
				    : json_pack("[oo]", json_real_or_null(series->low_j),
						json_real_or_null(series->high_j));
}

static json_t *series_json(const struct stat_result *result, const struct series *series)
{
	size_t count = result->runs->count;
	double margin = series_ci95_half_width(series), least = NAN, most = NAN;
	json_t *values = json_array();

	FOR_EACH(value, series->values, count) {
		json_array_append_new(values, json_real_or_null(*value));
		least = fmin(least, *value);
		most = fmax(most, *value);
	}
	return json_pack("{so so so so so so so so sI so}", "mean",
			 json_real_or_null(series->mean.value), "stddev",
			 json_real_or_null(series->deviation), "ci95",
			 json_interval(series->mean.value - margin, series->mean.value + margin),
			 "sem", json_real_or_null(series->mean.error), "df",
			 json_real_or_null(series->mean.freedom), "median",
			 json_real_or_null(values_median(series->values, count)), "min",
			 json_real_or_null(least), "max", json_real_or_null(most), "runs",
			 (json_int_t)values_count_not_nan(series->values, count), "values", values);
}

/* Adds the keys that a rail and the total have in common. */
static json_t *add_series_energy_keys(json_t *object, const struct stat_result *result,
				      const struct series *series)
{
	struct mean idle = series->idle_w;
	json_t *idle_json = isnan(idle.value) ? json_null()
					      : json_pack("{sf so so}", "mean", idle.value, "sem",
							  json_real_or_null(idle.error), "df",
							  json_real_or_null(idle.freedom));

	json_object_update_new(object, json_pack("{so so so so sb sb so}", "energy_j",
						 series_json(result, series), "mean_w",
						 json_real_or_null(series->mean_w), "bounds_j",
						 bounds_json(series), "idle_w", idle_json, "frozen",
						 series->counter_state == COUNTER_FROZEN,
						 "too_short", series->too_short, "shortest_run_s",
						 json_real_or_null(series->shortest_run_s)));
	json_object_set_new(
		object, "peak_w",
		bounded_mean_json(&result->peaks[stat_position_of(result, series)], false));
	return object;
}

json_t *stat_json(const struct stat_result *result)
{
	const struct stat_runs *runs = result->runs;
	const struct summary *summary = &result->report->summary;
	json_t *command = json_array(), *rails = json_array();

	for (char **word = runs->command; *word; word++)
		json_array_append_new(command, text_to_json(*word));
	FOR_EACH(series, result->rails, summary->count) {
		const struct summary_rail *rail = series->rail;
		json_t *head = json_pack("{ss ss? sb sb sb}", "name", rail->name, "parent",
					 rail->parent ? rail->parent->name : NULL, "in_total",
					 result->total && rail->in_total, "reverse", rail->reverse,
					 "simulated", rail->simulated);

		json_array_append_new(rails, add_series_energy_keys(head, result, series));
	}
	return json_pack(
		"{so so sI sI sb sb so so so so so so sb so}", "command", command, "metadata",
		metadata_json(&result->report->index->notes.metadata), "runs",
		(json_int_t)runs->count, "warmup_runs", (json_int_t)runs->warmups, "interrupted",
		runs->count < runs->planned, "simulated", summary_is_simulated(summary), "idle_s",
		json_real_or_null(runs->idle_count ? result->idle_s : NAN), "duration_s",
		series_json(result, result->duration), "rails", rails, "total",
		result->total ? add_series_energy_keys(json_object(), result, result->total)
			      : json_null(),
		"total_parts", summary_total_json(summary), "regions", stat_regions_json(result),
		"marks_lost", result->regions.marks_lost, "warnings",
		warnings_json(&result->warnings));
}

static void add_series_row(struct table *table, const struct stat_result *result,
			   const struct series *series, const char *name, int depth)
{
	bool is_energy = series != result->duration;
	const char *unit = is_energy ? "J" : "s";
	double mean = series->mean.value, margin = series_ci95_half_width(series);
	double percent = 100 * margin / fabs(mean);
	size_t known = values_count_not_nan(series->values, result->runs->count);

	table_add_cell(table, "%*s%s", 2 * depth, "", name);
	table_add_amount(table, mean, unit);
	table_add_amount(table, series->deviation, unit);
	table_add_amount(table, mean - margin, unit);
	table_add_amount(table, mean + margin, unit);
	if (series->too_short)
		table_add_cell(table, "too short");
	else
		table_add_cell(table, percent < 100 ? "+-%.1f%%" : "", percent);
	table_add_amount(table, is_energy ? series->mean_w : NAN, "W");
	if (result->runs->idle_count)
		table_add_amount(table, is_energy ? series->idle_w.value : NAN, "W");
	if (known && known < result->runs->count)
		table_add_cell(table, "from %zu of the runs", known);
	else
		table_add_cell(table, "%s", known || series->too_short ? "" : "not measured");
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are rails
static void add_child_rail_rows(struct table *table, const struct stat_result *result,
				const struct summary_rail *parent, int depth)
{
	FOR_EACH(series, result->rails, result->report->summary.count) {
		if (series->rail->parent != parent)
			continue;
		add_series_row(table, result, series, series->name, depth);
		add_child_rail_rows(table, result, series->rail, depth + 1);
	}
}

static void print_title(const struct stat_runs *runs, FILE *out)
{
	fprintf(out, "%zu run%s%s", runs->count, plural(runs->count), *runs->command ? " of" : "");
	for (char **word = runs->command; *word; word++) {
		AUTO_FREE char *quoted = shell_quote(*word);
		AUTO_FREE char *safe = text_for_terminal(quoted);

		fprintf(out, " %s", safe);
	}
	fputs("\n\n", out);
}

void stat_print(const struct stat_result *result, FILE *out)
{
	bool has_idle = result->runs->idle_count;
	struct table table = { has_idle ? "lrrrrrrrl" : "lrrrrrrl" };

	print_title(result->runs, out);
	table_add_headings(&table, "RAIL,MEAN,DEVIATION,95% FROM,TO,,POWER");
	table_add_headings(&table, has_idle ? "IDLE," : "");
	add_child_rail_rows(&table, result, NULL, 0);
	if (result->total)
		add_series_row(&table, result, result->total, "total", 0);
	add_series_row(&table, result, result->duration, "duration", 0);
	table_print(&table, out);
	if (has_idle)
		print_escaped_line(out, "The idle power, measured for %.3g s, is subtracted.",
				   result->idle_s);
	FOR_EACH(note, result->notes.all, result->notes.count)
		print_escaped_line(out, "%s", *note);
	stat_print_regions(result, out);
}
