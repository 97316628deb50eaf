// SPDX-License-Identifier: Apache-2.0
#include "agent/record/gap_log.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"

#define WINDOW_NS (60 * NS_PER_S)

void gap_log_tell(struct gap_log *log, const struct rail *rail, const struct point *point)
{
	bool has_errno = point->gap == GAP_READ_ERROR && point->error;

	if (point->gap == GAP_SUSPEND)
		return;
	if (now_ns() >= log->window_end_ns) {
		log->window_end_ns = now_ns() + WINDOW_NS;
		log->told_count = 0;
	}
	FOR_EACH(told, log->told, log->told_count)
		if (told->rail == point->rail && told->gap == point->gap)
			return;
	if (log->told_count == GAP_LOG_LIMIT)
		return;
	log->told[log->told_count++] = *point;
	log_event(LOG_WARNING, "gap", rail->name, "%s (%s) %s%s%s", rail->name, rail->device,
		  gap_explanation(point->gap), has_errno ? ": " : "",
		  has_errno ? strerror(point->error) : "");
}
