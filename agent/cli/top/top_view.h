// SPDX-License-Identifier: Apache-2.0
/* The rows of `top`: its rails as a tree, and their total. */
#pragma once

#include "agent/analysis/common/summary.h"
#include "agent/cli/top/top_rail.h"

struct top_row {
	char *name;
	int depth;
	struct figures figures;
	/* These three are as in a top_rail and its flows. */
	double watts;
	const char *trouble;
	const float *history;
};

struct top_view {
	/* In the order of the tree. The rows run beside its rails. */
	struct summary summary;
	struct top_row *rows;
	/* Its name is NULL if there is none. */
	struct top_row total;
	float total_history[TOP_HISTORY];
};

/* `rails` goes by the rails' numbers, with NULL for those left out, and must outlive the view. */
void top_view_init(struct top_view *view, struct top_rail *const *rails, size_t count);
void top_view_done(struct top_view *view);
