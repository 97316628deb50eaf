// SPDX-License-Identifier: Apache-2.0
/* A folder of attributes, in sysfs or behind an iiod, that a backend examines during a search. */
#pragma once

#include "hal/controls.h"
#include "hal/pool.h"

struct device {
	/* Creates the object that accesses its attributes. NULL for a simulated device. */
	struct controls *(*new_controls)(const struct device *device);
	/*
	 * The chip's name and address, the device's path, and its bus. Of these strings, the device
	 * frees only those that it allocated.
	 */
	const char *chip, *address, *path, *bus;
	/* The directory below /sys that lists such devices, such as "class/hwmon". */
	const char *directory;
	/* The real path of the chip below /sys/devices, or NULL. */
	const char *hardware_path;
	/* The names of its attributes, sorted by strverscmp(). */
	const char **names;
	size_t name_count;
	struct pool pool;
	/* If not NULL, it is set to true when an open fails for lack of file descriptors. */
	bool *out_of_fds;
};

/* Frees what the device owns, but not the struct itself. */
void device_done(struct device *device);

/* Sets `*out_of_fds` if the error is EMFILE or ENFILE. Returns the error. */
int device_note_out_of_fds(const struct device *device, int error);
/* Opens one of the device's attributes. If `name` is NULL, returns 0 and leaves it closed. */
int device_open(const struct device *device, const char *name, struct attribute *attribute);
/* Returns the name if the device has such an attribute, else NULL. The device owns the string. */
const char *device_find_attribute(const struct device *device, const char *format, ...)
	PRINTF(2, 3);
/* Returns an attribute's trimmed text, which the device owns. NULL if unreadable or blank. */
const char *device_read_text(struct device *device, const char *format, ...) PRINTF(2, 3);
/* Returns an attribute's value as a number, or NAN. */
double device_read_number(struct device *device, const char *format, ...) PRINTF(2, 3);
/* Like asprintf(), but the device owns the string. */
const char *device_asprintf(struct device *device, const char *format, ...) PRINTF(2, 3);

/* Adds an attribute's name, unless it is there already. */
void device_add_attribute_name(struct device *device, const char *name);
