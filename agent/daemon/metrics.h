// SPDX-License-Identifier: Apache-2.0
/* Writes each rail's counters to a file, for node_exporter's textfile collector. */
#pragma once

#include "agent/record/recorder.h"

struct metrics;

/* NULL if the configuration names no file. `rate_hz` is from a flag, or 0. */
struct metrics *metrics_new(struct loop *loop, struct recorder *recorder,
			    const struct context *context, double rate_hz);
/* Removes the file that it wrote, so that nobody serves stale figures, unless a successor has it.
 */
void metrics_free(struct metrics *metrics, struct metrics *successor);
/* Why the last write failed, or NULL. Takes NULL. */
const char *metrics_error(const struct metrics *metrics);
