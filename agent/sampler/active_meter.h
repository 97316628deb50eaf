// SPDX-License-Identifier: Apache-2.0
/* A meter in service, with a poller for each channel. */
#pragma once

#include <sys/queue.h>

#include "agent/sampler/meter_session.h"
#include "agent/sampler/poller.h"

/* While it is on a sampler, others may read only the meter's constants and the atomics. */
struct active_meter {
	struct meter *meter;
	struct poller *pollers;
	/* A read said that the meter is gone or rewired. */
	atomic_bool outdated;
	/* NULL unless the meter has settings or a buffer. */
	struct meter_session *session;
	atomic_bool has_events;
	/* The sampler that reads this meter. Only the main loop uses this field. */
	struct sampler *sampler;
	/* The main loop's own, so that it does not repeat itself. */
	char *last_warning;
	const char *logged_meter_warning;

	TAILQ_ENTRY(active_meter) link;
	/* The earliest of its pollers' and its session's. */
	int64_t due_ns;
	int64_t last_slow_ns;
	unsigned slow_ticks;
	bool retired;
};

/* Takes the meter over. */
struct active_meter *active_meter_new(struct meter *meter);
void active_meter_free(struct active_meter *active);
void active_meter_update_due(struct active_meter *active);

/* Notes that its reads of one tick took more than their turn. */
void active_meter_overran(struct active_meter *active, int64_t start_ns, int64_t end_ns);
/* Whether it has done so again and again, of late. Once may be the scheduler's fault. */
bool active_meter_is_slow(const struct active_meter *active, int64_t now_ns);

/* `requests` is indexed by rail. */
bool active_meter_wants_buffer(const struct active_meter *active,
			       const struct rail_request *requests);
/* How much longer than on this machine a step of its session may take. */
int64_t active_meter_link_timeout_ns(const struct active_meter *active, bool only_fetches);

/* The rest are for a active meter with a session, under its sampler's lock. */

/* A capture waits for its scans, so it needs a thread that `may_block`. */
void active_meter_set_request(struct active_meter *active, const struct rail_request *requests,
			      bool may_block);
/* Cuts a wait for scans short. libiio then prints errors, so it is the last resort. */
void active_meter_interrupt(struct active_meter *active);
/* Passes on what a step gave. Returns true if the main loop should wake for it. */
bool active_meter_publish_step(struct active_meter *active, struct ring *ring);
