// SPDX-License-Identifier: Apache-2.0
/* The result of a search: the meters that it found, and the devices that it skipped. */
#pragma once

#include "hal/pair_inputs.h"

/* Where to search for meters. */
struct sources {
	/* The directory to use as /sys, or NULL to skip this machine's meters. */
	const char *sysfs;
	bool simulated;
	/* The rate of a simulated meter with a buffer, or 0 for none. */
	double sim_buffer_hz;
	const char **iio_uris;
	size_t iio_uri_count;
	/* The meters that the user named. */
	struct named_meter *named;
	size_t named_count;
	/* The user asked for this machine's meters, so named ones do not replace them. */
	bool local;
	/* Only list the named meters as skipped, since opening one may run a command. */
	bool leave_named_closed;
};

struct skipped {
	char *device;
	char *reason;
	/* The device's path, or NULL if only a part of it was skipped. */
	char *path;
	/* The user probably wanted this device, and can fix the cause. */
	bool fixable;
	/* The user named this meter. */
	bool named;
};

void skipped_done(struct skipped *skipped);

/* Two channels that show the same hardware counter. */
struct mirror {
	const struct channel *original, *copy;
	/* Both were seen to rise together. If neither moved, they may be equal by chance. */
	bool confirmed;
};

struct inventory {
	/* To take ownership of a meter, set its entry to NULL. */
	struct meter **meters;
	size_t meter_count;
	struct skipped *skipped;
	size_t skipped_count;
	struct pair_inputs pair_inputs;
	struct mirror *mirrors;
	size_t mirror_count;
	/* A charger is online. */
	bool plugged_in;
	/* An iiod or a named meter was asked for, and could not be opened. */
	bool unreachable;
	/* File descriptors ran out, so meters may be missing or misnamed. */
	bool out_of_fds;
};

void inventory_free(struct inventory *inventory);

/* The declarations below are for the backends to use. */

/* Examines one device, and adds any meter that it finds to the inventory. */
typedef void device_visitor(struct inventory *inventory, struct device *device);

/* Takes ownership of the meter. A meter with no channel is freed instead of added. */
void inventory_add(struct inventory *inventory, struct meter *meter);
/* Records why a device is skipped. `part` is a channel or attribute, or NULL for the whole. */
struct skipped *inventory_skip(struct inventory *inventory, const struct device *device,
			       const char *part, const char *format, ...) PRINTF(4, 5);
void inventory_skip_unopened(struct inventory *inventory, const struct device *device,
			     const char *attribute, int error);
/* Returns the meter that has a channel with that role, or NULL. */
const struct meter *inventory_find_role(const struct inventory *inventory, const char *role);
