// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/region_integrator.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>

#include "agent/energy/figures.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

/* Up to this share of a span may be estimated at its end, where a counter has not reported it. */
#define SMALL_SHARE 0.01
/* What a double may lose of a sum. */
#define PRECISION (8 * DBL_EPSILON)

struct edge {
	int64_t time_ns;
	size_t span;
	bool is_end;
};

/*
 * A rail meets each edge four times: where it may lie at the earliest, is said to lie, may lie at
 * the latest, and where the meter has surely reported the energy up to there.
 */
enum pass {
	EARLIEST,
	STATED,
	LATEST,
	REPORTED,
	PASSES,
};

/* One span on one rail. Each edge adds or subtracts its part, as the walk passes it. */
struct meeting {
	double uj, low_uj, high_uj;
	/* The time within the span whose power is known. */
	int64_t known_ns;
	/* How many whole intervals lie within it, and how many gaps and freezes touch it. */
	int64_t intervals;
	int32_t gaps, freezes;
	/* Those between its end and the counter's next move, which may have swallowed its energy.
	 */
	int32_t later_gaps;
	/* A bit for each pass that the edge has had. */
	uint8_t starts, ends;
	/* The sample at or before its start. */
	int64_t from_ns;
};

/* Sums over a rail's intervals. */
struct counts {
	int64_t intervals, known_ns;
	int32_t gaps, freezes;
	/* How wrong a polled rail's straight lines can be, where its power changed between reads.
	 */
	double variation_uj;
};

struct progress {
	const struct trace_rail *rail;
	struct stated_resolution stated;
	bool polled;
	struct interval last;
	/* Up to the start and the end of that interval. */
	struct counts before, after;
	/* The last power that was known, the highest, and the time up to which all is reported. */
	double last_w, highest_w;
	int64_t reported_ns;
	/* The meter's step and the time that it resolves, once the rail has ended. */
	double step_uj;
	int64_t resolution_ns;
	/* The whole, and a part of it. */
	int64_t margin_ns, alignment_ns;
	size_t next_edges[PASSES];
	/* No pass has an edge before this. */
	int64_t due_ns;
};

struct region_integrator {
	const struct span *spans;
	struct edge *edges;
	size_t edge_count, rail_count;
	struct progress *rails;
	struct meeting *meetings;
};

static int by_time(const void *first, const void *second)
{
	const struct edge *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->is_end, b->is_end);
}

struct region_integrator *region_integrator_new(const struct span *spans, size_t span_count,
						size_t rail_count)
{
	struct region_integrator *integrator = xcalloc(1, sizeof(*integrator));

	*integrator =
		(struct region_integrator){ spans, xcalloc(2 * span_count, sizeof(struct edge)),
					    2 * span_count, rail_count };
	integrator->rails = xcalloc(rail_count, sizeof(struct progress));
	integrator->meetings = xcalloc(span_count, (rail_count ?: 1) * sizeof(struct meeting));
	for (size_t i = 0; i < span_count; i++) {
		integrator->edges[2 * i] = (struct edge){ spans[i].start_ns, i, false };
		integrator->edges[2 * i + 1] = (struct edge){ spans[i].end_ns, i, true };
	}
	SORT(integrator->edges, integrator->edge_count, by_time);
	return integrator;
}

void region_integrator_free(struct region_integrator *integrator)
{
	if (!integrator)
		return;
	free(integrator->edges);
	free(integrator->rails);
	free(integrator->meetings);
	free(integrator);
}

void region_integrator_set_rail(struct region_integrator *integrator, size_t number,
				const struct trace_rail *rail, int64_t alignment_ns)
{
	struct stated_resolution stated = trace_rail_resolution(rail);

	integrator->rails[number] = (struct progress){
		rail,
		stated,
		.polled = !trace_rail_is_counter(rail),
		.last_w = NAN,
		.margin_ns = stated.timing_ns + alignment_ns,
		.alignment_ns = alignment_ns,
	};
}

static int64_t shifted(const struct progress *rail, int64_t time_ns, enum pass pass)
{
	return time_ns + (pass == EARLIEST ? -1 : pass == STATED ? 0 : 1) * rail->margin_ns;
}

/* The time after a counter's last move is taken to go on at its last power. */
static double estimated_w(const struct progress *rail)
{
	return !rail->last.gap && isnan(rail->last.watts) ? rail->last_w : rail->last.watts;
}

