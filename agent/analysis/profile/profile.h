// SPDX-License-Identifier: Apache-2.0
/* The energy of each call stack on some rails. The stacks of a rail add up to its energy. */
#pragma once

#include "agent/analysis/attribute/attribution.h"
#include "agent/analysis/report/report_data.h"
#include "proto/intern.h"

struct profile_stack {
	/*
	 * Ids of names: the process, then the functions from the outermost caller inwards. Idle and
	 * unknown energy each have a stack of one name.
	 */
	uint32_t *names;
	size_t depth;
	int64_t cpu_ns;
	/* One for each of the attribution's rails. */
	double *joules;
};

struct profile {
	const struct report *report;
	/* Its rows are the functions. */
	struct attribution *attribution;
	struct intern_table names;
	struct profile_stack *stacks;
	size_t stack_count, stack_capacity;
};

void profile_free(struct profile *profile);

/* Adds a stack with no energy yet. Takes `names`, which must be on the heap. */
struct profile_stack *profile_add_stack(struct profile *profile, uint32_t *names, size_t depth);
static inline const char *profile_name(const struct profile *profile, uint32_t id)
{
	return intern_entry(&profile->names, id)->data;
}

/* Logs those of the report and of the attribution. */
void profile_log_warnings(const struct profile *profile);
/* Returns each stack's energy in whole microjoules, rounded so as to keep the sum. Free it. */
int64_t *profile_microjoules(const struct profile *profile, size_t rail);
