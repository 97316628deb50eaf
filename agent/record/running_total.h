// SPDX-License-Identifier: Apache-2.0
/* A total since the daemon started, which neither falls nor jumps when its parts change. */
#pragma once

#include "agent/record/rails.h"

/*
 * Decides on the served rails' energy since the last step, and adds it. The state is in the rails'
 * accounts, so it outlives a reload. Returns the microjoules so far, and fills `total` with the
 * served rails in their order. Release it with total_done().
 */
uint64_t running_total_step(const struct rails *rails, int64_t time_ns, struct total *total);
