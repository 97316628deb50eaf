// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/compare/compare.h"

#include <math.h>

#include "agent/analysis/compare/ranking.h"
#include "agent/config/patterns.h"
#include "base/log.h"
#include "base/text.h"

#define LEAVE_OUT ", or leave it out with --rails"

static const struct mean unknown = { NAN, NAN, NAN };

static struct mean amount_of(const struct comparison *comparison, const struct result_rail *rail)
{
	return !rail ? unknown : comparison->by_power ? rail->watts : rail->joules;
}

/* `a` or `b` is NULL if that file does not have the rail. */
static struct change change_between_rails(const struct comparison *comparison,
					  const struct result_rail *a, const struct result_rail *b)
{
	struct change change = change_between_means((a ?: b)->name, amount_of(comparison, a),
						    amount_of(comparison, b));

	if (a && b && (a->no_confidence_interval || b->no_confidence_interval)) {
		change.low = change.high = NAN;
		change.verdict = VERDICT_TOO_SHORT;
	} else if (isnan(change.a) && isnan(change.b)) {
		change.verdict = VERDICT_NOT_MEASURED;
	} else if (comparison->by_power && change_is_clear(&change) &&
		   !change_is_beyond_noise(&change)) {
		/* One trace cannot show how runs differ, so it takes more to call this a change. */
		change.verdict = VERDICT_MAY_BE_NOISE;
	}
	return change;
}

/* Returns why the file's value for the rail is unusable, which the caller frees, or NULL. */
static char *why_rail_is_unusable(const struct comparison *comparison, const struct result *file,
				  const struct result_rail *rail)
{
	if (!rail)
		return xasprintf("%s lacks it; measure it" LEAVE_OUT, file->name);
	if (rail->too_short && file->is_trace)
		return xasprintf("%s is too short for its meter; record for at least %s" LEAVE_OUT,
				 file->name, SECONDS_TEXT(rail->shortest_run_s));
	if (rail->too_short && !isnan(rail->shortest_run_s))
		return xasprintf("the runs of %s are too short for its meter; make each last at "
				 "least %g s" LEAVE_OUT,
				 file->name, rail->shortest_run_s);
	if (rail->too_short)
		return xasprintf("the runs of %s are too short for its meter; make them "
				 "longer" LEAVE_OUT,
				 file->name);
	if (isnan(amount_of(comparison, rail).value))
		return xasprintf("%s has no value for it; measure it again" LEAVE_OUT, file->name);
	if (rail->mostly_missing)
		return xasprintf(
			"%s has it for less than half of the time; measure it again" LEAVE_OUT,
			file->name);
	if (rail->frozen)
		return xasprintf("its counter may have frozen in %s; measure it again" LEAVE_OUT,
				 file->name);
	/* A percentage of 0 is undefined, and a meter that dropped to 0 has probably failed. */
	if (rail->joules.value == 0)
		return xasprintf("it is 0 J in %s; check its meter" LEAVE_OUT, file->name);
	return NULL;
}

static char *why_change_cannot_be_judged(const struct comparison *comparison,
					 const struct change *change, const struct result_rail *a,
					 const struct result_rail *b)
{
	if (change->verdict == VERDICT_DIFFERENT_RAILS)
		return xstrdup("the two add different rails; measure both with the same "
			       "meters" LEAVE_OUT);

	char *problem = why_rail_is_unusable(comparison, comparison->a, a)
				?: why_rail_is_unusable(comparison, comparison->b, b);

	if (problem || !isnan(change->low))
		return problem;
	if (comparison->by_power)
		return xstrdup(
			"one side has too little data for an interval; record for longer, or "
			"give stat at least two runs");
	return xstrdup("one run has no interval; measure at least two on each side");
}

/* Applies the limit of --fail-above. A rail whose change cannot be determined fails too. */
static void check_change_against_limit(struct comparison *comparison, struct change *change,
				       const struct result_rail *a, const struct result_rail *b)
{
	if (!comparison->options.has_gate)
		return;

	double limit = comparison->options.limit_percent, limit_j = limit / 100 * fabs(change->a);
	AUTO_FREE char *problem = why_change_cannot_be_judged(comparison, change, a, b);

	comparison->judged_count++;
	change->fails = problem || change->low > limit_j;
	change->inconclusive = !change->fails && change->high > limit_j;
	comparison->inconclusive_count += change->inconclusive;
	if (change->fails && !problem)
		change->verdict = VERDICT_MORE;
	if (problem)
		warnings_add(&comparison->failures, "%s cannot be judged, since %s", change->name,
			     problem);
	else if (change->fails)
		warnings_add(&comparison->failures,
			     "%s rose by at least %.2f%%, which is above the limit of %g%%",
			     change->name, percent_of_baseline(change, change->low), limit);
	else if (change->inconclusive)
		warnings_add(&comparison->warnings,
			     "noise could hide a rise in %s of up to %.2f%%, which is above the "
			     "limit of %g%%; %s, or quiet the machine",
			     change->name, percent_of_baseline(change, change->high), limit,
			     comparison->by_power ? "measure for longer"
						  : "measure more runs with -n");
}

