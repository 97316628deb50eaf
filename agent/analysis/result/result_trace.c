// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/result_trace.h"

#include <math.h>
#include <sys/param.h>

#include "agent/analysis/common/held_power.h"
#include "agent/analysis/report/region_sums.h"
#include "agent/analysis/report/report.h"
#include "agent/analysis/report/report_warnings.h"
#include "agent/analysis/result/activity.h"
#include "agent/energy/rail_stats.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

/* Fewer than for other indicators: power drifts, and longer slices show more of that. */
#define POWER_SLICES 10
/* A slice must last this many times the rail's resolution, or it shares samples with the next. */
#define RESOLUTIONS_PER_SLICE 2
#define MAX_REPORT_WARNINGS 5

/* A rail's measured energy and time in each slice. */
struct sliced_rail {
	double joules[POWER_SLICES], seconds[POWER_SLICES];
	struct held_power held;
};

struct power_slicer {
	struct slices slices;
	/* By the rail's number, which is also its position in a report of all rails. */
	struct sliced_rail *rails;
};

static void add_interval_to_slices(void *context, const struct trace_rail *rail,
				   const struct interval *interval)
{
	struct power_slicer *slicer = context;
	const struct span *spans = slicer->slices.spans;

	held_power_add(&slicer->rails[rail->number].held, rail, interval);
	for (size_t i = COUNT_WHILE(n, POWER_SLICES, spans[n].end_ns <= interval->start_ns);
	     i < POWER_SLICES && spans[i].start_ns < interval->end_ns; i++) {
		struct interval_sums sums = {};

		interval_sums_add(&sums, interval, spans[i].start_ns, spans[i].end_ns);
		slicer->rails[rail->number].joules[i] += sums.measured_uj / 1e6;
		slicer->rails[rail->number].seconds[i] += seconds_from_ns(sums.measured_ns);
	}
}

/* Returns the power in a run of slices, or NAN if less than half of their time was measured. */
static double watts_in_slices(const struct sliced_rail *rail, size_t first, size_t count,
			      double slice_s, bool reverse)
{
	double joules = 0, seconds = 0, all_s = slice_s * (double)count;

	for (size_t i = first; i < first + count; i++) {
		joules += rail->joules[i];
		seconds += rail->seconds[i];
	}
	/* A reverse rail has no samples while no energy flows backwards. */
	return reverse ? joules / all_s : seconds >= all_s / 2 ? joules / seconds : NAN;
}

/* The time that the meter resolves, or the time that its counter needs to rise by one step. */
static double resolution_s(const struct summary_rail *rail)
{
	const struct figures *figures = &rail->figures;

	return rail->reverse
		       ? 0
		       : fmax(figures->resolution_s,
			      figures->mean_w > 0 ? figures->resolution_j / figures->mean_w : 0);
}

static bool is_part_of(const struct summary_rail *part, const struct summary_rail *rail)
{
	return rail ? part == rail : part->in_total;
}

