// SPDX-License-Identifier: Apache-2.0
/* Prints a trace's packets as text in file order, without checking or indexing them. */
#pragma once

#include <stdio.h>

/* Logs any error except a write error, for which the caller checks `out`. */
int dump_trace(const char *path, FILE *out);
