// SPDX-License-Identifier: Apache-2.0
/* The steps of making a report that have files of their own. */
#pragma once

#include "agent/analysis/report.h"

/* Lists the regions that touch the report's span. Gives their spans, for the caller to free. */
struct span *report_list_regions(struct report *report);
/* Takes each region's energy from the gauger, and adds up names and sets. */
void report_conclude_regions(struct report *report, const struct gauger *gauger);
void report_find_warnings(struct report *report);
