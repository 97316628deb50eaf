// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/region_integrator.h"

#include <math.h>
#include <sys/param.h>

#include "agent/analysis/common/paged_table.h"
#include "agent/energy/figures.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/order.h"

const struct quality_flag_name quality_flag_names[QUALITY_FLAG_COUNT] = {
	{ "too_short", "too short for the meter" },
	{ "gap", "has a gap" },
	{ "partial", "partly recorded" },
	{ "polled", "bounds estimated" },
	{ "aligned", "clocks aligned" },
	{ "unreported", "counter had not moved" },
};

struct span_edge {
	int64_t time_ns;
	size_t span;
	uint32_t clock;
	bool is_end, is_open;
};

/*
 * Each edge of a span is processed four times for each rail: at its earliest possible time, at its
 * timestamp, at its latest possible time, and once the meter must have reported all energy up to
 * it.
 */
enum pass {
	EARLIEST,
	NOMINAL,
	LATEST,
	REPORTED,
	PASSES,
};

/* One span on one rail: each running total at the span's end, minus that at its start. */
struct span_sums {
	double uj, low_uj, high_uj;
	/* The time within the span whose power is known. */
	int64_t known_ns;
	/* The whole intervals within the span, and the gaps and counter freezes that overlap it. */
	int64_t intervals;
	int32_t gaps, freezes;
	/*
	 * The number of gaps between the span's end and the counter's next change. Some of the
	 * span's energy may be lost in them.
	 */
	int32_t later_gaps;
	/* Bit masks of the `enum pass` values that have processed the span's start and its end. */
	uint8_t start_passes, end_passes;
	/* The time of the last sample at or before the span's start. */
	int64_t from_ns;
};

/* Running totals over a rail's intervals. */
struct running_totals {
	int64_t intervals, known_ns;
	int32_t gaps, freezes;
	/* The possible error from interpolating a polled rail's power between two reads. */
	double variation_uj;
};

struct rail_state {
	const struct trace_rail *rail;
	struct stated_resolution stated;
	bool polled;
	struct interval last;
	/* The totals up to the start of the last interval with an edge, and up to the last end. */
	struct running_totals before, after;
	/* The last known power, the highest, and the time up to which energy is reported. */
	double last_w, highest_w;
	int64_t reported_ns;
	/* The meter's energy step and time resolution. Set by region_integrator_end_rail(). */
	double step_uj;
	int64_t resolution_ns;
	/* The uncertainty of an edge's time, and the part of it due to clock alignment. */
	int64_t margin_ns, alignment_ns;
	size_t next_edges[PASSES];
	/* No pass has an unprocessed edge before this time. */
	int64_t due_ns;
};

/* The spans that one clock timed. */
struct clock_spans {
	/* Their range in the table of edges. */
	size_t first_edge, edge_count;
	struct rail_state *rails;
};

struct region_integrator {
	size_t span_count, rail_count;
	struct clock_spans *clocks;
	size_t clock_count;
	struct record_sorter unsorted_edges;
	/* One column, sorted by clock and time. */
	struct paged_table *edges;
	size_t edge_count;
	/* A row for each span, and a column for each rail. */
	struct paged_table *span_sums;
};

static int by_clock_and_time(const void *first, const void *second)
{
	const struct span_edge *a = first, *b = second;

	return COMPARE(a->clock, b->clock)
		       ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->is_end, b->is_end);
}

struct region_integrator *region_integrator_new(size_t rail_count)
{
	struct region_integrator *integrator = xcalloc(1, sizeof(*integrator));

	integrator->rail_count = rail_count;
	integrator->unsorted_edges.runs.compare = by_clock_and_time;
	return integrator;
}

void region_integrator_free(struct region_integrator *integrator)
{
	FOR_EACH(clock, integrator->clocks, integrator->clock_count)
		free(clock->rails);
	free(integrator->clocks);
	record_sorter_done(&integrator->unsorted_edges);
	paged_table_free(integrator->edges);
	paged_table_free(integrator->span_sums);
	free(integrator);
}

static struct span_edge edge_of_span(const struct span *span, size_t number, bool is_end)
{
	return (struct span_edge){ is_end ? span->end_ns : span->start_ns, number, span->clock,
				   is_end, is_end ? span->open_end : span->open_start };
}

