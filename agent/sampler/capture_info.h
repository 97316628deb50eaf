// SPDX-License-Identifier: Apache-2.0
/* How the scans of a meter's latest capture come. */
#pragma once

#include "agent/clock/clock_notes.h"

struct capture_info {
	/* 0 if unknown. */
	int64_t period_ns;
	/* Its uuid is 0 if the stamps are on our own clock. Its name is the device's, and not set
	 * here. */
	struct foreign_clock clock;
	struct clock_way way;
};
