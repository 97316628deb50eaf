// SPDX-License-Identifier: Apache-2.0
/* Devices as folders under /sys. */
#pragma once

#include "hal/inventory.h"

/* A device has this attribute for each IIO channel that its buffer can carry. */
#define SCAN_ELEMENT_FORMAT "scan_elements/in_%s_en"

/* Visits each folder in ROOT/DIRECTORY whose name starts with `prefix`, in natural order. */
void sysfs_visit(const char *root, const char *directory, const char *prefix, device_visitor *visit,
		 struct inventory *inventory);

/* Makes the device show the attributes of the chip's own folder, where old drivers keep them. */
void sysfs_enter_hardware(struct device *device);
