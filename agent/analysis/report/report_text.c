// SPDX-License-Identifier: Apache-2.0
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "agent/analysis/common/trace_facts.h"
#include "agent/analysis/report/report.h"
#include "agent/output/formatting.h"
#include "base/clock.h"
#include "base/text.h"

enum {
	MAX_ROWS = 40
};

#define add_note(notes, ...) text_append(notes, ", ", __VA_ARGS__)

static void add_energy_cells(struct table *table, const struct report_region *region,
			     const char *rail, const struct estimate *estimate, double net_j,
			     bool with_items)
{
	AUTO_FREE char *notes = NULL;

	if (!isnan(net_j))
		add_note(&notes, "net %s", AMOUNT_TEXT(net_j, "J"));
	if (region->left_out)
		add_note(&notes, "leaves out %zu with no begin or end", region->left_out);
	if (region->missing_begin && !region->left_out)
		add_note(&notes, "no begin");
	if (region->missing_end && !region->left_out)
		add_note(&notes, "no end");
	if (region->clipped)
		add_note(&notes, "cut by the span");
	if (region->overlapping)
		add_note(&notes, "overlaps count twice");
	for (unsigned bit = 0; bit < QUALITY_FLAG_COUNT; bit++)
		if (estimate->quality_flags & 1U << bit)
			add_note(&notes,
				 1U << bit == QUALITY_GAP && estimate->gap_cause ? "%s (%s)" : "%s",
				 quality_flag_names[bit].label, estimate->gap_cause);
	table_add_amount(table, seconds_from_ns(region->duration_ns), "s");
	table_add_cell(table, "%s", rail);
	table_add_amount(table, estimate->joules, "J");
	table_add_amount(table, estimate->low_j, "J");
	table_add_amount(table, estimate->high_j, "J");
	if (with_items) {
		table_add_cell(table, region->has_items ? "%" PRIu64 : "-", region->items);
		table_add_amount(table, report_per_item(region, *estimate).joules, "J");
	}
	table_add_cell(table, "%s", notes ?: "");
}

static void add_name_and_start_or_count_cells(struct table *table, const struct report *report,
					      const struct region_spool *list,
					      const struct report_region *region)
{
	const struct trace_mark *mark = region->mark;

	if (list == &report->regions) {
		table_add_cell(table, "%s%s%s", mark->set ?: "", mark->set ? ": " : "", mark->name);
		table_add_cell(table, "%.3f s",
			       seconds_from_ns(region->start_ns - report->index->first_ns));
	} else {
		table_add_cell(table, "%s", list == &report->sets ? mark->set : mark->name);
		table_add_cell(table, "%zu", region->count);
	}
}

/* Prints a row for each region's total or, if there is no total, for each top-level rail. */
static void print_regions(const struct report *report, const struct region_spool *list,
			  const char *headings, FILE *out)
{
	bool one_row = report->summary.total.exists && report->summary.total.parts > 1;
	bool with_items = false;
	struct report_regions first = region_spool_load(list, MAX_ROWS);

	FOR_EACH(region, first.all, first.count)
		with_items |= region->has_items;

	struct table table = { with_items ? "lrrlrrrrrl" : "lrrlrrrl" };

	table_add_headings(&table, headings);
	table_add_headings(&table, "LENGTH,RAIL,ENERGY,AT LEAST,AT MOST");
	table_add_headings(&table, with_items ? "ITEMS,PER ITEM," : "");
	FOR_EACH(region, first.all, first.count) {
		struct estimate total = report_region_total(report, region);

		for (size_t i = 0; i < (one_row ? 1 : report->summary.count); i++) {
			if (!one_row && !report->summary.rails[i].in_total &&
			    report->summary.count > 1)
				continue;
			add_name_and_start_or_count_cells(&table, report, list, region);
			add_energy_cells(&table, region,
					 one_row ? "total" : report->rails[i].rail->name,
					 one_row ? &total : &region->energy[i],
					 one_row ? report_total_net_j(report, region)
						 : report_net_j(report, i, region),
					 with_items);
		}
	}
	report_regions_done(&first);
	fputc('\n', out);
	table_print(&table, out);
	if (list->count > MAX_ROWS)
		fprintf(out, "... and %zu more, which --json has.\n", list->count - MAX_ROWS);
}

