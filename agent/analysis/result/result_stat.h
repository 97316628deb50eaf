// SPDX-License-Identifier: Apache-2.0
/* Reads a file written by `stat --json`. */
#pragma once

#include "agent/analysis/result/result.h"

/* `name` must outlive the result. On failure, logs the error and returns NULL. */
struct result *result_from_stat_json(FILE *in, const char *name);
