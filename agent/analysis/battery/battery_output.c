// SPDX-License-Identifier: Apache-2.0
#include <inttypes.h>
#include <math.h>

#include "agent/analysis/battery/battery_life.h"
#include "agent/output/formatting.h"

static double share_of_drain(const struct battery_life *life, double watts)
{
	return life->mean_w > 0 ? watts / life->mean_w : NAN;
}

static json_t *kind_json(const struct battery_life *life, const struct burst_kind *kind)
{
	return json_pack("{sI so sb sb so so so so so so}", "count", (json_int_t)kind->count,
			 "period_s", json_real_or_null(kind->period_s), "regular", kind->regular,
			 "mixed", kind->mixed, "duration_s", json_real_or_null(kind->duration_s),
			 "peak_w", json_real_or_null(kind->peak_w), "energy_j",
			 json_real_or_null(kind->joules), "charge_c",
			 json_real_or_null(kind->joules / life->capacity.volts), "mean_w",
			 json_real_or_null(kind->mean_w), "share",
			 json_real_or_null(share_of_drain(life, kind->mean_w)));
}

json_t *battery_life_json(const struct battery_life *life)
{
	const struct {
		const char *key;
		double value;
	} figures[] = {
		{ "capacity_j", life->capacity.joules },
		{ "volts", life->capacity.volts },
		{ "life_s", life->life_s },
		{ "mean_w", life->mean_w },
		{ "recorded_mean_w", life->recorded_mean_w },
		{ "measured_s", life->measured_s },
		{ "floor_w", life->kinds.floor_w },
		{ "floor_a", life->kinds.floor_w / life->capacity.volts },
		{ "floor_share", share_of_drain(life, life->kinds.floor_w) },
		{ "burst_j", life->burst_j },
	};
	json_t *json = json_pack("{ss}", "rail", life->rail), *kinds = json_array();

	FOR_EACH(figure, figures, COUNT_OF(figures))
		json_object_set_new(json, figure->key, json_real_or_null(figure->value));
	FOR_EACH(kind, life->kinds.all, life->kinds.count)
		json_array_append_new(kinds, kind_json(life, kind));
	json_object_update_new(
		json,
		json_pack("{sI so so so so}", "bursts", (json_int_t)life->burst_count, "cycles",
			  isnan(life->cycles) ? json_null()
					      : json_integer((json_int_t)life->cycles),
			  "kinds", kinds, "assumptions", warnings_json(&life->assumptions),
			  "warnings", warnings_json(&life->warnings)));
	return json;
}

void battery_life_add_to_json(const struct battery_life *life, json_t *report)
{
	json_t *battery = battery_life_json(life);

	json_array_extend(json_object_get(report, "warnings"),
			  json_object_get(battery, "warnings"));
	json_object_set_new(report, "battery", battery);
}

static void add_drain_cells(struct table *table, const struct battery_life *life, double watts)
{
	double share = share_of_drain(life, watts);

	table_add_amount(table, watts, "W");
	table_add_amount(table, watts / life->capacity.volts, "A");
	table_add_cell(table, isnan(share) ? "-" : "%.1f%%", 100 * share);
}

static void add_row_without_bursts(struct table *table, const struct battery_life *life,
				   const char *name, double watts)
{
	table_add_cell(table, "%s", name);
	table_add_headings(table, ",,,,");
	add_drain_cells(table, life, watts);
}

static void add_kind_row(struct table *table, const struct battery_life *life,
			 const struct burst_kind *kind)
{
	table_add_cell(table, "%s",
		       kind->mixed	  ? "other bursts"
		       : kind->regular	  ? "regular bursts"
		       : kind->count == 1 ? "single burst"
					  : "irregular bursts");
	table_add_cell(table, "%" PRId64, kind->count);
	table_add_amount(table, kind->period_s, "s");
	table_add_amount(table, kind->duration_s, "s");
	table_add_amount(table, kind->joules, "J");
	table_add_amount(table, kind->joules / life->capacity.volts, "C");
	add_drain_cells(table, life, kind->mean_w);
}

static void print_list(const char *heading, const struct warnings *list, FILE *out)
{
	if (list->count)
		fprintf(out, "\n%s:\n", heading);
	FOR_EACH(line, list->all, list->count)
		print_escaped_line(out, "- %s", *line);
}

void battery_life_print(const struct battery_life *life, FILE *out)
{
	const struct capacity *capacity = &life->capacity;
	struct table table = { "lrrrrrrrr" };
	AUTO_FREE char *battery =
		isnan(capacity->volts)
			? xasprintf("%g Wh", capacity->joules / 3600)
			: xasprintf("%g mAh at %g V", capacity->joules / capacity->volts / 3.6,
				    capacity->volts);

	fputc('\n', out);
	print_escaped_line(out, "Battery life: %s, from %s, for %s%s",
			   isnan(life->life_s) ? "unknown" : LIFE_TEXT(life->life_s), battery,
			   life->rail, life->warnings.count ? " (see the warnings)" : "");
	fputc('\n', out);
	table_add_headings(&table, "DRAIN,COUNT,PERIOD,LENGTH,ENERGY,CHARGE,MEAN,CURRENT,SHARE");
	add_row_without_bursts(&table, life, "floor", life->kinds.floor_w);
	FOR_EACH(kind, life->kinds.all, life->kinds.count)
		add_kind_row(&table, life, kind);
	add_row_without_bursts(&table, life, "all", life->mean_w);
	table_print(&table, out);
	if (life->kinds.count)
		fputs("Energy and charge are those of one burst, above the floor.\n", out);
	print_list("Warnings about the battery life", &life->warnings, out);
	print_list("Assumptions", &life->assumptions, out);
}
