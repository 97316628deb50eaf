// SPDX-License-Identifier: Apache-2.0
/*
 * Learns a rail's idle power and each row's watts. A window's energy is taken to be idle power
 * times its length, plus each row's watts times its CPU time. docs/reference/attribution.md has the
 * rest.
 */
#pragma once

#include "agent/analysis/attribute/attribution.h"
#include "agent/analysis/attribute/usage.h"

struct row_model {
	double cpu_s, watts;
	/* The windows tell its watts from those of the others and from idle power. */
	bool is_learned;
};

struct power_model {
	struct row_model *rows;
	/* The deviation is from one window to the next. */
	double idle_w, idle_deviation_w;
	bool idle_is_learned;
	/* The watts differ enough to matter, even if no row's own are certain. */
	bool has_unequal_watts;
	/* What the bounds assume: idle power's range, and the most that one busy CPU adds. */
	double idle_low_w, idle_high_w, max_w;
};

/* `step_j` is the counter's step. The caller frees `rows`. */
struct power_model power_model_fit(struct usage *usage, enum model kind, double step_j);

/* Whether so little ran that the window shows idle power. */
bool window_is_quiet(const struct window_usage *usage);

/* No time has no energy, even at infinite watts. */
static inline double joules_in(double watts, double seconds)
{
	return seconds > 0 ? watts * seconds : 0;
}
