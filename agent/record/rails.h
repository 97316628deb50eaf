// SPDX-License-Identifier: Apache-2.0
/* Every rail that was ever found, with its name and its place in the tree. */
#pragma once

#include "agent/config/config.h"
#include "agent/energy/rail_spec.h"
#include "agent/energy/total.h"
#include "agent/record/rail_status.h"
#include "agent/sampler/meter_events.h"
#include "hal/inventory.h"

/* A rail's part in the daemon's running total. */
struct total_account {
	/* Its energy at the last step, and how much of it went into the total. */
	uint64_t seen_uj, added_uj;
	/* What the total took from rails above or below this one since it last moved. */
	uint64_t covered_uj;
	int64_t seen_ns;
	/* A step showed that it shares its counter with another rail. */
	bool mirrored;
};

/* It stays, at the same address, when its meter leaves. */
struct rail {
	/* Its place in the list. */
	uint32_t number;
	bool present;
	const struct rails *list;
	struct rail_spec spec;
	struct rail_status status;
	struct capture_info capture_info;
	struct total_account account;

	/* As the hardware has it. */
	char *meter_key, *channel_id;
	/* LABEL@ADDRESS, which is its name if a namesake is found first. NULL if it has no such. */
	char *qualified_name;
	char *hardware_name, *hardware_subsystem, *device;
	/* Its name unless a rule gives one, where the hardware's misleads. Else NULL. */
	char *default_name;
	const char *backend;
	char *role, *within;
	enum scope scope;
	/* May be NULL. */
	char *measures;
	int64_t hardware_update_ns;
	/* Each is 0 if the driver has no such setting. */
	double hardware_shunt_ohms, hardware_averaging, hardware_conversion_s;
	bool simulated, has_buffer, hardware_may_overlap;
	/* These three are as in struct total_facts. */
	bool mirror_confirmed;
	uint32_t sibling_group, mirror_group;
	/* The rail that its driver puts it within, or NULL. */
	const struct rail *hardware_parent;

	/* With the configuration applied. */
	char *name;
	/* What a rule named it before a later one did, or NULL. */
	char *former_name;
	/* The user wants this program to use it. */
	bool served;
	const struct rail *parent;
	bool may_overlap;
	/* The configuration says that it overlaps no other rail. */
	bool separate;
	/* 0 unless the configuration gives one. */
	double rate_hz;
	/* The same for all rails of a meter. */
	struct tuning tuning;
};

/* Zeroed, it is empty. */
struct rails {
	struct rail **all;
	size_t count;
	/* The latest search, which says what could not be read. */
	const struct inventory *inventory;
};

void rails_done(struct rails *rails);

/* Adds a rail for each channel that has none yet, and updates the others. Configure afterwards. */
void rails_adopt(struct rails *rails, const struct inventory *inventory);
struct rail *rails_find(const struct rails *rails, const struct meter *meter,
			const struct channel *channel);
/* A name like `wanted` that no rail has as its `name`. The caller frees it. */
char *rails_unique_name(const struct rails *rails, const char *wanted);

/* The nearest rail above it that is served, or NULL. */
const struct rail *rail_served_parent(const struct rail *rail);
/* How often to read it. `rate_hz` overrules its configured rate, and may be 0. */
int64_t rail_period_ns(const struct rail *rail, double rate_hz, double default_hz);

/* Returns the rail that contains `spec`. */
static inline const struct rail *rail_from_spec(const struct rail_spec *spec)
{
	return (const void *)((const char *)spec - offsetof(struct rail, spec));
}
