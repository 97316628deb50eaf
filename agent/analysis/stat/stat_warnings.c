// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat_warnings.h"

#include <math.h>

#include "base/text.h"

/* The fewest runs in which to look for outliers and trends. With fewer, they are often chance. */
#define MIN_RUNS 5
/* Outliers and drift below these fractions of the typical value get no warning. */
#define MIN_OUTLIER_FRACTION 0.05
#define MIN_DRIFT_FRACTION 0.02
/* The modified z-score of an outlier. The usual 3.5 often flags a clean set of ten runs. */
#define OUTLIER_SCORE 8
#define DEVIATIONS_PER_MAD 1.4826
#define DRIFT_P_VALUE 0.001

/* Returns a warning about the series, which the caller frees, or NULL. */
typedef char *series_warning_fn(const struct stat_result *result, const struct series *series);

static char *other_rails_text(size_t rails)
{
	return rails ? xasprintf(", and likewise for %zu rail%s", rails, plural(rails))
		     : xstrdup("");
}

/* Returns the value plus any idle energy, as a base for percentages that is not near 0. */
static double value_with_idle_energy(const struct stat_result *result, const struct series *series,
				     double value)
{
	double idle_j = series->idle_w.value * result->duration->mean.value;

	return fabs(value + (isnan(idle_j) ? 0 : idle_j));
}

static char *gap_warning(const struct stat_result *result, const struct series *series)
{
	size_t count = result->runs->count,
	       lost = count - values_count_not_nan(series->values, count);

	if (!lost || !series->rail || series->unresolved || series->counter_state == COUNTER_DEAD)
		return NULL;
	if (result->runs->idle_count && isnan(series->idle_w.value))
		return xasprintf("%s has gaps all through the idle time", series->name);
	return xasprintf("%s has gaps in %zu of %zu runs", series->name, lost, count);
}

static bool runs_too_short_for_meter(const struct series *series)
{
	return series->rail && series->too_short && series->counter_state != COUNTER_TOO_SLOW;
}

/* Names the slowest meter, since a run that is long enough for that one suits all the others. */
static void warn_of_short_runs(struct stat_result *result)
{
	const struct series *slowest = NULL;
	size_t count = 0;

	FOR_EACH(series, result->all, result->count) {
		count += runs_too_short_for_meter(series);
		if (runs_too_short_for_meter(series) &&
		    (!slowest || series->step_s > slowest->step_s))
			slowest = series;
	}
	if (!slowest)
		return;

	AUTO_FREE char *others = other_rails_text(count - 1);

	warnings_add(&result->warnings,
		     "a run of %s is too short for %s, which has a new value every %s%s%s; repeat "
		     "the work within the command until a run lasts at least %s, or sample faster "
		     "if the meter can (--rate, or less 'averaging')",
		     SECONDS_TEXT(result->duration->mean.value), slowest->name,
		     SECONDS_TEXT(slowest->step_s),
		     slowest->no_confidence_interval ? ", so it has no interval" : "", others,
		     SECONDS_TEXT(slowest->shortest_run_s));
}

static char *slow_counter_warning(const struct stat_result *result, const struct series *series)
{
	if (!series->rail || series->counter_state != COUNTER_TOO_SLOW)
		return NULL;
	return xasprintf(
		"the counter of %s did not move in %s, so its energy is unknown: the job is "
		"too short for it, and a run must last at least %s",
		series->name, SECONDS_TEXT(series->rail->figures.seconds),
		SECONDS_TEXT(series->shortest_run_s));
}

static char *stopped_counter_warning(const struct stat_result *result, const struct series *series)
{
	if (series->counter_state == COUNTER_DEAD)
		return xasprintf("the counter of %s never moved, so its energy is unknown",
				 series->name);
	if (!series->rail || series->counter_state != COUNTER_FROZEN)
		return NULL;
	return xasprintf("the counter of %s stood still for %s, so its energy may be too low",
			 series->name, SECONDS_TEXT(series->rail->figures.frozen_s));
}

/*
 * Warns if the rail's timestamps may be off by much of a run. That error is the same in all runs,
 * so the confidence interval does not show it.
 */
static char *clock_error_warning(const struct stat_result *result, const struct series *series)
{
	double seconds = result->duration->mean.value;

	if (!series->rail || series->rail->reverse ||
	    !(seconds < MIN_UPDATES_PER_RUN * series->clock_error_s))
		return NULL;
	return xasprintf("the times of %s may be %.1f ms off, in a run of %.1f ms", series->name,
			 1e3 * series->clock_error_s, 1e3 * seconds);
}

