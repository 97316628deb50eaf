// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/reader/running_total.h"

double running_total_advance(struct running_total *total, double count, double volts,
			     struct log_reading *reading)
{
	double from = total->last, mean_volts = fabs(volts + total->last_volts) / 2;

	/* A counter that returns to where it was had a bad reading, and did not restart. */
	if (count >= total->before_fall)
		from = total->before_fall;
	if (count != total->last)
		total->before_fall = count < from ? fmax(from, total->before_fall) : NAN;
	total->last = count;
	total->last_volts = volts;
	if (count < from) {
		reading->gap = LOG_GAP_RESET;
		if (!total->falls++)
			total->first_fall_line = reading->line;
	}
	return count > from ? (count - from) * mean_volts : 0;
}
