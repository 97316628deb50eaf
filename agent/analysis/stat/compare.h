// SPDX-License-Identifier: Apache-2.0
/* Compares two results of `stat`, A and B, with Welch's t-test. */
#pragma once

#include "agent/analysis/common/formatting.h"
#include "agent/analysis/stat/stat_file.h"

struct compare_options {
	/* The patterns of --rails, or NULL for all rails. */
	const char *rails;
	bool has_gate;
	double limit_percent;
};

enum verdict {
	VERDICT_UNCLEAR,
	VERDICT_MORE,
	VERDICT_LESS,
	VERDICT_NO_INTERVAL,
	VERDICT_ONLY_IN_A,
	VERDICT_ONLY_IN_B,
	VERDICT_TOO_SHORT,
	VERDICT_NOT_MEASURED,
	VERDICT_DIFFERENT_RAILS,
};

/* One quantity's change from A to B. Unknown values are NAN. */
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
};

struct comparison {
	const struct stat_file *a, *b;
	struct compare_options options;
	struct change *rails;
	size_t rail_count;
	/* Their `name` is NULL if there is nothing to compare. */
	struct change total, duration;
	/* `failures` says why the comparison fails --fail-above. */
	struct warnings warnings, failures;
	size_t judged_count, inconclusive_count;
};

/* The files must outlive the result. On failure, logs the error and returns NULL. */
struct comparison *comparison_new(const struct stat_file *a, const struct stat_file *b,
				  const struct compare_options *options);
void comparison_free(struct comparison *comparison);

/* Returns the amount as a percentage of A's mean, or NAN if that mean is 0. */
double percent_of_baseline(const struct change *change, double amount);

/* docs/reference/statistics.md lists the keys. The caller owns the result. */
json_t *comparison_json(const struct comparison *comparison);
void comparison_print(const struct comparison *comparison, FILE *out);
