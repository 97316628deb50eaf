// SPDX-License-Identifier: Apache-2.0
/* The list of all rails found since the start, with their names and parents. */
#pragma once

#include "agent/config/config.h"
#include "agent/energy/rail_spec.h"
#include "agent/energy/total.h"
#include "agent/record/rail_status.h"
#include "agent/sampler/meter_events.h"
#include "hal/inventory.h"

/* A rail's contribution to the daemon's running total. */
struct total_account {
	/* The rail's energy at the last update, and how much of that was added to the total. */
	uint64_t seen_uj, added_uj;
	/* Energy added from overlapping rails since this rail's counter last advanced. */
	uint64_t covered_uj;
	int64_t seen_ns;
	/* An update showed that this rail has the same counter as another. */
	bool mirrored;
};

/* A rail stays in the list, at the same address, when its meter is removed. */
struct rail {
	/* The rail's index in the list. */
	uint32_t number;
	/* Its meter is connected and in use. */
	bool present;
	const struct rails *list;
	struct rail_spec spec;
	struct rail_status status;
	struct capture_info capture_info;
	struct total_account account;

	/* The following fields come from the driver. */
	char *meter_key, *channel_id;
	char *hardware_name, *hardware_subsystem, *device;
	/* LABEL@ADDRESS, the name that it gets if another meter has the same label. May be NULL. */
	char *qualified_name;
	/* Replaces a misleading hardware name, unless the configuration names the rail. Or NULL. */
	char *default_name;
	const char *backend;
	/* Copied from struct channel. The strings may be NULL. */
	char *role, *within, *measures;
	const char *excludes;
	enum scope scope;
	/* See struct total_facts. */
	uint32_t sibling_group, mirror_group;
	bool mirror_confirmed;
	bool simulated, has_buffer, can_be_polled, hardware_may_overlap;
	int64_t hardware_update_ns;
	/* Each is 0 if the driver has no such setting. */
	double hardware_shunt_ohms, hardware_averaging, hardware_conversion_s;
	/* The rail that contains this one according to the driver, or NULL. */
	const struct rail *hardware_parent;

	/* The following fields have the configuration applied. */
	char *name;
	/* If two rules named the rail, the name from the earlier one. Otherwise NULL. */
	char *former_name;
	const struct rail *parent;
	/* 0 unless the configuration sets a rate. */
	double rate_hz;
	/* The same for all rails of a meter. */
	struct tuning tuning;
	/* Selected by --rails or the configuration. Other rails are never sampled. */
	bool selected;
	bool may_overlap;
	/* The configuration says that it overlaps no other rail. */
	bool separate;
	/* The configuration says that its current never flows backwards. */
	bool unidirectional;
};

/* A zeroed list is empty. */
struct rails {
	struct rail **all;
	size_t count;
	/* The result of the latest search, which lists the unreadable meters. */
	const struct inventory *inventory;
};

void rails_done(struct rails *rails);

/* Adds a rail for each new channel, and updates the others. Call rails_configure() afterwards. */
void rails_update_from_inventory(struct rails *rails, const struct inventory *inventory);
struct rail *rails_find(const struct rails *rails, const struct meter *meter,
			const struct channel *channel);
/* Returns `wanted`, with a suffix such as #2 if a rail has that name. The caller frees it. */
char *rails_unique_name(const struct rails *rails, const char *wanted);

/* Returns the nearest ancestor that is selected, or NULL. */
const struct rail *rail_selected_parent(const struct rail *rail);
/* Returns the sampling period. `rate_hz` overrides the rail's configured rate, unless it is 0. */
int64_t rail_period_ns(const struct rail *rail, double rate_hz, double default_hz);

/* Returns the rail that contains `spec`. */
static inline const struct rail *rail_from_spec(const struct rail_spec *spec)
{
	return (const void *)((const char *)spec - offsetof(struct rail, spec));
}
