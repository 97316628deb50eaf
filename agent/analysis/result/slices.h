// SPDX-License-Identifier: Apache-2.0
/* Divides a measurement into slices of time. How a rate varies among them gives its noise. */
#pragma once

#include "agent/analysis/report/region_integrator.h"
#include "agent/analysis/stat/statistics.h"

#define MAX_SLICES 20

/* Each slice is one span, or several in a row if there are more spans than MAX_SLICES. */
struct slices {
	/* In time order, and not overlapping. */
	struct span *spans;
	size_t span_count, count;
};

/* Returns `count` spans of equal length. The caller frees `spans`. */
struct slices slices_of_equal_length(int64_t start_ns, int64_t end_ns, size_t count);

static inline size_t slice_of_span(const struct slices *slices, size_t span)
{
	return span * slices->count / slices->span_count;
}

/* Adds to each slice's element of `seconds` how much of that time lies in the slice. */
void slices_add_time(const struct slices *slices, double *seconds, int64_t start_ns,
		     int64_t end_ns);
/* Adds 1 to the element of the slice that holds that time, if there is one. */
void slices_add_event(const struct slices *slices, double *counts, int64_t time_ns);

/* Like values_mean(), but with a least deviation, so that a few equal values are not exact. */
struct mean mean_with_least_noise(const double *values, size_t count);
/* Returns the sum of the amounts over the sum of the seconds. Skips a slice with no time. */
struct mean rate_over_slices(const double *amounts, const double *seconds, size_t count);
