// SPDX-License-Identifier: Apache-2.0
/*
 * A sampler is a thread that reads meters on time. A tick is one wake-up of that thread. Its lock
 * is never held during a read, so the main loop is not blocked by a meter that hangs.
 */
#pragma once

#include <pthread.h>

#include "agent/sampler/active_meter.h"
#include "agent/sampler/wakeup.h"
#include "agent/sampler/watchdog.h"
#include "base/clock.h"

#define MIN_RING_POINTS 64
/* The largest ring for polling. The main loop is woken at half of this even in a larger ring. */
#define MAX_RING_POINTS 65536

struct sampler {
	pthread_t thread;
	struct wakeup wake;
	/* An eventfd that wakes the main loop when the ring fills up or a meter has an event. */
	int wake_fd;
	/* This sampler has a single meter, and may block while it waits for that meter's scans. */
	bool for_capture;
	atomic_bool drain_requested;
	struct ring ring;

	pthread_mutex_t lock;
	pthread_cond_t tick_ended;
	/* Only the main loop changes this list, so the main loop may read it without the lock. */
	TAILQ_HEAD(, active_meter) meters;
	/* The meter that is being read with the lock released, or NULL. */
	struct active_meter *reading;
	int64_t reading_since_ns;
	/* How long one meter's reads may take in a tick before they count as slow. */
	int64_t read_budget_ns;
	/* How often the main loop drains the ring. */
	int64_t drain_period_ns;
	/* On only for meters that share the thread without sharing a bus. */
	struct watchdog watchdog;
	/* The latest tick's start. After a resume it stays put until the main loop has taken it. */
	int64_t awake_ns;
	bool resumed;
	/* The main loop is waiting for `tick_ended`. */
	bool awaited;
	/* The scan period that the ring was last sized for. */
	int64_t planned_scan_ns;
	/* `detached`: nobody joins the thread, so it frees the sampler itself. */
	bool stopping, detached;

	/* Total time in suspend: CLOCK_BOOTTIME minus CLOCK_MONOTONIC. Only the thread uses it. */
	int64_t suspended_ns;
};

/* Starts the thread. On failure, returns NULL and sets errno. */
struct sampler *sampler_new(int wake_fd, bool realtime, bool for_capture);
/* Release its meters first. If any are left, the thread frees them when its read returns. */
void sampler_free(struct sampler *sampler);

/* The caller of these two functions must hold the lock. */

/* Waits until a tick ends. Returns false if the deadline passes first. */
bool sampler_await_tick(struct sampler *sampler, int64_t deadline_ns);

/* Whether the current read has taken longer than the limit. */
static inline bool sampler_read_exceeds(const struct sampler *sampler, int64_t limit_ns)
{
	return sampler->reading && now_ns() - sampler->reading_since_ns > limit_ns;
}
