// SPDX-License-Identifier: Apache-2.0
/* Stands in for nvml/ in a build that cannot load libraries. */
#include <string.h>

#include "hal/backends/backends.h"

#include "base/text.h"

static void visit(struct inventory *inventory, struct device *device)
{
	if (strchr(path_file_name(device->path), ':'))
		inventory_skip(inventory, device, NULL,
			       "this build cannot load NVML; use one that is not static")
			->fixable = true;
}

const struct backend nvml_backend = { .directory = NVIDIA_DIRECTORY, .visit = visit };
