// SPDX-License-Identifier: Apache-2.0
/* Walks the devices in a directory of sysfs. */
#pragma once

#include "hal/inventory.h"

/* A device has this attribute for each IIO channel that its buffer can carry. */
#define SCAN_ELEMENT_FORMAT "scan_elements/in_%s_en"

/* Visits each folder in ROOT/DIRECTORY whose name starts with `prefix`. None if `root` is NULL. */
void sysfs_for_each_device(const char *root, const char *directory, const char *prefix,
			   device_visitor *visit, struct inventory *inventory);

/* Switches the device to its device/ subfolder, where old hwmon drivers keep their attributes. */
void sysfs_use_device_subfolder(struct device *device);
