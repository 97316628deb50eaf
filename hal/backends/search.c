// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/search.h"

#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/jetson.h"
#include "hal/backends/libiio.h"
#include "hal/backends/mirrors.h"
#include "hal/sysfs/sysfs.h"

/* Hands the device to the first backend that takes it. */
static void visit_device(struct inventory *inventory, struct device *device)
{
	const struct backend *backend;

	for (size_t i = 0; (backend = backend_at(i)); i++) {
		const char *required = backend->required_attribute;

		if (backend->visit && text_equal(backend->directory, device->directory) &&
		    (!required || device_find(device, "%s", required))) {
			backend->visit(inventory, device);
			return;
		}
	}
}

static const char *prefix_role(struct meter *meter, const char *uri, const char *role)
{
	return role ? pool_take(&meter->pool, xasprintf("%s/%s", uri, role)) : NULL;
}

/*
 * A remote rail never duplicates or contains one of another machine. So the meters found so far
 * are hidden from the backends, and each remote role is prefixed with the URI.
 */
static void discover_remote(struct inventory *inventory, const char *uri)
{
	struct meter **all = inventory->meters;
	size_t count = inventory->meter_count;

	inventory->meters = NULL;
	inventory->meter_count = 0;
	libiio_visit(uri, visit_device, inventory);
	jetson_link_rails(inventory);
	FOR_EACH(meter, inventory->meters, inventory->meter_count) {
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count) {
			channel->role = prefix_role(*meter, uri, channel->role);
			channel->within = prefix_role(*meter, uri, channel->within);
		}
		(*meter)->remote = true;
		APPEND(all, count) = *meter;
	}
	free(inventory->meters);
	inventory->meters = all;
	inventory->meter_count = count;
}

struct inventory *inventory_discover(const struct sources *sources)
{
	struct inventory *inventory = xcalloc(1, sizeof(*inventory));
	const struct backend *backend;

	for (size_t i = 0; (backend = backend_at(i)); i++) {
		bool already_walked = false;

		for (size_t j = 0; j < i; j++)
			already_walked |= backend_at(j)->visit &&
					  text_equal(backend_at(j)->directory, backend->directory);
		if (backend->discover)
			backend->discover(inventory, sources);
		else if (!already_walked)
			sysfs_visit(sources->sysfs, backend->directory, backend->prefix ?: "",
				    visit_device, inventory);
	}
	jetson_link_rails(inventory);
	mirrors_find(inventory);
	FOR_EACH(uri, sources->iio_uris, sources->iio_uri_count)
		discover_remote(inventory, *uri);
	return inventory;
}
