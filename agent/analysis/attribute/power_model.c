// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/power_model.h"

#include <math.h>
#include <sys/param.h>

#include "agent/analysis/attribute/least_squares.h"
#include "base/clock.h"
#include "base/order.h"

enum {
	/* The unknowns are idle power, the usual row's watts, and those of the busiest rows. */
	UNKNOWN_IDLE,
	UNKNOWN_USUAL,
	FIRST_ROW,
	MAX_ROWS = 128,
	/* Errors in nearby windows go together, so a fit counts as no more windows than this. */
	MAX_INDEPENDENT_WINDOWS = 100,
	MIN_QUIET_WINDOWS = 3,
	MAX_REFITS = 12,
};

/* The windows must leave at most this part of a value's prior variance, for it to be learned. */
#define LEARNED_VARIANCE 0.1
/* A window is quiet below, and busy from, this much of one CPU. */
#define QUIET_LOAD 0.1
#define BUSY_LOAD 0.5
/* A CPU is assumed to add at most this many times the highest power that was seen or learned. */
#define MAX_WATTS_FACTOR 4
/* Idle power is assumed to stay within this many standard deviations. */
#define IDLE_DEVIATIONS 2
/* Watts count as unequal if they move more than this part of the tasks' energy between rows. */
#define UNEQUAL_PART 0.05
/* Even a perfect fit is taken to be off by this part of the mean power, to keep it solvable. */
#define MIN_RELATIVE_ERROR 1e-4

/*
 * Energy that a meter reports late is missing from one window and added to the next. So if their
 * edge is uncertain by more than this part of a window, the fit adds some of each window to the
 * next.
 */
#define EXACT_EDGE 0.01
#define CARRY (2.0 / 3)
#define NEGLIGIBLE_S 1e-9

struct moments {
	size_t count;
	double seconds, joules, busy_s, watts_squared_s;
};

struct fit {
	struct usage *usage;
	/* The windows to learn from. All have unknown CPU time if `uses_unknown`. */
	struct moments all, quiet;
	bool uses_unknown, has_busy_window;
	double lowest_w, peak_w;
	/* The lowest power that a window may have had at most, and that window's length. */
	double idle_limit_w, idle_limit_s;
	/* The variance of a window's energy, per second of its length. */
	double noise;
};

static void moments_add(struct moments *moments, const struct window_usage *usage)
{
	double seconds = window_seconds(&usage->window), joules = usage->window.joules;

	moments->count++;
	moments->seconds += seconds;
	moments->joules += joules;
	moments->busy_s += usage->busy_s;
	moments->watts_squared_s += joules * joules / seconds;
}

static double mean_w(const struct moments *moments)
{
	return moments->joules / moments->seconds;
}

bool window_is_quiet(const struct window_usage *usage)
{
	return usage->busy_s + usage->unknown_s < QUIET_LOAD * window_seconds(&usage->window);
}

static bool can_learn_from(const struct fit *fit, const struct window_usage *usage)
{
	return usage->window.kind == WINDOW_MEASURED && (!usage->unknown_s || fit->uses_unknown);
}

static void survey_windows(struct fit *fit, struct row_model *rows, double step_j)
{
	struct window_usage next = {};
	const struct window *window = &next.window;

	FOR_EACH(row, rows, fit->usage->row_count)
		row->cpu_s = 0;
	for (usage_rewind(fit->usage); usage_read(fit->usage, &next);) {
		FOR_EACH(row, next.rows.all, next.rows.count)
			rows[row->id].cpu_s += row->seconds;
		if (!can_learn_from(fit, &next))
			continue;

		double seconds = window_seconds(window), watts = window->joules / seconds;
		double most_w = (window->high_j + step_j) / (seconds - window_margin_s(window));

		moments_add(&fit->all, &next);
		if (window_is_quiet(&next))
			moments_add(&fit->quiet, &next);
		fit->has_busy_window |= next.busy_s >= BUSY_LOAD * seconds;
		fit->lowest_w = fmin(fit->lowest_w, watts);
		fit->peak_w = fmax(fit->peak_w, watts);
		if (most_w < fit->idle_limit_w) {
			fit->idle_limit_w = most_w;
			fit->idle_limit_s = seconds;
		}
	}
	window_usage_done(&next);
}

static int by_most_time(const void *first, const void *second)
{
	const struct cpu_time *a = first, *b = second;

	return COMPARE(b->seconds, a->seconds) ?: COMPARE(a->id, b->id);
}

