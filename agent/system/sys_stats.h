// SPDX-License-Identifier: Apache-2.0
/*
 * Writes the counters that Perfetto has fields for in its own packets, so that its UI plots them.
 */
#pragma once

#include "agent/system/counter_reader.h"
#include "proto/write/writer.h"

void sys_stats_write(const struct counter_reader *reader, struct writer *writer);