/* Fills in how a rail's power varies, or the total's if `rail` is NULL. */
static void estimate_power_noise(struct result_rail *result, const struct report *report,
				 const struct sliced_rail *sliced, const struct summary_rail *rail)
{
	const struct summary *summary = &report->summary;
	double seconds = seconds_from_ns(report->to_ns - report->from_ns), slowest_s = 0;
	double slice_s = seconds / POWER_SLICES, watts[POWER_SLICES] = {};

	FOR_EACH(part, summary->rails, summary->count)
		slowest_s = fmax(slowest_s, is_part_of(part, rail) ? resolution_s(part) : 0);

	/* A rail that never changed may be a fixed load. */
	for (size_t i = 0; i < summary->count; i++)
		if (is_part_of(&summary->rails[i], rail) && sliced[i].held.holds)
			slowest_s =
				fmax(slowest_s, seconds_from_ns(held_power_period_ns(
							&sliced[i].held, report->rails[i].rail)));

	/* For a slow meter, slices are joined in pairs. */
	size_t joined = slice_s < RESOLUTIONS_PER_SLICE * slowest_s ? 2 : 1;
	size_t count = POWER_SLICES / joined;

	FOR_EACH(part, summary->rails, summary->count) {
		const struct sliced_rail *slices = &sliced[part - summary->rails];

		if (!is_part_of(part, rail))
			continue;
		for (size_t i = 0; i < count; i++)
			watts[i] +=
				watts_in_slices(slices, i * joined, joined, slice_s, part->reverse);
		result->mostly_missing |=
			isnan(watts_in_slices(slices, 0, POWER_SLICES, slice_s, part->reverse));
		result->has_missing_part |=
			!part->reverse && rail_covers_only_part_of_report(
						  report, &report->rails[part - summary->rails]);
		result->frozen |= part->figures.frozen_s && !part->reverse && !part->reverse_rail &&
				  part->facts.scope != SCOPE_BOARD && !part->figures.powers_down;
	}

	struct mean noise = values_mean(watts, count);

	result->watts.error = noise.error;
	result->watts.freedom = noise.freedom;
	result->shortest_run_s = POWER_SLICES * slowest_s;
	/* The margin allows for rounding in a trace of exactly that length. */
	result->too_short = seconds < 0.999 * result->shortest_run_s;
	result->no_confidence_interval = result->too_short;
}

static void add_rails(struct result *result, const struct report *report,
		      const struct sliced_rail *sliced)
{
	const struct summary *summary = &report->summary;
	struct estimate total = {};

	for (size_t i = 0; i < summary->count; i++) {
		const struct summary_rail *rail = &summary->rails[i];
		const struct estimate *estimate = &report->rails[i].estimate;
		struct result_rail added = {
			xstrdup(rail->name),
			xstrdup(report->rails[i].rail->note->alias),
			{ rail->figures.joules, NAN, NAN },
			estimate->low_j,
			estimate->high_j,
			{ rail->figures.mean_w },
			{ { rail->figures.peak_w, NAN, NAN }, NAN, NAN },
			.in_total = summary->total.exists && rail->in_total,
			.reverse = rail->reverse,
		};

		estimate_power_noise(&added, report, sliced, rail);
		APPEND(result->rails, result->rail_count) = added;
		if (added.in_total)
			estimate_add(&total, estimate);
	}
	if (!summary->total.exists)
		return;
	result->total = (struct result_rail){
		xstrdup("total"),
		.joules = { summary->total.joules, NAN, NAN },
		.low_j = total.low_j,
		.high_j = total.high_j,
		.watts = { summary->total.mean_w },
		.peak_w = { { NAN, NAN, NAN }, NAN, NAN },
	};
	estimate_power_noise(&result->total, report, sliced, NULL);
	result->total_is_partial = summary->total.partial;
}

static int read_rails(struct result *result, const struct report *report)
{
	struct power_slicer slicer = {
		slices_of_equal_length(report->from_ns, report->to_ns, POWER_SLICES),
		xcalloc(report->summary.count, sizeof(*slicer.rails)),
	};
	int error = trace_walk(report->index, &(struct walk_visitor){ add_interval_to_slices },
			       &slicer);

	if (!error)
		add_rails(result, report, slicer.rails);
	free(slicer.slices.spans);
	free(slicer.rails);
	return error;
}

/* Collects the whole regions of one name at a time. */
struct named_regions {
	struct result *result;
	const struct report *report;
	struct slices slices;
	struct report_regions regions;
	size_t capacity;
};

/* `rail` is a position in the report, or the number of rails for the total. */
static struct estimate energy_in_region(const void *context, const struct report_region *region,
					size_t rail)
{
	const struct report *report = context;

	return rail < report->summary.count ? region->energy[rail]
					    : report_region_total(report, region);
}

static struct mean mean_region_energy(const struct report *report, struct report_regions regions,
				      size_t rail)
{
	AUTO_FREE double *joules = xcalloc(regions.count, sizeof(*joules));
	double squares = 0;

	for (size_t i = 0; i < regions.count; i++) {
		struct estimate estimate = energy_in_region(report, &regions.all[i], rail);
		bool is_whole = !(estimate.quality_flags & (QUALITY_GAP | QUALITY_PARTIAL));
		double width = estimate.high_j - estimate.low_j;

		joules[i] = is_whole ? estimate.joules : NAN;
		/* The variance of a value that is equally likely anywhere between the bounds. */
		if (!isnan(joules[i]) && isfinite(width))
			squares += width * width / 12;
	}

	struct mean mean = mean_with_least_noise(joules, regions.count);

	mean.error = fmax(mean.error,
			  sqrt(squares) / (double)values_count_not_nan(joules, regions.count));
	return mean;
}

