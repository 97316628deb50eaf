// SPDX-License-Identifier: Apache-2.0
/* Finds each rail's highest and lowest power within regions, as far as its meter resolves them. */
#pragma once

#include "agent/analysis/report/report_data.h"

/* Each is NAN if no interval gave it. */
struct power_range {
	/* The highest power is between these two. */
	double peak_low_w, peak_high_w;
	double least_w;
};

/*
 * Returns the range of rail r in region i at [i * rail count + r], which the caller frees. The
 * report must have all of the trace's rails. On failure, logs the error and returns NULL.
 */
struct power_range *power_ranges_of_regions(const struct report *report,
					    const struct report_region *const *regions,
					    size_t count);
