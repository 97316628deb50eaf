// SPDX-License-Identifier: Apache-2.0
/* Checks a trace against the rules of docs/reference/trace-format.md. */
#pragma once

#include <stdio.h>

#include "proto/read/index.h"

/*
 * Prints each broken rule. Returns 1 if there is any, 0 if not, or a negative errno, logged.
 * Streams from other programs need not follow railtrace's own conventions, unless `strict`.
 */
int verify_trace(struct trace_index *index, bool strict, FILE *out);