void region_integrator_add_span(struct region_integrator *integrator, const struct span *span)
{
	struct span_edge edges[] = { edge_of_span(span, integrator->span_count, false),
				     edge_of_span(span, integrator->span_count, true) };

	FOR_EACH(edge, edges, COUNT_OF(edges))
		record_sorter_add(&integrator->unsorted_edges, edge, sizeof(*edge));
	integrator->span_count++;
}

static void store_edge(void *context, const void *record)
{
	struct region_integrator *integrator = context;
	const struct span_edge *edge = record;
	struct clock_spans *clock = &integrator->clocks[edge->clock];

	if (!clock->edge_count++)
		clock->first_edge = integrator->edge_count;
	memcpy(paged_table_change(integrator->edges, integrator->edge_count++, 0), edge,
	       sizeof(*edge));
}

int region_integrator_start(struct region_integrator *integrator)
{
	integrator->edges =
		paged_table_new(2 * integrator->span_count, 1, sizeof(struct span_edge));
	integrator->span_sums = paged_table_new(integrator->span_count, integrator->rail_count,
						sizeof(struct span_sums));
	return record_sorter_finish(&integrator->unsorted_edges, store_edge, integrator)
		       ?: region_integrator_check(integrator);
}

int region_integrator_check(const struct region_integrator *integrator)
{
	return paged_table_check(integrator->edges) ?: paged_table_check(integrator->span_sums);
}

void region_integrator_set_rail(struct region_integrator *integrator, uint32_t clock, size_t number,
				const struct trace_rail *rail, int64_t alignment_ns,
				bool times_spans)
{
	struct stated_resolution stated = trace_rail_resolution(rail);

	while (integrator->clock_count <= clock)
		APPEND(integrator->clocks, integrator->clock_count) =
			(struct clock_spans){ .rails = xcalloc(integrator->rail_count,
							       sizeof(struct rail_state)) };
	integrator->clocks[clock].rails[number] = (struct rail_state){
		rail,
		stated,
		.polled = !trace_rail_is_counter(rail),
		.last_w = NAN,
		.margin_ns = (times_spans && !alignment_ns ? 0 : stated.timing_ns) + alignment_ns,
		.alignment_ns = alignment_ns,
	};
}

static int64_t edge_time_ns(const struct rail_state *rail, int64_t time_ns, enum pass pass)
{
	return time_ns + (pass == EARLIEST ? -1 : pass == NOMINAL ? 0 : 1) * rail->margin_ns;
}

/* After a counter's last change, its last known power is assumed to continue. */
static double estimated_w(const struct rail_state *rail, const struct interval *last)
{
	return !last->gap && isnan(last->watts) ? rail->last_w : last->watts;
}

/*
 * Adds the energy up to a span's end, or subtracts that up to its start. It never interpolates
 * across a gap.
 */
static void add_best_estimate_at_edge(struct span_sums *sums, const struct rail_state *rail,
				      int64_t time_ns, bool is_end)
{
	const struct interval *interval = &rail->last;
	bool inside = time_ns > interval->start_ns && time_ns < interval->end_ns;
	int64_t known_ns = rail->after.known_ns;
	double uj = energy_sum_uj(interval->end);

	if (inside && interval->gap) {
		uj = is_end ? energy_sum_uj(interval->start) : uj;
	} else if (!isnan(estimated_w(rail, interval)) && time_ns > interval->start_ns) {
		time_ns = MIN(time_ns, interval->end_ns);
		known_ns -= interval->end_ns - time_ns;
		uj += isnan(interval->watts)
			      ? rail->last_w * (double)(time_ns - interval->start_ns) * 1e-3
			      : -interval_uj_between(interval, time_ns, interval->end_ns);
	}
	sums->uj += is_end ? uj : -uj;
	sums->known_ns += is_end ? known_ns : -known_ns;
	sums->intervals += is_end ? rail->after.intervals - inside : -rail->after.intervals;
}

