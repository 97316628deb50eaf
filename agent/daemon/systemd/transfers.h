// SPDX-License-Identifier: Apache-2.0
/* Recordings and snapshots on their way to the descriptors of bus clients. */
#pragma once

#include <systemd/sd-bus.h>

#include "agent/daemon/service_state.h"

/* Zeroed but for the service, there are none. */
struct transfers {
	struct service *service;
	LIST_HEAD(, transfer) all;
	uint64_t last_id;
};

/* Each of these answers its call, now or when all is written. They give what an sd-bus handler
 * does. */
int transfers_start_recording(struct transfers *transfers, sd_bus_message *call,
			      sd_bus_error *error);
int transfers_stop_recording(struct transfers *transfers, sd_bus_message *call,
			     sd_bus_error *error);
int transfers_snapshot(struct transfers *transfers, sd_bus_message *call, sd_bus_error *error);

/* Ends every recording, as if its client had left. */
void transfers_end_all(struct transfers *transfers);
void transfers_done(struct transfers *transfers);
