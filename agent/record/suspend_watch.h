// SPDX-License-Identifier: Apache-2.0
/* Notices that the machine was suspended, and writes the events that say so to the streams. */
#pragma once

#include "agent/record/context.h"
#include "agent/record/meters.h"
#include "agent/record/stream.h"
#include "agent/system/wake_reason.h"

/* A zeroed struct is ready for use. */
struct suspend_watch {
	/* The last check's time, and the time in suspend since boot. */
	int64_t checked_ns, asleep_ns;
	bool has_wakeup_counts;
	struct wakeup_sources wakeup_sources;
	/* Indexed by the rail's number. */
	struct gauge_watch *gauges;
	size_t gauge_count;
};

/* What is being recorded. */
struct suspend_watch_input {
	const struct context *context;
	const struct meters *meters;
	struct stream *const *streams;
	size_t stream_count;
	/* A time before any suspend since the last check, or 0. */
	int64_t awake_ns;
};

void suspend_watch_done(struct suspend_watch *watch);
/*
 * Call this after each batch of points. With `ending`, it does not wait for fuel gauges to settle.
 */
void suspend_watch_check(struct suspend_watch *watch, const struct suspend_watch_input *input,
			 bool ending);
