// SPDX-License-Identifier: Apache-2.0
/* Turns this machine's rails into the input of a total. */
#pragma once

#include "agent/record/rails.h"

/* Fills in the rails' groups, and the list of unreadable meters. rails_adopt() calls it. */
void rails_adopt_total_facts(struct rails *rails, const struct inventory *inventory);

struct total_facts rail_total_facts(const struct rail *rail);

/*
 * Notes each unreadable meter, and each rail that is neither recorded nor within a recorded one.
 * `rails` may be NULL.
 */
void rails_omit_unrecorded(const struct rails *rails,
			   bool (*is_recorded)(const void *context, const struct rail *rail),
			   const void *context, struct total *total);
