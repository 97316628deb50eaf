// SPDX-License-Identifier: Apache-2.0
/* Shows the devices behind an iiod to the IIO and hwmon backends, through libiio. */
#include <iio.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends.h"

/* libiio waits at least this long. A quicker time-out is the remote bus's own. */
#define LINK_TIMEOUT_NS NS_PER_S

/* One connection, which lives as long as any of its attributes. */
struct link {
	struct iio_context *context;
	atomic_uint users;
	atomic_bool broken;
};

struct remote_attribute {
	struct link *link;
	const struct iio_device *device;
	/* NULL for an attribute of the device itself. */
	const struct iio_channel *channel;
	/* NULL for the device's label, which libiio keeps apart. */
	const char *name;
};

struct remote_device {
	struct device device;
	struct link *link;
	const struct iio_device *iio;
};

static void link_release(struct link *link)
{
	if (atomic_fetch_sub(&link->users, 1) > 1)
		return;
	iio_context_destroy(link->context);
	free(link);
}

static ssize_t remote_read(const struct attribute *attribute, char *text, size_t size)
{
	const struct remote_attribute *remote = attribute->remote;

	if (!remote->name)
		return snprintf(text, size, "%.*s", (int)size - 1,
				iio_device_get_label(remote->device) ?: "");
	if (remote->link->broken)
		return -METER_GONE;

	int64_t start_ns = now_ns();
	ssize_t length = remote->channel
				 ? iio_channel_attr_read(remote->channel, remote->name, text, size)
				 : iio_device_attr_read(remote->device, remote->name, text, size);

	/* A late answer would pass for that of the next question, so the link is finished. */
	if (length == -EPIPE || length == -ECONNRESET ||
	    (length == -ETIMEDOUT && now_ns() - start_ns >= LINK_TIMEOUT_NS)) {
		remote->link->broken = true;
		return -METER_GONE;
	}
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

static int remote_open(const struct device *device, const char *name, struct attribute *attribute)
{
	static const struct attribute_ops ops = { remote_read, remote_close };
	const struct remote_device *self = (const struct remote_device *)device;
	struct remote_attribute found = { self->link, self->iio };
	struct iio_channel *channel = NULL;

	if (!text_equal(name, "label") &&
	    iio_device_identify_filename(self->iio, name, &channel, &found.name) < 0)
		return -ENOENT;
	found.channel = channel;
	self->link->users++;
	*attribute = (struct attribute){ .ops = &ops, .remote = xcalloc(1, sizeof(found)) };
	*attribute->remote = found;
	return 0;
}

static void list_names(struct remote_device *self)
{
	for (unsigned i = 0; i < iio_device_get_attrs_count(self->iio); i++)
		device_add_name(&self->device, iio_device_get_attr(self->iio, i));
	for (unsigned i = 0; i < iio_device_get_channels_count(self->iio); i++) {
		const struct iio_channel *channel = iio_device_get_channel(self->iio, i);

		for (unsigned j = 0; j < iio_channel_get_attrs_count(channel); j++) {
			const char *name = iio_channel_get_attr(channel, j);

			device_add_name(&self->device,
					iio_channel_attr_get_filename(channel, name) ?: name);
		}
	}
}

void remote_discover(struct inventory *inventory, const char *uri)
{
	/* libiio 0.24 cuts the port off the string that it is given. */
	AUTO_FREE char *scratch = xstrdup(uri);
	struct iio_context *context = iio_create_context_from_uri(scratch);

	if (!context) {
		inventory_skip(inventory, &(struct device){ .path = (char *)uri }, NULL,
			       "cannot reach iiod: %s; check that it runs there, and write the URI "
			       "as ip:HOST",
			       strerror(errno))
			->curable = true;
		inventory->unreachable = true;
		return;
	}

	struct link *link = xcalloc(1, sizeof(*link));

	link->context = context;
	link->users = 1;
	for (unsigned i = 0; i < iio_context_get_devices_count(context); i++) {
		const struct iio_device *iio = iio_context_get_device(context, i);
		const char *id = iio_device_get_id(iio);
		struct remote_device remote = {
			.device = {
				.open = remote_open,
				.chip = xstrdup(iio_device_get_name(iio)),
				.address = xstrdup(text_after(uri, "ip:") ?: uri),
				.path = xasprintf("%s/%s", uri, id),
				.bus = xstrdup(uri),
			},
			.link = link,
			.iio = iio,
		};

		list_names(&remote);
		(text_after(id, "hwmon") ? hwmon_visit : iio_visit)(inventory, &remote.device);
		device_done(&remote.device);
	}
	link_release(link);
}
