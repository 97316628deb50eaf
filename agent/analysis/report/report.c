// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/common/trace_facts.h"
#include "agent/analysis/report/region_sums.h"
#include "agent/analysis/report/report_regions.h"
#include "agent/analysis/report/report_warnings.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"

#define NOT_SELECTED SIZE_MAX

struct report_builder {
	struct report *report;
	/* For each rail of the trace, its position in report->rails, or NOT_SELECTED. */
	size_t *positions;
	struct interval_sums *sums;
	struct region_integrator *integrator;
	/* Computes the bounds of the energy in the report's whole span. */
	struct span span;
	struct region_integrator *span_integrator;
};

static const struct trace_rail *nearest_selected_ancestor(const struct report_builder *builder,
							  const struct trace_rail *rail)
{
	do
		rail = rail->parent;
	while (rail && builder->positions[rail->number] == NOT_SELECTED);
	return rail;
}

static void add_rails_matching_patterns(struct report_builder *builder, const char *patterns)
{
	struct report *report = builder->report;
	const struct trace_rails *rails = &report->index->rails;

	report->rails = xcalloc(rails->count, sizeof(*report->rails));
	report->summary.rails = xcalloc(rails->count, sizeof(*report->summary.rails));
	FOR_EACH(rail, rails->all, rails->count)
		builder->positions[(*rail)->number] =
			trace_rail_is_selected(patterns, (*rail)->note, (*rail)->name)
				? report->summary.count++
				: NOT_SELECTED;
	FOR_EACH(each, rails->all, rails->count) {
		const struct trace_rail *rail = *each,
					*parent = nearest_selected_ancestor(builder, rail);
		size_t position = builder->positions[rail->number];

		if (position == NOT_SELECTED && !parent && !rail->note->reverse_of)
			total_omit(&report->summary.total, rail->name, TOTAL_NOT_CHOSEN, NULL);
		if (position == NOT_SELECTED)
			continue;

		int64_t alignment_ns = trace_clocks_uncertainty_between_ns(
			&report->index->foreign_clocks, rail->machine_clock, OWN_CLOCK);

		report->rails[position] =
			(struct report_rail){ rail, .alignment_ns = alignment_ns };
		report->summary.rails[position] = (struct summary_rail){
			.name = rail->name,
			.parent =
				parent ? &report->summary.rails[builder->positions[parent->number]]
				       : NULL,
			.machine = rail->machine,
			.stream = rail->stream,
			.reverse = rail->note->reverse_of,
			.facts = total_facts_from_rail_note(rail->note),
			.simulated = rail->note->simulated,
			.figures = { .joules = NAN, .mean_w = NAN, .peak_w = NAN },
			.has_time_error = rail->note->has_time_uncertainty || alignment_ns,
			.time_error_ns = rail->note->time_uncertainty_ns + alignment_ns,
		};
		report->summary.rails[position].facts.may_overlap |=
			rail->note_is_lost || !rail->own_name;
	}
}

static void count_sample(void *context, const struct trace_rail *trace_rail, int64_t time_ns,
			 bool fell)
{
	const struct report_builder *builder = context;
	struct report *report = builder->report;
	size_t position = builder->positions[trace_rail->number];

	if (position == NOT_SELECTED)
		return;

	struct report_rail *rail = &report->rails[position];

	if (fell)
		rail->decreases += time_ns > report->from_ns &&
				   MAX(rail->before_ns, rail->last_ns) < report->to_ns &&
				   !rail->past_span;
	if (time_ns < report->from_ns) {
		rail->before_ns = time_ns;
	} else if (time_ns <= report->to_ns) {
		if (!report->summary.rails[position].figures.samples++)
			rail->first_ns = time_ns;
		rail->last_ns = time_ns;
	} else {
		rail->past_span = true;
	}
}

/* Called for every interval, so its short callees are inlined. */
static __attribute__((flatten)) void
integrate_interval(void *context, const struct trace_rail *rail, const struct interval *interval)
{
	const struct report_builder *builder = context;
	const struct report *report = builder->report;
	size_t position = builder->positions[rail->number];

	if (position == NOT_SELECTED)
		return;
	region_integrator_add_interval(builder->integrator, position, interval);
	region_integrator_add_interval(builder->span_integrator, position, interval);
	interval_sums_add(&builder->sums[position], interval, report->from_ns, report->to_ns);
}

