// SPDX-License-Identifier: Apache-2.0
#include "hal/libiio/link.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/meter.h"

/* libiio waits at least this long. A quicker time-out is the remote bus's own. */
#define LINK_TIMEOUT_NS NS_PER_S

struct remote_attribute {
	struct link *link;
	const struct iio_device *device;
	/* libiio keeps the label and the trigger apart from the other attributes. */
	enum {
		PLAIN,
		LABEL,
		TRIGGER
	} kind;
	/* NULL for an attribute of the device itself. */
	const struct iio_channel *channel;
	const char *name;
};

struct link *link_open(const char *uri)
{
	/* libiio 0.24 cuts the port off the string that it is given. */
	AUTO_FREE char *scratch = xstrdup(uri);
	struct iio_context *context = iio_create_context_from_uri(scratch);

	if (!context)
		return NULL;

	struct link *link = xcalloc(1, sizeof(*link));

	link->context = context;
	link->users = 1;
	return link;
}

void link_release(struct link *link)
{
	if (atomic_fetch_sub(&link->users, 1) > 1)
		return;
	iio_context_destroy(link->context);
	free(link);
}

/* A late answer would pass for that of the next question, so after one the link is finished. */
static ssize_t judge(struct link *link, int64_t start_ns, ssize_t result)
{
	if (result != -EPIPE && result != -ECONNRESET &&
	    (result != -ETIMEDOUT || now_ns() - start_ns < LINK_TIMEOUT_NS))
		return result;
	link->broken = true;
	return -METER_GONE;
}

static ssize_t copy_text(const char *source, char *text, size_t size)
{
	return snprintf(text, size, "%.*s", (int)size - 1, source ?: "");
}

static ssize_t ask(const struct remote_attribute *remote, char *text, size_t size)
{
	const struct iio_device *trigger = NULL;

	if (remote->channel)
		return iio_channel_attr_read(remote->channel, remote->name, text, size);
	if (remote->kind == PLAIN)
		return iio_device_attr_read(remote->device, remote->name, text, size);

	int error = iio_device_get_trigger(remote->device, &trigger);

	return error ?: copy_text(trigger ? iio_device_get_name(trigger) : NULL, text, size);
}

static ssize_t remote_read(const struct attribute *attribute, char *text, size_t size)
{
	const struct remote_attribute *remote = attribute->remote;

	if (remote->kind == LABEL)
		return copy_text(iio_device_get_label(remote->device), text, size);
	if (remote->link->broken)
		return -METER_GONE;

	int64_t start_ns = now_ns();
	ssize_t length = judge(remote->link, start_ns, ask(remote, text, size));

	if (length < 0)
		return length;
	length = (ssize_t)strnlen(text, (size_t)length);
	/* libiio drops the last newline, without which a line counts as cut short. */
	if (length && (size_t)length < size)
		text[length++] = '\n';
	return length;
}

static void remote_close(struct attribute *attribute)
{
	link_release(attribute->remote->link);
	free(attribute->remote);
}

static int find(const struct controls *controls, const char *name, struct remote_attribute *found)
{
	const struct remote_controls *self = (const struct remote_controls *)controls;
	struct iio_channel *channel = NULL;

	*found = (struct remote_attribute){ self->link, self->device };
	if (text_equal(name, "label"))
		found->kind = LABEL;
	else if (text_equal(name, CURRENT_TRIGGER))
		found->kind = TRIGGER;
	else if (iio_device_identify_filename(self->device, name, &channel, &found->name) < 0)
		return -ENOENT;
	found->channel = channel;
	return 0;
}

static int remote_open(const struct controls *controls, const char *name,
		       struct attribute *attribute)
{
	static const struct attribute_ops ops = { remote_read, remote_close };
	struct remote_attribute found;
	int error = find(controls, name, &found);

	if (error)
		return error;
	found.link->users++;
	*attribute = (struct attribute){ .ops = &ops, .remote = xcalloc(1, sizeof(found)) };
	*attribute->remote = found;
	return 0;
}

static ssize_t tell(const struct remote_attribute *remote, const char *text)
{
	if (remote->channel)
		return iio_channel_attr_write(remote->channel, remote->name, text);
	if (remote->kind == PLAIN)
		return iio_device_attr_write(remote->device, remote->name, text);
	return iio_device_set_trigger(remote->device,
				      *text ? iio_context_find_device(remote->link->context, text)
					    : NULL);
}

static int remote_write(const struct controls *controls, const char *name, const char *text)
{
	struct remote_attribute found;
	int error = find(controls, name, &found);

	if (error || found.link->broken)
		return error ?: -METER_GONE;

	int64_t start_ns = now_ns();
	ssize_t result = judge(found.link, start_ns, tell(&found, text));

	return result < 0 ? (int)result : 0;
}

static void remote_free(struct controls *controls)
{
	link_release(((struct remote_controls *)controls)->link);
	free(controls);
}

struct controls *link_controls(struct link *link, struct iio_device *device)
{
	static const struct controls_ops ops = { remote_open, remote_write, remote_free };
	struct remote_controls *self = xcalloc(1, sizeof(*self));

	link->users++;
	*self = (struct remote_controls){ { &ops }, link, device };
	return &self->controls;
}
