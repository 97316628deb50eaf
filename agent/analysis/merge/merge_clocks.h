// SPDX-License-Identifier: Apache-2.0
/* Perfetto refuses a clock snapshot that goes back in time, so a merge must put them in order. */
#pragma once

#include "proto/read/index.h"

/* Whether it is a snapshot of built-in clocks. One with a sequence's own clock stays in its place.
 */
bool merge_clocks_takes(const struct packet *packet);
/* Appends those of all inputs, as packets of that sequence. Logs any error. */
int merge_clocks(struct trace_index *const *inputs, size_t count, uint32_t sequence,
		 struct bytes *out);
