// SPDX-License-Identifier: Apache-2.0
/* Compares two results, A and B: their rails, and what else changed. */
#pragma once

#include "agent/analysis/compare/change.h"

/* The results must outlive the comparison. On failure, logs the error and returns NULL. */
struct comparison *comparison_new(const struct result *a, const struct result *b,
				  const struct compare_options *options);
void comparison_free(struct comparison *comparison);
