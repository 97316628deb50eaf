// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "proto/read/index.h"

/* As trace_index_open(), but it warns of what is left out, and a trace with no rails is an error.
 */
struct trace_index *trace_open_with_rails(const char *path);
