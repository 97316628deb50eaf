// SPDX-License-Identifier: Apache-2.0
/* Sorts the clock snapshots of all inputs by time, since Perfetto rejects any out of order. */
#pragma once

#include "proto/read/index.h"

/* Returns true if the packet is a snapshot of Perfetto's built-in clocks, with BOOTTIME. */
bool is_built_in_snapshot(const struct packet *packet);
/* Appends the snapshots of all inputs, as packets of that sequence. Logs any error. */
int merge_clock_snapshots(struct trace_index *const *inputs, size_t count, uint32_t sequence,
			  struct bytes *out);
