// SPDX-License-Identifier: Apache-2.0
/* One device behind an iiod, and the connection that it shares with the others there. */
#pragma once

#include <iio.h>
#include <stdatomic.h>

#include "hal/device.h"

/* It lives as long as anything uses it. */
struct link {
	struct iio_context *context;
	char *uri;
	/* The answer to PRINT, or NULL. */
	char *xml;
	atomic_uint users;
	atomic_bool broken;
};

struct remote_controls {
	struct controls controls;
	struct link *link;
	struct iio_device *device;
};

#define STAMP_CLOCK "current_timestamp_clock"

/* Sets errno if it returns NULL. */
struct link *link_open(const char *uri);
void link_release(struct link *link);
struct controls *link_controls(struct link *link, struct iio_device *device);
/* Adds the name of the attribute that iiod 1.0 made into the channel's label, if it did. */
void link_add_label(const struct link *link, const struct iio_channel *channel,
		    struct device *device);
/* Waits a little for the buffer to be off, since iiod closes it only after it has answered. */
int link_await_buffer_off(const struct controls *controls);