/* Uses the lowest possible cumulative energy at an edge to update the bounds. */
static void add_minimum_at_edge(struct span_sums *sums, const struct rail_state *rail,
				int64_t time_ns, bool is_end)
{
	bool inside = time_ns < rail->last.end_ns;
	const struct running_totals *counts = inside ? &rail->before : &rail->after;
	double uj = energy_sum_uj(inside ? rail->last.start : rail->last.end);

	if (is_end) {
		sums->low_uj += uj;
		return;
	}
	sums->high_uj -= uj + counts->variation_uj;
	sums->low_uj += counts->variation_uj;
	sums->from_ns = inside ? rail->last.start_ns : rail->last.end_ns;
	sums->gaps -= counts->gaps;
	sums->freezes -= counts->freezes;
}

/* Uses the highest possible cumulative energy at an edge to update the bounds. */
static void add_maximum_at_edge(struct span_sums *sums, const struct rail_state *rail,
				bool use_interval_start, bool is_end)
{
	double uj = energy_sum_uj(use_interval_start ? rail->last.start : rail->last.end);

	if (!is_end) {
		sums->low_uj -= uj;
		return;
	}
	sums->high_uj += uj + rail->after.variation_uj;
	sums->low_uj -= rail->after.variation_uj;
	sums->later_gaps += rail->after.gaps;
}

/*
 * Returns the time up to which the energy at the last interval's start is complete. For a polled
 * rail the interval itself is needed too, to show how much the power changed.
 */
static int64_t start_energy_covers_until_ns(const struct rail_state *rail)
{
	return rail->polled ? rail->last.start_ns : rail->last.start_until_ns;
}

/*
 * Updates `sums` for the span's start or end. That time must be within the rail's last interval, or
 * after it if the rail has no more intervals.
 */
static void process_span_edge(struct span_sums *sums, const struct rail_state *rail,
			      struct span_edge edge, enum pass pass)
{
	int64_t time_ns = edge_time_ns(rail, edge.time_ns, pass);
	bool is_end = edge.is_end;

	*(is_end ? &sums->end_passes : &sums->start_passes) |= (uint8_t)(1U << pass);
	if (pass == NOMINAL)
		add_best_estimate_at_edge(sums, rail, time_ns, is_end);
	/* An open edge means the rail's own first or last sample, so it has no time error. */
	if (pass == (edge.is_open ? NOMINAL : EARLIEST))
		add_minimum_at_edge(sums, rail, time_ns, is_end);
	if (pass == REPORTED)
		add_maximum_at_edge(sums, rail, time_ns <= start_energy_covers_until_ns(rail),
				    is_end);
	if (pass == LATEST && is_end) {
		sums->gaps += rail->after.gaps;
		sums->later_gaps -= rail->after.gaps;
		sums->freezes += rail->after.freezes;
	}
}

/* Processes the edges up to the rail's last interval. Returns the time of the next edge. */
static int64_t process_reached_edges(struct region_integrator *integrator,
				     const struct clock_spans *clock, size_t number, enum pass pass)
{
	struct rail_state *rail = &clock->rails[number];
	int64_t reach_ns = pass != REPORTED ? rail->last.end_ns
			   : rail->polled   ? rail->last.start_ns
					    : rail->reported_ns;

	for (size_t *next = &rail->next_edges[pass]; *next < clock->edge_count; ++*next) {
		const struct span_edge *edge =
			paged_table_read(integrator->edges, clock->first_edge + *next, 0);
		int64_t time_ns = edge_time_ns(rail, edge->time_ns, pass);

		if (time_ns > reach_ns)
			return time_ns;
		process_span_edge(paged_table_change(integrator->span_sums, edge->span, number),
				  rail, *edge, pass);
	}
	return NEVER;
}

double interpolation_error_uj(const struct interval *last, const struct interval *interval)
{
	int64_t ns = MAX(interval->end_ns - interval->start_ns, last->end_ns - last->start_ns);
	double change_w = fabs(interval->watts - last->watts);

	return isnan(change_w) ? 0 : change_w * (double)ns * 1e-3;
}

bool counter_may_have_frozen(const struct trace_rail *rail, const struct stated_resolution *stated,
			     const struct interval *interval)
{
	return stated->may_lag && !stated->powers_down && !interval->watts &&
	       interval->end_ns - interval->start_ns >= FROZEN_NS && !rail->forward;
}

