// SPDX-License-Identifier: Apache-2.0
/* Asks an iiod, on a connection of its own, for what libiio 0.x does not pass on. */
#pragma once

#include <iio.h>

/* Returns the answer, which the caller frees, or NULL. Only an iiod at an ip: URI can be asked. */
char *iiod_query(const struct iio_context *context, const char *uri, const char *command);
/* A channel's label in the answer to PRINT, where iiod 1.0 puts it. The caller frees it. */
char *iiod_find_label(const char *xml, const struct iio_channel *channel);
