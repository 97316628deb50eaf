// SPDX-License-Identifier: Apache-2.0
/* Makes a result of a trace. */
#pragma once

#include "agent/analysis/result/result.h"
#include "proto/read/index.h"

/*
 * If `regions` is NULL, the result has indicators, for a comparison. Otherwise it has peaks, and
 * the figures of the regions with those names, whose list ends with NULL. The trace's path must
 * outlive the result. On failure, logs the error and returns NULL.
 */
struct result *result_from_trace(struct trace_index *index, const char *const *regions);
