// SPDX-License-Identifier: Apache-2.0
#include "hal/controls.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static int open_in_folder(const struct controls *controls, const char *name, int flags)
{
	AUTO_CLOSE int folder = open(controls->folder, O_PATH | O_CLOEXEC);
	int fd = folder < 0 ? -1 : openat(folder, name, flags | O_CLOEXEC | O_NONBLOCK);

	if (fd >= 0)
		return fd;
	return folder < 0 && errno == ENOENT ? -METER_GONE : -errno;
}

static int folder_open_attribute(const struct controls *controls, const char *name,
				 struct attribute *attribute)
{
	return attribute_adopt(attribute, open_in_folder(controls, name, O_RDONLY));
}

static int folder_write_attribute(const struct controls *controls, const char *name,
				  const char *text)
{
	AUTO_CLOSE int fd = open_in_folder(controls, name, O_WRONLY | O_TRUNC);
	char line[SETTING_TEXT_MAX];
	size_t length = strnlen(text, sizeof(line) - 1);

	if (fd < 0)
		return fd;
	memcpy(line, text, length);
	/* Without a newline an empty value, which clears a trigger, would not reach the driver. */
	line[length++] = '\n';
	return write(fd, line, length) < 0 ? -errno : 0;
}

static void folder_controls_free(struct controls *controls)
{
	free(controls->folder);
	free(controls);
}

struct controls *controls_of_folder(const char *folder)
{
	static const struct controls_ops ops = { folder_open_attribute, folder_write_attribute,
						 folder_controls_free };
	struct controls *controls = xcalloc(1, sizeof(*controls));

	*controls = (struct controls){ &ops, xstrdup(folder) };
	return controls;
}

void controls_free(struct controls *controls)
{
	if (controls)
		controls->ops->free(controls);
}

int controls_open(const struct controls *controls, const char *name, struct attribute *attribute)
{
	return name ? controls->ops->open(controls, name, attribute) : 0;
}

int controls_read(const struct controls *controls, const char *name, char *text, size_t size)
{
	struct attribute attribute = {};
	int error = controls->ops->open(controls, name, &attribute)
			    ?: attribute_read(&attribute, text, size);

	attribute_close(&attribute);
	if (error)
		*text = '\0';
	text_trim(text);
	return error == -METER_NO_DATA ? 0 : error;
}

double controls_read_number(const struct controls *controls, const char *name)
{
	char text[64];
	double number = NAN;

	if (name && controls_read(controls, name, text, sizeof(text)) == 0)
		attribute_parse_number(text, &number);
	return number;
}

int controls_write(const struct controls *controls, const char *name, const char *text)
{
	return controls->ops->write(controls, name, text);
}
