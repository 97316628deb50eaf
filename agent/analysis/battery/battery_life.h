// SPDX-License-Identifier: Apache-2.0
/* How long a battery would last under the load in a trace, and what drains it. */
#pragma once

#include "agent/analysis/battery/burst_kinds.h"
#include "agent/analysis/battery/capacity.h"
#include "base/text.h"

/* A figure that is unknown is NAN. */
struct battery_life {
	struct capacity capacity;
	/* The rail's name, or "total". The report owns it. */
	const char *rail;
	struct burst_kinds kinds;
	/* The count of all kinds' bursts, and their mean energy. */
	int64_t burst_count;
	double burst_j;
	/* The mean power from whole cycles, and the plain mean over `measured_s`. */
	double mean_w, recorded_mean_w, measured_s;
	/* The whole cycles of the slowest regular kind. */
	double cycles;
	double life_s;
	struct warnings assumptions, warnings;
};

/*
 * With `rails_chosen`, the user selected the report's rails, so they are added even if they have no
 * total. The report must outlive the result. On failure, logs the error and returns NULL.
 */
struct battery_life *battery_life_new(const struct report *report, struct capacity capacity,
				      bool rails_chosen);
void battery_life_free(struct battery_life *life);

/* docs/reference/battery-life.md lists the keys. The caller owns the result. */
json_t *battery_life_json(const struct battery_life *life);
/* Adds the key "battery" to a report's JSON, and the warnings to that report's. */
void battery_life_add_to_json(const struct battery_life *life, json_t *report);
void battery_life_print(const struct battery_life *life, FILE *out);

/* A long time, as in "2.4 years". It lasts until the end of the block. */
#define LIFE_TEXT(seconds) life_format((char[NUMBER_TEXT_SIZE]){}, seconds)
const char *life_format(char *buffer, double seconds);
