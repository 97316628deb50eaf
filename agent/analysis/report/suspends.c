// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/suspends.h"

#include <math.h>
#include <sys/param.h>

#include "agent/analysis/report/region_integrator.h"
#include "agent/energy/gap.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

/* A time in which a suspend happened: a rail's gap, or the range that a `suspend` event states. */
struct window {
	struct suspend span;
	/* For a gap: its rail, and its energy or NAN. */
	const struct trace_rail *rail;
	double joules;
};

struct finder {
	const struct suspend_query *query;
	struct suspends *suspends;
	/* For each rail of the trace, its position in the summary plus 1, or 0. */
	size_t *positions;
	struct window *windows;
	size_t window_count, window_capacity;
	struct region_integrator *integrator;
};

static bool has_suspend(const struct trace_notes *notes)
{
	FOR_EACH(rail, notes->rails, notes->rail_count)
		FOR_EACH(gap, (*rail)->gaps, (*rail)->gap_count)
			if (text_equal(gap->cause, gap_name(GAP_SUSPEND)))
				return true;
	return notes->suspend_count;
}

static void add_window(struct finder *finder, struct window window)
{
	if (window.span.start_ns < window.span.end_ns)
		PUSH(finder->windows, finder->window_count, finder->window_capacity) = window;
}

static void collect_gap(void *context, const struct trace_rail *rail,
			const struct interval *interval)
{
	if (interval->gap &&
	    text_equal(trace_rail_gap_cause(rail, interval->start_ns, interval->end_ns),
		       gap_name(GAP_SUSPEND)))
		add_window(context,
			   (struct window){ { rail->machine, rail->machine_clock,
					      interval->start_ns, interval->end_ns },
					    rail,
					    interval->measured ? interval->uj / 1e6 : NAN });
}

static int compare_clocks(const struct suspend *a, const struct suspend *b)
{
	return COMPARE(a->machine, b->machine) ?: COMPARE(a->clock, b->clock);
}

static int by_clock_and_end(const void *first, const void *second)
{
	const struct suspend *a = &((const struct window *)first)->span,
			     *b = &((const struct window *)second)->span;

	return compare_clocks(a, b) ?: COMPARE(a->end_ns, b->end_ns);
}

/* Windows of one machine that overlap are one suspend, which lies in their common part. */
static void intersect_windows(struct finder *finder)
{
	struct suspends *suspends = finder->suspends;
	struct suspend *last = NULL;

	SORT(finder->windows, finder->window_count, by_clock_and_end);
	suspends->all = xcalloc(finder->window_count, sizeof(*suspends->all));
	FOR_EACH(window, finder->windows, finder->window_count) {
		const struct suspend *span = &window->span;

		if (!last || compare_clocks(last, span) || span->start_ns >= last->end_ns) {
			last = &suspends->all[suspends->count++];
			*last = *span;
		}
		last->start_ns = MAX(last->start_ns, span->start_ns);
		last->note = last->note ?: span->note;
	}
}

static void integrate_interval(void *context, const struct trace_rail *rail,
			       const struct interval *interval)
{
	const struct finder *finder = context;

	if (finder->positions[rail->number])
		region_integrator_add_interval(finder->integrator,
					       finder->positions[rail->number] - 1, interval);
}

static void end_rail(void *context, const struct trace_rail *rail, const struct curve *curve)
{
	const struct finder *finder = context;

	if (finder->positions[rail->number])
		region_integrator_end_rail(finder->integrator, finder->positions[rail->number] - 1,
					   curve);
}

static int64_t greatest_alignment_error_ns(const struct finder *finder,
					   const struct trace_rail *rail)
{
	const struct suspends *suspends = finder->suspends;
	int64_t greatest_ns = 0;

	FOR_EACH(suspend, suspends->all, suspends->count)
		if (suspend == suspends->all || compare_clocks(suspend, suspend - 1))
			greatest_ns =
				MAX(greatest_ns, trace_clocks_uncertainty_between_ns(
							 &finder->query->index->foreign_clocks,
							 rail->machine_clock, suspend->clock));
	return greatest_ns;
}

/* Sets every energy: that of a rail which was read throughout, and otherwise unknown. */
static int integrate_rails(struct finder *finder)
{
	const struct suspend_query *query = finder->query;
	const struct suspends *suspends = finder->suspends;
	size_t rail_count = query->summary->count;
	AUTO_FREE struct span *spans = xcalloc(suspends->count, sizeof(*spans));

	finder->integrator = region_integrator_new(rail_count);
	for (size_t i = 0; i < suspends->count; i++) {
		spans[i] = (struct span){ suspends->all[i].start_ns, suspends->all[i].end_ns };
		region_integrator_add_span(finder->integrator, &spans[i]);
	}
	for (size_t i = 0; i < rail_count; i++)
		region_integrator_set_rail(finder->integrator, 0, i, query->rails[i],
					   greatest_alignment_error_ns(finder, query->rails[i]),
					   false);

	int error =
		region_integrator_start(finder->integrator)
			?: trace_walk(query->index,
				      &(struct walk_visitor){ integrate_interval, NULL, end_rail },
				      finder);

	FOR_EACH(suspend, suspends->all, suspends->count) {
		size_t number = (size_t)(suspend - suspends->all);

		suspend->energy = xcalloc(rail_count, sizeof(*suspend->energy));
		for (size_t i = 0; i < rail_count; i++) {
			struct estimate estimate = region_integrator_estimate(
				finder->integrator, &spans[number], number, i);

			suspend->energy[i] =
				isfinite(estimate.high_j)
					? (struct suspend_energy){ SOURCE_METER, estimate.joules,
								   estimate.low_j, estimate.high_j }
					: (struct suspend_energy){ SOURCE_NONE, NAN, 0, INFINITY };
		}
	}
	error = error ?: region_integrator_check(finder->integrator);
	region_integrator_free(finder->integrator);
	return error;
}

