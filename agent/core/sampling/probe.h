// SPDX-License-Identifier: Apache-2.0
/* A meter in service, with a tap for each channel. */
#pragma once

#include <sys/queue.h>

#include "agent/core/sampling/meter_session.h"
#include "agent/core/sampling/tap.h"

/* While it is on a sampler, others may read only the meter's constants and the atomics. */
struct probe {
	struct meter *meter;
	struct tap *taps;
	/* A read said that the meter is gone or rewired. */
	atomic_bool outdated;
	/* NULL unless the meter has settings or a buffer. */
	struct meter_session *session;
	atomic_bool has_events;
	/* The main loop's own, so that it does not repeat itself. */
	char *last_warning;
	const char *logged_meter_warning;

	TAILQ_ENTRY(probe) link;
	/* The earliest of its taps' and its session's. */
	int64_t due_ns;
	int64_t last_slow_ns;
	unsigned slow_ticks;
	bool retired;
};

/* Takes the meter over. */
struct probe *probe_new(struct meter *meter);
void probe_free(struct probe *probe);
void probe_update_due(struct probe *probe);

/* Notes that its reads of one tick took more than their turn. */
void probe_overran(struct probe *probe, int64_t start_ns, int64_t end_ns);
/* Whether it has done so again and again, of late. Once may be the scheduler's fault. */
bool probe_is_slow(const struct probe *probe, int64_t now_ns);

/* `demands` is indexed by rail. */
bool probe_wants_buffer(const struct probe *probe, const struct demand *demands);
/* How much longer than on this machine a step of its session may take. */
int64_t probe_link_timeout_ns(const struct probe *probe, bool only_fetches);

/* The rest are for a probe with a session, under its sampler's lock. */

/* A capture waits for its scans, so it needs a thread that `may_block`. */
void probe_set_request(struct probe *probe, const struct demand *demands, bool may_block);
/* Cuts a wait for scans short. libiio then prints errors, so it is the last resort. */
void probe_interrupt(struct probe *probe);
/* Passes on what a step gave. Returns true if the main loop should wake for it. */
bool probe_publish_step(struct probe *probe, struct ring *ring);
