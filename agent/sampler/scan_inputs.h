// SPDX-License-Identifier: Apache-2.0
/* Finds the edges of a meter's logic inputs, and limits their rate. */
#pragma once

#include "agent/sampler/capture.h"
#include "agent/sampler/meter_events.h"

/* Each input may begin this many regions at once, and then this many each second. */
#define MAX_REGION_BURST 1000
#define MAX_REGIONS_PER_S 200
/* The most that wait for the main loop. */
#define MAX_INPUT_EDGES 8192

/* A zeroed one has seen no scan. */
struct scan_inputs {
	int64_t last_ns;
	uint8_t levels;
	/* The inputs that have passed the limit, and those for which a warning has said so. */
	uint8_t too_fast, warned;
	struct logic_input {
		/* When its open region began, or 0. */
		int64_t begin_ns;
		/* Each region moves this ahead. If it is too far ahead, the input is too fast. */
		int64_t rate_limit_ns;
	} all[MAX_LOGIC_INPUTS];
};

/* Adds the edges in the capture's ready scans to `events`, which has room for MAX_INPUT_EDGES. */
void scan_inputs_find_edges(struct scan_inputs *inputs, const struct capture *capture,
			    struct meter_events *events);
