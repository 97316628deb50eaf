// SPDX-License-Identifier: Apache-2.0
/* Makes one trace of several, in which their streams and packet sequences stay apart. */
#pragma once

#include "agent/analysis/index.h"
#include "proto/sink.h"

/* The sink must take file blocks of any size. Logs any error but the sink's. */
int merge_traces(struct trace_index *const *inputs, size_t count, struct sink *sink);