/* Warns if the idle periods are so short that they share samples and hide their variance. */
static char *short_idle_warning(const struct stat_result *result, const struct series *series)
{
	double parts = (double)result->runs->idle_count;

	if (!series->rail || isnan(series->mean.value) ||
	    result->idle_s >= 2 * parts * series->step_s)
		return NULL;
	return xasprintf("the idle time is too short for %s, so its interval may be too narrow",
			 series->name);
}

static char *outlier_warning(const struct stat_result *result, const struct series *series)
{
	size_t count = result->runs->count, outliers = 0, worst = 0;
	double median = values_median(series->values, count);
	AUTO_FREE double *distances = xcalloc(count, sizeof(*distances));

	if (values_count_not_nan(series->values, count) < MIN_RUNS ||
	    series->no_confidence_interval)
		return NULL;
	for (size_t i = 0; i < count; i++)
		distances[i] = fabs(series->values[i] - median);

	/* A difference of a few microjoules may be only the trace's rounding. */
	double limit = fmax(
		OUTLIER_SCORE * DEVIATIONS_PER_MAD * values_median(distances, count),
		fmax(MIN_OUTLIER_FRACTION * value_with_idle_energy(result, series, median), 3e-6));

	for (size_t i = 0; i < count; i++)
		if (distances[i] > limit && (!outliers++ || distances[i] > distances[worst]))
			worst = i;
	if (!outliers)
		return NULL;

	const char *unit = series == result->duration ? "s" : "J";
	AUTO_FREE char *more = outliers > 1 ? xasprintf(" (the worst of %zu)", outliers) : NULL;

	return xasprintf("run %zu is an outlier in %s%s, at %.4g %s against a median of %.4g %s",
			 worst + 1, series->name, more ?: "", series->values[worst], unit, median,
			 unit);
}

static char *drift_warning(const struct stat_result *result, const struct series *series)
{
	size_t count = result->runs->count;
	struct mean slope = values_slope(series->values, count);
	double share = slope.value * (double)(count - 1) /
		       value_with_idle_energy(result, series, series->mean.value);

	if (values_count_not_nan(series->values, count) < MIN_RUNS ||
	    series->no_confidence_interval ||
	    !(mean_p_value(slope) < DRIFT_P_VALUE && fabs(share) > MIN_DRIFT_FRACTION))
		return NULL;
	return xasprintf("%s drifts %s by %.1f%% from the first run to the last", series->name,
			 share > 0 ? "up" : "down", 100 * fabs(share));
}

/*
 * Calls `find` on every series, and adds only its first warning with a count of the others, since a
 * problem usually affects many rails at once.
 */
static void add_first_series_warning(struct stat_result *result, series_warning_fn *find,
				     const char *advice)
{
	AUTO_FREE char *first = NULL;
	size_t more = 0;

	FOR_EACH(series, result->all, result->count) {
		char *message = find(result, series);

		if (!first) {
			first = message;
			continue;
		}
		more += message && series->rail;
		free(message);
	}

	AUTO_FREE char *others = other_rails_text(more);

	if (first)
		warnings_add(&result->warnings, "%s%s; %s", first, others, advice);
}

void stat_find_warnings(struct stat_result *result)
{
	const struct stat_runs *runs = result->runs;

	if (runs->count < runs->planned)
		warnings_add(&result->warnings, "interrupted after %zu of %zu runs", runs->count,
			     runs->planned);
	if (runs->count == 1)
		warnings_add(&result->warnings, "one run has no deviation and no interval; "
						"measure more with -n");
	if (result->regions.count > MAX_REGION_NAMES)
		warnings_add(&result->warnings,
			     "the regions have %zu names, of which only the first %d are in the "
			     "result; give repeated work one name",
			     result->regions.count, MAX_REGION_NAMES);
	add_first_series_warning(
		result, gap_warning,
		"such runs are left out for that rail, and for a total that has it");
	warn_of_short_runs(result);
	add_first_series_warning(result, slow_counter_warning,
				 "if it is dead or its rail is off, leave it out with --rails");
	add_first_series_warning(result, stopped_counter_warning,
				 "check the meter, or leave it out with --rails");
	add_first_series_warning(
		result, clock_error_warning,
		"repeat the work within the command, or use a quicker link to the meter");
	add_first_series_warning(result, short_idle_warning, "make --idle longer");
	add_first_series_warning(
		result, outlier_warning,
		"the mean includes it, so quiet the machine, or settle its caches with --warmup or "
		"--prepare");
	add_first_series_warning(result, drift_warning,
				 "the interval assumes no trend, so let the device settle with "
				 "--warmup, or cool with "
				 "--prepare 'sleep 5'");
}
