// SPDX-License-Identifier: Apache-2.0
/* Reads a result from a file, which may be a trace or the JSON of `stat`. */
#pragma once

#include "agent/analysis/result/result.h"

/*
 * "-" is standard input. `regions` is for result_from_trace(). The path must outlive the result.
 * Logs why if it returns NULL.
 */
struct result *result_read(const char *path, const char *const *regions);
