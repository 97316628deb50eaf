// SPDX-License-Identifier: Apache-2.0
/* The change from one result of `stat` to another, by Welch's test. */
#pragma once

#include "agent/analysis/common/findings.h"
#include "agent/analysis/stat/stat_file.h"

struct compare_options {
	/* Patterns, or NULL for all. */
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
	VERDICT_OTHER_PARTS,
};

/* What is not known is NAN. */
struct change {
	const char *name;
	double a, b;
	struct mean difference;
	/* The ends of the difference's 95% interval. */
	double low, high;
	enum verdict verdict;
	/* It passes the gate, but its interval reaches above the limit. */
	bool inconclusive;
	bool fails;
};

struct comparison {
	const struct stat_file *a, *b;
	struct compare_options options;
	struct change *rails;
	size_t rail_count;
	/* They have no name where there is nothing to compare. */
	struct change total, duration;
	/* Failures are the gate's. */
	struct warnings warnings, failures;
	size_t judged_count, inconclusive_count;
};

/* The files must outlive it. Logs why if it gives NULL. */
struct comparison *comparison_new(const struct stat_file *a, const struct stat_file *b,
				  const struct compare_options *options);
void comparison_free(struct comparison *comparison);

/* As a share of A's mean. NAN if that is 0. */
double change_percent(const struct change *change, double amount);

/* docs/reference/statistics.md lists the keys. The caller owns it. */
json_t *comparison_json(const struct comparison *comparison);
void comparison_print(const struct comparison *comparison, FILE *out);
