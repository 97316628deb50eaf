// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/gap.h"

#include "hal/meter.h"

static const struct {
	const char *name, *explanation;
} causes[] = {
	[GAP_NONE] = { "none", "is fine" },
	[GAP_READ_ERROR] = { "read_error", "cannot be read" },
	[GAP_BAD_VALUE] = { "bad_value", "reads as garbage, or above its max_power" },
	[GAP_NO_DATA] = { "no_data", "has no data" },
	[GAP_ASLEEP] = { "asleep", "is not read while its device sleeps" },
	[GAP_REMOVED] = { "removed", "is gone" },
	[GAP_STALL] = { "stall", "was not read in time" },
	[GAP_SUSPEND] = { "suspend", "was not read during suspend" },
	[GAP_RESET] = { "reset", "has a counter that was reset, or jumped beyond its max_power" },
	[GAP_OVERRUN] = { "overrun",
			  "lost scans; raise its 'averaging', or poll it with --no-buffers" },
	[GAP_CLOCK_STEP] = { "clock_step", "is stamped by a clock that was set" },
};

enum gap_cause gap_from_error(int error)
{
	switch (-error) {
	case METER_GARBAGE:
		return GAP_BAD_VALUE;
	case METER_NO_DATA:
		return GAP_NO_DATA;
	case METER_ASLEEP:
		return GAP_ASLEEP;
	case METER_GONE:
	case METER_REWIRED:
		return GAP_REMOVED;
	default:
		return GAP_READ_ERROR;
	}
}

const char *gap_name(enum gap_cause cause)
{
	return causes[cause].name;
}

const char *gap_explanation(enum gap_cause cause)
{
	return causes[cause].explanation;
}