static void print_instant_marks(const struct report *report, FILE *out)
{
	const struct trace_marks *marks = &report->index->marks;
	struct table table = { "lr" };
	size_t count = 0;

	FOR_EACH_MARK(mark, marks) {
		if (!report_includes_instant_mark(report, mark) || count++ >= MAX_ROWS)
			continue;
		if (count == 1)
			table_add_headings(&table, "MARK,TIME");
		table_add_cell(&table, "%s", mark->name);
		table_add_cell(&table, "%.3f s",
			       seconds_from_ns(mark->start_ns - report->index->first_ns));
	}
	if (count)
		fputc('\n', out);
	table_print(&table, out);
	if (count > MAX_ROWS)
		fprintf(out, "... and %zu more, which --json has.\n", count - MAX_ROWS);
}

static void print_clocks(const struct report *report, FILE *out)
{
	const struct trace_clocks *clocks = &report->index->foreign_clocks;
	struct table table = { "lrrrrrl" };

	if (!clocks->count)
		return;
	table_add_headings(&table, "CLOCK,OFFSET,WITHIN,DRIFT,SYNCS,STEPS,LATENCY");
	FOR_EACH(clock, clocks->all, clocks->count) {
		struct clock_fit fit = clock_fit_from_note(*clock);
		AUTO_FREE char *latencies = NULL;

		FOR_EACH(way, (*clock)->ways, (*clock)->way_count)
			add_note(&latencies, "%s %s to %s", way->name,
				 DURATION_TEXT(way->least_latency_ns),
				 DURATION_TEXT(way->greatest_latency_ns));
		table_add_cell(&table, "%s", (*clock)->name ?: "unnamed");
		table_add_cell(&table, fit.has_offset ? "%+.6f s" : "-",
			       seconds_from_ns(fit.offset_ns));
		table_add_amount(&table,
				 fit.has_offset ? seconds_from_ns(fit.offset_uncertainty_ns) : NAN,
				 "s");
		table_add_cell(&table, isnan(fit.drift) ? "-" : "%+.1f +- %.1f ppm",
			       fit.drift * 1e6, fit.drift_uncertainty * 1e6);
		table_add_cell(&table, "%zu", (*clock)->sync_count);
		table_add_cell(&table, "%zu", clock_note_steps(*clock));
		table_add_cell(&table, "%s", latencies ?: "-");
	}
	fputc('\n', out);
	table_print(&table, out);
}

void report_print(const struct report *report, FILE *out)
{
	const struct trace_index *index = report->index;
	AUTO_FREE char *description = total_describe(&report->summary.total);

	print_metadata(&index->notes.metadata, out);
	fprintf(out, "From %.3f s to %.3f s\n\n",
		seconds_from_ns(report->from_ns - index->first_ns),
		seconds_from_ns(report->to_ns - index->first_ns));
	summary_print(&report->summary,
		      SUMMARY_WITH_SHARE |
			      (report_shows_time_error(report) ? SUMMARY_WITH_TIME_ERROR : 0),
		      out);
	if (description)
		print_escaped_line(out, "%s", description);
	if (report->regions.count)
		print_regions(report, &report->regions, "REGION,START", out);
	if (report->names.count < report->regions.count)
		print_regions(report, &report->names, "NAME,COUNT", out);
	if (report->sets.count)
		print_regions(report, &report->sets, "SET,COUNT", out);
	print_instant_marks(report, out);
	suspends_print(&report->suspends, &report->summary, index->first_ns, out);
	print_clocks(report, out);
	if (report->warnings.count)
		fputs("\nWarnings:\n", out);
	FOR_EACH(warning, report->warnings.all, report->warnings.count)
		print_escaped_line(out, "- %s", *warning);
}
