// SPDX-License-Identifier: Apache-2.0
/* Works out what the streams and listeners together ask of the samplers. */
#pragma once

#include "agent/record/context.h"
#include "agent/record/meters.h"
#include "agent/record/stream.h"

/*
 * Receives samples without writing a trace. Callbacks are optional and must not call the recorder.
 */
struct listener {
	/* Returns the wanted sampling period, or 0 if the listener does not need this rail. */
	int64_t (*period_of)(struct listener *listener, const struct rail *rail);
	/*
	 * Receives the points of all rails, which may come faster than the wanted period. Those of
	 * its own rails come within 0.25 s.
	 */
	void (*take)(struct listener *listener, const struct point *points, size_t count);
	void (*presence_changed)(struct listener *listener, const struct rail *rail);
	LIST_ENTRY(listener) link;
};

LIST_HEAD(listeners, listener);

struct consumers {
	struct stream *const *streams;
	size_t stream_count;
	const struct listeners *listeners;
};

/*
 * Passes the wanted rates to the samplers, and notes in each rail's status whether it is sampled.
 * `sample_now_for` is a stream that starts or ends, or NULL. Returns how often to drain the rings.
 */
int64_t requests_update(struct meters *meters, const struct context *context,
			const struct consumers *consumers, const struct stream *sample_now_for);
