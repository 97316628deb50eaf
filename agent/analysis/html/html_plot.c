// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_plot.h"

#include <math.h>
#include <sys/param.h>

#include "agent/analysis/html/html_pieces.h"
#include "agent/analysis/html/html_size.h"
#include "base/alloc.h"

enum {
	/* The most pieces in all plots together, and in one. More would make the page slow. */
	MAX_PAGE_PIECES = 100000,
	MAX_RAIL_PIECES = 20000,
	MIN_RAIL_PIECES = 2,
};

/* The bits of a piece's kind, beside its flags. */
enum {
	KIND_UNMEASURED = 1 << 8,
	KIND_NO_POWER = 1 << 9,
	KIND_OUTSIDE = 1 << 10,
};

struct plot {
	/* NULL for a rail that is not in the page. */
	const struct trace_rail *rail;
	struct stated_resolution stated;
	bool polled;
	struct interval last;
	/* The times up to which the energy is complete, before the pieces and after them. */
	int64_t first_reported_ns, reported_ns;
	double highest_w, step_uj;
	bool changed_once;
	/* The pieces reach far enough past the report's span for the bounds at its end. */
	bool complete;
	struct pieces pieces;
};

struct plots {
	const struct report *report;
	size_t rail_count;
	/* Indexed by rail number. */
	struct plot *all;
};

static struct plot *plot_at(const struct plots *plots, size_t position)
{
	return &plots->all[plots->report->rails[position].rail->number];
}

static struct piece piece_from_interval(const struct plot *plot, const struct interval *interval)
{
	int64_t ns = interval->end_ns - interval->start_ns;
	double unsmoothed_w = interval->uj * 1e3 / (double)ns;
	unsigned flags =
		(interval->gap ? PIECE_GAP : 0) |
		(counter_may_have_frozen(plot->rail, &plot->stated, interval) ? PIECE_FROZEN : 0);

	return (struct piece){
		interval->start_ns,
		interval->end_ns,
		.reported_ns = plot->reported_ns,
		.unmeasured_ns = interval->measured ? 0 : ns,
		.unmeasured_j = interval->measured ? 0 : interval->uj / 1e6,
		.joules = interval->uj / 1e6,
		.interpolation_error_j =
			plot->polled ? interpolation_error_uj(&plot->last, interval) / 1e6 : 0,
		.min_w = interval->watts,
		.max_w = interval->watts,
		.peak_w = interval->peak_w,
		.least_w = fmin(unsmoothed_w, interval->watts),
		.most_w = fmax(unsmoothed_w, interval->watts),
		.flags = flags | (interval->began_earlier ? PIECE_BEGAN_EARLIER : 0),
		.kind = flags | (interval->measured ? 0 : KIND_UNMEASURED) |
			(isnan(interval->watts) ? KIND_NO_POWER : 0),
	};
}

/* The bounds need some intervals outside the report's span too. */
static void add_piece_if_needed(const struct report *report, struct plot *plot, struct piece *piece)
{
	if (plot->complete || piece->end_ns < report->from_ns - plot->stated.timing_ns)
		return;
	if (piece->end_ns <= report->from_ns || piece->start_ns >= report->to_ns)
		piece->kind |= KIND_OUTSIDE;
	pieces_add(&plot->pieces, piece);
}

/* Adds a gap before the rail's first sample or after its last, which no interval covers. */
static void add_outer_gap(const struct report *report, struct plot *plot,
			  const struct gap_note *gap, int64_t start_ns, int64_t end_ns)
{
	struct piece piece =
		piece_from_interval(plot, &(struct interval){ start_ns, end_ns, .watts = NAN,
							      .peak_w = NAN, .gap = true });

	piece.cause = gap->cause;
	piece.reach_ns = end_ns - start_ns;
	add_piece_if_needed(report, plot, &piece);
}

static void add_interval(void *context, const struct trace_rail *rail,
			 const struct interval *interval)
{
	const struct plots *plots = context;
	struct plot *plot = &plots->all[rail->number];
	struct pieces *pieces = &plot->pieces;

	if (!plot->rail)
		return;
	/* The energy at the previous piece's end may only now turn out to have been complete. */
	plot->reported_ns = MAX(plot->reported_ns, interval->start_until_ns);
	if (!pieces->count)
		plot->first_reported_ns = plot->reported_ns;
	else if (!plot->complete)
		pieces->all[pieces->count - 1].reported_ns = plot->reported_ns;

	int64_t before_ns = plot->reported_ns;

	plot->reported_ns =
		MAX(before_ns, plot->polled ? interval->end_ns : interval->end_until_ns);
	if (interval->start_ns < interval->end_ns) {
		struct piece piece = piece_from_interval(plot, interval);

		piece.reach_ns = interval->end_ns - MIN(before_ns, interval->start_ns);
		if (interval->gap)
			piece.cause =
				trace_rail_gap_cause(rail, interval->start_ns, interval->end_ns);
		add_piece_if_needed(plots->report, plot, &piece);
		plot->complete |= before_ns - plot->stated.timing_ns >= plots->report->to_ns;
	}
	plot->highest_w = fmax(plot->highest_w, interval->watts);
	plot->last = *interval;
}

