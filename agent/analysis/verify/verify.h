// SPDX-License-Identifier: Apache-2.0
/* Checks a trace against the rules of docs/reference/trace-format.md. */
#pragma once

#include <stdio.h>

#include "proto/read/index.h"

/*
 * Prints each broken rule, and gives 1 if there is any, else 0 or a logged error. Others' streams
 * need not follow railtrace's own conventions, unless `strict`.
 */
int verify_trace(struct trace_index *index, bool strict, FILE *out);
