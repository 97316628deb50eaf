// SPDX-License-Identifier: Apache-2.0
/* Compares two traces by their boot ids and wall clocks. */
#pragma once

#include "agent/analysis/merge/alignment.h"
#include "base/clock.h"

#define DEFAULT_WALL_ERROR_NS (100 * NS_PER_MS)

enum clock_relation {
	RELATION_UNKNOWN,
	RELATION_SAME_BOOT,
	RELATION_OTHER_CLOCK,
};

/*
 * Returns whether two traces share a clock, judging by their boot ids and by whether either is
 * imported. It ignores wall clocks, which can be set.
 */
enum clock_relation clock_relation_of(const struct trace_index *trace,
				      const struct trace_index *other);
/* Warns and returns true if the wall clocks suggest that the traces are from two boots. */
bool alignment_warn_if_boot_dates_differ(const struct trace_index *trace,
					 const struct trace_index *reference);
/* Adds the sync point that the wall clocks imply, widened by the margin. Logs errors. */
int aligner_add_wall_clock_point(struct aligner *aligner, int64_t margin_ns);
