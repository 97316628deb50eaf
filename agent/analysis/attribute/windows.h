// SPDX-License-Identifier: Apache-2.0
/*
 * Joins a rail's intervals into windows, which are long enough that the meter's delay and step do
 * not hide who ran in them. A rail's windows follow each other with no hole.
 */
#pragma once

#include "agent/analysis/common/walk.h"
#include "proto/read/spool.h"

enum window_kind {
	WINDOW_MEASURED,
	/* Its energy is only an estimate, as when --from cuts an interval. */
	WINDOW_PARTIAL,
	/* A slow counter had not reported its energy when the samples ended. */
	WINDOW_UNREPORTED,
	/* A gap whose energy is unknown. */
	WINDOW_GAP,
	/* The task that suspended the machine seems to run in it. */
	WINDOW_SUSPEND,
};

struct window {
	int64_t start_ns, end_ns;
	/* The energy may be that of a time which starts or ends this much earlier or later. */
	int64_t start_margin_ns, end_margin_ns;
	/* Before the counter's step is allowed for. */
	double joules, low_j, high_j;
	enum window_kind kind;
};

struct window_builder {
	/* Set these four, and zero the rest. `timing_ns` adds to the meter's own uncertainty. */
	const struct trace_rail *rail;
	int64_t from_ns, to_ns, timing_ns;
	/* How long a polled meter repeats each value, or 0. Each counts as a mean over that. */
	int64_t held_ns;
	/* The finished windows. */
	struct spool spool;
	bool has_started;
	struct window open;
};

void window_builder_add(struct window_builder *builder, const struct interval *interval);
/* Adds the last windows, and rewinds the spool. */
void window_builder_finish(struct window_builder *builder);

static inline double window_seconds(const struct window *window)
{
	return (double)(window->end_ns - window->start_ns) / 1e9;
}

/* Returns by how much the window's true length may differ. */
static inline double window_margin_s(const struct window *window)
{
	return (double)(window->start_margin_ns + window->end_margin_ns) / 1e9;
}
