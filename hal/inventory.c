// SPDX-License-Identifier: Apache-2.0
#include "hal/inventory.h"

#include <string.h>

#include "base/text.h"
#include "hal/backends/backends.h"

/* Where two interfaces show one meter, the earlier keeps it. */
static void discover_local(struct inventory *inventory, const char *root)
{
	powercap_discover(inventory, root);
	sysfs_visit(root, "class/power_supply", "", power_supply_note_charger, inventory);
	sysfs_visit(root, "class/power_supply", "", power_supply_visit, inventory);
	sysfs_visit(root, "bus/iio/devices", "iio:device", iio_visit, inventory);
	sysfs_visit(root, "class/hwmon", "hwmon", hwmon_visit, inventory);
	jetson_link_rails(inventory);
	mirrors_find(inventory);
}

static void qualify_role(struct meter *meter, const char **role, const char *uri)
{
	AUTO_FREE char *qualified = *role ? xasprintf("%s/%s", uri, *role) : NULL;

	*role = meter_keep(meter, qualified);
}

/* Another machine's rails neither duplicate nor contain this one's, whatever their roles. */
static void discover_remote(struct inventory *inventory, const char *uri)
{
	struct inventory *remote = xcalloc(1, sizeof(*remote));

	remote_discover(remote, uri);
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

	if (sources->sysfs)
		discover_local(inventory, sources->sysfs);
	FOR_EACH(uri, sources->iio_uris, sources->iio_uri_count)
		discover_remote(inventory, *uri);
	if (sources->simulated)
		sim_discover(inventory);
	if (sources->sim_buffer_hz)
		sim_buffer_discover(inventory, sources->sim_buffer_hz);
	return inventory;
}

void inventory_free(struct inventory *inventory)
{
	if (!inventory)
		return;
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		meter_free(*meter);
	FOR_EACH(skipped, inventory->skipped, inventory->skipped_count) {
		free(skipped->device);
		free(skipped->reason);
	}
	pair_inputs_done(&inventory->pair_inputs);
	free(inventory->meters);
	free(inventory->skipped);
	free(inventory->mirrors);
	free(inventory);
}

void inventory_add(struct inventory *inventory, struct meter *meter)
{
	if (!meter->channel_count) {
		meter_free(meter);
		return;
	}

	if (meter->controls)
		settings_assume_restored(meter);

	/* Twins with no address of their own can only be told apart by their order. */
	AUTO_FREE char *stem =
		xasprintf("%s/%s/%s/", meter->backend, meter->chip, meter->address ?: "");
	size_t twins = 0;

	FOR_EACH(other, inventory->meters, inventory->meter_count)
		twins += text_after((*other)->key, stem) != NULL;
	meter->key = xasprintf("%s%zu", stem, twins);
	APPEND(inventory->meters, inventory->meter_count) = meter;
}

struct skipped *inventory_skip(struct inventory *inventory, const struct device *device,
			       const char *part, const char *format, ...)
{
	struct skipped *skipped = &APPEND(inventory->skipped, inventory->skipped_count);
	AUTO_FREE char *path = xasprintf("%s%s%s", device->path, part ? "/" : "", part ?: "");
	bool name_chip = device->chip && !text_equal(device->chip, basename(device->path));
	va_list args;

	va_start(args, format);
	*skipped = (struct skipped){
		.device = name_chip ? xasprintf("%s (%s)", path, device->chip) : xstrdup(path),
		.reason = xvasprintf(format, args),
	};
	va_end(args);
	return skipped;
}

void inventory_skip_unopened(struct inventory *inventory, const struct device *device,
			     const char *attribute, int error)
{
	const char *hint = "";

	if (error == -EACCES || error == -EPERM)
		hint = "; run as root (sudo), or give this user permission to read it";
	else if (error == -EMFILE)
		hint = "; raise the limit on open files (ulimit -Hn)";
	inventory_skip(inventory, device, attribute, "%s%s", strerror(-error), hint)->fixable =
		true;
}

const struct meter *inventory_find_role(const struct inventory *inventory, const char *role)
{
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count)
			if (text_equal(channel->role, role))
				return *meter;
	return NULL;
}
