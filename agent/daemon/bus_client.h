// SPDX-License-Identifier: Apache-2.0
/* Asks the daemon, over the system bus. Each call logs why if it fails. */
#pragma once

#include <jansson.h>

/* GetStatus, with ListRails under "rails". The caller owns it. */
json_t *bus_client_status(void);
int bus_client_snapshot(int fd);
