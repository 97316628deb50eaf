// SPDX-License-Identifier: Apache-2.0
/* `compare --fail-above`. What the gate cannot judge fails. */
#include <math.h>

#include "agent/analysis/stat/compare.h"

#define LEAVE_OUT ", or leave it out with --rails"

/* Returns NULL, or why one side gives nothing to judge, for the caller to free. */
static char *fault_of_side(const struct stat_file *file, const struct stat_file_rail *rail)
{
	if (!rail)
		return xasprintf("%s lacks it; measure it" LEAVE_OUT, file->name);
	if (rail->too_short && !isnan(rail->shortest_run_s))
		return xasprintf("the runs of %s are too short for its meter; make each last at "
				 "least %g s" LEAVE_OUT,
				 file->name, rail->shortest_run_s);
	if (rail->too_short)
		return xasprintf("the runs of %s are too short for its meter; make them "
				 "longer" LEAVE_OUT,
				 file->name);
	if (isnan(rail->joules.value))
		return xasprintf("%s has no value for it; measure it again" LEAVE_OUT, file->name);
	if (rail->frozen)
		return xasprintf("its counter may have frozen in %s; measure it again" LEAVE_OUT,
				 file->name);
	/* No percentage can be taken of 0, and a meter that fell to 0 has probably failed. */
	if (rail->joules.value == 0)
		return xasprintf("it is 0 J in %s; check its meter" LEAVE_OUT, file->name);
	return NULL;
}

static char *fault_of(const struct comparison *comparison, const struct change *change,
		      const struct stat_file_rail *a, const struct stat_file_rail *b)
{
	if (change->verdict == VERDICT_OTHER_PARTS)
		return xstrdup("the two add different rails; measure both with the same "
			       "meters" LEAVE_OUT);

	char *fault = fault_of_side(comparison->a, a) ?: fault_of_side(comparison->b, b);

	if (!fault && isnan(change->low))
		return xstrdup("one run has no interval; measure at least two on each side");
	return fault;
}

void gate_judge(struct comparison *comparison, struct change *change,
		const struct stat_file_rail *a, const struct stat_file_rail *b)
{
	if (!comparison->options.has_gate)
		return;

	double limit = comparison->options.limit_percent, limit_j = limit / 100 * fabs(change->a);
	AUTO_FREE char *fault = fault_of(comparison, change, a, b);

	comparison->judged_count++;
	change->fails = fault || change->low > limit_j;
	change->inconclusive = !change->fails && change->high > limit_j;
	comparison->inconclusive_count += change->inconclusive;
	if (fault)
		warnings_add(&comparison->failures, "%s cannot be judged, since %s", change->name,
			     fault);
	else if (change->fails)
		warnings_add(&comparison->failures,
			     "%s rose by at least %.2f%%, which is above the limit of %g%%",
			     change->name, change_percent(change, change->low), limit);
	else if (change->inconclusive)
		warnings_add(&comparison->warnings,
			     "noise could hide a rise in %s of up to %.2f%%, which is above the "
			     "limit of %g%%; measure more runs with -n, or quiet the machine",
			     change->name, change_percent(change, change->high), limit);
}
