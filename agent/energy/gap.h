// SPDX-License-Identifier: Apache-2.0
/* A gap is a period in which a rail has no readings. These are its possible causes. */
#pragma once

/* A smaller jump between CLOCK_BOOTTIME and CLOCK_MONOTONIC is not taken for a suspend. */
#define SHORTEST_SUSPEND_NS 10000000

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

/* `error` is the negative errno that a meter returned. */
enum gap_cause gap_from_error(int error);
/* Returns the name of the cause as it is written in traces. */
const char *gap_name(enum gap_cause cause);
/* Returns a phrase for messages, such as "is gone", that follows the rail's name. */
const char *gap_explanation(enum gap_cause cause);
