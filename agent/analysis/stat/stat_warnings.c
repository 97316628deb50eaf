// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat_warnings.h"

#include <math.h>

#include "base/text.h"

/* With fewer runs, apparent outliers and trends are often just chance. */
#define MIN_RUNS 5
/* Outliers and drift below these fractions of the typical value get no warning. */
#define MIN_OUTLIER_FRACTION 0.05
#define MIN_DRIFT_FRACTION 0.02
/* The modified z-score of an outlier. The usual 3.5 often flags a clean set of ten runs. */
#define OUTLIER_SCORE 8
#define DEVIATIONS_PER_MAD 1.4826
#define DRIFT_P_VALUE 0.001

/* Returns a warning about the series, which the caller frees, or NULL. */
typedef char *check(const struct stat_result *result, const struct series *series);

static char *other_rails_text(size_t rails)
{
	return rails ? xasprintf(", and likewise for %zu rail%s", rails, plural(rails))
		     : xstrdup("");
}

/* Returns the value plus any idle energy, as a base for percentages that is not near 0. */
static double scale_of(const struct stat_result *result, const struct series *series, double value)
{
	double idle_j = series->idle_w.value * result->duration->mean.value;

	return fabs(value + (isnan(idle_j) ? 0 : idle_j));
}

static char *check_gaps(const struct stat_result *result, const struct series *series)
{
	size_t count = result->runs->count, lost = count - values_count(series->values, count);

	if (!lost || !series->rail || series->unresolved || series->counter_state == COUNTER_DEAD)
		return NULL;
	if (result->runs->idle_count && isnan(series->idle_w.value))
		return xasprintf("%s has gaps all through the idle time", series->name);
	return xasprintf("%s has gaps in %zu of %zu runs", series->name, lost, count);
}

static bool is_too_short(const struct series *series)
{
	return series->rail && series->too_short && series->counter_state != COUNTER_TOO_SLOW;
}

/* Names the slowest meter, since a run that is long enough for that one suits all the others. */
static void warn_of_run_length(struct stat_result *result)
{
	const struct series *slowest = NULL;
	size_t count = 0;

	FOR_EACH(series, result->all, result->count) {
		count += is_too_short(series);
		if (is_too_short(series) && (!slowest || series->step_s > slowest->step_s))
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

static char *check_slow_counter(const struct stat_result *result, const struct series *series)
{
	if (!series->rail || series->counter_state != COUNTER_TOO_SLOW)
		return NULL;
	return xasprintf(
		"the counter of %s did not move in %s, so its energy is unknown: the job is "
		"too short for it, and a run must last at least %s",
		series->name, SECONDS_TEXT(series->rail->figures.seconds),
		SECONDS_TEXT(series->shortest_run_s));
}

static char *check_stopped_counter(const struct stat_result *result, const struct series *series)
{
	if (series->counter_state == COUNTER_DEAD)
		return xasprintf("the counter of %s never moved, so its energy is unknown",
				 series->name);
	if (!series->rail || series->counter_state != COUNTER_FROZEN)
		return NULL;
	return xasprintf("the counter of %s stood still for %s, so its energy may be too low",
			 series->name, SECONDS_TEXT(series->rail->figures.frozen_s));
}

/* A clock offset shifts all runs equally, so the confidence interval does not show it. */
static char *check_clock(const struct stat_result *result, const struct series *series)
{
	double seconds = result->duration->mean.value;

	if (!series->rail || series->rail->reverse ||
	    !(seconds < MIN_UPDATES_PER_RUN * series->clock_error_s))
		return NULL;
	return xasprintf("the times of %s may be %.1f ms off, in a run of %.1f ms", series->name,
			 1e3 * series->clock_error_s, 1e3 * seconds);
}

/* The idle time is measured in parts. If they share samples, their variance is too low. */
static char *check_idle_length(const struct stat_result *result, const struct series *series)
{
	double parts = (double)result->runs->idle_count;

	if (!series->rail || isnan(series->mean.value) ||
	    result->idle_s >= 2 * parts * series->step_s)
		return NULL;
	return xasprintf("the idle time is too short for %s, so its interval may be too narrow",
			 series->name);
}

static char *check_outliers(const struct stat_result *result, const struct series *series)
{
	size_t count = result->runs->count, outliers = 0, worst = 0;
	double median = values_median(series->values, count);
	AUTO_FREE double *distances = xcalloc(count, sizeof(*distances));

	if (values_count(series->values, count) < MIN_RUNS || series->no_confidence_interval)
		return NULL;
	for (size_t i = 0; i < count; i++)
		distances[i] = fabs(series->values[i] - median);

	/* A difference of a few microjoules may be only the trace's rounding. */
	double limit = fmax(OUTLIER_SCORE * DEVIATIONS_PER_MAD * values_median(distances, count),
			    fmax(MIN_OUTLIER_FRACTION * scale_of(result, series, median), 3e-6));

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

static char *check_drift(const struct stat_result *result, const struct series *series)
{
	size_t count = result->runs->count;
	struct mean slope = values_slope(series->values, count);
	double share =
		slope.value * (double)(count - 1) / scale_of(result, series, series->mean.value);

	if (values_count(series->values, count) < MIN_RUNS || series->no_confidence_interval ||
	    !(mean_p_value(slope) < DRIFT_P_VALUE && fabs(share) > MIN_DRIFT_FRACTION))
		return NULL;
	return xasprintf("%s drifts %s by %.1f%% from the first run to the last", series->name,
			 share > 0 ? "up" : "down", 100 * fabs(share));
}

/* Adds at most one warning for each check, since a problem usually affects many rails at once. */
static void warn(struct stat_result *result, check *find, const char *advice)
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
	warn(result, check_gaps,
	     "such runs are left out for that rail, and for a total that has it");
	warn_of_run_length(result);
	warn(result, check_slow_counter,
	     "if it is dead or its rail is off, leave it out with --rails");
	warn(result, check_stopped_counter, "check the meter, or leave it out with --rails");
	warn(result, check_clock,
	     "repeat the work within the command, or use a quicker link to the meter");
	warn(result, check_idle_length, "make --idle longer");
	warn(result, check_outliers,
	     "the mean includes it, so quiet the machine, or settle its caches with --warmup or "
	     "--prepare");
	warn(result, check_drift,
	     "the interval assumes no trend, so let the device settle with --warmup, or cool with "
	     "--prepare 'sleep 5'");
}
