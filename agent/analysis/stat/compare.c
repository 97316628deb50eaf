// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/compare.h"

#include <math.h>

#include "agent/core/config/patterns.h"
#include "base/log.h"

static const struct mean unknown = { NAN, NAN, NAN };

double change_percent(const struct change *change, double amount)
{
	return change->a ? 100 * amount / fabs(change->a) : NAN;
}

static struct change change_of(const char *name, struct mean a, struct mean b)
{
	struct mean difference = mean_add(b, -1, a);
	double margin = mean_margin(difference);
	struct change change = { name,
				 a.value,
				 b.value,
				 difference,
				 difference.value - margin,
				 difference.value + margin };

	if (isnan(a.value) != isnan(b.value))
		change.verdict = isnan(b.value) ? VERDICT_ONLY_IN_A : VERDICT_ONLY_IN_B;
	else if (isnan(change.low))
		change.verdict = VERDICT_NO_INTERVAL;
	else if (change.low > 0 || change.high < 0)
		change.verdict = change.low > 0 ? VERDICT_MORE : VERDICT_LESS;
	return change;
}

/* A gate that cannot see must not pass, but what A never measured cannot have got worse. */
static void judge(struct comparison *comparison, struct change *change)
{
	double limit = comparison->options.limit_percent;
	struct sentences *failures = &comparison->failures;
	size_t earlier = failures->count;

	if (!comparison->options.has_gate || isnan(change->a))
		return;
	if (change->verdict == VERDICT_ONLY_IN_A)
		sentences_add(failures,
			      "%s cannot be judged, since %s lacks it; measure it, or leave it out "
			      "with --rails",
			      change->name, comparison->b->name);
	else if (change->verdict == VERDICT_NO_INTERVAL)
		sentences_add(failures,
			      "%s cannot be judged from one run; measure at least two on each side",
			      change->name);
	else if (change->low > limit / 100 * fabs(change->a) && !change->a)
		sentences_add(failures, "%s rose from 0 J", change->name);
	else if (change->low > limit / 100 * fabs(change->a))
		sentences_add(failures,
			      "%s rose by at least %.2f%%, which is above the limit of %g%%",
			      change->name, change_percent(change, change->low), limit);
	change->fails = failures->count > earlier;
}

static bool is_chosen(const struct comparison *comparison, const char *name)
{
	return patterns_choose(comparison->options.rails, &name, 1);
}

static void add_rail(struct comparison *comparison, const struct stat_file_rail *rail,
		     struct mean a, struct mean b)
{
	struct change change = change_of(rail->name, a, b);

	if (!is_chosen(comparison, rail->name))
		return;
	if (!rail->reverse)
		judge(comparison, &change);
	APPEND(comparison->rails, comparison->rail_count) = change;
}

static bool has_parts_of(const struct stat_file *file, const struct stat_file *other)
{
	FOR_EACH(rail, other->rails, other->rail_count) {
		const struct stat_file_rail *same = stat_file_find(file, rail->name);

		if (rail->in_total && !(same && same->in_total))
			return false;
	}
	return true;
}

static void add_total(struct comparison *comparison)
{
	const struct stat_file *a = comparison->a, *b = comparison->b;

	if (isnan(a->total_joules.value) || !is_chosen(comparison, "total"))
		return;

	bool is_same = has_parts_of(a, b) && has_parts_of(b, a);

	if (!is_same)
		sentences_add(&comparison->warnings,
			      "the totals are of different rails, so they are not compared");
	comparison->total =
		change_of("total", a->total_joules, is_same ? b->total_joules : unknown);
	judge(comparison, &comparison->total);
}

static void find_warnings(struct comparison *comparison)
{
	const struct stat_file *files[] = { comparison->a, comparison->b };
	struct sentences *warnings = &comparison->warnings;

	FOR_EACH(file, files, COUNT_OF(files)) {
		if ((*file)->runs == 1)
			sentences_add(warnings,
				      "%s has one run, so a change cannot be told from noise; "
				      "measure more with -n",
				      (*file)->name);
		else if ((*file)->warning_count)
			sentences_add(warnings, "stat warned of %s; see its \"warnings\"",
				      (*file)->name);
	}
	if (files[0]->simulated != files[1]->simulated)
		sentences_add(warnings, "only %s is simulated", files[files[1]->simulated]->name);
	FOR_EACH(change, comparison->rails, comparison->rail_count) {
		if (change->difference.error == 0 && change->difference.value != 0) {
			sentences_add(warnings,
				      "%s is the same in every run, so its interval has no width; "
				      "the meter's resolution is then the doubt",
				      change->name);
			break;
		}
	}
}

static bool shares_any(const struct comparison *comparison)
{
	FOR_EACH(change, comparison->rails, comparison->rail_count)
		if (!isnan(change->difference.value))
			return true;
	return comparison->total.name && !isnan(comparison->total.difference.value);
}

struct comparison *comparison_new(const struct stat_file *a, const struct stat_file *b,
				  const struct compare_options *options)
{
	if (a->less_idle != b->less_idle) {
		log_error("only %s has the idle power subtracted; measure both with --idle, or "
			  "neither",
			  (a->less_idle ? a : b)->name);
		return NULL;
	}

	struct comparison *comparison = xcalloc(1, sizeof(*comparison));

	*comparison = (struct comparison){ a, b, *options };
	FOR_EACH(rail, a->rails, a->rail_count) {
		const struct stat_file_rail *same = stat_file_find(b, rail->name);

		add_rail(comparison, rail, rail->joules, same ? same->joules : unknown);
	}
	FOR_EACH(rail, b->rails, b->rail_count)
		if (!stat_file_find(a, rail->name))
			add_rail(comparison, rail, unknown, rail->joules);
	add_total(comparison);
	if (!isnan(a->seconds.value) && !isnan(b->seconds.value))
		comparison->duration = change_of("duration", a->seconds, b->seconds);
	find_warnings(comparison);
	if (shares_any(comparison))
		return comparison;
	log_error("%s and %s have no rail in common%s; measure both with the same meters and names",
		  a->name, b->name, options->rails ? " that --rails chooses" : "");
	comparison_free(comparison);
	return NULL;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	free(comparison->rails);
	sentences_done(&comparison->warnings);
	sentences_done(&comparison->failures);
	free(comparison);
}
