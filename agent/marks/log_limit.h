// SPDX-License-Identifier: Apache-2.0
/* Rate limit for log messages: in each minute, a few distinct messages are logged, each once. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A zeroed struct is ready for use. */
struct log_limit {
	int64_t window_end_ns;
	uint64_t logged[8];
	size_t count;
};

/* Returns whether to log the message that `key` identifies, and if so counts it as logged. */
static inline bool log_limit_allows(struct log_limit *limit, uint64_t key)
{
	int64_t now = now_ns();

	if (now >= limit->window_end_ns)
		*limit = (struct log_limit){ now + 60 * NS_PER_S };
	FOR_EACH(logged, limit->logged, limit->count)
		if (*logged == key)
			return false;
	if (limit->count == COUNT_OF(limit->logged))
		return false;
	limit->logged[limit->count++] = key;
	return true;
}