/* Adds the best estimate up to an edge. An edge is never interpolated across a gap. */
static void meet_stated(struct meeting *meeting, const struct progress *rail, int64_t time_ns,
			bool is_end)
{
	const struct interval *interval = &rail->last;
	bool inside = time_ns > interval->start_ns && time_ns < interval->end_ns;
	int64_t known_ns = rail->after.known_ns;
	double uj = energy_sum_uj(interval->end);

	if (inside && interval->gap) {
		uj = is_end ? energy_sum_uj(interval->start) : uj;
	} else if (!isnan(estimated_w(rail)) && time_ns > interval->start_ns) {
		time_ns = MIN(time_ns, interval->end_ns);
		known_ns -= interval->end_ns - time_ns;
		uj += isnan(interval->watts)
			      ? rail->last_w * (double)(time_ns - interval->start_ns) * 1e-3
			      : -interval_uj_between(interval, time_ns, interval->end_ns);
	}
	meeting->uj += is_end ? uj : -uj;
	meeting->known_ns += is_end ? known_ns : -known_ns;
	meeting->intervals += is_end ? rail->after.intervals - inside : -rail->after.intervals;
}

/* Adds the least that the energy can have been at an edge. */
static void meet_earliest(struct meeting *meeting, const struct progress *rail, int64_t time_ns,
			  bool is_end)
{
	bool inside = time_ns < rail->last.end_ns;
	const struct counts *counts = inside ? &rail->before : &rail->after;
	double uj = energy_sum_uj(inside ? rail->last.start : rail->last.end);

	if (is_end) {
		meeting->low_uj += uj;
		return;
	}
	meeting->high_uj -= uj + counts->variation_uj;
	meeting->low_uj += counts->variation_uj;
	meeting->from_ns = inside ? rail->last.start_ns : rail->last.end_ns;
	meeting->gaps -= counts->gaps;
	meeting->freezes -= counts->freezes;
}

/* Adds the most that the energy can have been at an edge. */
static void meet_reported(struct meeting *meeting, const struct progress *rail, bool by_start,
			  bool is_end)
{
	double uj = energy_sum_uj(by_start ? rail->last.start : rail->last.end);

	if (!is_end) {
		meeting->low_uj -= uj;
		return;
	}
	meeting->high_uj += uj + rail->after.variation_uj;
	meeting->low_uj -= rail->after.variation_uj;
	meeting->later_gaps += rail->after.gaps;
}

/* A polled rail waits for one interval more, which shows how the power changed in the last. */
static int64_t start_until_ns(const struct progress *rail)
{
	return rail->polled ? rail->last.start_ns : rail->last.start_until_ns;
}

/* The edge lies within the last interval, or beyond it where the rail has no more. */
static void meet(struct meeting *meeting, const struct progress *rail, const struct span *span,
		 bool is_end, enum pass pass)
{
	int64_t time_ns = shifted(rail, is_end ? span->end_ns : span->start_ns, pass);
	/* An open edge was never stamped, so it has no margin. */
	bool is_open = is_end ? span->open_end : span->open_start;

	*(is_end ? &meeting->ends : &meeting->starts) |= (uint8_t)(1U << pass);
	if (pass == STATED)
		meet_stated(meeting, rail, time_ns, is_end);
	if (pass == (is_open ? STATED : EARLIEST))
		meet_earliest(meeting, rail, time_ns, is_end);
	if (pass == REPORTED)
		meet_reported(meeting, rail, time_ns <= start_until_ns(rail), is_end);
	if (pass == LATEST && is_end) {
		meeting->gaps += rail->after.gaps;
		meeting->later_gaps -= rail->after.gaps;
		meeting->freezes += rail->after.freezes;
	}
}

/* Meets the edges that the rail's last interval reaches. Returns the time of the next. */
static int64_t advance(struct region_integrator *integrator, size_t number, enum pass pass)
{
	struct progress *rail = &integrator->rails[number];
	int64_t reach_ns = pass != REPORTED ? rail->last.end_ns
			   : rail->polled   ? rail->last.start_ns
					    : rail->reported_ns;

	for (size_t *next = &rail->next_edges[pass]; *next < integrator->edge_count; ++*next) {
		const struct edge *edge = &integrator->edges[*next];
		int64_t time_ns = shifted(rail, edge->time_ns, pass);

		if (time_ns > reach_ns)
			return time_ns;
		meet(&integrator->meetings[edge->span * integrator->rail_count + number], rail,
		     &integrator->spans[edge->span], edge->is_end, pass);
	}
	return NEVER;
}

