// SPDX-License-Identifier: Apache-2.0
/* Sends commands to an iiod on a separate connection, for what libiio has no call for. */
#pragma once

#include "hal/backends/libiio/api.h"

/* Returns the answer, which the caller frees, or NULL. Only an iiod at an ip: URI can be asked. */
char *iiod_query(const struct iio_context *context, const char *uri, const char *command);
/* Returns a channel's label from iiod 1.0's reply to PRINT, or NULL. The caller frees it. */
char *iiod_find_label(const char *xml, const struct iio_channel *channel);
/* The same for a device's label, which libiio 0.21 does not know. */
char *iiod_find_device_label(const char *xml, const struct iio_device *device);
