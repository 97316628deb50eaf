// SPDX-License-Identifier: Apache-2.0
/* An open sysfs attribute, on this machine or behind an iiod. A zeroed one is closed. */
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hal/read_errors.h"

enum {
	/* A sysfs file holds at most a page. The rest is room for the terminating NUL. */
	ATTRIBUTE_MAX = 4096 + 2,
	ATTRIBUTE_NUMBER_MAX = 64,
};

struct attribute;

struct attribute_ops {
	/* Reads a remote attribute. NULL for a local file, which is read through `fd`. */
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
/* Takes ownership of a file descriptor. If `fd` is a negative errno, returns that. */
int attribute_adopt(struct attribute *attribute, int fd);
void attribute_close(struct attribute *attribute);

static inline bool attribute_is_open(const struct attribute *attribute)
{
	return attribute->ops;
}

/* Parses a signed decimal with an optional fraction. Returns -METER_GARBAGE for other text. */
int attribute_parse_number(const char *text, double *number);

/*
 * Reads the attribute from its start, and NUL-terminates the text. Returns -METER_NO_DATA if it is
 * empty.
 *
 * This is inline because a system call clears the CPU's return predictor, so every function on the
 * call stack costs a misprediction. It avoids pread(), which adds two atomic operations for thread
 * cancellation.
 */
static inline int attribute_read(const struct attribute *attribute, char *text, size_t size)
{
	ssize_t length;

	if (attribute->ops->read) {
		length = attribute->ops->read(attribute, text, size - 1);
	} else {
		/* The 64-bit offset takes up to three arguments on a 32-bit machine. */
		length = syscall(SYS_pread64, attribute->fd, text, size - 1, 0L, 0L, 0L);
		length = length < 0 ? -errno : length;
	}
	if (length <= 0)
		return length ? (int)length : -METER_NO_DATA;
	text[length] = '\0';
	return 0;
}

static inline int attribute_read_number(const struct attribute *attribute, double *number)
{
	char text[ATTRIBUTE_NUMBER_MAX];

	return attribute_read(attribute, text, sizeof(text))
		       ?: attribute_parse_number(text, number);
}

/* Returns 1 if the attribute's text starts with the word, 0 if not or if closed, or an error. */
int attribute_starts_with(const struct attribute *attribute, const char *word);
