// SPDX-License-Identifier: Apache-2.0
/* Computes the energy of a report's regions, while the trace's intervals are read. */
#pragma once

#include "agent/analysis/report/report_data.h"

/*
 * Gives the integrator the regions that overlap the report's span, and starts it. Logs any error.
 */
int report_start_regions(const struct report *report, struct region_integrator *integrator);
/* After the integrator has had all intervals, fills report->regions. Logs any error. */
int report_finish_regions(struct report *report, struct region_integrator *integrator);

/*
 * Reads the trace again to set each region's `energy`, which the caller frees. The report must have
 * all of the trace's rails. Logs any error.
 */
int report_measure_more_regions(const struct report *report, struct report_regions regions);
/* Whether marks, or parts of the trace that could have held some, were lost. */
bool report_may_lack_marks(const struct report *report);
