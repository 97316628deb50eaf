// SPDX-License-Identifier: Apache-2.0
/*
 * Writes numbers exactly as printf() does, several times faster. Each function returns the end of
 * its text, adds no NUL, and may overwrite DECIMAL_MAX_BYTES in all.
 */
#pragma once

#include <stdint.h>

#define DECIMAL_MAX_BYTES 32

/* As "%u". */
char *decimal_write(char *at, uint64_t value);
/* As "%06u" and "%09u", for a value with no more digits. */
char *decimal_write_six(char *at, uint32_t value);
char *decimal_write_nine(char *at, uint32_t value);
/* As "%.*g", for 1 to 9 digits. */
char *decimal_write_real(char *at, double value, int digits);
