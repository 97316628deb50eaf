// SPDX-License-Identifier: Apache-2.0
/* A check as text, as JSON and as JUnit XML. docs/reference/check.md describes them. */
#pragma once

#include "agent/analysis/check/check.h"

/* Prints nothing if the check has an error. */
void check_print(const struct check *check, FILE *out);
/* The caller owns the result. */
json_t *check_json(const struct check *check);
void check_print_junit(const struct check *check, FILE *out);
