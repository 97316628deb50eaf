// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static struct controls *new_sysfs_controls(const struct device *device)
{
	return controls_of_folder(device->path);
}

/* Adds the names in a subfolder of the device. `inner` is "", or ends with a slash. */
static void add_names_from_subfolder(struct device *device, const char *inner)
{
	DIR *directory = opendir(device_asprintf(device, "%s/%s", device->path, inner));

	if (!directory) {
		device_note_out_of_fds(device, -errno);
		return;
	}
	for (struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			device_add_attribute_name(
				device, device_asprintf(device, "%s%s", inner, entry->d_name));
	closedir(directory);
}

static void load_attribute_names(struct device *device)
{
	add_names_from_subfolder(device, "");
	if (device_find_attribute(device, "scan_elements"))
		add_names_from_subfolder(device, "scan_elements/");
}

/* Returns the first I2C or SPI adapter in the path, since chips behind a multiplexer share it. */
static const char *i2c_or_spi_bus_name(struct device *device, const char *hardware_path)
{
	for (const char *at = hardware_path; (at = strchr(at, '/')); at++) {
		int i2c = 0, spi = 0;

		(void)sscanf(at, "/i2c-%*[0-9]%n", &i2c);
		(void)sscanf(at, "/spi%*[0-9]%n", &spi);

		int length = i2c ?: spi;

		if (length && (at[length] == '/' || at[length] == '.'))
			return device_asprintf(device, "%.*s", length - 1, at + 1);
	}
	return NULL;
}

/* A class device has a link to its chip. An IIO device is inside the chip's folder. */
static const char *find_hardware_path(struct device *device, const char *name)
{
	const char *link = text_after_prefix(name, "iio:") ? ".." : "device";
	char *hardware =
		pool_take(&device->pool,
			  realpath(device_asprintf(device, "%s/%s", device->path, link), NULL));

	return hardware && !text_equal(path_file_name(hardware), "devices") ? hardware : NULL;
}

static void load_device(struct device *device, const char *root, const char *folder,
			const char *name)
{
	device->new_controls = new_sysfs_controls;
	device->path = device_asprintf(device, "%s/%s", folder, name);
	device->hardware_path = find_hardware_path(device, name);
	if (device->hardware_path) {
		AUTO_FREE char *real_root = realpath(root, NULL);
		const char *below_root =
			text_after_prefix(device->hardware_path, real_root ?: root);

		device->bus = i2c_or_spi_bus_name(device, below_root ?: device->hardware_path);
		device->address = path_file_name(device->hardware_path);
	}
	load_attribute_names(device);
	device->chip = device_read_text(device, "name");
}

void sysfs_for_each_device(const char *root, const char *directory, const char *prefix,
			   device_visitor *visit, struct inventory *inventory)
{
	struct device folder = { .out_of_fds = &inventory->out_of_fds };

	if (!root)
		return;
	folder.path = device_asprintf(&folder, "%s/%s", root, directory);
	load_attribute_names(&folder);
	FOR_EACH(name, folder.names, folder.name_count) {
		struct device device = { .directory = directory, .out_of_fds = folder.out_of_fds };

		if (!text_after_prefix(*name, prefix))
			continue;
		load_device(&device, root, folder.path, *name);
		visit(inventory, &device);
		device_done(&device);
	}
	device_done(&folder);
}

void sysfs_use_device_subfolder(struct device *device)
{
	device->path = device_asprintf(device, "%s/device", device->path);
	device->name_count = 0;
	load_attribute_names(device);
	if (!device->chip)
		device->chip = device_read_text(device, "name");
}
