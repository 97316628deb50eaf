// SPDX-License-Identifier: Apache-2.0
/* A meter's attributes by their sysfs names, for as long as it lives. Nothing here allocates
 * locally. */
#pragma once

#include "hal/attribute.h"

#define CURRENT_TRIGGER "trigger/current_trigger"

enum {
	/* For the name of a setting, and for its value. */
	CHANGE_TEXT_MAX = 64
};

struct controls;

struct controls_ops {
	int (*open)(const struct controls *controls, const char *name, struct attribute *attribute);
	int (*write)(const struct controls *controls, const char *name, const char *text);
	void (*free)(struct controls *controls);
};

struct controls {
	const struct controls_ops *ops;
	/* NULL for a meter on another machine. */
	char *folder;
};

struct controls *controls_of_folder(const char *folder);
void controls_free(struct controls *controls);

/* The text is trimmed, and may be empty. */
int controls_read(const struct controls *controls, const char *name, char *text, size_t size);
/* NAN if it is not there, which a NULL name is not either. */
double controls_number(const struct controls *controls, const char *name);
/* For a folder, this is safe in a signal handler. */
int controls_write(const struct controls *controls, const char *name, const char *text);
