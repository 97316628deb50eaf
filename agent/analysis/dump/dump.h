// SPDX-License-Identifier: Apache-2.0
/* A trace's packets as text, as they lie. It judges nothing, and needs no index. */
#pragma once

#include <stdio.h>

/* Logs any error but one in writing, which stays in `out`. */
int dump_trace(const char *path, FILE *out);
