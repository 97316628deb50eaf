// SPDX-License-Identifier: Apache-2.0
/* The meters in service. It keeps each rail's energy while its meter is replaced or away. */
#pragma once

#include "agent/record/rails.h"
#include "agent/sampler/buses.h"

/* Zeroed but for buses.wake_fd, it is empty. */
struct meters {
	struct buses buses;
	struct active_meter **active_meters;
	size_t active_meter_count;
	/* Indexed by rail, and current only for those that are not present. */
	struct energy *saved;
	size_t saved_count;
	/* Out of service, but their threads still read them or restore their settings. */
	struct active_meter **retired;
	size_t retired_count;
};

/* Puts their settings back, and warns of any that it cannot. */
void meters_done(struct meters *meters);

/*
 * Puts the inventory's meters into service, in place of those that are outdated or gone, and sets
 * each rail's `present`. The rails must have adopted the inventory. Set the requests afterwards.
 */
void meters_update(struct meters *meters, struct rails *rails, struct inventory *inventory,
		   point_consumer *consume, void *context);
/* Frees the retired meters that are done, and warns of settings that stay changed. */
void meters_reap(struct meters *meters);
bool meters_are_outdated(const struct meters *meters);
/* Whether the rail's whole meter is away, and not just one of its channels. */
bool meters_lack(const struct meters *meters, const struct rail *rail);