static void count_interval(struct progress *rail, const struct interval *interval)
{
	const struct interval *last = &rail->last;
	struct counts *counts = &rail->after;
	int64_t ns = interval->end_ns - interval->start_ns;

	rail->before = *counts;
	counts->intervals++;
	if (rail->polled && !isnan(last->watts) && !isnan(interval->watts))
		counts->variation_uj += fabs(interval->watts - last->watts) *
					(double)MAX(ns, last->end_ns - last->start_ns) * 1e-3;
	if (interval->gap) {
		counts->gaps++;
		rail->last_w = NAN;
	} else if (!isnan(interval->watts)) {
		rail->last_w = interval->watts;
		rail->highest_w = MAX(rail->highest_w, interval->watts);
	}
	counts->freezes += rail->stated.may_lag && !rail->stated.powers_down && !interval->watts &&
			   ns >= FROZEN_NS && !rail->rail->forward;
	rail->reported_ns =
		MAX(rail->reported_ns, MAX(interval->start_until_ns, interval->end_until_ns));
	rail->last = *interval;
	counts->known_ns += isnan(estimated_w(rail)) ? 0 : ns;
}

void region_integrator_take(struct region_integrator *integrator, size_t number,
			    const struct interval *interval)
{
	struct progress *rail = &integrator->rails[number];

	count_interval(rail, interval);
	if (interval->end_ns < rail->due_ns)
		return;
	rail->due_ns = NEVER;
	for (enum pass pass = EARLIEST; pass < PASSES; pass++) {
		int64_t next_ns = advance(integrator, number, pass);

		rail->due_ns = MIN(rail->due_ns, next_ns);
	}
}

void region_integrator_end(struct region_integrator *integrator, size_t number,
			   const struct curve *curve)
{
	struct progress *rail = &integrator->rails[number];

	rail->step_uj = curve_hidden_uj(curve);
	rail->resolution_ns = MAX(curve_update_ns(curve), trace_rail_period_ns(rail->rail));
}

/* A gap before the first sample or after the last lies in no interval. Returns its cause. */
static const char *outer_gap(const struct progress *rail, const struct span *span)
{
	const struct rail_note *note = rail->rail->gap_note;

	if (!note->gap_count)
		return NULL;

	const struct gap_note *first = &note->gaps[0], *last = &note->gaps[note->gap_count - 1];

	if (last->start_ns >= rail->last.end_ns &&
	    span->end_ns + (span->open_end ? 1 : rail->margin_ns) > rail->last.end_ns)
		return last->cause;
	return first->start_ns < rail->rail->first_ns && !rail->rail->forward &&
			       span->start_ns - span->open_start < rail->rail->first_ns
		       ? first->cause
		       : NULL;
}

/* What may have flowed in the span, but was not reported when the samples ended. */
static double unreported_uj(const struct progress *rail, const struct span *span,
			    const struct meeting *meeting)
{
	int64_t end_ns = MIN(span->end_ns, rail->last.end_ns);

	if (rail->polled)
		return rail->highest_w *
		       (double)MAX(end_ns + rail->stated.update_ns - rail->last.end_ns, 0) * 1e-3;
	if (!rail->stated.may_lag)
		return 0;
	if (meeting->later_gaps > 0 && !meeting->gaps)
		return INFINITY;

	double ns = (double)(end_ns - rail->reported_ns);

	if (ns <= 0)
		return 0;
	return ns <= SMALL_SHARE * (double)(end_ns - span->start_ns) ? rail->highest_w * ns * 1e-3
								     : INFINITY;
}

/* What the meter's step and the trace's rounding can hide of a span's energy. */
static double rounding_uj(const struct progress *rail, const struct meeting *meeting)
{
	/* A finer trace rounds to a microjoule only in intervals that hold many. */
	double rounded_uj = rail->step_uj < 1 ? fmin(meeting->high_uj / FINE_BELOW_UJ, 1) : 0;

	return rail->step_uj + rounded_uj + PRECISION * energy_sum_uj(rail->last.end);
}

