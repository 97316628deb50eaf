// SPDX-License-Identifier: Apache-2.0
/* The ways of finding an alignment's sync points that have files of their own. All log failure. */
#pragma once

#include "agent/analysis/merge/alignment.h"

struct aligner {
	struct alignment *alignment;
	const struct trace_index *trace, *reference;
	const struct alignment_request *request;
};

static inline int64_t saturated_sum(int64_t a, int64_t b)
{
	int64_t sum;

	return !__builtin_add_overflow(a, b, &sum) ? sum : a > 0 ? INT64_MAX : INT64_MIN;
}

bool has_rails_or_marks(const struct trace_index *trace);

/* Widens the point by the doubt. */
void aligner_add(struct aligner *aligner, const char *way, struct sync_point point,
		 int64_t doubt_ns);

int aligner_add_wall_clocks(struct aligner *aligner, int64_t doubt_ns);
int aligner_add_marks(struct aligner *aligner, const char *name);