/* Returns the energy of all the regions over all their items, if each has a count and an energy. */
static struct mean mean_energy_per_item(const struct report *report, struct report_regions regions,
					size_t rail)
{
	AUTO_FREE double *each = xcalloc(regions.count, sizeof(*each));
	double joules = 0, items = 0, squares = 0;

	for (size_t i = 0; i < regions.count; i++) {
		const struct report_region *region = &regions.all[i];
		struct estimate estimate = energy_in_region(report, region, rail);
		double width = estimate.high_j - estimate.low_j;

		if (!region->has_items || estimate.quality_flags & (QUALITY_GAP | QUALITY_PARTIAL))
			return (struct mean){ NAN, NAN, NAN };
		each[i] = region->items ? estimate.joules / (double)region->items : NAN;
		joules += estimate.joules;
		items += (double)region->items;
		squares += isfinite(width) ? width * width / 12 : 0;
	}

	struct mean mean = mean_with_least_noise(each, regions.count);

	return (struct mean){ joules / items, fmax(mean.error, sqrt(squares) / items),
			      mean.freedom };
}

static void add_named_regions(struct result *result, const struct report *report,
			      const struct slices *slices, struct report_regions regions)
{
	AUTO_FREE double *durations = xcalloc(regions.count, sizeof(*durations));
	double counts[MAX_SLICES] = {}, seconds[MAX_SLICES] = {};
	struct indicator indicator = { INDICATOR_REGION_RATE, (char *)regions.all[0].mark->name };

	slices_add_time(slices, seconds, report->from_ns, report->to_ns);
	for (size_t i = 0; i < regions.count; i++) {
		slices_add_event(slices, counts, regions.all[i].start_ns);
		durations[i] = seconds_from_ns(regions.all[i].duration_ns);
	}
	indicator.mean = rate_over_slices(counts, seconds, slices->count);
	indicators_add(&result->indicators, indicator);
	indicator.kind = INDICATOR_REGION_DURATION;
	indicator.mean = mean_with_least_noise(durations, regions.count);
	indicators_add(&result->indicators, indicator);
	for (size_t i = 0; i < result->rail_count + report->summary.total.exists; i++) {
		indicator.rail =
			i < result->rail_count ? result->rails[i].name : result->total.name;
		indicator.kind = INDICATOR_REGION_ENERGY;
		indicator.mean = mean_region_energy(report, regions, i);
		indicators_add(&result->indicators, indicator);
		indicator.kind = INDICATOR_REGION_PER_ITEM;
		indicator.mean = mean_energy_per_item(report, regions, i);
		indicators_add(&result->indicators, indicator);
	}
}

static void end_name(struct named_regions *named)
{
	if (named->regions.count)
		add_named_regions(named->result, named->report, &named->slices, named->regions);
	report_regions_done(&named->regions);
	named->regions = (struct report_regions){};
	named->capacity = 0;
}

static void collect_region(void *context, const struct report_region *region, bool is_first)
{
	struct named_regions *named = context;

	if (is_first)
		end_name(named);
	if (!region->missing_begin && !region->missing_end)
		PUSH(named->regions.all, named->regions.count, named->capacity) =
			report_region_copy(region, named->report->summary.count);
}

static int add_regions(struct result *result, const struct report *report)
{
	struct named_regions named = {
		result, report, slices_of_equal_length(report->from_ns, report->to_ns, MAX_SLICES)
	};
	int error = regions_visit_by(&report->regions, REGION_NAME, collect_region, &named);

	end_name(&named);
	free(named.slices.spans);
	return error;
}

static bool is_listed(const void *names, const char *name, size_t position)
{
	for (const char *const *each = names; *each; each++)
		if (text_equal(*each, name))
			return true;
	return false;
}

