// SPDX-License-Identifier: Apache-2.0
#include "agent/output/summary.h"

#include <inttypes.h>
#include <math.h>

#include "agent/output/formatting.h"
#include "base/clock.h"
#include "base/text.h"

#define MAX_RAIL_WARNINGS 8

void summary_done(struct summary *summary)
{
	total_done(&summary->total);
	free(summary->rails);
}

void summary_choose_total(struct summary *summary)
{
	struct total *total = &summary->total;

	total->rails = xcalloc(summary->count, sizeof(*total->rails));
	FOR_EACH(rail, summary->rails, summary->count)
		total->rails[total->count++] = (struct total_rail){
			.name = rail->name,
			.parent =
				rail->parent ? (size_t)(rail->parent - summary->rails) : TOTAL_NONE,
			.machine = rail->machine,
			.stream = rail->stream,
			.reverse = rail->reverse,
			.facts = rail->facts,
			.joules = rail->figures.joules,
			.mean_w = rail->figures.mean_w,
			.resolution_s = rail->figures.update_s,
			.gaps = rail->figures.gaps,
			.reverse_j = rail->reverse_rail ? rail->reverse_rail->figures.joules : 0,
			.frozen = rail->figures.frozen_s > 0 && !rail->reverse_rail,
		};
	/* If the hardware can power down, 0 J is a valid measurement and not a fault. */
	for (size_t i = 0; i < summary->count; i++)
		total->rails[i].facts.counter &= !summary->rails[i].figures.powers_down;
	total_choose_and_sum_rails(total);
	for (size_t i = 0; i < summary->count; i++)
		summary->rails[i].in_total = total->rails[i].status == TOTAL_ADDED;
}

double summary_fraction_of_total(const struct summary_rail *rail, const struct total *total)
{
	return total->exists && total->joules > 0 && !rail->reverse
		       ? rail->figures.joules / total->joules
		       : NAN;
}

json_t *summary_total_json(const struct summary *summary)
{
	const struct total *total = &summary->total;
	json_t *rails = json_array(), *left_out = json_array();
	AUTO_FREE char *description = total_describe(total);

	FOR_EACH(rail, summary->rails, total->exists ? summary->count : 0)
		if (rail->in_total)
			json_array_append_new(rails, json_string(rail->name));
	FOR_EACH(omission, total->omissions, total->omission_count)
		json_array_append_new(left_out,
				      json_pack("{ss ss ss?}", "name", omission->name, "reason",
						total_reason_key(omission->reason), "detail",
						omission->detail));
	return json_pack("{so so sb sb ss?}", "rails", rails, "left_out", left_out, "partial",
			 total->exists && total->partial, "assumed_separate",
			 total->exists && total->assumed, "description", description);
}

double summary_net_j(const struct summary_rail *rail)
{
	/* A reverse rail's energy is NAN until energy first flows backwards. */
	return rail->reverse_rail
		       ? rail->figures.joules - fmax(rail->reverse_rail->figures.joules, 0)
		       : NAN;
}

bool summary_is_simulated(const struct summary *summary)
{
	FOR_EACH(rail, summary->rails, summary->count)
		if (rail->simulated)
			return true;
	return false;
}

struct summary_printer {
	struct table table;
	const struct summary *summary;
	bool with_share, with_time_error;
};

