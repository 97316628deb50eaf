// SPDX-License-Identifier: Apache-2.0
/* Tells the log of gaps, but never floods it. The trace has them all. */
#pragma once

#include "agent/record/rails.h"

enum {
	GAP_LOG_LIMIT = 8
};

/* Zeroed, it has told nothing. */
struct gap_log {
	int64_t window_end_ns;
	struct point told[GAP_LOG_LIMIT];
	size_t told_count;
};

/* `point` is the one with which the gap begins. */
void gap_log_tell(struct gap_log *log, const struct rail *rail, const struct point *point);
