// SPDX-License-Identifier: Apache-2.0
#include <inttypes.h>
#include <math.h>

#include "agent/analysis/common/json_printer.h"
#include "agent/analysis/common/trace_facts.h"
#include "agent/analysis/report/report.h"
#include "agent/output/formatting.h"
#include "base/alloc.h"
#include "base/text.h"

static json_t *id_as_json_string(uint64_t id)
{
	return json_sprintf("%" PRIu64, id);
}

static json_t *integer_or_null(bool is_known, int64_t value)
{
	return is_known ? json_integer(value) : json_null();
}

/* Returns the uuid as a JSON string, or JSON null for the trace's own clock. */
static json_t *clock_uuid_json(uint64_t uuid)
{
	return uuid == OWN_CLOCK ? json_null() : id_as_json_string(uuid);
}

static json_t *quality_flags_json(unsigned quality_flags)
{
	json_t *keys = json_array();

	for (unsigned bit = 0; bit < QUALITY_FLAG_COUNT; bit++)
		if (quality_flags & 1U << bit)
			json_array_append_new(keys, json_string(quality_flag_names[bit].json));
	return keys;
}

/* Returns [low, high] in joules. An infinite upper bound becomes JSON null. */
static json_t *bounds_json(const struct estimate *estimate)
{
	return json_pack("[fo]", estimate->low_j, json_real_or_null(estimate->high_j));
}

static json_t *per_item_bounds_json(const struct report_region *region, struct estimate energy)
{
	struct estimate per_item = report_per_item(region, energy);

	return region->items ? bounds_json(&per_item) : json_null();
}

static json_t *rails_json(const struct report *report)
{
	json_t *rails = json_array();

	for (size_t i = 0; i < report->summary.count; i++) {
		const struct report_rail *entry = &report->rails[i];
		const struct summary_rail *row = &report->summary.rails[i];
		const struct trace_rail *rail = entry->rail;

		json_array_append_new(
			rails,
			json_pack("{ss so sI so so so sI sI sI so ss? ss? ss? sI sb sb so sI so}",
				  "name", rail->name, "session_uuid", id_as_json_string(rail->uuid),
				  "samples", (json_int_t)row->figures.samples, "energy_j",
				  json_real_or_null(row->figures.joules), "mean_w",
				  json_real_or_null(row->figures.mean_w), "peak_w",
				  json_real_or_null(row->figures.peak_w), "gaps",
				  (json_int_t)row->figures.gaps, "first_ns",
				  (json_int_t)entry->first_ns, "last_ns",
				  (json_int_t)entry->last_ns, "share",
				  json_real_or_null(
					  summary_fraction_of_total(row, &report->summary.total)),
				  "subsystem", rail->subsystem, "parent",
				  row->parent ? row->parent->name : NULL, "method",
				  rail->note->method, "machine_id", (json_int_t)rail->machine,
				  "reverse", row->reverse, "simulated", row->simulated,
				  "time_uncertainty_ns",
				  integer_or_null(row->has_time_error, row->time_error_ns),
				  "alignment_uncertainty_ns", (json_int_t)entry->alignment_ns,
				  "clock_uuid",
				  clock_uuid_json(rail->note->clock_uuid ?: rail->machine_clock)));
		json_object_update_new(
			json_array_get(rails, i),
			json_pack("{sb ss? sI sf so so ss?}", "in_total",
				  report->summary.total.exists && row->in_total, "scope",
				  row->facts.has_scope ? scope_name(row->facts.scope) : NULL,
				  "resolution_ns",
				  (json_int_t)llround(row->figures.resolution_s * 1e9),
				  "resolution_j", row->figures.resolution_j, "bounds_j",
				  bounds_json(&entry->estimate), "net_energy_j",
				  json_real_or_null(report_net_j(report, i, NULL)), "gap_cause",
				  entry->estimate.gap_cause));
	}
	return rails;
}

static json_t *add_net_energy_key(json_t *total, const struct report *report,
				  const struct report_region *region)
{
	double net_j = report_total_net_j(report, region);

	if (json_is_object(total) && !isnan(net_j))
		json_object_set_new(total, "net_energy_j", json_real(net_j));
	return total;
}

static json_t *region_total_json(const struct report *report, const struct report_region *region)
{
	struct estimate total = report_region_total(report, region);

	if (!report->summary.total.exists)
		return json_null();
	return json_pack("{so so so so so ss?}", "per_item_bounds_j",
			 per_item_bounds_json(region, total), "energy_j",
			 json_real_or_null(total.joules), "per_item_j",
			 json_real_or_null(report_per_item(region, total).joules), "bounds_j",
			 bounds_json(&total), "doubts", quality_flags_json(total.quality_flags),
			 "gap_cause", total.gap_cause);
}

/* Adds the keys that a region and a sum of regions have in common. */
static json_t *add_region_energy_keys(json_t *object, const struct report *report,
				      const struct report_region *region)
{
	json_t *energy = json_object(), *bounds = json_object(), *quality_flags = json_object();
	json_t *causes = json_object(), *net = json_object(), *per_item = json_object();
	json_t *per_item_bounds = json_object();

	for (size_t i = 0; i < report->summary.count; i++) {
		const struct estimate *estimate = &region->energy[i];
		const char *name = report->rails[i].rail->name;

		json_object_set_new(energy, name, json_real_or_null(estimate->joules));
		json_object_set_new(per_item, name,
				    json_real_or_null(report_per_item(region, *estimate).joules));
		json_object_set_new(per_item_bounds, name, per_item_bounds_json(region, *estimate));
		json_object_set_new(bounds, name, bounds_json(estimate));
		if (estimate->gap_cause)
			json_object_set_new(causes, name, json_string(estimate->gap_cause));
		if (report->summary.rails[i].reverse_rail)
			json_object_set_new(net, name,
					    json_real_or_null(report_net_j(report, i, region)));
		json_object_set_new(quality_flags, name,
				    quality_flags_json(estimate->quality_flags));
	}
	json_object_update_new(
		object,
		json_pack("{sI so so so so so so sb sb sb so so so}", "duration_ns",
			  (json_int_t)region->duration_ns, "energy_j", energy, "bounds_j", bounds,
			  "doubts", quality_flags, "gap_causes", causes, "net_energy_j", net,
			  "total",
			  add_net_energy_key(region_total_json(report, region), report, region),
			  "missing_begin", region->missing_begin, "missing_end",
			  region->missing_end, "clipped", region->clipped, "items",
			  integer_or_null(region->has_items, (int64_t)region->items), "per_item_j",
			  per_item, "per_item_bounds_j", per_item_bounds));
	return object;
}