static bool is_rail_selected(const struct comparison *comparison, const struct result_rail *rail)
{
	return patterns_select_rail(comparison->options.rails,
				    (const char *[]){ rail->alias, rail->name }, 2);
}

static void add_rail_change(struct comparison *comparison, const struct result_rail *a,
			    const struct result_rail *b)
{
	struct change change = change_between_rails(comparison, a, b);

	if (!is_rail_selected(comparison, a ?: b))
		return;
	if (!(a ?: b)->reverse)
		check_change_against_limit(comparison, &change, a, b);
	APPEND(comparison->rails, comparison->rail_count) = change;
}

static bool total_includes_rails_of(const struct result *file, const struct result *other)
{
	FOR_EACH(rail, other->rails, other->rail_count) {
		const struct result_rail *same = result_find_rail(file, rail->name);

		if (rail->in_total && !(same && same->in_total))
			return false;
	}
	return true;
}

static void add_total_change(struct comparison *comparison)
{
	const struct result *files[] = { comparison->a, comparison->b };
	const struct result_rail *a = files[0]->total.name ? &files[0]->total : NULL;
	const struct result_rail *b = files[1]->total.name ? &files[1]->total : NULL;

	if (!(a || b) || !is_rail_selected(comparison, a ?: b))
		return;
	comparison->total = change_between_rails(comparison, a, b);
	if (a && b &&
	    !(total_includes_rails_of(files[0], files[1]) &&
	      total_includes_rails_of(files[1], files[0]))) {
		warnings_add(&comparison->warnings,
			     "the totals are of different rails, so they are not compared");
		comparison->total = change_between_rails(comparison, a, NULL);
		comparison->total.verdict = VERDICT_DIFFERENT_RAILS;
	}
	FOR_EACH(file, files, COUNT_OF(files))
		if ((*file)->total_is_partial)
			warnings_add(&comparison->warnings,
				     "the total of %s is partial, so a rise in what it leaves out "
				     "cannot show; see %s",
				     (*file)->name,
				     (*file)->is_trace ? "'railtrace report'"
						       : "its \"total_parts\"");
	check_change_against_limit(comparison, &comparison->total, a, b);
}

/* Reports --rails patterns that match nothing, so that a typo cannot bypass --fail-above. */
static void check_rail_patterns_match(struct comparison *comparison)
{
	const struct result *files[] = { comparison->a, comparison->b };
	AUTO_FREE const char **names = NULL;
	size_t count = 0;

	FOR_EACH(file, files, COUNT_OF(files)) {
		FOR_EACH(rail, (*file)->rails, (*file)->rail_count)
			if (file == files || !result_find_rail(files[0], rail->name))
				APPEND(names, count) = rail->name;
	}
	if (files[0]->total.name || files[1]->total.name)
		APPEND(names, count) = "total";

	size_t shown_count = count;

	FOR_EACH(file, files, COUNT_OF(files))
		FOR_EACH(rail, (*file)->rails, (*file)->rail_count)
			APPEND(names, count) = rail->alias;
	patterns_check(comparison->options.rails, (struct known_names){ names, count, shown_count },
		       comparison->options.has_gate ? &comparison->failures : &comparison->warnings,
		       &comparison->warnings);
}

static void add_comparison_warnings(struct comparison *comparison)
{
	const struct result *files[] = { comparison->a, comparison->b };
	struct warnings *warnings = &comparison->warnings;

	FOR_EACH(file, files, COUNT_OF(files)) {
		FOR_EACH(note, (*file)->notes.all, (*file)->notes.count)
			warnings_add(warnings, "%s: %s", (*file)->name, *note);
		if ((*file)->is_trace)
			continue;
		if ((*file)->runs == 1)
			warnings_add(warnings,
				     "%s has one run, so a change cannot be told from noise; "
				     "measure more with -n",
				     (*file)->name);
		else if ((*file)->warning_count)
			warnings_add(warnings, "stat warned of %s; see its \"warnings\"",
				     (*file)->name);
	}
	if (files[0]->simulated != files[1]->simulated)
		warnings_add(warnings, "only %s is simulated", files[files[1]->simulated]->name);
	FOR_EACH(change, comparison->rails, comparison->by_power ? 0 : comparison->rail_count) {
		if (change->difference.error == 0 && change->difference.value != 0) {
			warnings_add(warnings,
				     "%s is the same in every run, so its interval has no width; "
				     "the real uncertainty is the meter's resolution",
				     change->name);
			break;
		}
	}
}