/* Gives the busiest rows unknowns of their own. Returns the number of unknowns. */
static size_t choose_unknowns(const struct row_model *rows, size_t count, size_t limit,
			      uint8_t *unknown_of_row)
{
	AUTO_FREE struct cpu_time *order = xcalloc(count, sizeof(*order));
	size_t size = FIRST_ROW;

	for (size_t i = 0; i < count; i++)
		order[i] = (struct cpu_time){ i, rows[i].cpu_s };
	SORT(order, count, by_most_time);
	for (size_t i = 0; i < count; i++)
		unknown_of_row[order[i].id] =
			i < limit && order[i].seconds ? (uint8_t)size++ : UNKNOWN_USUAL;
	return size;
}

/* A window with a part of the ones before it. */
struct observation {
	double joules, seconds[FIRST_ROW + MAX_ROWS];
};

static void observe(const struct observation *sum, double window_s, struct least_squares *simple,
		    struct least_squares *full)
{
	double seconds = sum->seconds[UNKNOWN_IDLE], weight = window_s / (seconds * seconds);
	struct term terms[FIRST_ROW + MAX_ROWS];
	struct term totals[] = { { UNKNOWN_IDLE, seconds }, { UNKNOWN_USUAL, 0 } };
	size_t count = 0;

	for (size_t i = 0; i < full->size; i++) {
		if (sum->seconds[i])
			terms[count++] = (struct term){ i, sum->seconds[i] };
		totals[UNKNOWN_USUAL].factor += i == UNKNOWN_IDLE ? 0 : sum->seconds[i];
	}
	least_squares_add(simple, totals, COUNT_OF(totals), sum->joules, weight);
	least_squares_add(full, terms, count, sum->joules, weight);
}

/* In `simple` all rows have the usual watts. */
static void observe_windows(const struct fit *fit, const uint8_t *unknown_of_row,
			    struct least_squares *simple, struct least_squares *full)
{
	struct window_usage next = {};
	struct observation sum = {};

	for (usage_rewind(fit->usage); usage_read(fit->usage, &next);) {
		if (!can_learn_from(fit, &next))
			continue;

		double seconds = window_seconds(&next.window);
		double carry = seconds_from_ns(next.window.start_margin_ns) > EXACT_EDGE * seconds
				       ? CARRY
				       : 0;

		sum.joules = carry * sum.joules + next.window.joules;
		FOR_EACH(each, sum.seconds, full->size)
			*each = *each > NEGLIGIBLE_S ? carry * *each : 0;
		sum.seconds[UNKNOWN_IDLE] += seconds;
		sum.seconds[UNKNOWN_USUAL] += next.unknown_s;
		FOR_EACH(row, next.rows.all, next.rows.count)
			sum.seconds[unknown_of_row[row->id]] += row->seconds;
		observe(&sum, seconds, simple, full);
	}
	window_usage_done(&next);
}

struct solution {
	double watts[FIRST_ROW + MAX_ROWS];
	/* In square watts. */
	double variances[FIRST_ROW + MAX_ROWS];
};

/* Returns the noise to assume, when many windows must count as fewer. */
static double inflated_noise(const struct fit *fit)
{
	return fit->noise * fmax((double)fit->all.count / MAX_INDEPENDENT_WINDOWS, 1);
}

/*
 * Adds what is assumed where the windows say nothing: that every row has the usual watts, give or
 * take `spread_w`, and that idle CPUs draw their share by time.
 */
static void add_priors(const struct fit *fit, double spread_w, struct least_squares *system)
{
	const struct moments *all = &fit->all;
	double noise = inflated_noise(fit), watts = mean_w(all), cpus = fit->usage->cpu_count;
	double deviation_w = sqrt(fit->noise * (double)all->count / all->seconds);
	double idle_w = fmin(watts, fit->lowest_w + 3 * deviation_w) *
			(1 - all->busy_s / all->seconds / cpus);

	least_squares_add(system, &(struct term){ UNKNOWN_IDLE, 1 }, 1, idle_w,
			  noise / (watts * watts));
	least_squares_add(system, &(struct term){ UNKNOWN_USUAL, 1 }, 1, watts / cpus,
			  noise / (watts * watts) * 1e-4);
	for (size_t row = FIRST_ROW; row < system->size; row++)
		least_squares_add(system, (struct term[]){ { UNKNOWN_USUAL, -1 }, { row, 1 } }, 2,
				  0, noise / (spread_w * spread_w));
}

/* The noise decides how far the windows outweigh the priors, and is itself found by the fit. */
static void solve_until_noise_settles(struct fit *fit, const struct least_squares *windows,
				      double spread_w, struct solution *solution)
{
	double min_noise = pow(MIN_RELATIVE_ERROR * mean_w(&fit->all), 2) * fit->all.seconds /
			   (double)fit->all.count;

	fit->noise = fmax(fit->noise, min_noise);
	for (int round = 0; round < MAX_REFITS; round++) {
		struct least_squares system = least_squares_copy(windows);
		double last_noise = fit->noise, fitted = FIRST_ROW;

		add_priors(fit, spread_w, &system);
		least_squares_solve(&system, solution->watts, solution->variances);
		least_squares_done(&system);
		for (size_t i = 0; i < windows->size; i++) {
			solution->variances[i] *= inflated_noise(fit);
			if (i >= FIRST_ROW)
				fitted +=
					fmax(1 - solution->variances[i] / (spread_w * spread_w), 0);
		}
		fit->noise = fmax(least_squares_residual(windows, solution->watts) /
					  fmax((double)fit->all.count - fitted, 1),
				  min_noise);
		if (fabs(log(fit->noise / last_noise)) < 0.2)
			break;
	}
}

