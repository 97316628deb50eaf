// SPDX-License-Identifier: Apache-2.0
#include "hal/inventory.h"

#include <string.h>

#include "base/text.h"
#include "hal/settings.h"

void skipped_done(struct skipped *skipped)
{
	free(skipped->device);
	free(skipped->reason);
	free(skipped->path);
}

void inventory_free(struct inventory *inventory)
{
	if (!inventory)
		return;
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		meter_free(*meter);
	FOR_EACH(skipped, inventory->skipped, inventory->skipped_count)
		skipped_done(skipped);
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
		settings_load(meter);

	/* Identical chips that have no address can only be distinguished by their order. */
	AUTO_FREE char *stem =
		xasprintf("%s/%s/%s/", meter->backend, meter->chip, meter->address ?: "");
	size_t twins = 0;

	FOR_EACH(other, inventory->meters, inventory->meter_count)
		twins += text_after_prefix((*other)->key, stem) != NULL;
	meter->key = pool_take(&meter->pool, xasprintf("%s%zu", stem, twins));
	APPEND(inventory->meters, inventory->meter_count) = meter;
}

struct skipped *inventory_skip(struct inventory *inventory, const struct device *device,
			       const char *part, const char *format, ...)
{
	struct skipped *skipped = &APPEND(inventory->skipped, inventory->skipped_count);
	AUTO_FREE char *path = xasprintf("%s%s%s", device->path, part ? "/" : "", part ?: "");
	bool name_chip = device->chip && !text_equal(device->chip, path_file_name(device->path));

	*skipped = (struct skipped){
		.device = name_chip ? xasprintf("%s (%s)", path, device->chip) : xstrdup(path),
		.reason = FORMAT_ARGS(format),
		.path = part ? NULL : xstrdup(path),
	};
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
		if (meter_has_role(*meter, role))
			return *meter;
	return NULL;
}
