// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/summary.h"

#include <inttypes.h>
#include <math.h>

#include "agent/analysis/table.h"
#include "base/clock.h"

/* Meters disagree by a few percent, so a parent is doubted only when it is far too low. */
#define PARENT_TOLERANCE 1.25

struct figures figures_from_tally(const struct tally *tally)
{
	return (struct figures){
		.joules =
			tally->samples > 1 ? (double)(tally->last_uj - tally->first_uj) / 1e6 : NAN,
		.mean_w = tally->measured_ns
				  ? (double)tally->measured_uj * 1e3 / (double)tally->measured_ns
				  : NAN,
		.peak_w = tally->measured_ns ? tally->peak_w : NAN,
		.samples = tally->samples,
		.gaps = tally->gaps,
	};
}

static bool is_measured(const struct summary_rail *rail)
{
	return !isnan(rail->figures.joules);
}

bool summary_counts_in_total(const struct summary_rail *rail)
{
	if (rail->reverse || !is_measured(rail))
		return false;
	while ((rail = rail->parent))
		if (is_measured(rail))
			return false;
	return true;
}

struct summary_total summary_total(const struct summary *summary)
{
	struct summary_total total = {};
	const struct summary_rail *previous = NULL;

	FOR_EACH(rail, summary->rails, summary->count) {
		if (!summary_counts_in_total(rail))
			continue;
		total.parts++;
		total.joules += rail->figures.joules;
		total.mean_w += isnan(rail->figures.mean_w) ? 0 : rail->figures.mean_w;
		total.gaps += rail->figures.gaps;
		/* A machine's rails are listed together. */
		if (!total.obstacle &&
		    (rail->may_overlap || (previous && previous->machine == rail->machine &&
					   previous->stream != rail->stream)))
			total.obstacle = rail;
		previous = rail;
	}
	if (total.parts < 2)
		total.obstacle = NULL;
	return total;
}

bool summary_has_total(const struct summary_total *total)
{
	return total->parts && !total->obstacle;
}

double summary_share(const struct summary_rail *rail, const struct summary_total *total)
{
	return summary_has_total(total) && total->joules > 0 && !rail->reverse
		       ? rail->figures.joules / total->joules
		       : NAN;
}

bool summary_is_simulated(const struct summary *summary)
{
	FOR_EACH(rail, summary->rails, summary->count)
		if (rail->simulated)
			return true;
	return false;
}

struct printer {
	struct table table;
	const struct summary *summary;
	struct summary_total total;
	bool with_share, with_timing;
};

static void add_row(struct printer *printer, const struct summary_rail *rail, int depth)
{
	const struct figures *figures = &rail->figures;
	struct table *table = &printer->table;
	double share = summary_share(rail, &printer->total);

	table_add(table, "%*s%s", 2 * depth, "", rail->name);
	table_add_amount(table, figures->joules, "J");
	table_add_amount(table, figures->mean_w, "W");
	table_add_amount(table, figures->peak_w, "W");
	if (printer->with_share)
		table_add(table, isnan(share) ? "-" : "%.1f%%", 100 * share);
	table_add(table, "%" PRIu64, figures->samples);
	if (printer->with_timing)
		table_add_amount(table, rail->has_timing ? seconds_from_ns(rail->timing_ns) : NAN,
				 "s");
	table_add(table, figures->gaps ? "%" PRIu64 " gap%s" : "", figures->gaps,
		  figures->gaps == 1 ? "" : "s");
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are rails
static void add_children(struct printer *printer, const struct summary_rail *parent, int depth)
{
	FOR_EACH(rail, printer->summary->rails, printer->summary->count) {
		if (rail->parent != parent)
			continue;
		add_row(printer, rail, depth);
		add_children(printer, rail, depth + 1);
	}
}

void summary_print(const struct summary *summary, enum summary_style style, FILE *out)
{
	struct summary_total total = summary_total(summary);
	bool with_share = style == SUMMARY_WITH_SHARE && summary_has_total(&total);
	struct printer printer = { .summary = summary, .total = total, .with_share = with_share };
	struct table *table = &printer.table;

	FOR_EACH(rail, summary->rails, summary->count)
		printer.with_timing |= rail->has_timing;

	AUTO_FREE char *alignment =
		xasprintf("lrrr%sr%sl", with_share ? "r" : "", printer.with_timing ? "r" : "");
	AUTO_FREE char *headings =
		xasprintf("RAIL,ENERGY,MEAN,PEAK,%sSAMPLES,%s", with_share ? "SHARE," : "",
			  printer.with_timing ? "TIMED WITHIN," : "");

	table->alignment = alignment;
	table_add_headings(table, headings);
	add_children(&printer, NULL, 0);
	if (summary_has_total(&total)) {
		table_add(table, "total");
		table_add_amount(table, total.joules, "J");
		table_add_amount(table, total.mean_w, "W");
		for (int empty = 2 + with_share + printer.with_timing; empty; empty--)
			table_add(table, "%s", "");
		table_add(table, "%s", total.gaps ? "has gaps" : "");
	}
	table_print(table, out);
}

void summary_explain(const struct summary *summary, void (*take)(void *context, char *sentence),
		     void *context)
{
	const struct summary_rail *obstacle = summary_total(summary).obstacle;
	AUTO_FREE double *within_j = xcalloc(summary->count, sizeof(*within_j));

	if (obstacle && obstacle->may_overlap)
		take(context,
		     xasprintf("No total: %s may overlap the other rails. %s, or choose some with "
			       "--rails.",
			       obstacle->name,
			       obstacle->imported
				       ? "If they share no energy, import them with --separate"
				       : "Give them a parent in the configuration"));
	else if (obstacle)
		take(context, xstrdup("No total: two streams may measure the same "
				      "rails. Choose one's with --rails."));
	FOR_EACH(rail, summary->rails, summary->count)
		if (rail->parent && !rail->reverse && is_measured(rail))
			within_j[rail->parent - summary->rails] += rail->figures.joules;
	for (size_t i = 0; i < summary->count; i++)
		if (within_j[i] > PARENT_TOLERANCE * summary->rails[i].figures.joules + 1e-3)
			take(context,
			     xasprintf("%s shows less than the rails within it, so the total is "
				       "too low. A battery does so while it charges.",
				       summary->rails[i].name));
	if (summary_is_simulated(summary))
		take(context, xstrdup("This is simulated data."));
}
