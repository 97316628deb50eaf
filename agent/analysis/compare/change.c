// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/compare/change.h"

#include <math.h>

const struct verdict_name verdicts[] = {
	[VERDICT_UNCLEAR] = { "no_clear_difference", "no clear difference" },
	[VERDICT_MAY_BE_NOISE] = { "no_clear_difference", "could be noise" },
	[VERDICT_MORE] = { "more", "more" },
	[VERDICT_LESS] = { "less", "less" },
	[VERDICT_NO_INTERVAL] = { "too_few_runs", "too few runs to tell" },
	[VERDICT_ONLY_IN_A] = { "only_in_a", "only in A" },
	[VERDICT_ONLY_IN_B] = { "only_in_b", "only in B" },
	[VERDICT_TOO_SHORT] = { "too_short", "too short for the meter" },
	[VERDICT_NOT_MEASURED] = { "not_measured", "not measured" },
	[VERDICT_DIFFERENT_RAILS] = { "only_in_a", "adds other rails in B" },
};

double percent_of_baseline(const struct change *change, double amount)
{
	return change->a ? 100 * amount / fabs(change->a) : NAN;
}

struct change change_between_means(const char *name, struct mean a, struct mean b)
{
	struct mean difference = mean_add_scaled(b, -1, a);
	double margin = mean_ci95_half_width(difference);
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
