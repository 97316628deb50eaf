// SPDX-License-Identifier: Apache-2.0
/* Compares two traces by their boot ids and wall clocks. */
#pragma once

#include "agent/analysis/merge/alignment.h"

enum kinship {
	KINSHIP_UNKNOWN,
	KINSHIP_SAME_BOOT,
	KINSHIP_OTHER_CLOCK,
};

/* Only boot ids and imports tell, since a wall clock may be set within one boot. */
enum kinship alignment_kinship(const struct trace_index *trace, const struct trace_index *other);
/* Warns, and gives true, if their wall clocks make them look like two boots. */
bool alignment_warn_of_dates(const struct trace_index *trace, const struct trace_index *reference);
/* Adds the sync point that the wall clocks imply, widened by the margin. Logs errors. */
int aligner_add_wall_clocks(struct aligner *aligner, int64_t margin_ns);
