// SPDX-License-Identifier: Apache-2.0
/* Writes recordings and snapshots to the file descriptors that D-Bus clients pass in. */
#pragma once

#include <systemd/sd-bus.h>

#include "agent/daemon/service_state.h"

/* To initialize, set `service` and zero the rest. */
struct transfers {
	struct service *service;
	LIST_HEAD(, transfer) all;
	uint64_t last_id;
};

/* sd-bus method handlers. `data` is the struct transfers. Some reply only after writing. */
int transfers_start_recording(sd_bus_message *call, void *data, sd_bus_error *error);
int transfers_stop_recording(sd_bus_message *call, void *data, sd_bus_error *error);
int transfers_snapshot(sd_bus_message *call, void *data, sd_bus_error *error);

/* Ends every recording, as if its client had disconnected. */
void transfers_end_all(struct transfers *transfers);
void transfers_done(struct transfers *transfers);
