// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/search.h"

#include "base/text.h"
#include "base/thread.h"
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
		    (!required || device_find_attribute(device, "%s", required))) {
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
	libiio_for_each_device(uri, visit_device, inventory);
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

struct opening {
	const struct named_meter *named;
	pthread_t thread;
	bool has_thread;
	struct meter *meter;
	char *problem;
};

static void *open_named(void *context)
{
	struct opening *opening = context;

	opening->meter = named_meter_open(opening->named, &opening->problem);
	return NULL;
}

static struct skipped *skip_named(struct inventory *inventory, const struct named_meter *named,
				  const char *reason)
{
	AUTO_FREE char *path = named_meter_path(named);

	return inventory_skip(inventory, &(struct device){ .path = path, .chip = named->name },
			      NULL, "%s", reason);
}

static void add_named(struct inventory *inventory, const struct opening *opening)
{
	if (opening->meter) {
		APPEND(inventory->meters, inventory->meter_count) = opening->meter;
		return;
	}

	struct skipped *skipped = skip_named(inventory, opening->named, opening->problem);

	skipped->fixable = skipped->named = inventory->unreachable = true;
}

/* Opens them all at once, since each may take seconds to answer or to time out. */
static void discover_named(struct inventory *inventory, const struct sources *sources)
{
	AUTO_FREE struct opening *openings = xcalloc(sources->named_count, sizeof(*openings));

	FOR_EACH(opening, openings, sources->named_count) {
		opening->named = &sources->named[opening - openings];
		opening->has_thread = !thread_start(&opening->thread, "open", open_named, opening);
	}
	FOR_EACH(opening, openings, sources->named_count) {
		if (opening->has_thread)
			pthread_join(opening->thread, NULL);
		else
			open_named(opening);
		add_named(inventory, opening);
		free(opening->problem);
	}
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
		else if (backend->visit && !already_walked)
			sysfs_for_each_device(sources->sysfs, backend->directory,
					      backend->prefix ?: "", visit_device, inventory);
	}
	jetson_link_rails(inventory);
	mirrors_find(inventory);
	FOR_EACH(uri, sources->iio_uris, sources->iio_uri_count)
		discover_remote(inventory, *uri);
	if (sources->leave_named_closed)
		FOR_EACH(named, sources->named, sources->named_count)
			skip_named(inventory, named, "it was not opened");
	else
		discover_named(inventory, sources);
	return inventory;
}

struct sources sources_without_named_meters(const struct sources *sources)
{
	struct sources copy = *sources;

	copy.named = NULL;
	copy.named_count = 0;
	return copy;
}

void sources_add_named(struct sources *sources, const struct named_meter *named)
{
	APPEND(sources->named, sources->named_count) = named_meter_copy(named);
}

void sources_done(struct sources *sources)
{
	FOR_EACH(named, sources->named, sources->named_count)
		named_meter_done(named);
	free(sources->named);
}
