// SPDX-License-Identifier: Apache-2.0
/* The meters in use. Keeps each rail's energy count while its meter is replaced or unplugged. */
#pragma once

#include "agent/record/rails.h"
#include "agent/sampler/buses.h"

/* To initialize, set buses.wake_fd and zero the rest. */
struct meters {
	struct buses buses;
	struct active_meter **active_meters;
	size_t active_meter_count;
	/* Indexed by rail number. Valid only for rails that are not present. */
	struct energy *saved;
	size_t saved_count;
	/* No longer in use, but a thread may still be reading them or restoring their settings. */
	struct active_meter **retired;
	size_t retired_count;
};

/* Restores the meters' settings, and warns about any that cannot be restored. */
void meters_done(struct meters *meters);

/*
 * Starts using the inventory's meters, retires those that are outdated or gone, and sets each
 * rail's `present`. Call rails_update_from_inventory() before this, and buses_set_requests() after
 * it.
 */
void meters_update(struct meters *meters, struct rails *rails, struct inventory *inventory,
		   point_consumer *consume, void *data);
/* Frees the retired meters whose threads have finished, and warns about unrestored settings. */
void meters_free_retired(struct meters *meters);
bool meters_are_outdated(const struct meters *meters);
/* Whether that meter is in use and works, and whether an earlier use still holds its device. */
bool meters_is_open(const struct meters *meters, const struct named_meter *named);
bool meters_is_closing(const struct meters *meters, const struct named_meter *named);
/* Returns whether the rail's whole meter is missing, rather than only its channel. */
bool meters_lack_meter_of_rail(const struct meters *meters, const struct rail *rail);
