// SPDX-License-Identifier: Apache-2.0
/* A meter that a sampler reads. It has one poller for each channel. */
#pragma once

#include "agent/sampler/meter_session.h"
#include "agent/sampler/poller.h"
#include "base/queue.h"

/* While a sampler has it, other threads may read only the atomics and the meter's constants. */
struct active_meter {
	struct meter *meter;
	struct poller *pollers;
	/* A copy of the meter's, so that it can be prefetched before the meter is in the cache. */
	const void *read_state;
	/* A read showed that the meter was unplugged, or that its channels were reassigned. */
	atomic_bool outdated;
	/* NULL unless the meter has settings or a buffer. */
	struct meter_session *session;
	atomic_bool has_events;
	/* The sampler that reads this meter. Only the main loop uses this field. */
	struct sampler *sampler;
	/* What the main loop last logged for this meter, to avoid repeats. */
	char *last_warning;
	const char *logged_meter_warning;

	TAILQ_ENTRY(active_meter) link;
	/* When the next poll or meter_session_step() is due, or NEVER. */
	int64_t due_ns;
	/* When its reads last exceeded the sampler's budget, and how often they recently did. */
	int64_t last_slow_ns;
	unsigned slow_ticks;
	/* No rail is wanted, and the meter's idle() has yet to be called. */
	bool idle_due;
	bool retired;
};

#define FOR_EACH_POLLER(poller, active) \
	FOR_EACH(poller, (active)->pollers, (active)->meter->channel_count)

/* Takes ownership of `meter`. */
struct active_meter *active_meter_new(struct meter *meter);
void active_meter_free(struct active_meter *active);
void active_meter_update_due_time(struct active_meter *active);

/* Records that the meter's reads in one tick exceeded the sampler's time budget. */
void active_meter_count_slow_tick(struct active_meter *active, int64_t start_ns, int64_t end_ns);
/* Whether it recently exceeded the budget several times. Once may be the scheduler's fault. */
bool active_meter_is_slow(const struct active_meter *active, int64_t now_ns);

/* `requests` is indexed by rail number. */
bool active_meter_wants_buffer(const struct active_meter *active,
			       const struct rail_request *requests);
/* The extra time to allow for a meter_session_step() because of network round trips. */
int64_t active_meter_network_timeout_ns(const struct active_meter *active, bool only_fetches);

/* The remaining functions need a meter that has a meter_session, and the sampler's lock. */

/* Whether a point that a stream has asked for may still come before the deadline. */
bool active_meter_may_deliver_by(const struct active_meter *active, const struct poller *poller,
				 int64_t deadline_ns);
/* A capture blocks while it waits for scans, so one is requested only if `may_block`. */
void active_meter_set_request(struct active_meter *active, const struct rail_request *requests,
			      bool may_block);
/* Interrupts a wait for scans. This is a last resort, because libiio then prints errors. */
void active_meter_interrupt_fetch(struct active_meter *active);
/* Publishes the scans and events of meter_session_step(). Returns true to wake the main loop. */
bool active_meter_publish_scans_and_events(struct active_meter *active, struct ring *ring);
