// SPDX-License-Identifier: Apache-2.0
/* Turns this machine's rails into the input of a total. */
#pragma once

#include "agent/record/rails.h"

struct total_facts rail_total_facts(const struct rail *rail);

/*
 * Notes each unreadable meter, and each rail that is neither recorded nor within a recorded one.
 * `rails` may be NULL.
 */
void rails_omit_unrecorded(const struct rails *rails,
			   bool (*is_recorded)(const void *context, const struct rail *rail),
			   const void *context, struct total *total);
