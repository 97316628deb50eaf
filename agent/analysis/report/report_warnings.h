// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "agent/analysis/report/report_data.h"

/* Fills report->warnings. All other fields of the report must be final. */
void report_find_warnings(struct report *report);
bool rail_covers_only_part_of_report(const struct report *report, const struct report_rail *entry);