static unsigned doubts_of(const struct progress *rail, const struct span *span,
			  const struct meeting *meeting)
{
	bool is_reverse = rail->rail->note->reverse_of;
	/* A stream's first and last reads enclose its own marks, however long a read may take. */
	bool cut_start = span->start_ns - rail->alignment_ns < rail->rail->first_ns &&
			 !span->open_start && !is_reverse;
	bool cut_end = span->end_ns + rail->alignment_ns > rail->last.end_ns && !span->open_end;
	unsigned doubts =
		(meeting->gaps > 0 ? DOUBT_GAP : 0) | (cut_start || cut_end ? DOUBT_PARTIAL : 0);
	int64_t ns = span->end_ns - span->start_ns;
	/* A counter that stands still has one long interval, which no longer span would cure. */
	bool unresolved = meeting->intervals < 1 && ns / UPDATES_IN_A_JOB < rail->resolution_ns;

	if (!doubts && !is_reverse && (unresolved || ns < rail->stated.update_ns))
		doubts |= DOUBT_TOO_SHORT;
	return doubts | (rail->polled ? DOUBT_POLLED : 0);
}

struct estimate region_integrator_estimate(const struct region_integrator *integrator,
					   size_t span_number, size_t number)
{
	const struct span *span = &integrator->spans[span_number];
	const struct progress *rail = &integrator->rails[number];
	struct meeting meeting =
		integrator->meetings[span_number * integrator->rail_count + number];

	if (!rail->after.intervals)
		return estimate_unknown();
	for (enum pass pass = EARLIEST; pass < PASSES; pass++) {
		if (!(meeting.starts & 1U << pass))
			meet(&meeting, rail, span, false, pass);
		if (!(meeting.ends & 1U << pass))
			meet(&meeting, rail, span, true, pass);
	}

	const char *outer_cause = outer_gap(rail, span);

	meeting.gaps += outer_cause != NULL;

	double rounding = rounding_uj(rail, &meeting);
	struct estimate estimate = {
		.low_j = fmax(meeting.low_uj - rounding, 0) / 1e6,
		.high_j = (meeting.high_uj + rounding + unreported_uj(rail, span, &meeting)) / 1e6,
		.doubts = doubts_of(rail, span, &meeting),
		.gap_cause = outer_cause,
	};

	if (meeting.gaps > 0 && !outer_cause)
		estimate.gap_cause = trace_rail_gap_cause(rail->rail, meeting.from_ns,
							  span->end_ns + rail->margin_ns);
	if (estimate.doubts & (DOUBT_GAP | DOUBT_PARTIAL))
		estimate.high_j = INFINITY;
	else if (meeting.freezes > 0 || isinf(estimate.high_j))
		estimate.doubts |= DOUBT_UNREPORTED, estimate.high_j = INFINITY;
	estimate.joules = fmin(fmax(meeting.uj / 1e6, estimate.low_j), estimate.high_j);
	if (meeting.known_ns <= 0 && !estimate.joules && isinf(estimate.high_j) &&
	    !rail->rail->forward)
		estimate.joules = NAN;
	return estimate;
}

struct estimate estimate_unknown(void)
{
	return (struct estimate){ NAN, 0, INFINITY, DOUBT_PARTIAL };
}

void estimate_add(struct estimate *sum, const struct estimate *part)
{
	sum->joules += part->joules;
	sum->low_j += part->low_j;
	sum->high_j += part->high_j;
	sum->doubts |= part->doubts;
	sum->gap_cause = sum->gap_cause ?: part->gap_cause;
}

const char *doubt_key(unsigned kind)
{
	return (const char *[DOUBT_KINDS]){ "too_short", "gap",	    "partial",
					    "polled",	 "aligned", "unreported" }[kind];
}

const char *doubt_words(unsigned kind)
{
	return (const char *[DOUBT_KINDS]){
		"too short for the meter", "has a gap",	     "partly recorded",
		"bounds estimated",	   "clocks aligned", "counter had not moved"
	}[kind];
}

char *estimate_doubt_text(const struct estimate *estimate, unsigned kind)
{
	return 1U << kind == DOUBT_GAP && estimate->gap_cause
		       ? xasprintf("%s (%s)", doubt_words(kind), estimate->gap_cause)
		       : xstrdup(doubt_words(kind));
}
