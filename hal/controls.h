// SPDX-License-Identifier: Apache-2.0
/* Reads and writes a meter's attributes by their sysfs names, locally or through iiod. */
#pragma once

#include "hal/attribute.h"

#define BUFFER_ENABLE "buffer/enable"
#define CURRENT_TRIGGER "trigger/current_trigger"

enum {
	/* The size of a buffer for a setting's name or value. */
	SETTING_TEXT_MAX = 64
};

struct controls;

struct controls_ops {
	int (*open)(const struct controls *controls, const char *name, struct attribute *attribute);
	int (*write)(const struct controls *controls, const char *name, const char *text);
	void (*free)(struct controls *controls);
};

struct controls {
	const struct controls_ops *ops;
	/* The device's folder in sysfs, or NULL for a meter on another machine. */
	char *folder;
};

struct controls *controls_of_folder(const char *folder);
void controls_free(struct controls *controls);

/* Opens one of the meter's attributes. If `name` is NULL, returns 0 and leaves it closed. */
int controls_open(const struct controls *controls, const char *name, struct attribute *attribute);
/* Opens, reads and closes the attribute. The text is trimmed, and may be empty. */
int controls_read(const struct controls *controls, const char *name, char *text, size_t size);
/* Reads an attribute as a number. Returns NAN if the name is NULL or the attribute is missing. */
double controls_read_number(const struct controls *controls, const char *name);
/* Writes an attribute. For a local meter, this and controls_read() are safe in a signal handler. */
int controls_write(const struct controls *controls, const char *name, const char *text);
