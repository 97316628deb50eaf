// SPDX-License-Identifier: Apache-2.0
/* One of a device's text files, held open. Zeroed, it is closed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A sysfs file holds at most a page. The rest is room for a terminator. */
enum {
	ATTRIBUTE_MAX = 4096 + 2
};

struct attribute;

struct attribute_ops {
	ssize_t (*read)(const struct attribute *attribute, char *text, size_t size);
	void (*close)(struct attribute *attribute);
};

struct attribute {
	const struct attribute_ops *ops;
	union {
		int fd;
		struct remote_attribute *remote;
	};
};

int attribute_open(struct attribute *attribute, const char *path);
/* Takes a descriptor over. A negative one is an error, which it gives back. */
int attribute_adopt(struct attribute *attribute, int fd);
void attribute_close(struct attribute *attribute);

static inline bool attribute_is_open(const struct attribute *attribute)
{
	return attribute->ops;
}

/* Asks the driver anew, and terminates the text. An empty answer is METER_NO_DATA. */
int attribute_read(const struct attribute *attribute, char *text, size_t size);
int attribute_read_number(const struct attribute *attribute, double *number);

/* Takes a signed decimal with an optional fraction. Anything else is METER_GARBAGE. */
int attribute_parse_number(const char *text, double *number);
