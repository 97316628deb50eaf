// SPDX-License-Identifier: Apache-2.0
/* The energy of spans of time, with the doubt that comes from where the samples happen to lie. */
#pragma once

#include "agent/analysis/trace/walk.h"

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
};

enum {
	DOUBT_KINDS = 5
};

struct estimate {
	double joules, low_j, high_j;
	unsigned doubts;
};

struct span {
	int64_t start_ns, end_ns;
	/* An open edge lies wherever each rail's own samples start or end, and is no cause for
	 * doubt. */
	bool open_start, open_end;
};

struct gauger;

/* The spans must outlive it. */
struct gauger *gauger_new(const struct span *spans, size_t span_count, size_t rail_count);
void gauger_free(struct gauger *gauger);
/*
 * Against the spans, that rail's times may be off by its own uncertainty, and by that of aligning
 * two machines. Call it before gauger_take().
 */
void gauger_set_margin(struct gauger *gauger, size_t number, int64_t own_ns, int64_t alignment_ns);
/* Show it all of a rail's intervals in order. Its `number` is any below the count. */
void gauger_take(struct gauger *gauger, size_t number, const struct interval *interval);
struct estimate gauger_estimate(const struct gauger *gauger, size_t span_number, size_t number);

void estimate_add(struct estimate *sum, const struct estimate *part);
/* For the doubt 1 << kind: its key in JSON, and words for people. */
const char *doubt_key(unsigned kind);
const char *doubt_words(unsigned kind);
