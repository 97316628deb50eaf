// SPDX-License-Identifier: Apache-2.0
/* Exponential back-off: the delay before a retry grows with each failure, up to a limit. */
#pragma once

#include <stdint.h>
#include <sys/param.h>

struct backoff {
	int64_t first_ns, max_ns;
	/* How much each delay grows over the previous one. 0 means 100: the delay doubles. */
	int growth_percent;
	/* The latest delay, or 0 if nothing has failed since the last reset. */
	int64_t delay_ns;
};

/* Call it after a failure. Returns how long to wait before the next attempt. */
static inline int64_t backoff_next(struct backoff *backoff)
{
	int64_t grown_ns = backoff->delay_ns * (100 + (backoff->growth_percent ?: 100)) / 100;

	return backoff->delay_ns = MIN(MAX(grown_ns, backoff->first_ns), backoff->max_ns);
}

static inline void backoff_reset(struct backoff *backoff)
{
	backoff->delay_ns = 0;
}
