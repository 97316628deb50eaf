// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/profile/profile.h"

#include <math.h>

#include "base/log.h"

/* Far beyond any real energy, and well within an int64_t. */
#define MAX_UJ 4e18

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	FOR_EACH(stack, profile->stacks, profile->stack_count) {
		free(stack->names);
		free(stack->joules);
	}
	free(profile->stacks);
	intern_table_done(&profile->names);
	attribution_free(profile->attribution);
	free(profile);
}

struct profile_stack *profile_add_stack(struct profile *profile, uint32_t *names, size_t depth)
{
	PUSH(profile->stacks, profile->stack_count, profile->stack_capacity) =
		(struct profile_stack){ names, depth,
					.joules = xcalloc(profile->attribution->rail_count,
							  sizeof(double)) };
	return &profile->stacks[profile->stack_count - 1];
}

void profile_log_warnings(const struct profile *profile)
{
	const struct attribution *attribution = profile->attribution;

	FOR_EACH(warning, profile->report->warnings.all, profile->report->warnings.count)
		log_warning("%s", *warning);
	FOR_EACH(warning, attribution->warnings.all, attribution->warnings.count)
		log_warning("%s", *warning);
}

int64_t *profile_microjoules(const struct profile *profile, size_t rail)
{
	int64_t *energies = xcalloc(profile->stack_count, sizeof(*energies)), given_uj = 0;
	double sum_j = 0;

	for (size_t i = 0; i < profile->stack_count; i++) {
		sum_j += profile->stacks[i].joules[rail];
		energies[i] = llround(fmin(sum_j * 1e6, MAX_UJ)) - given_uj;
		given_uj += energies[i];
	}
	return energies;
}
