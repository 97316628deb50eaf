// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "agent/analysis/report/report_parts.h"
#include "agent/core/config/patterns.h"
#include "base/clock.h"
#include "base/log.h"

#define NOT_CHOSEN SIZE_MAX

/* What the walk adds up for one rail. */
struct sums {
	double uj, measured_uj;
	int64_t measured_ns;
};

struct builder {
	struct report *report;
	/* For each of the index's rails, its place in the report. */
	size_t *places;
	struct sums *sums;
	struct region_gauges *gauges;
};

static const struct trace_rail *chosen_ancestor(const struct builder *builder,
						const struct trace_rail *rail)
{
	do
		rail = rail->parent;
	while (rail && builder->places[rail->number] == NOT_CHOSEN);
	return rail;
}

bool report_chooses(const char *patterns, const struct rail_note *note, const char *name)
{
	return patterns_choose(patterns, (const char *[]){ note->alias, name }, 2);
}

static void choose_rails(struct builder *builder, const char *patterns)
{
	struct report *report = builder->report;
	const struct trace_rails *rails = &report->index->rails;

	report->rails = xcalloc(rails->count, sizeof(*report->rails));
	report->summary.rails = xcalloc(rails->count, sizeof(*report->summary.rails));
	FOR_EACH(rail, rails->all, rails->count)
		builder->places[(*rail)->number] =
			report_chooses(patterns, (*rail)->note, (*rail)->name)
				? report->summary.count++
				: NOT_CHOSEN;
	FOR_EACH(each, rails->all, rails->count) {
		const struct trace_rail *rail = *each, *parent = chosen_ancestor(builder, rail);
		size_t place = builder->places[rail->number];

		if (place == NOT_CHOSEN && !parent && !rail->note->reverse_of)
			total_omit(&report->summary.total, rail->name, TOTAL_NOT_CHOSEN, NULL);
		if (place == NOT_CHOSEN)
			continue;

		int64_t alignment_ns = trace_clocks_apart_ns(&report->index->foreign_clocks,
							     rail->machine_clock, OWN_CLOCK);

		report->rails[place] = (struct report_rail){ rail, .alignment_ns = alignment_ns };
		report->summary.rails[place] = (struct summary_rail){
			.name = rail->name,
			.parent = parent ? &report->summary.rails[builder->places[parent->number]]
					 : NULL,
			.machine = rail->machine,
			.stream = rail->stream,
			.reverse = rail->note->reverse_of,
			.facts = rail->note->facts,
			.simulated = rail->note->simulated,
			.figures = { .joules = NAN, .mean_w = NAN, .peak_w = NAN },
			.has_timing = rail->note->has_time_uncertainty || alignment_ns,
			.timing_ns = rail->note->time_uncertainty_ns + alignment_ns,
		};
		report->summary.rails[place].facts.may_overlap |=
			rail->note_is_lost || !rail->own_name;
	}
}

static void take_interval(void *context, const struct interval *interval)
{
	const struct builder *builder = context;
	struct report *report = builder->report;
	size_t place = builder->places[interval->rail->number];

	if (place == NOT_CHOSEN)
		return;

	struct report_rail *rail = &report->rails[place];
	struct figures *figures = &report->summary.rails[place].figures;
	struct sums *sums = &builder->sums[place];
	int64_t start_ns = MAX(interval->start_ns, report->from_ns),
		end_ns = MIN(interval->end_ns, report->to_ns);
	bool whole = start_ns == interval->start_ns && end_ns == interval->end_ns;

	if (report->regions.count)
		region_gauges_take(builder->gauges, place, interval);
	if (interval->end_ns < report->from_ns)
		rail->before_ns = interval->end_ns;
	if (interval->end_ns >= report->from_ns && interval->end_ns <= report->to_ns) {
		if (!figures->samples++)
			rail->first_ns = interval->end_ns;
		rail->last_ns = interval->end_ns;
	}
	if (start_ns >= end_ns)
		return;

	/* A share of the rise, since a great total would round away a small difference. */
	double uj = (double)(interval->end_uj - interval->start_uj);

	if (!whole)
		uj *= (double)(end_ns - start_ns) / (double)(interval->end_ns - interval->start_ns);
	rail->falls += interval->fell;
	if (!interval->gap) {
		double watts = interval_watts(interval);

		sums->measured_uj += uj;
		sums->measured_ns += end_ns - start_ns;
		if (!(watts <= figures->peak_w))
			figures->peak_w = watts;
	}
	/* What a counter gained in a gap cannot be shared out over the gap's time. */
	sums->uj += whole || !interval->gap ? uj : 0;
	figures->joules = sums->uj / 1e6;
}