static bool has_unequal_watts(const struct row_model *rows, size_t count)
{
	double joules = 0, seconds = 0, moved_j = 0;

	FOR_EACH(row, rows, count) {
		joules += row->watts * row->cpu_s;
		seconds += row->cpu_s;
	}
	FOR_EACH(row, rows, seconds ? count : 0)
		moved_j += fmax(row->watts - joules / seconds, 0) * row->cpu_s;
	return moved_j > UNEQUAL_PART * joules;
}

static void learn_watts(struct fit *fit, enum model kind, struct power_model *model)
{
	size_t row_count = fit->usage->row_count;
	AUTO_FREE uint8_t *unknown_of_row = xcalloc(row_count, 1);
	struct least_squares simple = least_squares_new(FIRST_ROW);
	struct least_squares full = least_squares_new(choose_unknowns(
		model->rows, row_count, kind == MODEL_CPU_TIME ? 0 : MAX_ROWS, unknown_of_row));
	struct solution solution;
	double watts = mean_w(&fit->all), highest_w = fit->peak_w;

	observe_windows(fit, unknown_of_row, &simple, &full);
	solve_until_noise_settles(fit, &simple, watts, &solution);

	double usual_w = solution.watts[UNKNOWN_USUAL];
	double spread_w = fmax(usual_w, watts / fit->usage->cpu_count);
	bool knows_scale = fit->has_busy_window ||
			   solution.variances[UNKNOWN_USUAL] < LEARNED_VARIANCE * usual_w * usual_w;

	solve_until_noise_settles(fit, &full, spread_w, &solution);
	/* The weak priors leave a trace of power where there is none. */
	model->idle_w =
		solution.watts[UNKNOWN_IDLE] > 1e-9 * watts ? solution.watts[UNKNOWN_IDLE] : 0;
	model->idle_is_learned =
		solution.variances[UNKNOWN_IDLE] < LEARNED_VARIANCE * watts * watts;
	for (size_t i = 0; i < row_count; i++) {
		struct row_model *row = &model->rows[i];
		size_t unknown = unknown_of_row[i];

		row->watts = solution.watts[unknown];
		row->is_learned =
			unknown >= FIRST_ROW &&
			solution.variances[unknown] < LEARNED_VARIANCE * spread_w * spread_w;
		highest_w = fmax(highest_w, row->is_learned ? row->watts : 0);
	}
	model->has_unequal_watts = has_unequal_watts(model->rows, row_count);
	model->max_w = knows_scale ? MAX_WATTS_FACTOR * fmax(highest_w, usual_w) : INFINITY;
	least_squares_done(&simple);
	least_squares_done(&full);
}

static void bound_idle_power(const struct fit *fit, struct power_model *model)
{
	const struct moments *quiet = &fit->quiet;

	if (quiet->count < MIN_QUIET_WINDOWS) {
		model->idle_deviation_w = model->idle_w;
		model->idle_high_w =
			fit->idle_limit_w + IDLE_DEVIATIONS * sqrt(fit->noise / fit->idle_limit_s);
		return;
	}

	double watts = mean_w(quiet);

	model->idle_deviation_w =
		sqrt(fmax(quiet->watts_squared_s / quiet->seconds - watts * watts, 0));

	double range_w = IDLE_DEVIATIONS * model->idle_deviation_w;

	model->idle_high_w = watts + range_w;
	model->idle_low_w =
		fmax(watts - range_w - joules_in(model->max_w, quiet->busy_s) / quiet->seconds, 0);
}

struct power_model power_model_fit(struct usage *usage, enum model kind, double step_j)
{
	struct power_model model = { xcalloc(usage->row_count, sizeof(*model.rows)),
				     .idle_high_w = INFINITY, .max_w = INFINITY };
	struct fit fit = { usage, .lowest_w = INFINITY, .idle_limit_w = INFINITY };

	survey_windows(&fit, model.rows, step_j);
	if (!fit.all.count) {
		fit.uses_unknown = true;
		survey_windows(&fit, model.rows, step_j);
	}
	if (!fit.all.joules)
		return model;
	learn_watts(&fit, kind, &model);
	bound_idle_power(&fit, &model);
	return model;
}
