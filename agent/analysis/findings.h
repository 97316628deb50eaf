// SPDX-License-Identifier: Apache-2.0
/* What the results of `report`, `stat` and `compare` are built from. */
#pragma once

#include <jansson.h>

#include "agent/analysis/table.h"

/* Zeroed, there are none. */
struct sentences {
	char **all;
	size_t count;
};

void sentences_add(struct sentences *sentences, const char *format, ...) PRINTF(2, 3);
void sentences_done(struct sentences *sentences);
json_t *sentences_json(const struct sentences *sentences);

/* null for NAN. */
json_t *json_amount(double amount);
json_t *json_interval(double low, double high);

/* Prints it as a line, with control characters shown and never obeyed. */
void print_line(FILE *out, const char *format, ...) PRINTF(2, 3);
