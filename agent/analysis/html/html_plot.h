// SPDX-License-Identifier: Apache-2.0
/* The data from which the page plots a rail, and computes its figures for any stretch of time. */
#pragma once

#include "agent/analysis/report/report.h"

struct plots;

/*
 * Reads the report's first `rail_count` rails. The report must outlive the result. On failure, logs
 * the error and returns NULL.
 */
struct plots *plots_new(const struct report *report, size_t rail_count);
void plots_free(struct plots *plots);

/*
 * Returns an array with an object for each rail, thinned to fit in `max_bytes`. It has the keys of
 * pieces_json(), and these. Times count from the trace's first sample.
 *
 *   start_ns            the start of the first piece
 *   first_ns, last_ns   the rail's first and last sample
 *   zero_from_ns        for a reverse rail, the start of the time at 0 W before its first sample
 *   first_reported_ns   the time up to which its energy is complete before the first piece
 *   reported_ns         the same at its last sample
 *   margin_ns           the error of its times
 *   changed_once        as in struct figures
 *   polled, may_lag, update_ns, highest_w, step_j, rounded_share, max_estimated_share
 *                       what region_integrator.c needs for the bounds
 */
json_t *plots_json(struct plots *plots, size_t max_bytes);
