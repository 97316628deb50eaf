// SPDX-License-Identifier: Apache-2.0
/* Joins traces into one that Perfetto imports with their streams apart, on the first one's clock.
 */
#pragma once

#include "agent/analysis/merge/alignment.h"
#include "proto/write/sink.h"

struct merge_input {
	struct trace_index *trace;
	/* The first input's is not used. */
	struct alignment_request request;
	/* If it moves, leave out what cannot move with it, in place of refusing. */
	bool rails_only;
};

/* The sink must take file blocks of any size. Logs any error but the sink's. */
int merge_traces(const struct merge_input *inputs, size_t count, struct sink *sink);
