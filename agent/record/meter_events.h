// SPDX-License-Identifier: Apache-2.0
/* What a meter's session reports to the main loop, beside its points. */
#pragma once

#include "agent/sampler/capture_info.h"

enum {
	MAX_PENDING_SYNCS = 8
};

struct active_meter;
struct rails;
struct stream;

struct meter_warnings {
	char **texts;
	size_t count;
};

struct meter_events {
	struct meter_warnings warnings;
	/* Settings that a killed run had left were restored. */
	bool restored;
	/* The update period that the settings really give, or 0 if it was not read. */
	int64_t update_ns;
	struct capture_info capture_info;
	struct {
		struct sync_point point;
		bool step;
	} syncs[MAX_PENDING_SYNCS];
	size_t sync_count;
	/* Scans that were counted, but did not fit the ring. */
	uint64_t dropped_scans;
};

void meter_warnings_done(struct meter_warnings *warnings);

/* Updates the active meter's rails, and logs the warnings. Call it first. */
void meter_events_log(const struct meter_events *events, struct active_meter *active_meter,
		      const struct rails *rails);
void meter_events_write(const struct meter_events *events, const struct active_meter *active_meter,
			struct stream *stream);
