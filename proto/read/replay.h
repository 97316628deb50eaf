// SPDX-License-Identifier: Apache-2.0
/* Reads the samples of an indexed trace. */
#pragma once

#include "proto/read/index.h"
#include "proto/read/sorter.h"

/*
 * Calls `consume` for each sample. Each rail's samples come in time order, but different rails may
 * interleave in any way. A sample's `rail` is an index into index->rails.all. Logs any error.
 */
int trace_replay(struct trace_index *index, sample_consumer *consume, void *context);
