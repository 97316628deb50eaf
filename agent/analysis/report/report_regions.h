// SPDX-License-Identifier: Apache-2.0
/* Computes the energy of a report's regions, while the trace's intervals are read. */
#pragma once

#include "agent/analysis/report/report_data.h"

/* One region integrator for each clock that timestamped a region. */
struct region_integrators;

/* Fills report->regions with the regions that overlap the report's span. */
struct region_integrators *report_start_regions(struct report *report);
void region_integrators_add_interval(struct region_integrators *integrators, size_t rail,
				     const struct interval *interval);
void region_integrators_end_rail(struct region_integrators *integrators, size_t rail,
				 const struct curve *curve);
/* Stores each region's energy, and sums the regions by name and by set. */
void report_finish_regions(struct report *report, const struct region_integrators *integrators);
void region_integrators_free(struct region_integrators *integrators);

/*
 * Reads the trace again to set each region's `energy`, which the caller frees. The report must have
 * all of the trace's rails. Logs any error.
 */
int report_measure_more_regions(const struct report *report, struct report_regions regions);
/* Whether marks, or parts of the trace that could have held some, were lost. */
bool report_may_lack_marks(const struct report *report);
