// SPDX-License-Identifier: Apache-2.0
/* The options of `railtrace import`. */
#pragma once

#include "hal/logs/log_options.h"

/* An instant, at a time that is written like the file's own, or with a unit. */
struct import_mark {
	const char *name, *time;
};

/* Whatever is zero has its default. */
struct import_options {
	struct log_options log;
	struct import_mark *marks;
	size_t mark_count;
	/* A longer step between two rows is a gap. */
	int64_t max_step_ns;
	/* The trace keeps a sample this often. */
	int64_t period_ns;
	/* When the first row was measured, since 1970. */
	int64_t start_ns;
	/* No rail's energy is part of another's. */
	bool separate;
};
