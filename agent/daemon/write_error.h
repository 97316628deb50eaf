// SPDX-License-Identifier: Apache-2.0
/* Why an output of the daemon fails now. It is a text for the status, or NULL while all is well. */
#pragma once

#include "base/alloc.h"

/* Logs it too, unless it is the same as before. */
void write_error_set(char **error, const char *format, ...) PRINTF(2, 3);
void write_error_clear(char **error);
