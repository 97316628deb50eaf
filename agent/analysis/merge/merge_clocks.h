// SPDX-License-Identifier: Apache-2.0
/* Perfetto refuses a clock snapshot that goes back in time, so a merge must put them in order. */
#pragma once

#include "proto/read/index.h"

/* Returns true if merge_clocks() writes this packet: a snapshot of built-in clocks only. */
bool is_built_in_snapshot(const struct packet *packet);
/* Appends the snapshots of all inputs, as packets of that sequence. Logs any error. */
int merge_clocks(struct trace_index *const *inputs, size_t count, uint32_t sequence,
		 struct bytes *out);
