// SPDX-License-Identifier: Apache-2.0
/* Lists the devices of an iiod, so that the backends can examine them like local ones. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/libiio.h"
#include "hal/backends/libiio/link.h"
#include "hal/sysfs/sysfs.h"

struct remote_device {
	struct device device;
	struct link *link;
	struct iio_device *iio;
};

static struct controls *new_remote_controls(const struct device *device)
{
	const struct remote_device *self = (const struct remote_device *)device;

	return link_new_controls(self->link, self->iio);
}

static void add_own_attribute_names(struct remote_device *self, const struct iio_channel *channel)
{
	struct api_attribute attribute = { self->iio, channel };
	const char *file;

	for (unsigned i = 0; (file = api_get_attribute(&attribute, i)); i++)
		device_add_attribute_name(&self->device, file);
}

static void load_attribute_names(struct remote_device *self)
{
	struct device *device = &self->device;

	add_own_attribute_names(self, NULL);
	for (unsigned i = 0; i < iio_device_get_channels_count(self->iio); i++) {
		const struct iio_channel *channel = iio_device_get_channel(self->iio, i);
		AUTO_FREE char *label = link_label_attribute_name(self->link, channel);

		add_own_attribute_names(self, channel);
		if (label)
			device_add_attribute_name(device, label);
		if (iio_channel_is_scan_element(channel) && !iio_channel_is_output(channel))
			device_add_attribute_name(device,
						  device_asprintf(device, SCAN_ELEMENT_FORMAT,
								  iio_channel_get_id(channel)));
	}
}

static int64_t measure_round_trip_ns(const struct link *link)
{
	const struct iio_device *trigger;
	int64_t asked_ns = now_ns();

	api_get_trigger(iio_context_get_device(link->context, 0), &trigger);
	return now_ns() - asked_ns;
}

void libiio_for_each_device(const char *uri, device_visitor *visit, struct inventory *inventory)
{
	struct link *link = link_open(uri);

	if (!link) {
		inventory_skip(inventory, &(struct device){ .path = uri }, NULL,
			       "cannot reach iiod: %s; check that it runs there, and write the URI "
			       "as ip:HOST",
			       strerror(errno))
			->fixable = true;
		inventory->unreachable = true;
		return;
	}
	for (unsigned i = 0; i < iio_context_get_devices_count(link->context); i++) {
		struct iio_device *iio = iio_context_get_device(link->context, i);
		const char *id = iio_device_get_id(iio);
		struct remote_device remote = {
			.device = {
				.new_controls = new_remote_controls,
				.chip = iio_device_get_name(iio),
				.address = text_after_prefix(uri, "ip:") ?: uri,
				.bus = uri,
				.directory = text_after_prefix(id, "hwmon") ? HWMON_DIRECTORY : IIO_DIRECTORY,
			},
			.link = link,
			.iio = iio,
		};

		remote.device.path = device_asprintf(&remote.device, "%s/%s", uri, id);
		load_attribute_names(&remote);
		visit(inventory, &remote.device);
		device_done(&remote.device);
	}

	int64_t round_trip_ns = inventory->meter_count ? measure_round_trip_ns(link) : 0;

	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		(*meter)->round_trip_ns = round_trip_ns;
	link_release(link);
}
