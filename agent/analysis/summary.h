// SPDX-License-Identifier: Apache-2.0
/* Each rail's joules and watts, as a tree with a total. */
#pragma once

#include <stdio.h>

#include "agent/core/tally.h"

/* The strings are the caller's. */
struct summary_rail {
	const char *name;
	/* The name of another rail in the summary, or NULL. */
	const char *parent;
	bool reverse, may_overlap, simulated;
	struct tally tally;
};

struct summary {
	struct summary_rail *rails;
	size_t count;
};

struct summary_total {
	/* A rail that may share energy with the others. If there is one, there is no total. */
	const struct summary_rail *obstacle;
	size_t parts;
	double joules, mean_w;
	uint64_t gaps;
};

/* Adds up the measured rails that lie within no other measured rail. */
struct summary_total summary_total(const struct summary *summary);
void summary_print(const struct summary *summary, FILE *out);
