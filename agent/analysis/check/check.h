// SPDX-License-Identifier: Apache-2.0
/* Holds a result to its budgets. A limit passes only if the figure's upper bound is within it. */
#pragma once

#include "agent/analysis/check/budget.h"
#include "agent/analysis/result/result.h"

enum outcome {
	OUTCOME_PASS,
	OUTCOME_INCONCLUSIVE,
	OUTCOME_FAIL,
	OUTCOME_NOT_MEASURED,
	OUTCOME_COUNT,
};

extern const struct outcome_name {
	const char *key, *words;
} outcome_names[OUTCOME_COUNT];

/* The outcome of one limit of one budget. */
struct limit_check {
	const struct budget *budget;
	enum limit_kind kind;
	/* All are NAN if it was not measured. `high` is INFINITY if there is no upper bound. */
	double value, low, high;
	enum outcome outcome;
	/* The outcome and its cause, as a sentence in valid UTF-8. */
	char *message;
};

struct check {
	/* The name of the checked file. */
	const char *input;
	/* Why nothing could be checked, or NULL. If it is set, `result` is NULL. */
	char *error;
	const struct result *result;
	struct limit_check *limits;
	size_t limit_count, outcome_counts[OUTCOME_COUNT];
	struct warnings warnings;
};

/* The arguments must outlive the check. A trace must have been read with the budgets' regions. */
struct check check_result(const struct result *result, const struct budgets *budgets);
/* Returns a check that failed before it began. */
struct check check_with_error(const char *input, const char *error);
void check_done(struct check *check);
/* Returns pass, inconclusive or fail. */
enum outcome check_outcome(const struct check *check);
