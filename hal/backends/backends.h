// SPDX-License-Identifier: Apache-2.0
/* A backend finds one kind of meter. backends.c lists them all. */
#pragma once

#include "base/text.h"
#include "hal/inventory.h"

#define HWMON_DIRECTORY "class/hwmon"
#define IIO_DIRECTORY "bus/iio/devices"
#define NVIDIA_DIRECTORY "bus/pci/drivers/nvidia"

/* Set either `directory` and `visit`, or `discover`, or `kind`. udev watches any `directory`. */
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
	/* For meters that the user names. See named_meter.h. */
	const struct meter_kind *kind;
};

/* Whether the search is of this machine, and so may look for meters that sysfs does not list. */
static inline bool is_real_sysfs(const char *sysfs)
{
	return text_equal(sysfs, "/sys");
}

/* Returns a row of the table, or NULL after the last. */
const struct backend *backend_at(size_t index);
