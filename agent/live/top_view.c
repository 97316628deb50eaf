// SPDX-License-Identifier: Apache-2.0
#include "agent/live/top_view.h"

#include <math.h>

#include "agent/record/rail_total.h"
#include "base/alloc.h"

struct view_builder {
	struct top_view *view;
	struct top_rail *const *rails;
	/* For each rail, its nearest ancestor that is shown. */
	const struct rail **parents;
	size_t count;
};

static const struct summary_rail *add_rail_row(struct top_view *view, const struct top_rail *top,
					       const struct top_direction *flow,
					       const struct summary_rail *parent, int depth)
{
	struct top_row *row = &view->rows[view->summary.count];
	struct summary_rail *rail = &view->summary.rails[view->summary.count++];
	bool reverse = flow == &top->reverse;

	*row = (struct top_row){
		.name = xasprintf("%s%s", top->rail->name, reverse ? REVERSE_SUFFIX : ""),
		.depth = depth,
		.figures = figures_from_stats(&flow->stats),
		.watts = flow->watts,
		.gap_cause = top->gap_cause,
		.history = flow->history,
	};
	row->figures.gaps = top->rail->status.gaps - top->gaps_at_reset;
	/* Just after a reset there is only one sample. Use 0 J, to keep the rail in the total. */
	if (flow->stats.samples == 1)
		row->figures.joules = 0;
	*rail = (struct summary_rail){
		.name = row->name,
		.parent = parent,
		.reverse = reverse,
		.facts = rail_total_facts(top->rail),
		.simulated = top->rail->simulated,
		.figures = row->figures,
	};
	/* Do not report a counter as stuck just because it shows 0 J after a reset. */
	rail->facts.counter &= !top->rail->status.forward_uj;
	return rail;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are rails
static void add_child_rows(const struct view_builder *builder, const struct rail *parent_rail,
			   const struct summary_rail *parent, int depth)
{
	for (size_t i = 0; i < builder->count; i++) {
		const struct top_rail *top = builder->rails[i];

		if (!top || builder->parents[i] != parent_rail)
			continue;
		add_child_rows(builder, top->rail,
			       add_rail_row(builder->view, top, &top->forward, parent, depth),
			       depth + 1);
		if (energy_sum_uj(top->reverse.stats.last))
			add_rail_row(builder->view, top, &top->reverse, parent, depth);
	}
}

/* A gap in any rail makes the sum NAN, since a partial sum would look like the total. */
static void add_row_to_total(struct top_view *view, const struct top_row *part)
{
	view->total.watts += part->watts;
	view->total.gap_cause = view->total.gap_cause ?: part->gap_cause;
	for (size_t i = 0; i < TOP_HISTORY; i++) {
		float *sum = &view->total_history[i];

		if (part->history[i] != TOP_NO_READING_YET)
			*sum = part->history[i] + (*sum == TOP_NO_READING_YET ? 0 : *sum);
	}
}

static bool is_rail_shown(const void *context, const struct rail *rail)
{
	const struct view_builder *builder = context;

	return rail->number < builder->count && builder->rails[rail->number];
}

static void compute_total_row(const struct view_builder *builder)
{
	struct top_view *view = builder->view;
	const struct total *total = &view->summary.total;
	const struct rails *all = NULL;

	FOR_EACH(top, builder->rails, builder->count)
		all = *top ? (*top)->rail->list : all;
	rails_omit_unrecorded(all, is_rail_shown, builder, &view->summary.total);
	summary_choose_total(&view->summary);
	if (!total->exists)
		return;
	view->total = (struct top_row){
		.name = xstrdup("total"),
		.figures = { total->joules, total->mean_w, NAN, .gaps = total->gaps },
		.history = view->total_history,
	};
	FOR_EACH(watts, view->total_history, TOP_HISTORY)
		*watts = TOP_NO_READING_YET;
	for (size_t i = 0; i < view->summary.count; i++)
		if (view->summary.rails[i].in_total)
			add_row_to_total(view, &view->rows[i]);
}

void top_view_init(struct top_view *view, struct top_rail *const *rails, size_t count)
{
	AUTO_FREE const struct rail **parents = xcalloc(count, sizeof(*parents));

	for (size_t i = 0; i < count; i++) {
		const struct rail *parent = rails[i] ? rails[i]->rail->parent : NULL;

		while (parent && (parent->number >= count || !rails[parent->number]))
			parent = parent->parent;
		parents[i] = parent;
	}
	*view = (struct top_view){
		.summary = { xcalloc(2 * count, sizeof(*view->summary.rails)) },
		.rows = xcalloc(2 * count, sizeof(*view->rows)),
	};

	struct view_builder builder = { view, rails, parents, count };

	add_child_rows(&builder, NULL, NULL, 0);
	compute_total_row(&builder);
}

void top_view_done(struct top_view *view)
{
	FOR_EACH(row, view->rows, view->summary.count)
		free(row->name);
	free(view->total.name);
	free(view->rows);
	summary_done(&view->summary);
}
