// SPDX-License-Identifier: Apache-2.0
/* Follows a column that counts energy or charge, through restarts and bad readings. */
#pragma once

#include <math.h>

#include "hal/logs/log_handler.h"

struct running_total {
	double last, last_volts;
	/* What the counter read before it fell, until it moves again. Else NAN. */
	double before_fall;
	uint64_t falls, first_fall_line;
};

#define RUNNING_TOTAL_START ((struct running_total){ .last = NAN, .before_fall = NAN })

/* Returns the joules since the last count. If the count fell, sets the reading's gap. */
double running_total_advance(struct running_total *total, double count, double volts,
			     struct log_reading *reading);
