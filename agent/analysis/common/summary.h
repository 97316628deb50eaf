// SPDX-License-Identifier: Apache-2.0
/* Each rail's joules and watts, as a tree with a total. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "agent/energy/figures.h"
#include "agent/energy/total.h"
#include "base/warnings.h"

struct summary_rail {
	/* The caller's. */
	const char *name;
	/* Another rail of the same summary, or NULL. */
	const struct summary_rail *parent;
	/* The rail that has its reverse flow, or NULL. */
	const struct summary_rail *reverse_rail;
	/* Two streams of one machine may well measure the same thing. */
	uint32_t machine;
	size_t stream;
	bool reverse, simulated;
	struct total_facts facts;
	struct figures figures;
	/* How far its samples' times may be from the truth. */
	bool has_timing;
	int64_t timing_ns;
	/* The total adds it, or would if there were one. Set by summary_decide_total(). */
	bool in_total;
};

struct summary {
	struct summary_rail *rails;
	size_t count;
	struct total total;
};

/* Flags for the optional columns of summary_print(). */
enum {
	SUMMARY_PLAIN = 0,
	SUMMARY_WITH_SHARE = 1,
	SUMMARY_WITH_TIME_ERROR = 2,
};

void summary_done(struct summary *summary);
/* Call it once, when the figures are final and the total has been told of unrecorded rails. */
void summary_decide_total(struct summary *summary);

/* From 0 to 1, or NAN. */
double summary_share(const struct summary_rail *rail, const struct total *total);
/* What the total holds and leaves out. docs/reference/totals.md lists the keys.
 * The caller owns it. */
json_t *summary_total_json(const struct summary *summary);
/* Its energy less that of its reverse flow, or NAN if it has none. */
double summary_net_j(const struct summary_rail *rail);
bool summary_is_simulated(const struct summary *summary);

void summary_print(const struct summary *summary, unsigned columns, FILE *out);
/* Adds the warnings about the total and the rails. */
void summary_warn(const struct summary *summary, struct warnings *warnings);
/* Prints which rails the total includes, and then those warnings. */
void summary_print_notes(const struct summary *summary, FILE *out);
