// SPDX-License-Identifier: Apache-2.0
/* A trace's samples as they were recorded, read again. */
#pragma once

#include "proto/read/index.h"
#include "proto/read/sorter.h"

/*
 * Each rail's come in time order, but not those of different rails. A sample's `rail` is its place
 * in index->rails.all. Logs any error.
 */
int trace_replay(struct trace_index *index, sample_consumer *consume, void *context);
