// SPDX-License-Identifier: Apache-2.0
/* Why a rail has a stretch of time with no readings. */
#pragma once

enum gap_cause {
	GAP_NONE,
	GAP_READ_ERROR,
	GAP_BAD_VALUE,
	GAP_NO_DATA,
	GAP_ASLEEP,
	GAP_REMOVED,
	GAP_STALL,
	GAP_SUSPEND,
	GAP_RESET,
	GAP_OVERRUN,
	GAP_CLOCK_STEP,
};

/* `error` is negative, as from a meter. */
enum gap_cause gap_from_error(int error);
/* The word in the trace. */
const char *gap_name(enum gap_cause cause);
/* The same for people, to follow a rail's name. */
const char *gap_explanation(enum gap_cause cause);
