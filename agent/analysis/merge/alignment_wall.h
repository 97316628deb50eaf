// SPDX-License-Identifier: Apache-2.0
/* Compares two traces by their boot ids and wall clocks. */
#pragma once

#include "agent/analysis/merge/alignment.h"

enum clock_relation {
	RELATION_UNKNOWN,
	RELATION_SAME_BOOT,
	RELATION_OTHER_CLOCK,
};

/* Uses only boot ids and whether a trace is imported, since a wall clock can be set. */
enum clock_relation clock_relation_of(const struct trace_index *trace,
				      const struct trace_index *other);
/* Warns and returns true if the wall clocks suggest that the traces are from two boots. */
bool alignment_warn_of_dates(const struct trace_index *trace, const struct trace_index *reference);
/* Adds the sync point that the wall clocks imply, widened by the margin. Logs errors. */
int aligner_add_wall_clocks(struct aligner *aligner, int64_t margin_ns);
