// SPDX-License-Identifier: Apache-2.0
/* Helpers for the commands that read one trace. */
#pragma once

#include "proto/read/index.h"

/* Returns the command's only argument. Exits with a usage error unless there is exactly one. */
const char *get_trace_path_argument(char **arguments, size_t count);
/* Like trace_index_open(), but warns about lost data, and fails if the trace has no rails. */
struct trace_index *trace_open_with_rails(const char *path);
