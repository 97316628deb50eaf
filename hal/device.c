// SPDX-License-Identifier: Apache-2.0
#include "hal/device.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/order.h"
#include "base/text.h"

void device_done(struct device *device)
{
	free(device->names);
	pool_done(&device->pool);
}

/* Binary search. Returns the index at which the name is, or should be inserted. */
static size_t sorted_name_index(const struct device *device, const char *name)
{
	return COUNT_WHILE(i, device->name_count, strverscmp(device->names[i], name) < 0);
}

static const char *find_attribute_name(const struct device *device, const char *name)
{
	size_t at = sorted_name_index(device, name);

	return at < device->name_count && text_equal(device->names[at], name) ? device->names[at]
									      : NULL;
}

void device_add_attribute_name(struct device *device, const char *name)
{
	if (find_attribute_name(device, name))
		return;

	size_t at = sorted_name_index(device, name), later = device->name_count - at;

	APPEND(device->names, device->name_count) = NULL;
	memmove(&device->names[at + 1], &device->names[at], later * sizeof(char *));
	device->names[at] = pool_strdup(&device->pool, name);
}

const char *device_find_attribute(const struct device *device, const char *format, ...)
{
	AUTO_FREE char *name = FORMAT_ARGS(format);

	return find_attribute_name(device, name);
}

const char *device_asprintf(struct device *device, const char *format, ...)
{
	return pool_take(&device->pool, FORMAT_ARGS(format));
}

int device_note_out_of_fds(const struct device *device, int error)
{
	if (device->out_of_fds && (error == -EMFILE || error == -ENFILE))
		*device->out_of_fds = true;
	return error;
}

int device_open(const struct device *device, const char *name, struct attribute *attribute)
{
	struct controls *controls = device->new_controls(device);
	int error = controls_open(controls, name, attribute);

	controls_free(controls);
	return device_note_out_of_fds(device, error);
}

const char *device_read_text(struct device *device, const char *format, ...)
{
	AUTO_FREE char *name = FORMAT_ARGS(format);
	struct attribute attribute = {};
	char text[ATTRIBUTE_MAX];
	int error = device_open(device, name, &attribute)
			    ?: attribute_read(&attribute, text, sizeof(text));

	attribute_close(&attribute);
	return error || !*text_trim(text) ? NULL : pool_strdup(&device->pool, text);
}

double device_read_number(struct device *device, const char *format, ...)
{
	AUTO_FREE char *name = FORMAT_ARGS(format);
	double number;
	const char *text = device_read_text(device, "%s", name);

	return text && attribute_parse_number(text, &number) == 0 ? number : NAN;
}
