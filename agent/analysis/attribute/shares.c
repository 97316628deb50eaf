// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/shares.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

struct divider {
	const struct usage *usage;
	const struct power_model *model;
	double step_j;
	bool is_partial;
	struct attribution_row *rows, *idle, *unknown;
	double *key_joules;
	/* Each row's CPU time in windows that have an energy or will get one. */
	double *measured_s;
	/* What any row may have spent while nobody knows what ran. */
	double unseen_j;
	/* The most that the windows have together, apart from the time yet to be reported. */
	double all_high_j, unreported_s;
	/* The most CPU time that each row may have had in the window, given its margins. */
	struct time_sums possible;
};

/* How one window's energy is divided. */
struct division {
	double idle_j, unknown_j;
	/* A row's watts are multiplied by `scale`. If all were 0 W, each gets `even_w` instead. */
	double scale, even_w;
};

static double share_of(const struct divider *divider, const struct division *division, size_t row,
		       double seconds)
{
	return (divider->model->rows[row].watts * division->scale + division->even_w) * seconds;
}

/* Returns idle's part of the joules, of which the model expected `tasks_j` for the tasks. */
static double idle_share_j(const struct divider *divider, const struct window_usage *now,
			   double joules, double tasks_j)
{
	const struct power_model *model = divider->model;
	double seconds = window_seconds(&now->window), idle_j = model->idle_w * seconds;
	double deviation_j = model->idle_deviation_w * seconds;

	if (!idle_j && !tasks_j)
		return joules * fmax(1 - now->busy_s / divider->usage->cpu_count / seconds, 0);
	if (window_is_quiet(now) || !tasks_j)
		idle_j *= joules / (idle_j + tasks_j);
	else
		/* What was not expected is divided by variance. A task's power may be off by all of
		 * it. */
		idle_j += (joules - idle_j - tasks_j) *
			  pow(deviation_j / hypot(deviation_j, tasks_j), 2);
	if (!window_is_quiet(now))
		idle_j = fmax(fmin(idle_j, model->idle_high_w * seconds),
			      model->idle_low_w * seconds);
	return fmin(idle_j, joules);
}

static struct division divide_window(const struct divider *divider, const struct window_usage *now)
{
	const struct power_model *model = divider->model;
	double seconds = window_seconds(&now->window), joules = now->window.joules;
	double cpus_s = divider->usage->cpu_count * seconds, tasks_j = 0, unknown_j = 0;

	if (now->window.kind == WINDOW_SUSPEND || now->unknown_s > cpus_s * (1 - 1e-9))
		return (struct division){ .unknown_j = joules };
	FOR_EACH(row, now->rows.all, now->rows.count)
		tasks_j += model->rows[row->id].watts * row->seconds;

	double idle_j = model->idle_w * seconds;

	if (now->unknown_s)
		unknown_j = fmin(fmax(joules - idle_j - tasks_j, 0), model->max_w * now->unknown_s);
	joules -= unknown_j;
	if (!now->busy_s)
		return (struct division){ joules, unknown_j };
	idle_j = idle_share_j(divider, now, joules, tasks_j);
	if (!tasks_j)
		return (struct division){ idle_j, unknown_j,
					  .even_w = (joules - idle_j) / now->busy_s };
	return (struct division){ idle_j, unknown_j, (joules - idle_j) / tasks_j };
}

/* Adds what may have run within the margin that a window shares with this one. Returns the sum. */
static double add_possible_time(struct divider *divider, const struct window_usage *usage,
				double limit_s, double *unknown_s)
{
	double sum_s = 0;

	FOR_EACH(row, usage->rows.all, limit_s ? usage->rows.count : 0) {
		time_sums_add(&divider->possible, row->id, fmin(row->seconds, limit_s));
		sum_s += fmin(row->seconds, limit_s);
	}
	*unknown_s += fmin(usage->unknown_s, limit_s);
	return sum_s;
}

/*
 * A row spent at most all of a window but idle power. It spent at least what neither idle power nor
 * all others at their highest watts can explain. The bounds also include each row's share.
 */
static void add_bounds(struct divider *divider, const struct window_usage *before,
		       const struct window_usage *now, const struct window_usage *after,
		       const struct division *division)
{
	const struct power_model *model = divider->model;
	const struct window *window = &now->window;
	double cpus = divider->usage->cpu_count, unknown_s = 0, all_s;

	divider->possible.count = 0;
	all_s = add_possible_time(divider, now, INFINITY, &unknown_s);
	all_s += add_possible_time(divider, before, cpus * seconds_from_ns(window->start_margin_ns),
				   &unknown_s);
	all_s += add_possible_time(divider, after, cpus * seconds_from_ns(window->end_margin_ns),
				   &unknown_s);
	all_s += unknown_s;

	double seconds = window_seconds(window), margin_s = window_margin_s(window);
	double low_j = window->low_j - divider->step_j, high_j = window->high_j + divider->step_j;
	/* Tasks that were not recorded may have drawn anything. */
	double idle_low_j =
		divider->is_partial ? 0 : joules_in(model->idle_low_w, seconds - margin_s);
	double idle_high_j =
		divider->is_partial ? INFINITY : model->idle_high_w * (seconds + margin_s);
	double tasks_high_j = fmax(high_j - idle_low_j, 0);

	for (size_t i = 0; i < divider->possible.count; i++) {
		const struct cpu_time *possible = &divider->possible.all[i];
		struct attribution_row *row = &divider->rows[possible->id];
		double own_s = i < now->rows.count ? now->rows.all[i].seconds : 0;
		double share_j = share_of(divider, division, possible->id, own_s);
		double others_j = joules_in(model->max_w, all_s - possible->seconds);

		row->low_j += fmin(fmax(low_j - idle_high_j - others_j, 0), share_j);
		row->high_j += window->kind == WINDOW_GAP && own_s
				       ? INFINITY
				       : fmax(fmin(tasks_high_j, model->max_w * possible->seconds),
					      share_j);
	}
	divider->unseen_j += fmin(tasks_high_j, joules_in(model->max_w, unknown_s));
	divider->idle->low_j += fmin(
		fmax(fmin(idle_low_j, low_j), low_j - joules_in(model->max_w, all_s)) * (low_j > 0),
		division->idle_j);
	divider->idle->high_j +=
		window->kind == WINDOW_GAP
			? INFINITY
			: fmax(window_is_quiet(now) && isfinite(high_j) ? high_j
									: fmin(high_j, idle_high_j),
			       division->idle_j);
	if (now->unknown_s || window->kind == WINDOW_SUSPEND)
		divider->unknown->high_j += isfinite(high_j) ? high_j : window->joules;
}

