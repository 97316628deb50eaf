// SPDX-License-Identifier: Apache-2.0
/* Converts an instrument's or a tool's log to a trace. See docs/reference/import.md. */
#pragma once

#include <stdio.h>

#include "agent/analysis/import/import_options.h"
#include "proto/write/sink.h"

/* `name` is the file's name, for messages. Logs a summary, and any error except the sink's. */
int import_log(FILE *in, const char *name, const struct import_options *options, struct sink *sink);