static inline void add_interval_to_totals(struct rail_state *rail, const struct interval *interval)
{
	struct running_totals *counts = &rail->after;
	int64_t ns = interval->end_ns - interval->start_ns;

	counts->intervals++;
	if (rail->polled)
		counts->variation_uj += interpolation_error_uj(&rail->last, interval);
	if (interval->gap) {
		counts->gaps++;
		rail->last_w = NAN;
	} else if (!isnan(interval->watts)) {
		rail->last_w = interval->watts;
		rail->highest_w = MAX(rail->highest_w, interval->watts);
	}
	counts->freezes += counter_may_have_frozen(rail->rail, &rail->stated, interval);
	rail->reported_ns =
		MAX(rail->reported_ns, MAX(interval->start_until_ns, interval->end_until_ns));
	counts->known_ns += isnan(estimated_w(rail, interval)) ? 0 : ns;
	rail->last = *interval;
}

static __attribute__((noinline)) void add_interval_with_edges(struct region_integrator *integrator,
							      const struct clock_spans *clock,
							      size_t number,
							      const struct interval *interval)
{
	struct rail_state *rail = &clock->rails[number];

	rail->before = rail->after;
	add_interval_to_totals(rail, interval);
	rail->due_ns = NEVER;
	for (enum pass pass = EARLIEST; pass < PASSES; pass++) {
		int64_t next_ns = process_reached_edges(integrator, clock, number, pass);

		rail->due_ns = MIN(rail->due_ns, next_ns);
	}
}

void region_integrator_add_interval(struct region_integrator *integrator, size_t number,
				    const struct interval *interval)
{
	for (size_t i = 0; i < integrator->clock_count; i++) {
		const struct clock_spans *clock = &integrator->clocks[i];

		if (interval->end_ns < clock->rails[number].due_ns)
			add_interval_to_totals(&clock->rails[number], interval);
		else
			add_interval_with_edges(integrator, clock, number, interval);
	}
}

void region_integrator_end_rail(struct region_integrator *integrator, size_t number,
				const struct curve *curve)
{
	FOR_EACH(clock, integrator->clocks, integrator->clock_count) {
		struct rail_state *rail = &clock->rails[number];

		rail->step_uj = curve_rounding_error_uj(curve);
		rail->resolution_ns = MAX(curve_update_ns(curve), trace_rail_period_ns(rail->rail));
	}
}

/* Returns the cause of a gap in the span before the rail's first sample, or NULL. */
static const char *leading_gap_cause(const struct trace_rail *rail, const struct span *span)
{
	const struct rail_note *note = rail->gap_note;

	if (!note->gap_count || rail->forward || note->gaps[0].start_ns >= rail->first_ns)
		return NULL;
	return span->start_ns - span->open_start < rail->first_ns ? note->gaps[0].cause : NULL;
}

/* Returns the cause of a gap in the span after the rail's last sample, or NULL. */
static const char *trailing_gap_cause(const struct rail_state *rail, const struct span *span)
{
	const struct rail_note *note = rail->rail->gap_note;

	if (span->end_ns + (span->open_end ? 1 : rail->margin_ns) <= rail->last.end_ns)
		return NULL;

	size_t first = COUNT_WHILE(i, note->gap_count, note->gaps[i].start_ns < rail->last.end_ns);

	return first < note->gap_count ? note->gaps[first].cause : NULL;
}

/* Returns the most energy of the span that can have been unreported when the samples ended. */
static double max_unreported_uj(const struct rail_state *rail, const struct span *span,
				const struct span_sums *sums)
{
	int64_t end_ns = MIN(span->end_ns, rail->last.end_ns);

	if (rail->polled)
		return rail->highest_w *
		       (double)MAX(end_ns + rail->stated.update_ns - rail->last.end_ns, 0) * 1e-3;
	if (!rail->stated.may_lag)
		return 0;
	if (sums->later_gaps > 0 && !sums->gaps)
		return INFINITY;

	double ns = (double)(end_ns - rail->reported_ns);

	if (ns <= 0)
		return 0;
	return ns <= MAX_ESTIMATED_FRACTION * (double)(end_ns - span->start_ns)
		       ? rail->highest_w * ns * 1e-3
		       : INFINITY;
}

/* Returns the possible error from the meter's energy step and from rounding in the trace. */
static double rounding_error_uj(const struct rail_state *rail, const struct span_sums *sums)
{
	/*
	 * Even if the meter's step is below 1 uJ, the trace rounds to whole microjoules when the
	 * energy rises by FINE_BELOW_UJ or more between two samples.
	 */
	double rounded_uj = rail->step_uj < 1 ? fmin(sums->high_uj / FINE_BELOW_UJ, 1) : 0;

	return rail->step_uj + rounded_uj + SUM_PRECISION * energy_sum_uj(rail->last.end);
}