/* A host, kernel or command that one side did not store may well be the same. */
static void add_metadata_differences(struct comparison *comparison)
{
	const struct metadata *sides[] = { &comparison->a->metadata, &comparison->b->metadata };

	FOR_EACH(side, sides, COUNT_OF(sides)) {
		FOR_EACH(entry, (*side)->all, (*side)->count) {
			AUTO_FREE char *a = metadata_value(sides[0], entry);
			AUTO_FREE char *b = metadata_value(sides[1], entry);
			bool is_listed =
				(side != sides && a) || !metadata_is_first_of_key(*side, entry);

			if (!is_listed && !text_equal(a, b) &&
			    ((a && b) || entry->kind == METADATA_LABEL))
				APPEND(comparison->differences, comparison->difference_count) =
					(struct metadata_difference){ entry, xstrdup(a),
								      xstrdup(b) };
		}
	}
}

/* If the files have no value in common, logs the reason and returns false. */
static bool check_files_share_a_measured_rail(const struct comparison *comparison)
{
	const struct result *a = comparison->a, *b = comparison->b;
	const char *chosen = comparison->options.rails ? " that --rails chooses" : "";
	bool shares_name = false;

	if (comparison->total.name && !isnan(comparison->total.difference.value))
		return true;
	FOR_EACH(change, comparison->rails, comparison->rail_count) {
		if (!isnan(change->difference.value))
			return true;
		shares_name |=
			result_find_rail(a, change->name) && result_find_rail(b, change->name);
	}
	FOR_EACH(failure, comparison->failures.all, comparison->failures.count)
		log_error("%s", *failure);
	if (shares_name)
		log_error("no rail%s has a value in both %s and %s; see their %s", chosen, a->name,
			  b->name, comparison->by_power ? "reports" : "\"warnings\"");
	else
		log_error("%s and %s have no rail in common%s; measure both with the same meters "
			  "and names",
			  a->name, b->name, chosen);
	return false;
}

struct comparison *comparison_new(const struct result *a, const struct result *b,
				  const struct compare_options *options)
{
	if (a->idle_subtracted != b->idle_subtracted) {
		log_error("only %s has the idle power subtracted; measure both with --idle, or "
			  "neither",
			  (a->idle_subtracted ? a : b)->name);
		return NULL;
	}

	struct comparison *comparison = xcalloc(1, sizeof(*comparison));

	*comparison = (struct comparison){ a, b, *options, a->is_trace || b->is_trace };
	check_rail_patterns_match(comparison);
	FOR_EACH(rail, a->rails, a->rail_count)
		add_rail_change(comparison, rail, result_find_rail(b, rail->name));
	FOR_EACH(rail, b->rails, b->rail_count)
		if (!result_find_rail(a, rail->name))
			add_rail_change(comparison, NULL, rail);
	add_total_change(comparison);
	if (!comparison->by_power && !isnan(a->seconds.value) && !isnan(b->seconds.value))
		comparison->duration = change_between_means("duration", a->seconds, b->seconds);
	comparison_list_regions(comparison);
	comparison_rank_changes(comparison);
	add_metadata_differences(comparison);
	add_comparison_warnings(comparison);
	if (options->has_gate && !comparison->judged_count && comparison->rail_count)
		warnings_add(&comparison->failures,
			     "only reverse rails are chosen, and the gate does not judge those");
	if (check_files_share_a_measured_rail(comparison))
		return comparison;
	comparison_free(comparison);
	return NULL;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	free(comparison->rails);
	FOR_EACH(difference, comparison->differences, comparison->difference_count) {
		free(difference->a);
		free(difference->b);
	}
	free(comparison->differences);
	free(comparison->regions.all);
	free(comparison->ranked.all);
	free(comparison->unmatched.all);
	warnings_done(&comparison->not_compared);
	warnings_done(&comparison->warnings);
	warnings_done(&comparison->failures);
	free(comparison);
}