static void add_window(struct divider *divider, const struct window_usage *before,
		       const struct window_usage *now, const struct window_usage *after)
{
	struct division division = divide_window(divider, now);
	double cpus_s = divider->usage->cpu_count * window_seconds(&now->window);

	FOR_EACH(key, now->keys.all, now->keys.count) {
		size_t row = divider->usage->row_of_key[key->id];
		double joules = share_of(divider, &division, row, key->seconds);

		divider->key_joules[key->id] += joules;
		divider->rows[row].joules += joules;
		divider->measured_s[row] += now->window.kind == WINDOW_GAP ? 0 : key->seconds;
	}
	divider->idle->joules += division.idle_j;
	divider->idle->cpu_s += fmax(round((cpus_s - now->busy_s - now->unknown_s) * 1e9) / 1e9, 0);
	divider->unknown->joules += division.unknown_j;
	divider->unknown->cpu_s += now->unknown_s;
	add_bounds(divider, before, now, after, &division);
	if (isfinite(now->window.high_j))
		divider->all_high_j += now->window.high_j;
	else if (now->window.kind == WINDOW_UNREPORTED)
		divider->unreported_s +=
			window_seconds(&now->window) + window_margin_s(&now->window);
	else
		divider->all_high_j = INFINITY;
}

/*
 * Each window's bounds allow for the counter's step, and for time in its neighbours. Summed up,
 * that can exceed the whole rail, which has only one such error.
 */
static void limit_bounds_to_rail(const struct divider *divider, struct attribution_rail *rail)
{
	const struct power_model *model = divider->model;
	double most_w = model->idle_high_w + model->max_w * divider->usage->cpu_count;
	double spare_j =
		divider->all_high_j + divider->step_j + joules_in(most_w, divider->unreported_s);

	FOR_EACH(row, rail->rows, rail->row_count)
		spare_j -= row->low_j;
	FOR_EACH(row, rail->rows, rail->row_count)
		row->high_j = fmin(row->high_j, row->low_j + spare_j);
}

/* Returns the mean length of the measured windows. */
static double add_all_windows(struct divider *divider, struct usage *usage)
{
	struct window_usage ring[3] = {};
	double seconds = 0, count = 0;

	usage_rewind(usage);
	for (size_t i = 1, more = usage_read(usage, &ring[1]); more; i = (i + 1) % 3) {
		more = usage_read(usage, &ring[(i + 1) % 3]);
		add_window(divider, &ring[(i + 2) % 3], &ring[i], &ring[(i + 1) % 3]);
		if (ring[i].window.kind == WINDOW_MEASURED) {
			seconds += window_seconds(&ring[i].window);
			count++;
		}
	}
	FOR_EACH(each, ring, COUNT_OF(ring))
		window_usage_done(each);
	return count ? seconds / count : NAN;
}

void shares_compute(struct usage *usage, const struct power_model *model, double step_j,
		    bool is_partial, struct attribution_rail *rail)
{
	size_t count = usage->row_count;
	AUTO_FREE double *measured_s = xcalloc(count, sizeof(double));

	rail->row_count = count + EXTRA_ROWS;
	rail->rows = xcalloc(rail->row_count, sizeof(*rail->rows));
	rail->key_joules = xcalloc(usage->key_count, sizeof(double));

	struct attribution_row *idle = &rail->rows[count + EXTRA_ROW_IDLE],
			       *unknown = &rail->rows[count + EXTRA_ROW_UNKNOWN];
	struct divider divider = { usage, model,   step_j,	     is_partial, rail->rows,
				   idle,  unknown, rail->key_joules, measured_s };
	double rail_j = rail->rail->figures.joules, rest_j = rail_j;

	rail->interval_s = add_all_windows(&divider, usage);
	time_sums_done(&divider.possible);
	FOR_EACH(row, rail->rows, rail->row_count)
		rest_j -= row->joules;
	/* A slow counter's first change has energy from before the recording. */
	if (rest_j > 1e-9 * rail_j) {
		unknown->joules += rest_j;
		unknown->high_j += rest_j;
	}
	for (size_t i = 0; i < count; i++) {
		struct attribution_row *row = &rail->rows[i];

		row->cpu_s = model->rows[i].cpu_s;
		row->watts = model->rows[i].is_learned ? model->rows[i].watts : NAN;
		row->high_j += divider.unseen_j;
		if (!measured_s[i] && !row->joules)
			row->joules = NAN;
	}
	idle->watts = model->idle_is_learned ? model->idle_w : NAN;
	unknown->watts = NAN;
	limit_bounds_to_rail(&divider, rail);
	FOR_EACH(row, rail->rows, rail->row_count) {
		/* Sums in another order round differently. */
		row->low_j = fmin(row->low_j, row->joules);
		row->high_j = fmax(row->high_j, row->joules);
		if (isnan(rail_j))
			row->joules = NAN;
	}
}
