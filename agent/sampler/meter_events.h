// SPDX-License-Identifier: Apache-2.0
/* What a meter's session reports to the main loop, beside its points. */
#pragma once

#include "agent/clock/clock_notes.h"
#include "base/warnings.h"

#define MAX_PENDING_SYNCS 8

struct capture_info {
	/* 0 if unknown. */
	int64_t period_ns;
	/* Its uuid is 0 if the stamps are on our own clock. Its name is the device's, and not set
	 * here. */
	struct foreign_clock clock;
	struct clock_way way;
};

struct meter_events {
	struct warnings warnings;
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
