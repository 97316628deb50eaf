// SPDX-License-Identifier: Apache-2.0
/* One device behind an iiod, and the connection that it shares with the others there. */
#pragma once

#include <iio.h>
#include <stdatomic.h>

#include "hal/controls.h"

/* It lives as long as anything uses it. */
struct link {
	struct iio_context *context;
	atomic_uint users;
	atomic_bool broken;
};

struct remote_controls {
	struct controls controls;
	struct link *link;
	struct iio_device *device;
};

/* Sets errno if it gives NULL. */
struct link *link_open(const char *uri);
void link_release(struct link *link);
struct controls *link_controls(struct link *link, struct iio_device *device);
