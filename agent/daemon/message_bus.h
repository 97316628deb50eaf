// SPDX-License-Identifier: Apache-2.0
/* The daemon on the system bus. It needs none, and joins one whenever it appears. */
#pragma once

#include "agent/daemon/service_state.h"

struct message_bus;

struct message_bus *message_bus_new(struct service *service);
/* Takes no more calls, and ends every recording. Run the loop until its tasks are done. */
void message_bus_stop(struct message_bus *bus);
void message_bus_free(struct message_bus *bus);

/* Asks for the name again if it was refused, since the policy may have come since. */
void message_bus_claim_name(struct message_bus *bus);
