// SPDX-License-Identifier: Apache-2.0
/* Searches for meters again, off the main loop, since a search may block for seconds. */
#pragma once

#include "base/backoff.h"
#include "base/task.h"
#include "hal/inventory.h"

struct rediscovery {
	struct loop *loop;
	struct watch timer;
	/* Returns where to search. The search frees the result with sources_done(). */
	struct sources (*choose)(struct rediscovery *rediscovery);
	/* Receives ownership of the inventory. */
	void (*found)(struct rediscovery *rediscovery, struct inventory *inventory);
	struct task *running;
	/* Meters changed during the running search, so another must follow. */
	bool again;
	int64_t last_ns;
	struct backoff backoff;
	/* The last search ran out of descriptors. */
	bool out_of_fds;
};

void rediscovery_init(struct rediscovery *rediscovery, struct loop *loop,
		      struct sources (*choose)(struct rediscovery *rediscovery),
		      void (*found)(struct rediscovery *rediscovery, struct inventory *inventory));
void rediscovery_done(struct rediscovery *rediscovery);

/* Schedules a search. Repeated requests back off, up to `max_delay_ns`. */
void rediscovery_request(struct rediscovery *rediscovery, int64_t max_delay_ns);
/* Schedules a search without back-off, for when the meters are known to have changed. */
void rediscovery_request_now(struct rediscovery *rediscovery);
