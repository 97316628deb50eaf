// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/check/check.h"

#include <math.h>
#include <stdint.h>

#include "agent/config/setting.h"
#include "agent/output/table.h"

const struct outcome_name outcome_names[OUTCOME_COUNT] = {
	[OUTCOME_PASS] = { "pass", "passes" },
	[OUTCOME_INCONCLUSIVE] = { "inconclusive", "inconclusive" },
	[OUTCOME_FAIL] = { "fail", "FAILS" },
	[OUTCOME_NOT_MEASURED] = { "not_measured", "FAILS: not measured" },
};

/* What a budget refers to in the result. */
struct subject {
	const struct result *result;
	const struct result_rail *rail;
	/* NULL for the whole trace or run. */
	const struct region_stats *region;
};

static bool is_total(const struct subject *subject)
{
	return subject->rail == &subject->result->total;
}

/* These three return NULL, or why the budget cannot be measured, which the caller frees. */
static char *find_rail(struct subject *subject, const char *name)
{
	const struct result *result = subject->result;
	AUTO_FREE const char **names = xcalloc(result->rail_count + 1, sizeof(*names));
	size_t count = 0;

	subject->rail = result_find_rail(result, name);
	if (!subject->rail && text_equal(name, result->total.name))
		subject->rail = &result->total;
	if (result->total.name)
		names[count++] = result->total.name;
	FOR_EACH(rail, result->rails, result->rail_count) {
		names[count++] = rail->name;
		if (!subject->rail && text_equal(name, rail->alias))
			subject->rail = rail;
	}
	if (subject->rail)
		return NULL;

	AUTO_FREE char *suggestion = setting_suggest(name, names, count);

	if (text_equal(name, "total"))
		return xasprintf(
			"there is no total, as its rails may overlap or are idle; name a rail: %s",
			suggestion);
	return xasprintf("there is no rail '%s'; %s", name, suggestion);
}

static char *find_region(struct subject *subject, const char *name)
{
	const struct result *result = subject->result;
	const struct region_stats_list *list = &result->regions;
	AUTO_FREE const char **names = xcalloc(list->count, sizeof(*names));

	for (size_t i = 0; i < list->count; i++) {
		names[i] = list->all[i].name;
		if (text_equal(names[i], name))
			subject->region = &list->all[i];
	}
	if (subject->region && isnan(subject->region->seconds.value))
		return xasprintf("no region '%s' has both a begin and an end", name);
	if (subject->region)
		return NULL;
	if (result->is_old)
		return xstrdup(
			"an older railtrace made this result, without regions; run stat again");

	AUTO_FREE char *suggestion = list->count ? setting_suggest(name, names, list->count)
						 : xstrdup("no region was marked");

	return xasprintf("there is no region '%s'; %s", name, suggestion);
}

static char *why_not_measured(const struct subject *subject, enum limit_kind kind, double value)
{
	/* A meter that never moved has more likely failed than met the budget. */
	if (subject->rail->joules.value == 0)
		return xasprintf("%s is 0 J throughout; check its meter", subject->rail->name);
	if (value < 0 && !subject->result->idle_subtracted)
		return xstrdup("it is negative, so the result is damaged; measure again");
	if (!isnan(value))
		return NULL;
	if (kind == LIMIT_PEAK && subject->result->is_old)
		return xstrdup(
			"an older railtrace made this result, without peaks; run stat again");
	if (kind == LIMIT_PER_ITEM && !(subject->region->items.value > 0))
		return xasprintf("not every region '%s' has a count of items, or all counts are 0",
				 subject->region->name);
	if (kind == LIMIT_MEAN && subject->region && subject->region->seconds.value == 0)
		return xasprintf("the region '%s' has no length", subject->region->name);
	if (subject->rail->too_short)
		return xasprintf("%s too short for the meter of %s",
				 subject->result->is_trace ? "the trace is" : "the runs are",
				 subject->rail->name);
	return xasprintf("%s has no readings for it", subject->rail->name);
}

