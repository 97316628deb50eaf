// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

/* A shorter run may hold no whole step, and shares its samples with its neighbours. */
#define FEWEST_STEPS_FOR_INTERVAL 2

/* The regions of the runs, or of the idle time. One that the trace lacks is NULL. */
struct stretch {
	const struct report_region **regions;
	double *seconds;
	size_t count;
};

static int by_id(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The ids rise. */
static struct stretch stretch_new(const struct report *report, const uint64_t *ids, size_t count)
{
	struct stretch stretch = { xcalloc(count, sizeof(*stretch.regions)),
				   xcalloc(count, sizeof(*stretch.seconds)), count };

	FOR_EACH(seconds, stretch.seconds, count)
		*seconds = NAN;
	FOR_EACH(region, report->regions.all, report->regions.count) {
		const uint64_t *id = bsearch(&region->mark->id, ids, count, sizeof(*ids), by_id);

		if (!id)
			continue;
		stretch.regions[id - ids] = region;
		stretch.seconds[id - ids] = seconds_from_ns(region->duration_ns);
	}
	return stretch;
}

/* With a gap the energy is too low by an unknown amount, so it is no value at all. */
static struct estimate energy_in(const struct report *report, const struct report_region *region,
				 const struct series *series)
{
	struct estimate unknown = { NAN, NAN, NAN };

	if (!region || series->never_moved)
		return unknown;

	struct estimate estimate = series->rail
					   ? region->energy[series->rail - report->summary.rails]
					   : report_total_of(report, region);

	return estimate.doubts & (DOUBT_GAP | DOUBT_PARTIAL) ? unknown : estimate;
}

static struct mean idle_watts(const struct report *report, const struct series *series,
			      const struct stretch *idle)
{
	AUTO_FREE double *watts = xcalloc(idle->count, sizeof(*watts));

	for (size_t i = 0; i < idle->count; i++)
		watts[i] = energy_in(report, idle->regions[i], series).joules / idle->seconds[i];
	return values_mean(watts, idle->count);
}

static void measure(const struct report *report, struct series *series, const struct stretch *runs,
		    const struct stretch *idle)
{
	double known = 0, seconds = 0;

	series->values = xcalloc(runs->count, sizeof(*series->values));
	for (size_t i = 0; i < runs->count; i++) {
		struct estimate estimate = energy_in(report, runs->regions[i], series);

		series->values[i] = estimate.joules;
		if (isnan(estimate.joules))
			continue;
		known++;
		seconds += runs->seconds[i];
		series->low_j += estimate.low_j - estimate.joules;
		series->high_j += estimate.high_j - estimate.joules;
	}
	series->idle_w = idle_watts(report, series, idle);
	series->mean = idle->count ? mean_less_idle(series->values, runs->seconds, runs->count,
						    series->idle_w)
				   : values_mean(series->values, runs->count);
	series->deviation = values_deviation(series->values, runs->count);
	series->mean_w = series->mean.value * known / seconds;
	series->low_j = series->mean.value + series->low_j / known;
	series->high_j = series->mean.value + series->high_j / known;
}

static double clock_doubt_s(const struct rail_note *note)
{
	return note->clock_uuid ? seconds_from_ns(note->time_uncertainty_ns) : 0;
}

/* To poll a meter faster than it updates, or than its counter ticks, tells nothing new. */
static double step_s(const struct trace_rail *traced, const struct figures *figures,
		     const struct rails *rails)
{
	int64_t ns = (traced->last_ns - traced->first_ns) / (int64_t)MAX(traced->samples - 1, 1);
	double tick_s = figures->mean_w > 0 ? figures->resolution_j / figures->mean_w : 0;

	FOR_EACH(rail, rails->all, rails->count)
		if (text_equal((*rail)->name, traced->name))
			ns = MAX(ns, MAX((*rail)->update_ns, (*rail)->average_ns));
	return fmax(fmax(seconds_from_ns(ns), figures->resolution_s), tick_s);
}

static bool has_reverse(const struct report *report, const struct trace_rail *traced)
{
	FOR_EACH(other, report->rails, report->summary.count)
		if (other->rail->forward == traced)
			return true;
	return false;
}

static struct series rail_series(const struct stat_result *result, size_t number)
{
	const struct summary_rail *rail = &result->report->summary.rails[number];
	const struct trace_rail *traced = result->report->rails[number].rail;
	struct series series = { rail->name, rail, .clock_doubt_s = clock_doubt_s(traced->note) };

	/* Reverse flow comes and goes, so its samples say nothing of the meter. */
	if (rail->reverse || traced->samples < 2)
		return series;
	series.step_s = step_s(traced, &rail->figures, result->runs->rails);
	series.never_moved = text_equal(traced->note->method, "counter") && !rail->figures.gaps &&
			     !(rail->figures.joules > 0) && !has_reverse(result->report, traced);
	if (series.never_moved)
		series.step_s =
			fmax(series.step_s, seconds_from_ns(traced->last_ns - traced->first_ns));
	return series;
}

/* A total resolves no more than its coarsest part. */
static void judge_lengths(struct stat_result *result)
{
	double seconds = result->duration->mean.value;

	FOR_EACH(part, result->rails, result->total ? result->report->summary.count : 0) {
		if (!summary_counts_in_total(part->rail))
			continue;
		result->total->step_s = fmax(result->total->step_s, part->step_s);
		result->total->never_moved |= part->never_moved;
	}
	FOR_EACH(series, result->all + 1, result->count - 1) {
		series->too_short = seconds < FEWEST_STEPS * series->step_s;
		series->lacks_interval = seconds < FEWEST_STEPS_FOR_INTERVAL * series->step_s;
	}
}

double series_shortest_run_s(const struct series *series)
{
	double seconds = FEWEST_STEPS * series->step_s, unit = pow(10, floor(log10(seconds)) - 1);

	return ceil(seconds / unit - 1e-9) * unit;
}

static void add_note(void *result, char *sentence)
{
	sentences_add(&((struct stat_result *)result)->notes, "%s", sentence);
	free(sentence);
}

struct stat_result *stat_result_new(const struct report *report, const struct stat_runs *runs)
{
	struct stat_result *result = xcalloc(1, sizeof(*result));
	struct stretch measured = stretch_new(report, runs->ids, runs->count);
	struct stretch idle = stretch_new(report, runs->idle_ids, runs->idle_count);

	*result = (struct stat_result){ report, runs,
					xcalloc(report->summary.count + 2, sizeof(*result->all)) };
	result->duration = &result->all[result->count++];
	*result->duration = (struct series){
		"the duration",
		.values = measured.seconds,
		.mean = values_mean(measured.seconds, runs->count),
		.deviation = values_deviation(measured.seconds, runs->count),
	};
	if (summary_has_total(&report->total)) {
		result->total = &result->all[result->count++];
		result->total->name = "the total";
	}
	result->rails = &result->all[result->count];
	for (size_t i = 0; i < report->summary.count; i++)
		result->all[result->count++] = rail_series(result, i);
	judge_lengths(result);
	FOR_EACH(series, result->all + 1, result->count - 1)
		measure(report, series, &measured, &idle);
	FOR_EACH(seconds, idle.seconds, idle.count)
		result->idle_s += *seconds;
	summary_explain(&report->summary, add_note, result);
	stat_find_warnings(result);
	free(measured.regions);
	free(idle.regions);
	free(idle.seconds);
	return result;
}

void stat_result_free(struct stat_result *result)
{
	if (!result)
		return;
	FOR_EACH(series, result->all, result->count)
		free(series->values);
	free(result->all);
	sentences_done(&result->notes);
	sentences_done(&result->warnings);
	free(result);
}

bool stat_has_energy(const struct stat_result *result)
{
	FOR_EACH(series, result->rails, result->report->summary.count)
		if (!isnan(series->mean.value) ||
		    (series->too_short && !series->rail->figures.gaps))
			return true;
	return false;
}
