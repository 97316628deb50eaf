// SPDX-License-Identifier: Apache-2.0
/* Describes this machine's rails to the code that computes their total energy. */
#pragma once

#include "agent/record/rails.h"

typedef bool rail_test(const void *data, const struct rail *rail);

struct total_facts rail_total_facts(const struct rail *rail);

/*
 * Adds to the total's omissions each unreadable meter, and each rail that is neither recorded nor
 * contained in a recorded rail. `rails` may be NULL.
 */
void rails_omit_unrecorded(const struct rails *rails, rail_test *is_recorded, const void *data,
			   struct total *total);
