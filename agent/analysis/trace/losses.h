// SPDX-License-Identifier: Apache-2.0
/* Words for what of a trace could not be used. */
#pragma once

#include "agent/analysis/trace/index.h"

/* Hands over a sentence on each part of the file that is left out. `take` frees it. */
void losses_explain(const struct trace_index *index, void (*take)(void *context, char *sentence),
		    void *context);
void losses_log(const struct trace_index *index);
