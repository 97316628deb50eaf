// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat.h"

#include <math.h>

#include "agent/analysis/stat/stat_warnings.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

/*
 * The fewest counter updates that all runs together must last. With fewer, the counter may have
 * changed only once, which gives no power.
 */
#define MIN_UPDATES_IN_ALL_RUNS 3
/* The assumed period of a counter that never changed. Most slow ones update once a second. */
#define USUAL_SLOW_UPDATE_S 1

/* The regions of the runs, or of the idle periods. One that is not in the trace is NULL. */
struct region_list {
	const struct report_region **regions;
	double *seconds;
	size_t count;
};

static int by_id(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The ids must be in ascending order. */
static struct region_list find_regions_by_id(struct report_regions regions, const uint64_t *ids,
					     size_t count)
{
	struct region_list region_list = { xcalloc(count, sizeof(*region_list.regions)),
					   xcalloc(count, sizeof(*region_list.seconds)), count };

	FOR_EACH(seconds, region_list.seconds, count)
		*seconds = NAN;
	FOR_EACH(region, regions.all, regions.count) {
		const uint64_t *id = bsearch(&region->mark->id, ids, count, sizeof(*ids), by_id);

		if (!id)
			continue;
		region_list.regions[id - ids] = region;
		region_list.seconds[id - ids] = seconds_from_ns(region->duration_ns);
	}
	return region_list;
}

/* Returns an unknown energy if the region has a gap, which would make the value too low. */
static struct estimate rail_energy_in_region(const struct stat_result *result,
					     const struct report_region *region,
					     const struct series *series)
{
	if (!region || series->unresolved || series->counter_state == COUNTER_DEAD)
		return estimate_unknown();

	struct estimate estimate = region->energy[series - result->rails];

	if (estimate.quality_flags & (QUALITY_GAP | QUALITY_PARTIAL))
		return estimate_unknown();
	return series->counter_state == COUNTER_RAIL_OFF ? (struct estimate){} : estimate;
}

/*
 * For the total, sums its rails. It skips a counter that never changed, so that the total is
 * partial and not unknown.
 */
static struct estimate series_energy_in_region(const struct stat_result *result,
					       const struct report_region *region,
					       const struct series *series)
{
	struct estimate total = {};

	if (series->rail)
		return rail_energy_in_region(result, region, series);
	FOR_EACH(part, result->rails, result->report->summary.count) {
		struct estimate estimate = rail_energy_in_region(result, region, part);

		if (part->rail->in_total && part->counter_state != COUNTER_DEAD)
			estimate_add(&total, &estimate);
	}
	return total;
}

static struct mean mean_idle_watts(const struct stat_result *result, const struct series *series,
				   const struct region_list *idle)
{
	AUTO_FREE double *watts = xcalloc(idle->count, sizeof(*watts));

	for (size_t i = 0; i < idle->count; i++)
		watts[i] = series_energy_in_region(result, idle->regions[i], series).joules /
			   idle->seconds[i];
	return values_mean(watts, idle->count);
}

static void compute_series_statistics(const struct stat_result *result, struct series *series,
				      const struct region_list *runs,
				      const struct region_list *idle)
{
	double known = 0, seconds = 0;

	series->values = xcalloc(runs->count, sizeof(*series->values));
	for (size_t i = 0; i < runs->count; i++) {
		struct estimate estimate =
			series_energy_in_region(result, runs->regions[i], series);

		series->values[i] = estimate.joules;
		if (isnan(estimate.joules))
			continue;
		known++;
		seconds += runs->seconds[i];
		series->low_j += estimate.low_j - estimate.joules;
		series->high_j += estimate.high_j - estimate.joules;
	}
	series->idle_w = mean_idle_watts(result, series, idle);
	series->mean = idle->count ? mean_after_subtracting_idle(series->values, runs->seconds,
								 runs->count, series->idle_w)
				   : values_mean(series->values, runs->count);
	series->deviation = values_stddev(series->values, runs->count);
	series->mean_w = series->mean.value * known / seconds;
	series->low_j = series->mean.value + series->low_j / known;
	series->high_j = series->mean.value + series->high_j / known;
}

static enum counter_state counter_state_of(const struct summary_rail *rail, double stated_s)
{
	const struct figures *figures = &rail->figures;
	bool can_be_off = rail->facts.scope == SCOPE_BOARD || figures->powers_down;

	if (figures->joules > 0)
		return figures->frozen_s && !can_be_off ? COUNTER_FROZEN : COUNTER_RUNNING;
	if (!stated_s || figures->seconds < MIN_UPDATES_PER_RUN * stated_s)
		return COUNTER_TOO_SLOW;
	return can_be_off ? COUNTER_RAIL_OFF : COUNTER_DEAD;
}

static struct series init_series_for_rail(const struct stat_result *result, size_t number)
{
	const struct summary_rail *rail = &result->report->summary.rails[number];
	const struct trace_rail *trace_rail = result->report->rails[number].rail;
	const struct figures *figures = &rail->figures;
	struct series series = { rail->name, rail };

	if (trace_rail->note->clock_uuid)
		series.clock_error_s = seconds_from_ns(trace_rail->note->time_uncertainty_ns);
	/*
	 * Leave the resolution unset for a reverse rail (such as battery charging), whose samples
	 * are too irregular to show it.
	 */
	if (rail->reverse || trace_rail->samples < 2)
		return series;

	double stated_s = seconds_from_ns(trace_rail->note->update_ns);
	double energy_step_s = figures->mean_w > 0 ? figures->resolution_j / figures->mean_w : 0;
	double all_runs_s = result->duration->mean.value * (double)result->runs->count;

	if (rail->facts.counter && !rail->reverse_rail)
		series.counter_state = counter_state_of(rail, stated_s);
	if (series.counter_state == COUNTER_DEAD || series.counter_state == COUNTER_RAIL_OFF) {
		series.step_s = stated_s;
		return series;
	}
	series.step_s = fmax(fmax(stated_s, figures->resolution_s), energy_step_s);
	if (series.counter_state == COUNTER_TOO_SLOW && !stated_s)
		series.step_s = fmax(series.step_s, USUAL_SLOW_UPDATE_S);
	series.unresolved =
		series.counter_state == COUNTER_TOO_SLOW ||
		(rail->facts.counter && all_runs_s < MIN_UPDATES_IN_ALL_RUNS * figures->update_s);
	return series;
}

static double round_up_to_two_digits(double value)
{
	double unit = pow(10, floor(log10(value)) - 1);

	return ceil(value / unit - 1e-9) * unit;
}

/*
 * Flags each series whose meter updates too slowly for the runs. The total counts as being as slow
 * as its slowest rail.
 */
static void flag_series_with_short_runs(struct stat_result *result)
{
	double seconds = result->duration->mean.value;

	FOR_EACH(part, result->rails, result->total ? result->report->summary.count : 0) {
		if (!part->rail->in_total)
			continue;
		result->total->step_s = fmax(result->total->step_s, part->step_s);
		if (part->counter_state == COUNTER_FROZEN)
			result->total->counter_state = COUNTER_FROZEN;
	}
	FOR_EACH(series, result->all + 1, result->count - 1) {
		series->shortest_run_s =
			series->step_s
				? round_up_to_two_digits(MIN_UPDATES_PER_RUN * series->step_s)
				: NAN;
		series->too_short = seconds < MIN_UPDATES_PER_RUN * series->step_s;
		series->no_confidence_interval =
			seconds < MIN_UPDATES_FOR_INTERVAL * series->step_s;
	}
}

/*
 * Returns true if the message advises a longer recording. `stat` drops such a warning, since only
 * longer runs would help.
 */
static bool is_recording_length_warning(const struct stat_result *result, const char *message)
{
	FOR_EACH(rail, result->report->summary.rails, result->report->summary.count) {
		AUTO_FREE char *warning = figures_warning(&rail->figures, rail->name, true);

		if (!rail->figures.spike_j && text_equal(warning, message))
			return true;
	}
	return false;
}

static void add_table_footnotes(struct stat_result *result)
{
	struct warnings all = {};

	warnings_add_and_free(&result->notes, total_describe(&result->report->summary.total));
	summary_add_warnings(&result->report->summary, &all);
	FOR_EACH(warning, all.all, all.count)
		if (!is_recording_length_warning(result, *warning))
			warnings_add(&result->notes, "%s", *warning);
	warnings_done(&all);
}

static struct estimate energy_at_position(const void *context, const struct report_region *region,
					  size_t position)
{
	const struct stat_result *result = context;
	const struct series *series =
		position < result->report->summary.count ? &result->rails[position] : result->total;

	return series ? series_energy_in_region(result, region, series) : estimate_unknown();
}

static bool is_within_name_limit(const void *wanted, const char *name, size_t position)
{
	return position < MAX_REGION_NAMES;
}

static int compute_regions_and_peaks(struct stat_result *result, struct report_regions regions,
				     const struct region_list *measured)
{
	size_t positions = result->report->summary.count + 1;
	AUTO_FREE const struct report_region **runs = xcalloc(measured->count, sizeof(*runs));
	AUTO_FREE struct mean *idle_w = xcalloc(positions, sizeof(*idle_w));
	struct region_stats_input input = {
		result->report,
		regions,
		runs,
		.energy_in = energy_at_position,
		.idle_w = result->runs->idle_count ? idle_w : NULL,
		.is_wanted = is_within_name_limit,
		.context = result,
	};

	FOR_EACH(run, measured->regions, measured->count)
		if (*run)
			runs[input.run_count++] = *run;
	FOR_EACH(series, result->all + 1, result->count - 1)
		idle_w[stat_position_of(result, series)] = series->idle_w;
	result->peaks = xcalloc(positions, sizeof(*result->peaks));
	return region_stats_compute(&result->regions, &input, result->peaks);
}

struct stat_result *stat_result_new(const struct report *report, const struct stat_runs *runs)
{
	struct stat_result *result = xcalloc(1, sizeof(*result));
	struct report_regions regions = region_spool_load(&report->regions, SIZE_MAX);
	struct region_list measured = find_regions_by_id(regions, runs->ids, runs->count);
	struct region_list idle = find_regions_by_id(regions, runs->idle_ids, runs->idle_count);

	*result = (struct stat_result){ report, runs,
					xcalloc(report->summary.count + 2, sizeof(*result->all)) };
	result->duration = &result->all[result->count++];
	*result->duration = (struct series){
		"the duration",
		.values = measured.seconds,
		.mean = values_mean(measured.seconds, runs->count),
		.deviation = values_stddev(measured.seconds, runs->count),
	};
	if (report->summary.total.exists) {
		result->total = &result->all[result->count++];
		result->total->name = "the total";
	}
	result->rails = &result->all[result->count];
	for (size_t i = 0; i < report->summary.count; i++)
		result->all[result->count++] = init_series_for_rail(result, i);
	flag_series_with_short_runs(result);
	FOR_EACH(series, result->all + 1, result->count - 1)
		compute_series_statistics(result, series, &measured, &idle);
	FOR_EACH(seconds, idle.seconds, idle.count)
		result->idle_s += *seconds;

	int error = report_check(report) ?: compute_regions_and_peaks(result, regions, &measured);

	add_table_footnotes(result);
	stat_find_warnings(result);
	report_regions_done(&regions);
	free(measured.regions);
	free(idle.regions);
	free(idle.seconds);
	if (!error)
		return result;
	stat_result_free(result);
	return NULL;
}

void stat_result_free(struct stat_result *result)
{
	if (!result)
		return;
	FOR_EACH(series, result->all, result->count)
		free(series->values);
	free(result->all);
	free(result->peaks);
	region_stats_list_done(&result->regions);
	warnings_done(&result->notes);
	warnings_done(&result->warnings);
	free(result);
}

bool stat_has_energy(const struct stat_result *result)
{
	FOR_EACH(series, result->rails, result->report->summary.count)
		if (!isnan(series->mean.value) || series->unresolved)
			return true;
	return false;
}
