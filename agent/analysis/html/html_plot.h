// SPDX-License-Identifier: Apache-2.0
/* Each rail's power, downsampled to fit in a page while keeping every peak and gap. */
#pragma once

#include "agent/analysis/report/report.h"

struct plots;

/* The report must outlive the result. On failure, logs the error and returns NULL. */
struct plots *plots_new(const struct report *report);
void plots_free(struct plots *plots);

/*
 * Returns the plot of report->rails[position], as consecutive pieces from the report's
 * start. A piece is one of these, in nanoseconds and watts:
 *
 *   length                     not recorded
 *   [length]                   a gap
 *   [length, power]
 *   [length, min, mean, max]   several intervals
 *   [length, min, mean, max, 1]  the same, with too many gaps to draw each one
 */
json_t *plot_json(const struct plots *plots, size_t position);
