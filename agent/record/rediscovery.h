// SPDX-License-Identifier: Apache-2.0
/* Searches for meters again, off the main loop, since a search may block for seconds. */
#pragma once

#include "base/task.h"
#include "hal/inventory.h"

struct rediscovery {
	struct loop *loop;
	struct watch timer;
	const struct sources *sources;
	/* Takes the inventory over. */
	void (*found)(struct rediscovery *rediscovery, struct inventory *inventory);
	struct task *running;
	bool again;
	int64_t last_ns, pause_ns;
	/* The last search ran out of descriptors. */
	bool starved;
};

/* The sources must last until the program ends, as a search may be left running. */
void rediscovery_init(struct rediscovery *rediscovery, struct loop *loop,
		      const struct sources *sources,
		      void (*found)(struct rediscovery *rediscovery, struct inventory *inventory));
void rediscovery_done(struct rediscovery *rediscovery);

/* Searches soon. Requests that keep coming are answered ever more slowly, up to that pause. */
void rediscovery_request(struct rediscovery *rediscovery, int64_t max_pause_ns);
/* The same, for when the meters are known to have changed: it starts the pauses afresh. */
void rediscovery_hurry(struct rediscovery *rediscovery);
