// SPDX-License-Identifier: Apache-2.0
/* A link is a connection to an iiod, shared by all devices on that machine. */
#pragma once

#include <stdatomic.h>

#include "hal/backends/libiio/api.h"
#include "hal/device.h"

/* A connection to an iiod. `users` is its reference count. */
struct link {
	struct iio_context *context;
	char *uri;
	/* iiod's description of its devices (the reply to PRINT), or NULL. */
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

/* Connects to the iiod at the URI. On failure, returns NULL and sets errno. */
struct link *link_open(const char *uri);
void link_release(struct link *link);
struct controls *link_new_controls(struct link *link, struct iio_device *device);
/* Returns the sysfs name of a label that iiod 1.0 sends in its XML, or NULL. Caller frees it. */
char *link_label_attribute_name(const struct link *link, const struct iio_channel *channel);
/* Waits briefly until the buffer is disabled, since iiod closes it only after it has replied. */
int link_await_buffer_off(const struct controls *controls);
