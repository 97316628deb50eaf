// SPDX-License-Identifier: Apache-2.0
/* Merges traces into one, on the first trace's clock, keeping their streams separate. */
#pragma once

#include "agent/analysis/merge/alignment.h"
#include "proto/write/sink.h"

/* The sink must accept file blocks of any size. Logs any error except the sink's. */
int merge_traces(const struct merge_input *inputs, size_t count, struct sink *sink);
