// SPDX-License-Identifier: Apache-2.0
/* The data for the page's tables. The caller owns each result. */
#pragma once

#include "agent/analysis/report/report.h"

/*
 * Like report_json(), but with the file's name and without regions, sets and names. A time since
 * boot may be too large for JavaScript, so the span and the marks count from the first sample.
 */
json_t *html_report_json(const struct report *report);

/*
 * The regions, sets and names, in a more compact form than report_json() uses. `rails` lists the
 * indexes of the rails that are included, with null for the total. Each row is [name, set,
 * start_ns, duration_ns, count, flags, energy...], and each energy is [joules, low, high, quality
 * flags]. The arrays `flags` and `quality_flags` have a label for each bit.
 */
json_t *html_regions_json(const struct report *report);
