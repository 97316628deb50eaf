// SPDX-License-Identifier: Apache-2.0
/* Warnings about the parts of a trace that are missing or unusable. */
#pragma once

#include "base/warnings.h"
#include "proto/read/index.h"

void losses_add_warnings(const struct trace_index *index, struct warnings *warnings);
/* Logs the warnings of losses_add_warnings(). */
void losses_log_warnings(const struct trace_index *index);
/* Returns true if the stream stops before its tracing session does, which gets a warning too. */
bool losses_stream_ended_early(const struct trace_index *index, const struct stream_note *stream);
/*
 * Logs the losses and returns the index. If it has no rails, logs why, frees it and returns NULL.
 */
struct trace_index *trace_require_rails(struct trace_index *index);
