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

static void qualify_role(struct meter *meter, const char **role, const char *uri)
{
	AUTO_FREE char *qualified = *role ? xasprintf("%s/%s", uri, *role) : NULL;

	*role = meter_strdup(meter, qualified);
}

/* Prefixes each role with the URI, so that remote rails never duplicate or contain local ones. */
static void discover_remote(struct inventory *inventory, const char *uri)
{
	struct inventory *remote = xcalloc(1, sizeof(*remote));

	libiio_visit(uri, visit_device, remote);
	jetson_link_rails(remote);
	FOR_EACH(meter, remote->meters, remote->meter_count) {
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count) {
			qualify_role(*meter, &channel->role, uri);
			qualify_role(*meter, &channel->within, uri);
		}
		(*meter)->remote = true;
		APPEND(inventory->meters, inventory->meter_count) = *meter;
	}
	FOR_EACH(skipped, remote->skipped, remote->skipped_count)
		APPEND(inventory->skipped, inventory->skipped_count) = *skipped;
	pair_inputs_move(&inventory->pair_inputs, &remote->pair_inputs);
	inventory->unreachable |= remote->unreachable;
	remote->meter_count = remote->skipped_count = 0;
	inventory_free(remote);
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