static void compute_rail_figures(void *context, const struct trace_rail *rail,
				 const struct curve *curve)
{
	const struct report_builder *builder = context;
	struct report *report = builder->report;
	size_t position = builder->positions[rail->number];

	if (position == NOT_SELECTED)
		return;

	struct figures *figures = &report->summary.rails[position].figures;
	struct interval_sums *sums = &builder->sums[position];

	/* A reverse rail has no samples until energy flows backwards. It was at 0 W before. */
	if (rail->forward && sums->measured_ns)
		sums->measured_ns +=
			MAX(rail->first_ns - MAX(rail->forward->first_ns, report->from_ns), 0);
	figures_compute(figures, sums, curve, rail->samples, rail->last_ns - rail->first_ns);
	/*
	 * Also use the resolution that the recorder stated, which covers samples that a ring buffer
	 * has since overwritten.
	 */
	figures->resolution_s =
		fmax(figures->resolution_s, seconds_from_ns(rail->note->resolution_ns));
	figures->resolution_j = fmax(figures->resolution_j, rail->note->resolution_j);
	region_integrator_end_rail(builder->integrator, position, curve);
	region_integrator_end_rail(builder->span_integrator, position, curve);
	report->rails[position].estimate =
		region_integrator_estimate(builder->span_integrator, &builder->span, 0, position);
	/*
	 * Ignore a counter freeze outside the reported time range. One inside it would have made
	 * the upper bound infinite.
	 */
	if ((report->from_ns > rail->first_ns || report->to_ns < rail->last_ns) &&
	    isfinite(report->rails[position].estimate.high_j))
		figures->frozen_s = 0;
}

static uint64_t count_gaps(const struct report *report, const struct report_rail *rail)
{
	const struct rail_note *note = rail->rail->gap_note;
	/* A gap ends at the next sample, so one that starts before the span may reach into it. */
	bool whole_trace = report->from_ns <= report->index->first_ns;
	uint64_t count = rail->decreases;

	for (size_t i = 0; i < note->gap_count; i++) {
		int64_t start_ns = note->gaps[i].start_ns;

		count += (whole_trace || start_ns >= report->from_ns ||
			  (start_ns == rail->before_ns && rail->first_ns != report->from_ns)) &&
			 (start_ns < report->to_ns || report->to_ns >= report->index->last_ns);
	}
	return count;
}

static void count_gaps_and_link_reverse_rails(struct report_builder *builder)
{
	struct report *report = builder->report;

	for (size_t i = 0; i < report->summary.count; i++) {
		const struct trace_rail *forward = report->rails[i].rail->forward;
		size_t position = forward ? builder->positions[forward->number] : NOT_SELECTED;

		report->summary.rails[i].figures.gaps = count_gaps(report, &report->rails[i]);
		if (position != NOT_SELECTED)
			report->summary.rails[position].reverse_rail = &report->summary.rails[i];
	}
}

static int by_stream_and_name(const void *first, const void *second)
{
	const struct rail_note *a = first, *b = second;

	return COMPARE((uintptr_t)a->stream, (uintptr_t)b->stream) ?: strcmp(a->name, b->name);
}

static bool tree_has_rail_named(void **tree, const struct stream_note *stream, const char *name)
{
	return name &&
	       tree_find(tree, &(struct rail_note){ .stream = stream, .name = (char *)name },
			 by_stream_and_name);
}

static void do_not_free(void *note)
{
}

static bool report_has_rail_of_stream(const struct report *report, const struct stream_note *stream)
{
	FOR_EACH(rail, report->rails, report->summary.count)
		if (rail->rail->note->stream == stream)
			return true;
	return false;
}

