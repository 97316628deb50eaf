// SPDX-License-Identifier: Apache-2.0
/*
 * Divides the measured energy of each window among the rows, and adds up their shares and bounds.
 */
#pragma once

#include "agent/analysis/attribute/power_model.h"

/* The rows of a result are those of the usage, and then these. */
enum {
	EXTRA_ROW_IDLE,
	EXTRA_ROW_UNKNOWN,
	EXTRA_ROWS,
};

/*
 * Sets the figures in the rail's rows, its key_joules and its interval_s. The rows are in the order
 * of their numbers, have no labels yet, and add up to the rail's energy. `is_partial` is as in
 * struct schedule.
 */
void shares_compute(struct usage *usage, const struct power_model *model, double step_j,
		    bool is_partial, struct attribution_rail *rail);
