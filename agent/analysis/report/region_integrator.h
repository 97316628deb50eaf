// SPDX-License-Identifier: Apache-2.0
/* The energy of spans of time, with the doubt that comes from where the samples happen to lie. */
#pragma once

#include "agent/analysis/common/walk.h"

enum doubt {
	/* The span holds no whole interval between two samples. */
	DOUBT_TOO_SHORT = 1,
	DOUBT_GAP = 2,
	/* The rail was not recorded for all of the span. */
	DOUBT_PARTIAL = 4,
	/* The power was polled, and a burst between two reads would be missed. */
	DOUBT_POLLED = 8,
	/* The span and the rail are from two machines, whose clocks a merge aligned. */
	DOUBT_ALIGNED = 16,
	/* The counter froze, or had not yet reported all of the span when its samples ended. */
	DOUBT_UNREPORTED = 32,
};

enum {
	DOUBT_KINDS = 6
};

struct estimate {
	/* `joules` is NAN if nothing is known, and `high_j` is INFINITY if energy may be missing.
	 */
	double joules, low_j, high_j;
	unsigned doubts;
	/* Of the first gap that it touches, or NULL. */
	const char *gap_cause;
};

struct span {
	int64_t start_ns, end_ns;
	/* An open edge lies wherever each rail's own samples start or end, and is no cause for
	 * doubt. */
	bool open_start, open_end;
};

struct region_integrator;

/* The spans must outlive it. */
struct region_integrator *region_integrator_new(const struct span *spans, size_t span_count,
						size_t rail_count);
void region_integrator_free(struct region_integrator *integrator);
/*
 * Gives a rail its `number`, which is any below the count. Its times may be off against the spans
 * by its own uncertainty, and by that of aligning two machines.
 */
void region_integrator_set_rail(struct region_integrator *integrator, size_t number,
				const struct trace_rail *rail, int64_t alignment_ns);
/* Show it all of a rail's intervals in order, and then its curve. */
void region_integrator_take(struct region_integrator *integrator, size_t number,
			    const struct interval *interval);
void region_integrator_end(struct region_integrator *integrator, size_t number,
			   const struct curve *curve);
struct estimate region_integrator_estimate(const struct region_integrator *integrator,
					   size_t span_number, size_t number);

/* For a span that the rail was not recorded in. */
struct estimate estimate_unknown(void);
/* Unknown if either is. */
void estimate_add(struct estimate *sum, const struct estimate *part);
/* For the doubt 1 << kind: its key in JSON, and words for people. */
const char *doubt_key(unsigned kind);
const char *doubt_words(unsigned kind);
/* The words, with a gap's cause. The caller frees it. */
char *estimate_doubt_text(const struct estimate *estimate, unsigned kind);