static json_t *region_json(const struct report *report, const struct report_region *region)
{
	json_t *head =
		json_pack("{so ss ss? sI sI}", "id", id_as_json_string(region->mark->id), "name",
			  region->mark->name, "set", region->mark->set, "start_ns",
			  (json_int_t)region->start_ns, "end_ns", (json_int_t)region->end_ns);

	return add_region_energy_keys(head, report, region);
}

static json_t *region_sum_json(const struct report *report, const struct report_region *sum,
			       const char *name)
{
	json_t *head =
		json_pack("{ss sI sI sb}", "name", name, "count", (json_int_t)sum->count,
			  "left_out", (json_int_t)sum->left_out, "overlapping", sum->overlapping);

	return add_region_energy_keys(head, report, sum);
}

json_t *report_instant_json(const struct trace_mark *mark)
{
	return json_pack("{ss ss? sI}", "name", mark->name, "set", mark->set, "time_ns",
			 (json_int_t)mark->start_ns);
}

static json_t *report_total_json(const struct total *total)
{
	if (!total->exists)
		return json_null();
	return json_pack("{sf so so*}", "energy_j", total->joules, "mean_w",
			 json_real_or_null(total->mean_w), "partial",
			 total->partial ? json_true() : NULL);
}

static json_t *clock_read_methods_json(const struct clock_note *clock)
{
	json_t *ways = json_array();

	FOR_EACH(way, clock->ways, clock->way_count)
		json_array_append_new(
			ways, json_pack("{ss sI sI}", "way", way->name, "least_latency_ns",
					(json_int_t)way->least_latency_ns, "greatest_latency_ns",
					(json_int_t)way->greatest_latency_ns));
	return ways;
}

static json_t *clock_json(const struct clock_note *clock)
{
	struct clock_fit fit = clock_fit_from_note(clock);
	json_t *alignment = clock->basis
				    ? json_pack("{ss sI so}", "basis", clock->basis,
						"uncertainty_ns", (json_int_t)clock->alignment_ns,
						"onto_clock_uuid", clock_uuid_json(clock->onto))
				    : json_null();

	return json_pack(
		"{so ss? so so so so so sI sI so so}", "clock_uuid", clock_uuid_json(clock->uuid),
		"name", clock->name, "ticks_per_second", json_real_or_null(clock->rate.hz ?: NAN),
		"offset_ns", integer_or_null(fit.has_offset, fit.offset_ns),
		"offset_uncertainty_ns", integer_or_null(fit.has_offset, fit.offset_uncertainty_ns),
		"drift_ppm", json_real_or_null(fit.drift * 1e6), "drift_uncertainty_ppm",
		json_real_or_null(fit.drift_uncertainty * 1e6), "sync_points",
		(json_int_t)clock->sync_count, "steps", (json_int_t)clock_note_steps(clock),
		"readings", clock_read_methods_json(clock), "alignment", alignment);
}

json_t *report_json(const struct report *report)
{
	json_t *clocks = json_array();

	FOR_EACH(clock, report->index->foreign_clocks.all, report->index->foreign_clocks.count)
		json_array_append_new(clocks, clock_json(*clock));
	return json_pack(
		"{so sI sI sb so so so s[] s[] s[] s[] so so so}", "metadata",
		metadata_json(&report->index->notes.metadata), "start_ns",
		(json_int_t)report->from_ns, "end_ns", (json_int_t)report->to_ns, "simulated",
		summary_is_simulated(&report->summary), "rails", rails_json(report), "total",
		add_net_energy_key(report_total_json(&report->summary.total), report, NULL),
		"total_parts", summary_total_json(&report->summary), "regions", "names", "sets",
		"marks", "suspends", suspends_json(&report->suspends, &report->summary), "clocks",
		clocks, "warnings", warnings_json(&report->warnings));
}

static void print_long_list(const void *context, const char *key, struct json_printer *printer)
{
	const struct report *report = context;

	if (text_equal(key, "regions")) {
		FOR_EACH_REGION(region, &report->regions)
			if (!json_print_row(printer, region_json(report, region)))
				return;
	} else if (text_equal(key, "names")) {
		FOR_EACH_REGION(sum, &report->names)
			if (!json_print_row(printer, region_sum_json(report, sum, sum->mark->name)))
				return;
	} else if (text_equal(key, "sets")) {
		FOR_EACH_REGION(sum, &report->sets)
			if (!json_print_row(printer, region_sum_json(report, sum, sum->mark->set)))
				return;
	} else if (text_equal(key, "marks")) {
		FOR_EACH_MARK(mark, &report->index->marks)
			if (report_includes_instant_mark(report, mark) &&
			    !json_print_row(printer, report_instant_json(mark)))
				return;
	}
}

void report_print_json(const struct report *report, const json_t *json, FILE *out)
{
	json_print_with_rows(json, print_long_list, report, out);
}