static unsigned quality_flags_of(const struct rail_state *rail, const struct span *span,
				 const struct span_sums *sums)
{
	bool is_reverse = rail->rail->note->reverse_of;
	/*
	 * Check whether the span reaches outside the rail's samples. A recording's samples always
	 * enclose its own marks, so allow only for the error of clock alignment.
	 */
	bool cut_start = span->start_ns - rail->alignment_ns < rail->rail->first_ns &&
			 !span->open_start && !is_reverse;
	bool cut_end = span->end_ns + rail->alignment_ns > rail->last.end_ns && !span->open_end;
	unsigned quality_flags =
		(sums->gaps > 0 ? QUALITY_GAP : 0) | (cut_start || cut_end ? QUALITY_PARTIAL : 0);
	int64_t ns = span->end_ns - span->start_ns;
	/*
	 * The span has no whole interval, and is short compared with the meter's resolution. The
	 * second test excludes a stopped counter, where a longer span would not help.
	 */
	bool unresolved = sums->intervals < 1 && ns / UPDATES_IN_A_JOB < rail->resolution_ns;

	if (!quality_flags && !is_reverse && (unresolved || ns < rail->stated.update_ns))
		quality_flags |= QUALITY_TOO_SHORT;
	return quality_flags | (rail->polled ? QUALITY_POLLED : 0);
}

struct estimate region_integrator_estimate(const struct region_integrator *integrator,
					   const struct span *span, size_t span_number,
					   size_t number)
{
	const struct rail_state *rail = &integrator->clocks[span->clock].rails[number];
	struct span_sums sums = *(const struct span_sums *)paged_table_read(integrator->span_sums,
									    span_number, number);

	if (!rail->after.intervals)
		return estimate_unknown();
	for (enum pass pass = EARLIEST; pass < PASSES; pass++) {
		if (!(sums.start_passes & 1U << pass))
			process_span_edge(&sums, rail, edge_of_span(span, span_number, false),
					  pass);
		if (!(sums.end_passes & 1U << pass))
			process_span_edge(&sums, rail, edge_of_span(span, span_number, true), pass);
	}

	const char *first_cause = leading_gap_cause(rail->rail, span);

	if (!first_cause && sums.gaps > 0)
		first_cause = trace_rail_gap_cause(rail->rail, sums.from_ns,
						   span->end_ns + rail->margin_ns);
	first_cause = first_cause ?: trailing_gap_cause(rail, span);
	sums.gaps += first_cause != NULL;

	double rounding = rounding_error_uj(rail, &sums);
	struct estimate estimate = {
		.low_j = fmax(sums.low_uj - rounding, 0) / 1e6,
		.high_j = (sums.high_uj + rounding + max_unreported_uj(rail, span, &sums)) / 1e6,
		.quality_flags = quality_flags_of(rail, span, &sums),
		.gap_cause = first_cause,
	};

	if (!(estimate.quality_flags & (QUALITY_GAP | QUALITY_PARTIAL)) &&
	    (sums.freezes > 0 || isinf(estimate.high_j)))
		estimate.quality_flags |= QUALITY_UNREPORTED;
	if (estimate.quality_flags & (QUALITY_GAP | QUALITY_PARTIAL | QUALITY_UNREPORTED))
		estimate.high_j = INFINITY;
	estimate.joules = fmin(fmax(sums.uj / 1e6, estimate.low_j), estimate.high_j);
	if (sums.known_ns <= 0 && !estimate.joules && isinf(estimate.high_j) &&
	    !rail->rail->forward)
		estimate.joules = NAN;
	return estimate;
}

struct estimate estimate_unknown(void)
{
	return (struct estimate){ NAN, 0, INFINITY, QUALITY_PARTIAL };
}

void estimate_add(struct estimate *sum, const struct estimate *part)
{
	sum->joules += part->joules;
	sum->low_j += part->low_j;
	sum->high_j += part->high_j;
	sum->quality_flags |= part->quality_flags;
	sum->gap_cause = sum->gap_cause ?: part->gap_cause;
}
