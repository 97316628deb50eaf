// SPDX-License-Identifier: Apache-2.0
/* A folder of attributes, in sysfs or behind iiod. Backends look at it to decide what is a rail. */
#pragma once

#include "base/alloc.h"
#include "hal/controls.h"

struct device {
	/* NULL for a simulated one. */
	struct controls *(*new_controls)(const struct device *device);
	/* These four are as in struct meter. */
	char *chip;
	char *address;
	char *path;
	char *bus;
	/* The kernel's path of the chip itself, or NULL. */
	char *hardware_path;
	/* Its attributes, in natural order. */
	char **names;
	size_t name_count;
	/* Texts read so far, which live as long as the device. */
	char **texts;
	size_t text_count;
	/* In sysfs, where to note that descriptors ran out. */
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
