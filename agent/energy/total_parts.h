// SPDX-License-Identifier: Apache-2.0
/* What total.c and total_text.c share. */
#pragma once

#include "agent/energy/total.h"

/* Meters disagree by a few percent, so a parent may read a little below its children. */
#define PARENT_TOLERANCE 1.1
#define ROUNDING_J 1e-5

/* A counter that did not move. */
bool total_rail_is_still(const struct total_rail *rail);
/* The same, where that cannot be its true energy. */
bool total_rail_is_dead(const struct total_rail *rail);
/* A supply that gave nothing. */
bool total_rail_is_idle_supply(const struct total_rail *rail);
/* A supply in the total that also took energy in, which only another source can have given. */
bool total_rail_was_charged(const struct total_rail *rail);

/* Whether leaving a rail out for this reason makes the total partial. */
static inline bool total_reason_is_failure(enum total_status reason)
{
	return reason >= TOTAL_UNREADABLE && reason <= TOTAL_BELOW_CHILDREN;
}
