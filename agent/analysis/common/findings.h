// SPDX-License-Identifier: Apache-2.0
/* What the results of `report`, `stat` and `compare` are built from. */
#pragma once

#include <jansson.h>

#include "agent/analysis/common/table.h"
#include "base/warnings.h"

json_t *warnings_json(const struct warnings *warnings);

/* null for NAN. */
json_t *json_amount(double amount);
json_t *json_interval(double low, double high);

/* Prints it as a line, with control characters shown and never obeyed. */
void print_line(FILE *out, const char *format, ...) PRINTF(2, 3);
