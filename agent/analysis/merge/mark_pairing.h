// SPDX-License-Identifier: Apache-2.0
/*
 * Pairs the marks of two traces. A rig has the marks of all of a device's boots, and perhaps some
 * that never reached the device, while each boot has only its own.
 */
#pragma once

#include "agent/analysis/merge/alignment.h"

/* Marks of one name, in time order, without their texts. */
struct mark_list {
	struct trace_mark *all;
	size_t count, capacity;
};

/* What may be added to a time of the trace to get the reference's time. */
struct offset_range {
	int64_t low_ns, high_ns;
};

/* Returns the offsets, at the start of the first mark, at which the shorter lies in the longer. */
struct offset_range offsets_of_mark_pair(const struct aligner *aligner,
					 const struct trace_mark *in_trace,
					 const struct trace_mark *in_reference);

/*
 * Fills two lists of equal length, whose `all` the caller frees even on failure. Adds any
 * assumption to the alignment's basis. Logs any error.
 */
int aligner_pair_marks(struct aligner *aligner, const char *name, struct mark_list *in_trace,
		       struct mark_list *in_reference);
