// SPDX-License-Identifier: Apache-2.0
/* Every rail that was ever found, with its name and its place in the tree. */
#pragma once

#include "agent/core/config.h"
#include "agent/core/energy.h"
#include "hal/inventory.h"

#define REVERSE_SUFFIX ".reverse"

/* It stays, at the same address, when its meter leaves. */
struct rail {
	/* Its place in the list. */
	uint32_t number;
	bool present;

	/* As the hardware has it. */
	char *meter_key, *channel_id;
	char *hardware_name, *hardware_subsystem, *device;
	const char *backend;
	char *role, *within;
	enum method method;
	int64_t update_ns;
	bool simulated, hardware_may_overlap;

	/* With the configuration applied. */
	char *name, *subsystem;
	const struct rail *parent;
	bool may_overlap;
	/* 0 unless the configuration gives one. */
	double rate_hz;
	struct calibration calibration;
};

/* Zeroed, it is empty. */
struct rails {
	struct rail **all;
	size_t count;
};

void rails_done(struct rails *rails);

/* Adds a rail for each channel that has none yet, and updates the others. Configure afterwards. */
void rails_adopt(struct rails *rails, const struct inventory *inventory);
struct rail *rails_find(const struct rails *rails, const struct meter *meter,
			const struct channel *channel);
/* A name like `wanted` that no rail has as its `name`. The caller frees it. */
char *rails_unique_name(const struct rails *rails, const char *wanted);
