// SPDX-License-Identifier: Apache-2.0
/* The options of `railtrace import`. */
#pragma once

#include "hal/logs/log_options.h"
#include "proto/metadata.h"

/* An instant mark. Its time is written like the file's own times, or with a unit. */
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
	/* The trace keeps one sample per period, or all of them if this is 0. */
	int64_t period_ns;
	/* The wall-clock time of the first row, in nanoseconds since 1970. */
	int64_t start_ns;
	/* The rails do not overlap, so their energies may be added up. */
	bool separate;
	/* Labels only: this machine did not make the measurement. */
	const struct metadata *metadata;
};
