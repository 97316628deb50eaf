// SPDX-License-Identifier: Apache-2.0
/* Warnings about the parts of a trace that are missing or unusable. */
#pragma once

#include "base/warnings.h"
#include "proto/read/index.h"

void losses_explain(const struct trace_index *index, struct warnings *warnings);
/* Logs the warnings of losses_explain(). */
void losses_log(const struct trace_index *index);
/* Returns true if one of those warnings says why the stream has no closing event. */
bool losses_explain_early_end(const struct trace_index *index, const struct stream_note *stream);
