// SPDX-License-Identifier: Apache-2.0
/* The times when a machine was suspended, with each rail's energy in them where that is known. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "agent/output/summary.h"
#include "proto/read/index.h"

enum suspend_source {
	SOURCE_NONE,
	/* A counter that kept counting. */
	SOURCE_COUNTER,
	/* A battery's fuel gauge. */
	SOURCE_GAUGE,
	/* A meter that kept being read, as that of a rig is. */
	SOURCE_METER,
};

struct suspend_energy {
	enum suspend_source source;
	/* NAN, 0 and INFINITY with SOURCE_NONE. */
	double joules, low_j, high_j;
};

struct suspend {
	uint32_t machine;
	uint64_t clock;
	/* From the last sign of life before the suspend to the first after it. */
	int64_t start_ns, end_ns;
	/* The trace's `suspend` event, or NULL if only gaps show the suspend. */
	const struct suspend_note *note;
	/* The part of that time which the kernel counted as asleep, or 0 if unknown. */
	int64_t asleep_ns;
	/* One for each rail of the summary. */
	struct suspend_energy *energy;
	/* NAN if there is no total, or if the energy of one of its rails is unknown. */
	double total_j;
};

/* A zeroed struct is empty. */
struct suspends {
	/* In order of their start. */
	struct suspend *all;
	size_t count;
};

/* What the suspends are wanted for. rails[i] and summary->rails[i] are the same rail. */
struct suspend_query {
	struct trace_index *index;
	const struct trace_rail *const *rails;
	const struct summary *summary;
	int64_t from_ns, to_ns;
};

/* Reads the trace again if it has a suspend. Logs any error. */
int suspends_find(struct suspends *suspends, const struct suspend_query *query);
void suspends_done(struct suspends *suspends);

/* Returns what a rail's fuel gauge says of the only suspend between two times, or NAN. */
double suspends_gauge_j(const struct suspends *suspends, size_t rail, int64_t from_ns,
			int64_t to_ns);

/* The caller owns the result. */
json_t *suspends_json(const struct suspends *suspends, const struct summary *summary);
/* Prints times as counted from `origin_ns`. */
void suspends_print(const struct suspends *suspends, const struct summary *summary,
		    int64_t origin_ns, FILE *out);
