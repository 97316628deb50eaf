// SPDX-License-Identifier: Apache-2.0
/* Each rail's power, thinned out to what a page can hold with every peak and gap kept. */
#pragma once

#include "agent/analysis/report/report.h"

struct plots;

/* The report must outlive it. Logs why if it gives NULL. */
struct plots *plots_new(const struct report *report);
void plots_free(struct plots *plots);

/*
 * The plot of the report's rail at that place, as pieces that follow each other from the report's
 * start. A piece is one of these, in nanoseconds and watts:
 *
 *   length                     not recorded
 *   [length]                   a gap
 *   [length, power]
 *   [length, min, mean, max]   several intervals
 *   [length, min, mean, max, 1]  the same, with gaps among them that are too many to place
 */
json_t *plot_json(const struct plots *plots, size_t place);
