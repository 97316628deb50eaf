// SPDX-License-Identifier: Apache-2.0
/* Each rail's joules and watts, as a tree with a total. */
#pragma once

#include <stdio.h>

#include "agent/core/tally.h"

/* An amount that was not measured is NAN. */
struct figures {
	double joules, mean_w, peak_w;
	uint64_t samples, gaps;
	/* The shortest time and the least energy that the meter tells apart. */
	double resolution_s, resolution_j;
};

struct summary_rail {
	/* The caller's. */
	const char *name;
	/* Another rail of the same summary, or NULL. */
	const struct summary_rail *parent;
	/* Two streams of one machine may well measure the same thing. */
	uint32_t machine;
	size_t stream;
	bool reverse, may_overlap, simulated, imported;
	struct figures figures;
	/* How far its samples' times may be from the truth. */
	bool has_timing;
	int64_t timing_ns;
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

enum summary_style {
	SUMMARY_PLAIN,
	SUMMARY_WITH_SHARE,
};

struct figures figures_from_tally(const struct tally *tally);

/* A measured rail does, unless it is a reverse one or lies within another measured rail. */
bool summary_counts_in_total(const struct summary_rail *rail);
struct summary_total summary_total(const struct summary *summary);
bool summary_has_total(const struct summary_total *total);
/* From 0 to 1, or NAN. */
double summary_share(const struct summary_rail *rail, const struct summary_total *total);
bool summary_is_simulated(const struct summary *summary);

void summary_print(const struct summary *summary, enum summary_style style, FILE *out);
/* Hands over a sentence on each thing that the table's reader must know. `take` frees it. */
void summary_explain(const struct summary *summary, void (*take)(void *context, char *sentence),
		     void *context);
