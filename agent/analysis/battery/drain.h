// SPDX-License-Identifier: Apache-2.0
/*
 * The power that a battery supplies over time: the sum of some rails, minus their reverse flow. It
 * leaves out the times when a rail's power is unknown, and those when the battery was charging.
 */
#pragma once

#include "agent/analysis/report/report_data.h"
#include "proto/read/spool.h"

/* A time of constant power. Steps come in order, with a hole wherever time is left out. */
struct drain_step {
	int64_t start_ns, end_ns;
	double watts;
};

typedef void drain_consumer(void *context, const struct drain_step *step);

struct drain {
	const struct report *report;
	/* The rail's name, or "total". */
	const char *name;
	/* A list of the rails for a message, and whether it is only assumed that they do not
	 * overlap. */
	char *rail_names;
	bool assumes_separate;
	struct drain_part *parts;
	size_t part_count;
	/* At least one rail is polled, so its power is interpolated between samples. */
	bool polled;
	/* The times of charging, as steps. */
	struct spool charging;
	int64_t charging_ns;
	/* The time of reverse flow that was too brief or too frequent to be left out. */
	int64_t netted_ns;
};

/*
 * Uses the report's total. With none, it uses the only top-level rail, or all of them if
 * `rails_chosen`. Logs any error. Call drain_done() in any case.
 */
int drain_init(struct drain *drain, const struct report *report, bool rails_chosen);
void drain_done(struct drain *drain);
/* Passes all steps in the report's span to `consume`. It may be called again. Logs any error. */
int drain_visit(struct drain *drain, drain_consumer *consume, void *context);