static struct report_regions load_regions_named(const struct report *report,
						const char *const *names)
{
	struct report_regions regions = {};
	size_t capacity = 0;

	FOR_EACH_REGION(region, &report->regions)
		if (is_listed(names, region->mark->name, 0))
			PUSH(regions.all, regions.count, capacity) =
				report_region_copy(region, report->summary.count);
	return regions;
}

static int by_name(const void *first, const void *second)
{
	const struct region_stats *a = first, *b = second;

	return strcmp(a->name, b->name);
}

/* They get no figures, but `check` suggests one of them for a misspelt name. */
static void add_other_names(struct region_stats_list *list, const struct report *report,
			    const char *const *names)
{
	FOR_EACH_REGION(sum, &report->names)
		if (!is_listed(names, sum->mark->name, 0))
			PUSH(list->all, list->count, list->capacity) =
				(struct region_stats){ xstrdup(sum->mark->name) };
	SORT(list->all, list->count, by_name);
}

static int add_region_figures_and_peaks(struct result *result, const struct report *report,
					const char *const *names)
{
	size_t count = result->rail_count;
	AUTO_FREE struct estimate *energy = xcalloc(count, sizeof(*energy));
	AUTO_FREE struct bounded_mean *peaks = xcalloc(count + 1, sizeof(*peaks));
	const struct report_region *whole = &(struct report_region){
		.start_ns = report->from_ns,
		.end_ns = report->to_ns,
		.duration_ns = report->to_ns - report->from_ns,
		.energy = energy,
	};
	struct region_stats_input input = { report,
					    load_regions_named(report, names),
					    &whole,
					    1,
					    energy_in_region,
					    report,
					    .is_wanted = is_listed,
					    .wanted = names };

	for (size_t i = 0; i < count; i++)
		energy[i] = report->rails[i].estimate;

	int error = region_stats_compute(&result->regions, &input, peaks);

	report_regions_done(&input.regions);
	add_other_names(&result->regions, report, names);
	for (size_t i = 0; i < count; i++)
		result->rails[i].peak_w = peaks[i];
	result->total.peak_w = peaks[count];
	return error ?: report_check(report);
}

static bool is_cut_off(const struct trace_index *index)
{
	FOR_EACH(stream, index->notes.streams, index->notes.stream_count)
		if ((*stream)->format_version && !(*stream)->complete)
			return true;
	return index->parse_error_count;
}

static void add_report_warnings(struct result *result, const struct warnings *warnings)
{
	/* The last one then says that the data is simulated, which `simulated` says already. */
	size_t count = warnings->count - (result->simulated && warnings->count);

	FOR_EACH(warning, warnings->all, MIN(count, MAX_REPORT_WARNINGS))
		warnings_add(&result->notes, "%s", *warning);
	if (count > MAX_REPORT_WARNINGS)
		warnings_add(&result->notes, "'railtrace report' shows more warnings");
}

struct result *result_from_trace(struct trace_index *index, const char *const *regions)
{
	struct report *report = report_new(index, &(struct report_options){});

	if (!report)
		return NULL;

	struct result *result = xcalloc(1, sizeof(*result));

	*result = (struct result){
		index->path,
		.is_trace = true,
		.runs = 1,
		.simulated = summary_is_simulated(&report->summary),
		.seconds = { seconds_from_ns(report->to_ns - report->from_ns), NAN, NAN },
		.is_cut_off = is_cut_off(index),
	};

	int error = read_rails(result, report);

	add_report_warnings(result, &report->warnings);
	FOR_EACH(entry, index->notes.metadata.all, index->notes.metadata.count)
		metadata_add(&result->metadata, entry->kind, entry->key, entry->value);
	if (!error && regions) {
		error = add_region_figures_and_peaks(result, report, regions);
	} else if (!error) {
		error = add_regions(result, report)
				?: activity_read(&result->indicators, &result->notes, index, NULL);
	}
	indicators_sort(&result->indicators);
	report_free(report);
	if (!error)
		return result;
	result_free(result);
	return NULL;
}
