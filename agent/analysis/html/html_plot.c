// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_plot.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"

enum {
	/*
	 * The most pieces in all plots together. A piece is one horizontal segment of a plot, and
	 * takes about 35 bytes.
	 */
	MAX_PAGE_PIECES = 80000,
	MAX_RAIL_PIECES = 20000,
	MIN_RAIL_PIECES = 16,
};

struct plot_piece {
	int64_t start_ns, end_ns;
	/* The duration without gaps. */
	int64_t measured_ns;
	double joules, min_w, max_w;
	bool has_gap;
};

struct plot {
	struct plot_piece *pieces;
	size_t count, capacity;
	/* Intervals are joined until a piece is this long. */
	int64_t width_ns;
	/* How many more pieces may be cut short, to give a gap its exact start and end. */
	size_t splits_left;
};

struct plots {
	const struct report *report;
	/* Indexed by rail number. A rail that is not in the report has a width_ns of 0. */
	struct plot *all;
};

static struct plot_piece *find_or_add_piece(struct plot *plot, int64_t start_ns, int64_t end_ns,
					    bool gap)
{
	struct plot_piece *last = plot->count ? &plot->pieces[plot->count - 1] : NULL;

	if (last && gap && !last->measured_ns)
		return last;
	if (last && start_ns - last->start_ns < plot->width_ns &&
	    end_ns - start_ns <= plot->width_ns) {
		if (gap == last->has_gap || !plot->splits_left)
			return last;
		plot->splits_left--;
	}
	if (!plot->pieces || plot->count == plot->capacity) {
		plot->capacity += plot->capacity / 2 + MIN_RAIL_PIECES;
		plot->pieces = xreallocarray(plot->pieces, plot->capacity, sizeof(*plot->pieces));
	}
	plot->pieces[plot->count] = (struct plot_piece){ start_ns, .min_w = INFINITY };
	return &plot->pieces[plot->count++];
}

static void add_interval_to_plot(void *context, const struct trace_rail *rail,
				 const struct interval *interval)
{
	const struct plots *plots = context;
	struct plot *plot = &plots->all[rail->number];
	int64_t start_ns = MAX(interval->start_ns, plots->report->from_ns),
		end_ns = MIN(interval->end_ns, plots->report->to_ns);

	/* The power after a counter's last change is unknown, so that time stays blank. */
	if (!plot->width_ns || start_ns >= end_ns || (!interval->gap && isnan(interval->watts)))
		return;

	struct plot_piece *piece = find_or_add_piece(plot, start_ns, end_ns, interval->gap);

	piece->end_ns = end_ns;
	piece->has_gap |= interval->gap;
	if (interval->gap)
		return;

	double watts = interval->watts;

	piece->measured_ns += end_ns - start_ns;
	piece->joules += watts * (double)(end_ns - start_ns) * 1e-9;
	piece->min_w = MIN(piece->min_w, watts);
	piece->max_w = MAX(piece->max_w, watts);
}

/* Adds a gap before the rail's first sample or after its last, which no interval covers. */
static void add_leading_or_trailing_gap(struct plots *plots, const struct trace_rail *rail,
					bool at_end)
{
	const struct rail_note *note = rail->gap_note;
	struct interval gap = { .gap = true };

	if (!note->gap_count || (!at_end && rail->forward))
		return;
	gap.start_ns = note->gaps[at_end ? note->gap_count - 1 : 0].start_ns;
	gap.end_ns = at_end ? plots->report->to_ns : rail->first_ns;
	if (!at_end || gap.start_ns >= rail->last_ns)
		add_interval_to_plot(plots, rail, &gap);
}

struct plots *plots_new(const struct report *report)
{
	struct plots *plots = xcalloc(1, sizeof(*plots));
	size_t count = report->summary.count;
	size_t pieces = MAX(MIN(MAX_PAGE_PIECES / count, MAX_RAIL_PIECES), MIN_RAIL_PIECES);

	*plots = (struct plots){ report, xcalloc(report->index->rails.count, sizeof(struct plot)) };
	for (size_t i = 0; i < count; i++) {
		const struct report_rail *rail = &report->rails[i];
		bool fits = report->summary.rails[i].figures.samples <= pieces;

		plots->all[rail->rail->number] = (struct plot){
			.width_ns =
				fits ? 1 : (rail->last_ns - rail->first_ns) / (int64_t)pieces + 1,
			.splits_left = pieces / 4,
		};
		add_leading_or_trailing_gap(plots, rail->rail, false);
	}
	if (trace_walk(report->index, &(struct walk_visitor){ add_interval_to_plot }, plots) < 0) {
		plots_free(plots);
		return NULL;
	}
	FOR_EACH(rail, report->rails, count)
		add_leading_or_trailing_gap(plots, rail->rail, true);
	return plots;
}

void plots_free(struct plots *plots)
{
	FOR_EACH(plot, plots->all, plots->report->index->rails.count)
		free(plot->pieces);
	free(plots->all);
	free(plots);
}

static json_t *piece_json(const struct plot_piece *piece)
{
	json_int_t length = piece->end_ns - piece->start_ns;

	if (!piece->measured_ns)
		return json_pack("[I]", length);
	if (piece->min_w == piece->max_w && !piece->has_gap)
		return json_pack("[If]", length, piece->max_w);
	return json_pack("[Ifffo*]", length, piece->min_w,
			 piece->joules * 1e9 / (double)piece->measured_ns, piece->max_w,
			 piece->has_gap ? json_integer(1) : NULL);
}

json_t *plot_json(const struct plots *plots, size_t position)
{
	const struct plot *plot = &plots->all[plots->report->rails[position].rail->number];
	int64_t time_ns = plots->report->from_ns;
	json_t *pieces = json_array();

	FOR_EACH(piece, plot->pieces, plot->count) {
		if (piece->start_ns > time_ns)
			json_array_append_new(pieces, json_integer(piece->start_ns - time_ns));
		json_array_append_new(pieces, piece_json(piece));
		time_ns = piece->end_ns;
	}
	return pieces;
}
