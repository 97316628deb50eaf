// SPDX-License-Identifier: Apache-2.0
/* The figures behind the page's tables. The caller owns each result. */
#pragma once

#include "agent/analysis/report/report.h"

/*
 * As report_json() with no regions, sets or names, and with the file's name. A time
 * since boot may be too large for JavaScript, so the span and the marks count from the first
 * sample.
 */
json_t *html_report_json(const struct report *report);

/*
 * The regions, sets and names, far more tightly than report_json() has them. `rails` lists the
 * places of the rails whose energy is given, with null for the total. Each row is
 * [name, set, start_ns, duration_ns, count, flags, energy...], and each energy is
 * [joules, low, high, doubts]. `flags` and `doubts` name the bits.
 */
json_t *html_regions_json(const struct report *report);
