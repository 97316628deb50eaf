// SPDX-License-Identifier: Apache-2.0
/* A budget file: limits for the energy and the power of rails and regions. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "agent/analysis/stat/region_stats.h"

enum limit_kind {
	LIMIT_ENERGY,
	LIMIT_MEAN,
	LIMIT_PEAK,
	LIMIT_PER_ITEM,
	LIMIT_KIND_COUNT,
};

extern const struct limit_kind_info {
	/* Its key in the file, its name in a sentence, and its unit. */
	const char *key, *words, *unit;
	/* What it limits in a region. */
	enum metric metric;
} limit_kinds[LIMIT_KIND_COUNT];

/* One [budget NAME] section. */
struct budget {
	char *name, *rail;
	/* NULL for the whole trace or run. */
	char *region;
	int line;
	/* In joules or watts, or 0 if not given. */
	double limits[LIMIT_KIND_COUNT];
};

/* A zeroed struct is empty. */
struct budgets {
	struct budget *all;
	size_t count;
};

/*
 * Returns NULL if the file has at least one budget and no mistake. Otherwise returns a message that
 * the caller frees. Call budgets_done() either way.
 */
char *budgets_read(struct budgets *budgets, FILE *in, const char *name);
void budgets_done(struct budgets *budgets);
/* Returns the names of the regions, ending with NULL. The caller frees only the array. */
const char **budgets_region_names(const struct budgets *budgets);
