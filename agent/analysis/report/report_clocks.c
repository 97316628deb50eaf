// SPDX-License-Identifier: Apache-2.0
/* The report's list of the clocks that are not the trace's own. */
#include <inttypes.h>
#include <math.h>

#include "agent/analysis/common/table.h"
#include "agent/analysis/report/report_parts.h"
#include "base/clock.h"
#include "base/text.h"

static json_t *ways_json(const struct clock_note *clock)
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
	struct clock_fit fit = clock_note_fit(clock);
	json_t *alignment = clock->basis
				    ? json_pack("{ss sI so}", "basis", clock->basis,
						"uncertainty_ns", (json_int_t)clock->alignment_ns,
						"onto_clock_uuid", clock_uuid_json(clock->onto))
				    : json_null();

	return json_pack(
		"{so ss? so so so so so sI sI so so}", "clock_uuid", clock_uuid_json(clock->uuid),
		"name", clock->name, "ticks_per_second", json_amount(clock->rate.hz ?: NAN),
		"offset_ns", integer_or_null(fit.has_offset, fit.offset_ns),
		"offset_uncertainty_ns", integer_or_null(fit.has_offset, fit.offset_uncertainty_ns),
		"drift_ppm", json_amount(fit.drift * 1e6), "drift_uncertainty_ppm",
		json_amount(fit.drift_uncertainty * 1e6), "sync_points",
		(json_int_t)clock->sync_count, "steps", (json_int_t)clock_note_steps(clock),
		"readings", ways_json(clock), "alignment", alignment);
}

json_t *report_clocks_json(const struct report *report)
{
	const struct trace_clocks *clocks = &report->index->foreign_clocks;
	json_t *array = json_array();

	FOR_EACH(clock, clocks->all, clocks->count)
		json_array_append_new(array, clock_json(*clock));
	return array;
}

static char *latencies_text(const struct clock_note *clock)
{
	char *text = NULL;

	FOR_EACH(way, clock->ways, clock->way_count) {
		AUTO_FREE char *earlier = text;
		AUTO_FREE char *least = duration_text(way->least_latency_ns);
		AUTO_FREE char *greatest = duration_text(way->greatest_latency_ns);

		text = xasprintf("%s%s%s %s to %s", earlier ?: "", earlier ? ", " : "", way->name,
				 least, greatest);
	}
	return text;
}

void report_print_clocks(const struct report *report, FILE *out)
{
	const struct trace_clocks *clocks = &report->index->foreign_clocks;
	struct table table = { "lrrrrrl" };

	if (!clocks->count)
		return;
	table_add_headings(&table, "CLOCK,OFFSET,WITHIN,DRIFT,SYNCS,STEPS,LATENCY");
	FOR_EACH(clock, clocks->all, clocks->count) {
		struct clock_fit fit = clock_note_fit(*clock);
		AUTO_FREE char *latencies = latencies_text(*clock);

		table_add(&table, "%s", (*clock)->name ?: "unnamed");
		table_add(&table, fit.has_offset ? "%+.6f s" : "-", seconds_from_ns(fit.offset_ns));
		table_add_amount(&table,
				 fit.has_offset ? seconds_from_ns(fit.offset_uncertainty_ns) : NAN,
				 "s");
		table_add(&table, isnan(fit.drift) ? "-" : "%+.1f +- %.1f ppm", fit.drift * 1e6,
			  fit.drift_uncertainty * 1e6);
		table_add(&table, "%zu", (*clock)->sync_count);
		table_add(&table, "%zu", clock_note_steps(*clock));
		table_add(&table, "%s", latencies ?: "-");
	}
	fputc('\n', out);
	table_print(&table, out);
}
