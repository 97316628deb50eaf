// SPDX-License-Identifier: Apache-2.0
/* Words for what of a trace is missing or could not be used. */
#pragma once

#include "proto/read/index.h"

/* Hands over a sentence on each part of the file that is left out or missing. `take` frees it. */
void losses_explain(const struct trace_index *index, void (*take)(void *context, char *sentence),
		    void *context);
void losses_log(const struct trace_index *index);
/* Whether one of those sentences says why the stream has no closing event. */
bool losses_tell_of_end(const struct trace_index *index, const struct stream_note *stream);
