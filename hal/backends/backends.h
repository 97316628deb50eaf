// SPDX-License-Identifier: Apache-2.0
/* A backend finds one kind of meter. backends.c lists them all. */
#pragma once

#include "hal/inventory.h"

#define HWMON_DIRECTORY "class/hwmon"
#define IIO_DIRECTORY "bus/iio/devices"

/* Set either `directory` and `visit`, or `discover`. */
struct backend {
	/* The directory below /sys that lists its devices, such as "class/hwmon". */
	const char *directory;
	/* Optional. Only entries of the directory whose names start with this are devices. */
	const char *prefix;
	/*
	 * Optional. The backend takes only devices that have this attribute. Backends that share a
	 * directory must have the same prefix, and the first that takes a device is the only one.
	 */
	const char *required_attribute;
	/* The attributes that `list --save` may safely read, as patterns with | between them. */
	const char *attributes;
	/* Called for each of its devices. */
	device_visitor *visit;
	/* Called once in each search, for a backend that finds its meters in its own way. */
	void (*discover)(struct inventory *inventory, const struct sources *sources);
};

/* Returns a row of the table, or NULL after the last. */
const struct backend *backend_at(size_t index);