static void list_unrecorded_rails_in_total(struct report *report, const char *patterns,
					   void **notes_with_samples)
{
	const struct trace_notes *notes = &report->index->notes;
	struct total *total = &report->summary.total;

	FOR_EACH(each, notes->rails, notes->rail_count) {
		const struct rail_note *note = *each;

		if (note->stream && !note->reverse_of &&
		    !tree_has_rail_named(notes_with_samples, note->stream, note->name) &&
		    !tree_has_rail_named(notes_with_samples, note->stream, note->parent))
			total_omit(total, note->name,
				   trace_rail_is_selected(patterns, note, note->name)
					   ? TOTAL_NO_READINGS
					   : TOTAL_NOT_CHOSEN,
				   NULL);
	}
	FOR_EACH(stream, notes->streams, notes->stream_count) {
		if (!(*stream)->omission_count || !report_has_rail_of_stream(report, *stream))
			continue;
		/* Skip a left-out rail that has samples: a configuration reload added it. */
		FOR_EACH(omission, (*stream)->omissions, (*stream)->omission_count)
			if (!tree_has_rail_named(notes_with_samples, *stream, omission->name))
				total_omit(total, omission->name,
					   total_reason_from_key(omission->reason),
					   omission->detail);
	}
}

/* The total must also list the meters and rails that the trace names but has no samples of. */
static void choose_rails_of_total(struct report *report, const char *patterns)
{
	const struct trace_rails *rails = &report->index->rails;
	void *notes_with_samples = NULL;

	FOR_EACH(rail, rails->all, rails->count)
		if ((*rail)->note->stream)
			tree_add(&notes_with_samples, (void *)(*rail)->note, by_stream_and_name);
	list_unrecorded_rails_in_total(report, patterns, &notes_with_samples);
	tdestroy(notes_with_samples, do_not_free);
	summary_choose_total(&report->summary);
}

static bool set_report_time_range(struct report *report, const struct report_options *options)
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

static int find_suspends(struct report *report)
{
	AUTO_FREE const struct trace_rail **rails = xcalloc(report->summary.count, sizeof(*rails));

	for (size_t i = 0; i < report->summary.count; i++)
		rails[i] = report->rails[i].rail;
	return suspends_find(&report->suspends,
			     &(struct suspend_query){ report->index, rails, &report->summary,
						      report->marks_from_ns, report->marks_to_ns });
}

static int build_report(struct report_builder *builder, const struct report_options *options)
{
	struct report *report = builder->report;

	add_rails_matching_patterns(builder, options->rails);
	if (!report->summary.count) {
		log_error(
			"no rail in %s matches '%s'; without --rails, the report shows their names",
			report->index->path, options->rails);
		return -ENOENT;
	}

	builder->integrator = region_integrator_new(report->summary.count);
	builder->span = (struct span){ report->from_ns, report->to_ns, !options->from_ns,
				       report->to_ns == report->index->last_ns };
	builder->span_integrator = region_integrator_new(report->summary.count);
	region_integrator_add_span(builder->span_integrator, &builder->span);
	for (size_t i = 0; i < report->summary.count; i++)
		region_integrator_set_rail(builder->span_integrator, 0, i, report->rails[i].rail, 0,
					   false);

	int error = region_integrator_start(builder->span_integrator)
			    ?: report_start_regions(report, builder->integrator);

	error = error
			?: trace_walk(report->index,
				      &(struct walk_visitor){ integrate_interval, count_sample,
							      compute_rail_figures },
				      builder);
	error = error ?: report_finish_regions(report, builder->integrator);
	region_integrator_free(builder->integrator);
	region_integrator_free(builder->span_integrator);
	error = error ?: report_sum_regions(report);
	if (error)
		return error;
	count_gaps_and_link_reverse_rails(builder);
	choose_rails_of_total(report, options->rails);
	report_find_warnings(report);
	return report_check(report) ?: find_suspends(report);
}

struct report *report_new(struct trace_index *index, const struct report_options *options)
{
	struct report *report = xcalloc(1, sizeof(*report));
	AUTO_FREE size_t *positions = xcalloc(index->rails.count, sizeof(*positions));
	AUTO_FREE struct interval_sums *sums = xcalloc(index->rails.count, sizeof(*sums));

	report->index = index;
	if (set_report_time_range(report, options) &&
	    build_report(&(struct report_builder){ report, positions, sums }, options) == 0)
		return report;
	report_free(report);
	return NULL;
}

void report_free(struct report *report)
{
	if (!report)
		return;
	spool_done(&report->regions.spool);
	spool_done(&report->names.spool);
	spool_done(&report->sets.spool);
	suspends_done(&report->suspends);
	warnings_done(&report->warnings);
	summary_done(&report->summary);
	free(report->rails);
	free(report);
}
