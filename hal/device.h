// SPDX-License-Identifier: Apache-2.0
/* A folder of attributes, in sysfs or behind iiod. Backends look at it to decide what is a rail. */
#pragma once

#include "hal/controls.h"
#include "hal/pool.h"

struct device {
	/* NULL for a simulated one. */
	struct controls *(*new_controls)(const struct device *device);
	/* As in struct meter. The device frees only the strings that device_format() made. */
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
	bool *starved;
};

/* Releases the contents. */
void device_done(struct device *device);

/* Gives the error back, having noted a shortage of descriptors. */
int device_note_error(const struct device *device, int error);
int device_open(const struct device *device, const char *name, struct attribute *attribute);
/* The attribute's name, valid as long as the device, or NULL if there is none such. */
const char *device_find(const struct device *device, const char *format, ...) PRINTF(2, 3);
/* The trimmed content, valid as long as the device. NULL if absent, unreadable or blank. */
const char *device_text(struct device *device, const char *format, ...) PRINTF(2, 3);
/* The content as a number, or NAN. */
double device_number(struct device *device, const char *format, ...) PRINTF(2, 3);
/* Makes a string that lives as long as the device. */
const char *device_format(struct device *device, const char *format, ...) PRINTF(2, 3);

/* Adds an attribute's name, unless it is there already. */
void device_add_name(struct device *device, const char *name);
