// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static int open_attribute(const struct device *device, const char *name,
			  struct attribute *attribute)
{
	AUTO_FREE char *path = xasprintf("%s/%s", device->path, name);

	return attribute_open(attribute, path);
}

static void list_names(struct device *device)
{
	DIR *directory = opendir(device->path);

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			device_add_name(device, entry->d_name);
	closedir(directory);
}

/* The first adapter on the path: what hangs behind a multiplexer shares its wires. */
static char *bus_of(const char *hardware_path)
{
	for (const char *at = hardware_path; (at = strchr(at, '/')); at++) {
		int i2c = 0, spi = 0;

		(void)sscanf(at, "/i2c-%*[0-9]%n", &i2c);
		(void)sscanf(at, "/spi%*[0-9]%n", &spi);

		int length = i2c ?: spi;

		if (length && (at[length] == '/' || at[length] == '.'))
			return xasprintf("%.*s", length - 1, at + 1);
	}
	return NULL;
}

/* A class device links to its chip. An IIO device has no link, but lies in the chip's folder. */
static char *find_hardware(const char *path, const char *name)
{
	AUTO_FREE char *link = xasprintf("%s/%s", path, text_after(name, "iio:") ? ".." : "device");
	char *hardware = realpath(link, NULL);

	if (hardware && text_equal(basename(hardware), "devices")) {
		free(hardware);
		return NULL;
	}
	return hardware;
}

static void load(struct device *device, const char *root, const char *folder, const char *name)
{
	device->open = open_attribute;
	device->path = xasprintf("%s/%s", folder, name);
	device->hardware_path = find_hardware(device->path, name);
	if (device->hardware_path) {
		AUTO_FREE char *real_root = realpath(root, NULL);
		const char *below_root = text_after(device->hardware_path, real_root ?: root);

		device->bus = bus_of(below_root ?: device->hardware_path);
		device->address = xstrdup(basename(device->hardware_path));
	}
	list_names(device);
	device->chip = xstrdup(device_text(device, "name"));
}

void sysfs_visit(const char *root, const char *directory, const char *prefix, device_visitor *visit,
		 struct inventory *inventory)
{
	struct device folder = { .path = xasprintf("%s/%s", root, directory) };

	list_names(&folder);
	FOR_EACH(name, folder.names, folder.name_count) {
		struct device device = {};

		if (!text_after(*name, prefix))
			continue;
		load(&device, root, folder.path, *name);
		visit(inventory, &device);
		device_done(&device);
	}
	device_done(&folder);
}

void sysfs_enter_hardware(struct device *device)
{
	AUTO_FREE char *class_path = device->path;

	device->path = xasprintf("%s/device", class_path);
	FOR_EACH(name, device->names, device->name_count)
		free(*name);
	device->name_count = 0;
	list_names(device);
	if (!device->chip)
		device->chip = xstrdup(device_text(device, "name"));
}