static struct bounded_mean figure_of(const struct subject *subject, enum limit_kind kind)
{
	const struct result *result = subject->result;
	const struct result_rail *rail = subject->rail;
	size_t position = is_total(subject) ? result->rail_count : (size_t)(rail - result->rails);

	if (subject->region)
		return subject->region->rails[position].of[limit_kinds[kind].metric];
	if (kind == LIMIT_PEAK)
		return rail->peak_w;
	if (kind == LIMIT_ENERGY)
		return (struct bounded_mean){ rail->joules, rail->low_j, rail->high_j };

	/* A rail's mean is over the time that it was measured, unless a gap leaves some unknown. */
	double seconds = result->is_trace && isfinite(rail->high_j)
				 ? rail->joules.value / rail->watts.value
				 : result->seconds.value;
	struct bounded_mean watts = { rail->watts, rail->low_j / seconds, rail->high_j / seconds };

	/* How the power varies within a trace is no error of its mean. */
	if (result->is_trace)
		watts.mean.error = NAN;
	return watts;
}

/* Returns why the true figure may be above the measured bounds, or NULL. */
static const char *why_unbounded(const struct subject *subject, enum limit_kind kind, double high)
{
	const struct result *result = subject->result;
	const struct region_stats *region = subject->region;

	if (is_total(subject) && result->total_is_partial)
		return "the total is partial, since a meter that belongs in it gave no energy";
	if (result->is_cut_off && (kind == LIMIT_ENERGY || kind == LIMIT_PEAK))
		return "the trace is damaged or has no proper end";
	if (region && result->regions.marks_lost)
		return "marks were lost, so regions may be missing";
	if (region && region->left_out)
		return "a region of that name has no begin or no end";
	/* A trace's bounds say where its counter stood still. */
	if (subject->rail->frozen && !(region && result->is_trace))
		return "the counter may have frozen";
	if (!region && subject->rail->has_missing_part)
		return result->is_trace ? "the rail was recorded for only part of the trace"
					: "the rail has gaps in some of the runs";
	if (isinf(high))
		return "the meter has a gap there, stood still, or is too slow for it";
	return NULL;
}

/* Widens the meter's bounds by the confidence interval. Returns why there is no upper bound. */
static const char *set_bounds(struct limit_check *limit, const struct subject *subject,
			      struct bounded_mean figure)
{
	double margin = mean_ci95_half_width(figure.mean), value = figure.mean.value;
	double least = subject->result->idle_subtracted ? -INFINITY : 0;
	const char *cause = why_unbounded(subject, limit->kind, figure.high);

	/* A part of a region's energy over all of its time or items would be too low. */
	bool is_unknown = subject->region && subject->result->is_trace && isinf(figure.high) &&
			  (limit->kind == LIMIT_MEAN || limit->kind == LIMIT_PER_ITEM);

	limit->value = is_unknown ? NAN : value;
	limit->low = fmax(fmin(figure.low, value) - fmax(margin, 0), least);
	limit->high = cause ? INFINITY : fmax(figure.high, value) + fmax(margin, 0);
	/* railtrace 0.1.0 did not allow for a slow meter in its bounds. */
	if (subject->result->is_old && subject->rail->too_short)
		cause = "the runs are too short for the meter";
	else if (isnan(figure.high) && isnan(margin))
		cause = "the result has neither bounds nor a confidence interval";
	else
		return cause;
	limit->low = least;
	limit->high = INFINITY;
	return cause;
}

static const char *hint_for_narrower_bounds(const struct subject *subject, enum limit_kind kind)
{
	if (kind == LIMIT_PEAK && is_total(subject))
		return "limit the peak of one rail";
	if (kind == LIMIT_PER_ITEM && subject->region->overlapping)
		return "the regions overlap and share their energy, so mark one around them all";
	return subject->result->is_trace ? "measure longer work, or sample faster"
					 : "measure more or longer runs, or sample faster";
}

