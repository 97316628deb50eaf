// SPDX-License-Identifier: Apache-2.0
/* A table of each rail's joules and watts, with children under their parents, and a total. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "agent/energy/figures.h"
#include "agent/energy/total.h"
#include "base/warnings.h"

struct summary_rail {
	/* Owned by the caller. */
	const char *name;
	/* Another rail of the same summary, or NULL. */
	const struct summary_rail *parent;
	/* The rail that counts energy flowing the other way (battery charging), or NULL. */
	const struct summary_rail *reverse_rail;
	/*
	 * The machine and the stream that recorded the rail. The total uses them to avoid counting
	 * the same hardware twice.
	 */
	uint32_t machine;
	size_t stream;
	bool reverse, simulated;
	struct total_facts facts;
	struct figures figures;
	/* The largest possible error of the rail's timestamps, if the trace states one. */
	bool has_time_error;
	int64_t time_error_ns;
	/* True if summary_choose_total() chose to add this rail, even if no total results. */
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
/* Chooses the rails of the total. Call it once, after all figures and total_omit() calls. */
void summary_choose_total(struct summary *summary);

/* Returns the rail's fraction of the total energy, from 0 to 1, or NAN. */
double summary_fraction_of_total(const struct summary_rail *rail, const struct total *total);
/* Returns new JSON that lists the rails in and outside the total (docs/reference/totals.md). */
json_t *summary_total_json(const struct summary *summary);
/* Returns forward minus reverse energy, or NAN if the rail has no reverse rail. */
double summary_net_j(const struct summary_rail *rail);
bool summary_is_simulated(const struct summary *summary);

void summary_print(const struct summary *summary, unsigned columns, FILE *out);
/* Adds the warnings about the total and the rails. */
void summary_add_warnings(const struct summary *summary, struct warnings *warnings);
/* Prints which rails the total includes, and then the warnings of summary_add_warnings(). */
void summary_print_notes(const struct summary *summary, FILE *out);
