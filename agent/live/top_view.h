// SPDX-License-Identifier: Apache-2.0
/* The rows of `top`: its rails as a tree, and their total. */
#pragma once

#include "agent/live/top_rail.h"
#include "agent/output/summary.h"

struct top_row {
	char *name;
	int depth;
	struct figures figures;
	/* The latest power, the cause of the current gap or NULL, and the past power values. */
	double watts;
	const char *gap_cause;
	const float *history;
};

struct top_view {
	/* In tree order. rows[i] belongs to summary.rails[i]. */
	struct summary summary;
	struct top_row *rows;
	/* total.name is NULL if the rails cannot be added up. */
	struct top_row total;
	float total_history[TOP_HISTORY];
};

/* `rails` is indexed by rail number, with NULL for rails not shown, and must outlive the view. */
void top_view_init(struct top_view *view, struct top_rail *const *rails, size_t count);
void top_view_done(struct top_view *view);
