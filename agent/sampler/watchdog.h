// SPDX-License-Identifier: Apache-2.0
/*
 * Wakes the main loop if a sampler's tick does not end. The sampler keeps postponing a timer, so
 * the main loop can sleep for seconds and still notice a hung read at once.
 */
#pragma once

#include "base/loop.h"

/* A read that takes longer than this counts as hanging. */
#define HANG_NS (100 * NS_PER_MS)

/* A zeroed watchdog is off, and its functions do nothing. */
struct watchdog {
	struct watch timer;
	int wake_fd;
	/* When the timer expires, on CLOCK_MONOTONIC. Only the sampler's thread uses it. */
	int64_t expiry_ns;
};

/*
 * The main loop calls these two with the sampler's lock held. It writes to the eventfd `wake_fd`.
 */
void watchdog_start(struct watchdog *watchdog, struct loop *loop, int wake_fd);
void watchdog_stop(struct watchdog *watchdog);

/* Says that a tick starts at this time on CLOCK_MONOTONIC, or NEVER. Needs the sampler's lock. */
void watchdog_expect_tick(struct watchdog *watchdog, int64_t tick_ns);
