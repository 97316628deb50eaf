// SPDX-License-Identifier: Apache-2.0
/* The contents of a comparison. Unknown values are NAN. */
#pragma once

#include "agent/analysis/result/result.h"

struct compare_options {
	/* The patterns of --rails, or NULL for all rails. */
	const char *rails;
	bool has_gate;
	double limit_percent;
	/* Also list the changes that could be noise. */
	bool all;
};

enum verdict {
	VERDICT_UNCLEAR,
	/* The 95% interval excludes 0, but the stricter test for noise is not passed. */
	VERDICT_MAY_BE_NOISE,
	VERDICT_MORE,
	VERDICT_LESS,
	VERDICT_NO_INTERVAL,
	VERDICT_ONLY_IN_A,
	VERDICT_ONLY_IN_B,
	VERDICT_TOO_SHORT,
	VERDICT_NOT_MEASURED,
	VERDICT_DIFFERENT_RAILS,
};

extern const struct verdict_name {
	const char *key, *words;
} verdicts[];

/* One indicator's change from A to B. */
struct change {
	const char *name;
	double a, b;
	struct mean difference;
	/* The 95% confidence interval of the difference. */
	double low, high;
	enum verdict verdict;
	/* The confidence interval includes the --fail-above limit, so the check does not fail. */
	bool inconclusive;
	bool fails;

	enum indicator_kind kind;
	/* As in struct indicator. */
	const char *rail, *detail;
	/* From 0 to 100: how soon to look at it. */
	double score;
	/* 1 if it moved in the way that would move the power as it did, -1 if opposite, else 0. */
	int with_power;
};

struct changes {
	struct change *all;
	size_t count, capacity;
};

struct metadata_difference {
	/* The kind and the key. It belongs to one of the results. */
	const struct metadata_entry *entry;
	/* NULL on a side that lacks it. */
	char *a, *b;
};

struct comparison {
	const struct result *a, *b;
	struct compare_options options;
	/* Rails are compared in watts if either side is a trace, and otherwise in joules a run. */
	bool by_power;
	struct change *rails;
	size_t rail_count;
	/* Their `name` is NULL if there is nothing to compare. */
	struct change total, duration;
	/* Each region's energy, and its energy per item, whether or not it changed. */
	struct changes regions;
	/* Where the host, kernel, command or a label differs. */
	struct metadata_difference *differences;
	size_t difference_count;
	/* The total, or else the rail, whose clear change says how the power moved. Or NULL. */
	const struct change *power;
	/* What changed, in the order in which to look at it. */
	struct changes ranked;
	/* How many indicators were compared, and how many of them moved, but perhaps by chance. */
	size_t compared_count, noisy_count;
	/* The indicators that one side lacks, although it has others of their kind. */
	struct changes unmatched;
	/* Why some kinds of indicator are not compared. */
	struct warnings not_compared;
	/* `failures` says why the comparison fails --fail-above. */
	struct warnings warnings, failures;
	size_t judged_count, inconclusive_count;
};

/* Welch's test at the 5% level. */
struct change change_between_means(const char *name, struct mean a, struct mean b);
/* Returns the amount as a percentage of A's mean, or NAN if that mean is 0. */
double percent_of_baseline(const struct change *change, double amount);

static inline bool change_is_clear(const struct change *change)
{
	return change->verdict == VERDICT_MORE || change->verdict == VERDICT_LESS;
}

static inline bool comparison_is_simulated(const struct comparison *comparison)
{
	return comparison->a->simulated || comparison->b->simulated;
}

static inline const char *unit_of_change(const struct comparison *comparison,
					 const struct change *change)
{
	return change->kind == INDICATOR_RAIL && !comparison->by_power
		       ? "J"
		       : indicator_kinds[change->kind].unit;
}
