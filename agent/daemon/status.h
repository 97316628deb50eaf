// SPDX-License-Identifier: Apache-2.0
/* The daemon's state, as GetStatus returns it. docs/reference/dbus.md lists the keys. */
#pragma once

#include <jansson.h>

#include "agent/daemon/service_state.h"

/* The caller owns each result. */
json_t *status_of_service(const struct service *service);
json_t *status_of_rails(const struct service *service);
