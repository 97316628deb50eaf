// SPDX-License-Identifier: Apache-2.0
/*
 * Computes each rail's energy in spans of time, with lower and upper bounds. The HTML page applies
 * the same rules to thinned data in html_stretch.js, so change both together.
 */
#pragma once

#include <float.h>

#include "agent/analysis/common/walk.h"

/*
 * The largest fraction of a span whose energy is estimated when the counter has not yet reported
 * it. Beyond that, the span's energy has no upper bound.
 */
#define MAX_ESTIMATED_FRACTION 0.01
/* The relative rounding error allowed for a sum of doubles. */
#define SUM_PRECISION (8 * DBL_EPSILON)

/* The reasons why an estimate may be inexact. JSON lists them under the key "doubts". */
enum quality_flag {
	/* The span contains no whole interval between two samples. */
	QUALITY_TOO_SHORT = 1,
	QUALITY_GAP = 2,
	/* The rail was not recorded for all of the span. */
	QUALITY_PARTIAL = 4,
	/* The power was polled, and a burst between two reads would be missed. */
	QUALITY_POLLED = 8,
	/* The span and the rail come from two machines, whose clocks `merge` aligned. */
	QUALITY_ALIGNED = 16,
	/* The counter froze, or the recording ended before it had reported the whole span. */
	QUALITY_UNREPORTED = 32,
};

#define QUALITY_FLAG_COUNT 6

/* Element i names the flag 1 << i. */
extern const struct quality_flag_name {
	const char *json, *label;
} quality_flag_names[QUALITY_FLAG_COUNT];

struct estimate {
	/* `joules` is NAN if unknown. `high_j` is INFINITY if energy may be missing. */
	double joules, low_j, high_j;
	unsigned quality_flags;
	/* The cause of the first gap that overlaps the span, or NULL. */
	const char *gap_cause;
};

struct span {
	int64_t start_ns, end_ns;
	/* An open edge means "at each rail's own first (or last) sample", and has no time error. */
	bool open_start, open_end;
	/* Numbers the clock that timed the span, from 0. Each has its own time error on a rail. */
	uint32_t clock;
};

struct region_integrator;

/*
 * Add the spans, set every rail for each of their clocks, and start. Memory does not grow with the
 * spans, which move to temporary files.
 */
struct region_integrator *region_integrator_new(size_t rail_count);
void region_integrator_free(struct region_integrator *integrator);
/* Spans are numbered from 0. Add them roughly in the order of their starts. */
void region_integrator_add_span(struct region_integrator *integrator, const struct span *span);
/*
 * Registers a rail under `number`, which must be below `rail_count`. `alignment_ns` is the
 * uncertainty from aligning the rail's machine with the spans' machine, and adds to the rail's own.
 * With `times_spans`, the spans' edges are samples of this rail, so its own does not matter.
 */
void region_integrator_set_rail(struct region_integrator *integrator, uint32_t clock, size_t number,
				const struct trace_rail *rail, int64_t alignment_ns,
				bool times_spans);
/* Logs any error. */
int region_integrator_start(struct region_integrator *integrator);
/* Pass all of a rail's intervals in time order, and then call region_integrator_end_rail(). */
void region_integrator_add_interval(struct region_integrator *integrator, size_t number,
				    const struct interval *interval);
void region_integrator_end_rail(struct region_integrator *integrator, size_t number,
				const struct curve *curve);
struct estimate region_integrator_estimate(const struct region_integrator *integrator,
					   const struct span *span, size_t span_number,
					   size_t number);
/* Call it after the last estimate. Returns 0, or logs and returns the error of a temporary file. */
int region_integrator_check(const struct region_integrator *integrator);

/* Returns the possible error from interpolating a polled rail's power across two intervals. */
double interpolation_error_uj(const struct interval *last, const struct interval *interval);
bool counter_may_have_frozen(const struct trace_rail *rail, const struct stated_resolution *stated,
			     const struct interval *interval);

/* Returns the estimate for a span in which the rail was not recorded. */
struct estimate estimate_unknown(void);
/* If either energy is unknown, so is the sum. */
void estimate_add(struct estimate *sum, const struct estimate *part);
