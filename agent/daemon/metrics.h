// SPDX-License-Identifier: Apache-2.0
/* Writes each rail's counters to a file, for node_exporter's textfile collector. */
#pragma once

#include "agent/record/recorder.h"

struct metrics;

/* Returns NULL if no file is configured. `rate_hz` is from the command line, or 0. */
struct metrics *metrics_new(struct loop *loop, struct recorder *recorder,
			    const struct context *context, double rate_hz);
/* Also removes the file, so that stale values are not served, unless `successor` has its path. */
void metrics_free(struct metrics *metrics, struct metrics *successor);
/* Returns why the last write failed, or NULL. `metrics` may be NULL. */
const char *metrics_error(const struct metrics *metrics);
