// SPDX-License-Identifier: Apache-2.0
/* The total energy since the daemon started. It never falls or jumps when its rails change. */
#pragma once

#include "agent/record/rails.h"

/*
 * Adds the selected rails' energy since the last call, and returns the total in microjoules. The
 * state is kept in each rail's `account`, so it survives a reload. Fills `total` with the selected
 * rails in order. Release that with total_done().
 */
uint64_t running_total_update(const struct rails *rails, int64_t time_ns, struct total *total);
