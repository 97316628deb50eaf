// SPDX-License-Identifier: Apache-2.0
/* Calls the daemon's methods over the system bus. Each function logs its own errors. */
#pragma once

#include <jansson.h>

/* Returns the reply to GetStatus, with that of ListRails under "rails". The caller owns it. */
json_t *bus_client_status(void);
int bus_client_snapshot(int fd);