static void end_rail(void *context, const struct trace_rail *rail, const struct curve *curve)
{
	const struct plots *plots = context;
	struct plot *plot = &plots->all[rail->number];
	const struct rail_note *note = rail->gap_note;
	const struct gap_note *gap = note->gap_count ? &note->gaps[note->gap_count - 1] : NULL;
	int64_t last_ns = plot->last.end_ns;

	if (!plot->rail)
		return;
	plot->changed_once = curve_changed_only_once(curve);
	plot->step_uj = curve_rounding_error_uj(curve);
	if (gap && gap->start_ns >= last_ns)
		add_outer_gap(plots->report, plot, gap, last_ns,
			      MAX(plots->report->to_ns, last_ns + 1));
}

static void start_plot(struct plots *plots, size_t position, size_t limit)
{
	const struct report *report = plots->report;
	const struct report_rail *entry = &report->rails[position];
	const struct trace_rail *rail = entry->rail;
	const struct gap_note *gap = rail->gap_note->gap_count ? rail->gap_note->gaps : NULL;
	struct plot *plot = plot_at(plots, position);

	*plot = (struct plot){ rail, trace_rail_resolution(rail), !trace_rail_is_counter(rail),
			       .last.watts = NAN, .pieces.limit = limit };
	if (report->summary.rails[position].figures.samples > limit)
		plot->pieces.width_ns = (double)(entry->last_ns - entry->first_ns) / (double)limit +
					(double)trace_rail_period_ns(rail);
	if (gap && gap->start_ns < rail->first_ns && !rail->forward)
		add_outer_gap(report, plot, gap, MAX(gap->start_ns, 0), rail->first_ns);
}

struct plots *plots_new(const struct report *report, size_t rail_count)
{
	struct plots *plots = xcalloc(1, sizeof(*plots));

	*plots = (struct plots){ report, rail_count,
				 xcalloc(report->index->rails.count, sizeof(struct plot)) };
	for (size_t i = 0; i < rail_count; i++)
		start_plot(plots, i, MIN(MAX_PAGE_PIECES / rail_count, MAX_RAIL_PIECES));
	if (trace_walk(report->index, &(struct walk_visitor){ add_interval, .end = end_rail },
		       plots) < 0) {
		plots_free(plots);
		return NULL;
	}
	return plots;
}

void plots_free(struct plots *plots)
{
	FOR_EACH(plot, plots->all, plots->report->index->rails.count)
		free(plot->pieces.all);
	free(plots->all);
	free(plots);
}

static json_t *plot_json(const struct plot *plot, int64_t origin_ns)
{
	const struct trace_rail *rail = plot->rail;
	const struct pieces *pieces = &plot->pieces;
	json_t *json = pieces_json(pieces);
	double step_uj = plot->step_uj + SUM_PRECISION * energy_sum_uj(plot->last.end);

	json_object_update_new(
		json,
		json_pack("{sI sI sI sI sI sI sI sb sb sb sf sf sf sf so*}", "start_ns",
			  (json_int_t)(pieces->count ? pieces->all[0].start_ns - origin_ns : 0),
			  "first_ns", (json_int_t)(rail->first_ns - origin_ns), "last_ns",
			  (json_int_t)(plot->last.end_ns - origin_ns), "first_reported_ns",
			  (json_int_t)(plot->first_reported_ns - origin_ns), "reported_ns",
			  (json_int_t)(plot->reported_ns - origin_ns), "margin_ns",
			  (json_int_t)plot->stated.timing_ns, "update_ns",
			  (json_int_t)plot->stated.update_ns, "changed_once", plot->changed_once,
			  "polled", plot->polled, "may_lag", plot->stated.may_lag, "highest_w",
			  plot->highest_w, "step_j", fmin(step_uj / 1e6, DBL_MAX), "rounded_share",
			  plot->step_uj < 1 ? 1.0 / FINE_BELOW_UJ : 0, "max_estimated_share",
			  MAX_ESTIMATED_FRACTION, "zero_from_ns",
			  rail->forward ? json_integer(rail->forward->first_ns - origin_ns)
					: NULL));
	return json;
}

json_t *plots_json(struct plots *plots, size_t max_bytes)
{
	for (size_t limit = plot_at(plots, 0)->pieces.limit;;) {
		json_t *all = json_array();

		for (size_t i = 0; i < plots->rail_count; i++) {
			pieces_thin(&plot_at(plots, i)->pieces, limit);
			json_array_append_new(
				all, plot_json(plot_at(plots, i), plots->report->index->first_ns));
		}

		size_t bytes = html_json_bytes(all);

		if (bytes <= max_bytes || limit == MIN_RAIL_PIECES)
			return all;
		json_decref(all);
		limit = MAX((size_t)(0.9 * (double)limit * (double)max_bytes / (double)bytes),
			    MIN_RAIL_PIECES);
	}
}