/* A counter's increase over a gap belongs to a suspend only if the gap holds no other. */
static void assign_counted_energy(const struct finder *finder, const struct window *gap)
{
	const struct suspends *suspends = finder->suspends;
	const struct suspend *span = &gap->span;
	size_t position = finder->positions[gap->rail->number] - 1;
	size_t first =
		COUNT_WHILE(i, suspends->count,
			    (compare_clocks(&suspends->all[i], span)
				     ?: COMPARE(suspends->all[i].end_ns, span->start_ns)) <= 0);
	const struct suspend *suspend = &suspends->all[first];

	if (first + 1 < suspends->count && !compare_clocks(suspend + 1, span) &&
	    suspend[1].start_ns < span->end_ns)
		return;

	/* The gap's awake ends may have drawn the peak power. A slow counter also reports late. */
	const struct figures *figures = &finder->query->summary->rails[position].figures;
	double extra_s = seconds_from_ns(span->end_ns - span->start_ns -
					 (suspend->end_ns - suspend->start_ns));
	double late_j = fmax(figures->update_s * figures->peak_w, 0) + figures->resolution_j;

	suspend->energy[position] = (struct suspend_energy){
		SOURCE_COUNTER,
		gap->joules,
		fmax(gap->joules - (extra_s ? extra_s * figures->peak_w : 0) - late_j, 0),
		gap->joules + late_j,
	};
}

static void assign_gauge_energy(struct suspend_energy *energy, const struct trace_rail *rail,
				const struct suspend *suspend)
{
	const struct rail_note *note = rail->gap_note;
	size_t first = COUNT_WHILE(i, note->gauge_drop_count,
				   note->gauge_drops[i].time_ns < suspend->end_ns);

	if (energy->source || !suspend->asleep_ns || first == note->gauge_drop_count ||
	    rail->machine != suspend->machine || rail->machine_clock != suspend->clock)
		return;

	const struct gauge_drop_note *drop = &note->gauge_drops[first];
	double joules = rail->forward ? -drop->joules : drop->joules;

	if (drop->start_ns <= suspend->start_ns && joules > 0)
		*energy = (struct suspend_energy){ SOURCE_GAUGE, joules,
						   fmax(joules - drop->error_j, 0),
						   joules + drop->error_j };
}

static void finish_suspend(const struct suspend_query *query, struct suspend *suspend)
{
	const struct summary *summary = query->summary;
	int64_t ns = suspend->end_ns - suspend->start_ns;

	/* An event that counts much more time stands for several suspends in quick succession. */
	if (suspend->note && suspend->note->asleep_ns <= ns + ns / 100)
		suspend->asleep_ns = MIN(suspend->note->asleep_ns, ns);
	suspend->total_j = summary->total.exists ? 0 : NAN;
	for (size_t i = 0; i < summary->count; i++) {
		assign_gauge_energy(&suspend->energy[i], query->rails[i], suspend);
		if (summary->rails[i].in_total)
			suspend->total_j += suspend->energy[i].joules;
	}
}

static int by_start(const void *first, const void *second)
{
	const struct suspend *a = first, *b = second;

	return COMPARE(a->start_ns, b->start_ns) ?: compare_clocks(a, b);
}

static void keep_suspends_in_span(struct suspends *suspends, const struct suspend_query *query)
{
	size_t kept = 0;

	FOR_EACH(suspend, suspends->all, suspends->count)
		if (suspend->end_ns > query->from_ns && suspend->start_ns < query->to_ns)
			suspends->all[kept++] = *suspend;
		else
			free(suspend->energy);
	suspends->count = kept;
	SORT(suspends->all, suspends->count, by_start);
}

int suspends_find(struct suspends *suspends, const struct suspend_query *query)
{
	struct trace_index *index = query->index;

	if (!has_suspend(&index->notes))
		return 0;

	AUTO_FREE size_t *positions = xcalloc(index->rails.count, sizeof(*positions));
	struct finder finder = { query, suspends, positions };

	for (size_t i = 0; i < query->summary->count; i++)
		positions[query->rails[i]->number] = i + 1;
	FOR_EACH(note, index->notes.suspends, index->notes.suspend_count)
		add_window(&finder, (struct window){ { note->machine, note->clock, note->start_ns,
						       note->end_ns, note } });

	int error = trace_walk(index, &(struct walk_visitor){ collect_gap }, &finder);

	intersect_windows(&finder);
	error = integrate_rails(&finder) ?: error;
	FOR_EACH(window, finder.windows, finder.window_count)
		if (window->rail && positions[window->rail->number] && !isnan(window->joules))
			assign_counted_energy(&finder, window);
	FOR_EACH(suspend, suspends->all, suspends->count)
		finish_suspend(query, suspend);
	keep_suspends_in_span(suspends, query);
	free(finder.windows);
	return error;
}

void suspends_done(struct suspends *suspends)
{
	FOR_EACH(suspend, suspends->all, suspends->count)
		free(suspend->energy);
	free(suspends->all);
}

double suspends_gauge_j(const struct suspends *suspends, size_t rail, int64_t from_ns,
			int64_t to_ns)
{
	size_t first = COUNT_WHILE(i, suspends->count, suspends->all[i].start_ns < from_ns);
	size_t end = COUNT_WHILE(i, suspends->count, suspends->all[i].start_ns < to_ns);

	return end == first + 1 && suspends->all[first].energy[rail].source == SOURCE_GAUGE
		       ? suspends->all[first].energy[rail].joules
		       : NAN;
}
