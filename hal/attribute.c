// SPDX-License-Identifier: Apache-2.0
#include "hal/attribute.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/text.h"
#include "hal/units.h"

/* A number with more integer digits than this is no real measurement, and may not fit 63 bits. */
#define MAX_DIGITS 18

static void file_close(struct attribute *attribute)
{
	close(attribute->fd);
}

int attribute_adopt(struct attribute *attribute, int fd)
{
	static const struct attribute_ops ops = { .close = file_close };

	if (fd < 0)
		return fd;
	*attribute = (struct attribute){ .ops = &ops, .fd = fd };
	return 0;
}

int attribute_open(struct attribute *attribute, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return attribute_adopt(attribute, fd < 0 ? -errno : fd);
}

void attribute_close(struct attribute *attribute)
{
	if (attribute->ops)
		attribute->ops->close(attribute);
	attribute->ops = NULL;
}

static const char *skip_space(const char *text)
{
	while (*text == ' ' || *text == '\n' || *text == '\r' || *text == '\t')
		text++;
	return text;
}

/* strtod() alone would accept "nan" and "0x10", and is slow for the usual plain integer. */
int attribute_parse_number(const char *text, double *number)
{
	const char *start = skip_space(text);
	const char *digits = start + (*start == '-' || *start == '+');
	const char *at = digits;
	uint64_t whole = 0;

	for (; is_digit(*at); at++)
		whole = whole * 10 + (uint64_t)(*at - '0');
	if (at == digits || at - digits > MAX_DIGITS)
		return -METER_GARBAGE;

	double value = *start == '-' ? -(double)whole : (double)whole;

	if (*at == '.') {
		value = strtod(start, NULL);
		for (at++; is_digit(*at);)
			at++;
	}
	if (*skip_space(at))
		return -METER_GARBAGE;
	*number = value;
	return 0;
}

int attribute_starts_with(const struct attribute *attribute, const char *word)
{
	char text[32];

	if (!attribute_is_open(attribute))
		return 0;
	return attribute_read(attribute, text, sizeof(text))
		       ?: text_after_prefix(text, word) != NULL;
}