static char *describe_outcome(const struct limit_check *limit, const struct subject *subject,
			      const char *unbounded)
{
	const char *unit = limit_kinds[limit->kind].unit;
	const char *allowed = AMOUNT_TEXT(limit->budget->limits[limit->kind], unit);
	const char *low = AMOUNT_TEXT(limit->low, unit), *high = AMOUNT_TEXT(limit->high, unit);

	if (limit->outcome == OUTCOME_PASS)
		return xasprintf("is at most %s, within the limit of %s", high, allowed);
	if (limit->outcome == OUTCOME_FAIL)
		return xasprintf("is at least %s, above the limit of %s", low, allowed);
	if (unbounded)
		return xasprintf("may be above the limit of %s: %s", allowed, unbounded);
	return xasprintf("may be above the limit of %s: it is between %s and %s; %s", allowed, low,
			 high, hint_for_narrower_bounds(subject, limit->kind));
}

static struct limit_check check_limit(const struct result *result, const struct budget *budget,
				      enum limit_kind kind)
{
	struct limit_check limit = { budget, kind, NAN, NAN, NAN, OUTCOME_NOT_MEASURED };
	struct subject subject = { result };
	struct bounded_mean figure = {};
	AUTO_FREE char *problem = find_rail(&subject, budget->rail);
	AUTO_FREE char *outcome = NULL;

	if (!problem && budget->region)
		problem = find_region(&subject, budget->region);
	if (!problem) {
		figure = figure_of(&subject, kind);
		problem = why_not_measured(&subject, kind, figure.mean.value);
	}
	if (problem) {
		outcome = xasprintf("cannot be measured: %s", problem);
	} else {
		const char *unbounded = set_bounds(&limit, &subject, figure);

		limit.outcome = limit.low > budget->limits[kind]     ? OUTCOME_FAIL
				: limit.high <= budget->limits[kind] ? OUTCOME_PASS
								     : OUTCOME_INCONCLUSIVE;
		outcome = describe_outcome(&limit, &subject, unbounded);
	}
	limit.message =
		xasprintf("the %s of %s%s%s %s", limit_kinds[kind].words, budget->region ?: "",
			  budget->region ? " on " : "", budget->rail, outcome);
	return limit;
}

struct check check_result(const struct result *result, const struct budgets *budgets)
{
	struct check check = { result->name, .result = result };

	FOR_EACH(budget, budgets->all, budgets->count)
		for (enum limit_kind kind = 0; kind < LIMIT_KIND_COUNT; kind++)
			if (budget->limits[kind])
				APPEND(check.limits, check.limit_count) =
					check_limit(result, budget, kind);
	FOR_EACH(limit, check.limits, check.limit_count)
		check.outcome_counts[limit->outcome]++;
	FOR_EACH(note, result->notes.all, result->notes.count)
		warnings_add(&check.warnings, "%s: %s", result->name, *note);
	if (result->warning_count)
		warnings_add(&check.warnings, "stat warned of %s; see its \"warnings\"",
			     result->name);
	return check;
}

struct check check_with_error(const char *input, const char *error)
{
	return (struct check){ input, text_to_valid_utf8(error, SIZE_MAX) };
}

void check_done(struct check *check)
{
	FOR_EACH(limit, check->limits, check->limit_count)
		free(limit->message);
	free(check->limits);
	free(check->error);
	warnings_done(&check->warnings);
}

enum outcome check_outcome(const struct check *check)
{
	const size_t *counts = check->outcome_counts;

	if (!check->limit_count || counts[OUTCOME_FAIL] || counts[OUTCOME_NOT_MEASURED])
		return OUTCOME_FAIL;
	return counts[OUTCOME_INCONCLUSIVE] ? OUTCOME_INCONCLUSIVE : OUTCOME_PASS;
}
