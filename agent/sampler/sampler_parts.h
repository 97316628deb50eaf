// SPDX-License-Identifier: Apache-2.0
/* What the sampler's thread and the main loop's calls have in common. */
#pragma once

#include <pthread.h>

#include "agent/sampler/sampler.h"
#include "base/clock.h"
#include "base/wakeup.h"

/* For polling. The main loop is called at half of this, even if the ring is larger. */
#define MAX_RING_POINTS 65536

struct sampler {
	pthread_t thread;
	struct wakeup wake;
	struct sampler_setup setup;
	struct ring ring;
	atomic_bool drain_requested;

	pthread_mutex_t lock;
	pthread_cond_t tick_ended;
	TAILQ_HEAD(, active_meter) active_meters;
	/* The active meter being read, with the lock released. */
	struct active_meter *reading;
	int64_t reading_since_ns;
	int64_t turn_ns, planned_scan_ns;
	bool stopping, abandoned;

	/* The thread's own: CLOCK_BOOTTIME less CLOCK_MONOTONIC, which grows by each suspend. */
	int64_t suspended_ns;
};

void *sampler_run(void *context);
void sampler_destroy(struct sampler *sampler);

/* The rest need the lock. */

/* Fits the ring and the turns to what is now wanted, and has the thread plan anew. */
void sampler_replan(struct sampler *sampler);
/* Gives false once the time is up. */
bool sampler_await_tick(struct sampler *sampler, int64_t deadline_ns);

static inline bool sampler_hangs(const struct sampler *sampler, int64_t limit_ns)
{
	return sampler->reading && now_ns() - sampler->reading_since_ns > limit_ns;
}
