// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/summary.h"

#include <inttypes.h>
#include <math.h>

#include "agent/analysis/table.h"
#include "base/text.h"

static bool is_measured(const struct summary_rail *rail)
{
	return rail->tally.samples > 1;
}

static const struct summary_rail *parent_of(const struct summary *summary,
					    const struct summary_rail *rail)
{
	FOR_EACH(other, summary->rails, rail->parent ? summary->count : 0)
		if (text_equal(other->name, rail->parent))
			return other;
	return NULL;
}

static bool counts_in_total(const struct summary *summary, const struct summary_rail *rail)
{
	if (rail->reverse || !is_measured(rail))
		return false;
	while ((rail = parent_of(summary, rail)))
		if (is_measured(rail))
			return false;
	return true;
}

struct summary_total summary_total(const struct summary *summary)
{
	struct summary_total total = {};

	FOR_EACH(rail, summary->rails, summary->count) {
		if (!counts_in_total(summary, rail))
			continue;
		total.parts++;
		total.joules += tally_joules(&rail->tally);
		total.mean_w += tally_mean_w(&rail->tally);
		total.gaps += rail->tally.gaps;
		if (rail->may_overlap && !total.obstacle)
			total.obstacle = rail;
	}
	if (total.parts < 2)
		total.obstacle = NULL;
	return total;
}

static void add_row(struct table *table, const struct summary_rail *rail, int depth)
{
	const struct tally *tally = &rail->tally;

	table_add(table, "%*s%s", 2 * depth, "", rail->name);
	table_add_amount(table, is_measured(rail) ? tally_joules(tally) : NAN, "J");
	table_add_amount(table, tally->measured_ns ? tally_mean_w(tally) : NAN, "W");
	table_add_amount(table, tally->measured_ns ? tally->peak_w : NAN, "W");
	table_add(table, "%" PRIu64, tally->samples);
	if (tally->gaps)
		table_add(table, "%" PRIu64 " gap%s", tally->gaps, tally->gaps == 1 ? "" : "s");
	else
		table_add(table, "%s", "");
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are rails
static void add_children(struct table *table, const struct summary *summary, const char *parent,
			 int depth)
{
	FOR_EACH(rail, summary->rails, summary->count) {
		if (parent ? !text_equal(rail->parent, parent) : rail->parent != NULL)
			continue;
		add_row(table, rail, depth);
		add_children(table, summary, rail->name, depth + 1);
	}
}

void summary_print(const struct summary *summary, FILE *out)
{
	struct summary_total total = summary_total(summary);
	struct table table = { "lrrrrl" };
	bool simulated = false;

	table_add_headings(&table, "RAIL,ENERGY,MEAN,PEAK,SAMPLES,");
	add_children(&table, summary, NULL, 0);
	if (total.parts && !total.obstacle) {
		table_add(&table, "total");
		table_add_amount(&table, total.joules, "J");
		table_add_amount(&table, total.mean_w, "W");
		table_add(&table, "%s", "");
		table_add(&table, "%s", "");
		table_add(&table, "%s", total.gaps ? "has gaps" : "");
	}
	table_print(&table, out);

	if (total.obstacle) {
		AUTO_FREE char *name = text_for_terminal(total.obstacle->name);

		fprintf(out,
			"No total: %s may overlap the other rails. Give them a parent in the "
			"configuration.\n",
			name);
	}
	FOR_EACH(rail, summary->rails, summary->count)
		simulated |= rail->simulated;
	if (simulated)
		fputs("This is simulated data.\n", out);
}