static void add_rail_row(struct summary_printer *printer, const struct summary_rail *rail,
			 int depth)
{
	const struct figures *figures = &rail->figures;
	struct table *table = &printer->table;
	double share = summary_fraction_of_total(rail, &printer->summary->total);

	table_add_cell(table, "%*s%s", 2 * depth, "", rail->name);
	table_add_amount(table, figures->joules, "J");
	table_add_amount(table, figures->mean_w, "W");
	table_add_amount(table, figures->peak_w, "W");
	if (printer->with_share)
		table_add_cell(table, isnan(share) ? "-" : "%.1f%%", 100 * share);
	table_add_cell(table, "%" PRIu64, figures->samples);
	if (printer->with_time_error)
		table_add_amount(table,
				 rail->has_time_error ? seconds_from_ns(rail->time_error_ns) : NAN,
				 "s");
	table_add_cell(table, figures->gaps ? "%" PRIu64 " gap%s" : "", figures->gaps,
		       plural(figures->gaps));
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are rails
static void add_child_rows(struct summary_printer *printer, const struct summary_rail *parent,
			   int depth)
{
	FOR_EACH(rail, printer->summary->rails, printer->summary->count) {
		if (rail->parent != parent)
			continue;
		add_rail_row(printer, rail, depth);
		add_child_rows(printer, rail, depth + 1);
	}
}

void summary_print(const struct summary *summary, unsigned columns, FILE *out)
{
	const struct total *total = &summary->total;
	bool with_share = (columns & SUMMARY_WITH_SHARE) && total->exists;
	struct summary_printer printer = { .summary = summary,
					   .with_share = with_share,
					   .with_time_error = columns & SUMMARY_WITH_TIME_ERROR };
	struct table *table = &printer.table;
	AUTO_FREE char *alignment =
		xasprintf("lrrr%sr%sl", with_share ? "r" : "", printer.with_time_error ? "r" : "");
	AUTO_FREE char *headings =
		xasprintf("RAIL,ENERGY,MEAN,PEAK,%sSAMPLES,%s", with_share ? "SHARE," : "",
			  printer.with_time_error ? "TIME ERROR," : "");

	table->alignment = alignment;
	table_add_headings(table, headings);
	add_child_rows(&printer, NULL, 0);
	if (total->exists) {
		table_add_cell(table, "total");
		table_add_amount(table, total->joules, "J");
		table_add_amount(table, total->mean_w, "W");
		for (int empty = 2 + with_share + printer.with_time_error; empty; empty--)
			table_add_cell(table, "%s", "");
		table_add_cell(table, "%s%s%s", total->partial ? "partial" : "",
			       total->partial && total->gaps ? ", " : "",
			       total->gaps ? "has gaps" : "");
	}
	table_print(table, out);
}

static char *net_energy_message(const struct summary_rail *rail)
{
	if (isnan(summary_net_j(rail)))
		return NULL;

	return xasprintf("%s also flowed backwards, by %s, so its net energy is %s.", rail->name,
			 AMOUNT_TEXT(fmax(rail->reverse_rail->figures.joules, 0), "J"),
			 AMOUNT_TEXT(summary_net_j(rail), "J"));
}

static void add_rail_warnings(const struct summary *summary, struct warnings *warnings)
{
	size_t count = 0;

	FOR_EACH(rail, summary->rails, summary->count) {
		char *messages[] = {
			rail->reverse
				? NULL
				: figures_warning(&rail->figures, rail->name, rail->reverse_rail),
			net_energy_message(rail),
		};

		FOR_EACH(message, messages, COUNT_OF(messages))
			if (*message && count++ < MAX_RAIL_WARNINGS)
				warnings_add_and_free(warnings, *message);
			else
				free(*message);
	}
	if (count > MAX_RAIL_WARNINGS)
		warnings_add(warnings,
			     "Such remarks left out: %zu. Choose rails with --rails to see them.",
			     count - MAX_RAIL_WARNINGS);
}

void summary_add_warnings(const struct summary *summary, struct warnings *warnings)
{
	total_warn(&summary->total, warnings);
	add_rail_warnings(summary, warnings);
	if (summary_is_simulated(summary))
		warnings_add(warnings, "This is simulated data.");
}

void summary_print_notes(const struct summary *summary, FILE *out)
{
	struct warnings notes = {};

	warnings_add_and_free(&notes, total_describe(&summary->total));
	summary_add_warnings(summary, &notes);
	FOR_EACH(note, notes.all, notes.count)
		print_escaped_line(out, "%s", *note);
	warnings_done(&notes);
}
