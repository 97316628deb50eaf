// SPDX-License-Identifier: Apache-2.0
/* The daemon's D-Bus service. The system bus is optional, and is joined whenever it appears. */
#pragma once

#include "agent/daemon/service_state.h"

struct message_bus;

struct message_bus *message_bus_new(struct service *service);
/* Stops accepting calls and ends all recordings. Then run the loop until its tasks are done. */
void message_bus_stop(struct message_bus *bus);
void message_bus_free(struct message_bus *bus);

/* Requests the bus name again if it was refused, since the bus policy may be installed now. */
void message_bus_claim_name(struct message_bus *bus);