static uint64_t count_gaps(const struct report *report, const struct report_rail *rail)
{
	const struct rail_note *note = rail->rail->gap_note;
	/* A gap ends at the next sample, so one that starts before the span may reach into it. */
	bool whole_trace = report->from_ns <= report->index->first_ns;
	uint64_t count = rail->falls;

	for (size_t i = 0; i < note->gap_count; i++) {
		int64_t start_ns = note->gaps[i].start_ns;

		count += (whole_trace || start_ns >= report->from_ns ||
			  (start_ns == rail->before_ns && rail->first_ns != report->from_ns)) &&
			 (start_ns < report->to_ns || report->to_ns >= report->index->last_ns);
	}
	return count;
}

static void conclude_rails(struct builder *builder)
{
	struct report *report = builder->report;

	for (size_t i = 0; i < report->summary.count; i++) {
		struct figures *figures = &report->summary.rails[i].figures;
		const struct trace_rail *rail = report->rails[i].rail;
		const struct sums *sums = &builder->sums[i];
		int64_t measured_ns = sums->measured_ns;

		/* A reverse rail appears late, having been at 0 W since its stream began. */
		if (rail->forward && measured_ns)
			measured_ns += MAX(
				rail->first_ns - MAX(rail->forward->first_ns, report->from_ns), 0);
		if (measured_ns)
			figures->mean_w = sums->measured_uj * 1e3 / (double)measured_ns;
		figures->gaps = count_gaps(report, &report->rails[i]);
	}
}

static bool set_span(struct report *report, const struct report_options *options)
{
	const struct trace_index *index = report->index;

	report->from_ns = index->first_ns + options->from_ns;
	report->to_ns = options->to_ns ? MIN(index->first_ns + options->to_ns, index->last_ns)
				       : index->last_ns;
	report->marks_from_ns = options->from_ns ? report->from_ns : 0;
	report->marks_to_ns = options->to_ns ? index->first_ns + options->to_ns : NEVER;
	if (options->from_ns && report->from_ns >= report->to_ns) {
		log_error("--from is past the end: the trace is %g s long",
			  seconds_from_ns(index->last_ns - index->first_ns));
		return false;
	}
	return true;
}

static int build(struct builder *builder, const struct report_options *options)
{
	struct report *report = builder->report;

	choose_rails(builder, options->rails);
	if (!report->summary.count) {
		log_error(
			"no rail in %s matches '%s'; without --rails, the report shows their names",
			report->index->path, options->rails);
		return -ENOENT;
	}

	builder->gauges = report_list_regions(report);

	int error = trace_walk(report->index, take_interval, builder);

	if (!error) {
		conclude_rails(builder);
		report_decide_total(report, options->rails);
		report_conclude_regions(report, builder->gauges);
		report_find_warnings(report);
	}
	region_gauges_free(builder->gauges);
	return error;
}

struct report *report_new(struct trace_index *index, const struct report_options *options)
{
	struct report *report = xcalloc(1, sizeof(*report));
	AUTO_FREE size_t *places = xcalloc(index->rails.count, sizeof(*places));
	AUTO_FREE struct sums *sums = xcalloc(index->rails.count, sizeof(*sums));

	report->index = index;
	if (set_span(report, options) &&
	    build(&(struct builder){ report, places, sums }, options) == 0)
		return report;
	report_free(report);
	return NULL;
}

static void regions_done(struct report_regions *regions)
{
	FOR_EACH(region, regions->all, regions->count)
		free(region->energy);
	free(regions->all);
}

void report_free(struct report *report)
{
	if (!report)
		return;
	regions_done(&report->regions);
	regions_done(&report->names);
	regions_done(&report->sets);
	FOR_EACH(warning, report->warnings, report->warning_count)
		free(*warning);
	free(report->warnings);
	summary_done(&report->summary);
	free(report->rails);
	free(report);
}
