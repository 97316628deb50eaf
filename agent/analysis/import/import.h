// SPDX-License-Identifier: Apache-2.0
/* Turns a bench instrument's CSV into a stream. See docs/reference/import.md. */
#pragma once

#include <stdio.h>

#include "agent/analysis/import/import_options.h"
#include "proto/write/sink.h"

/* `name` is for messages. Logs any error but the sink's, and what it took the file to mean. */
int import_csv(FILE *in, const char *name, const struct import_options *options, struct sink *sink);
