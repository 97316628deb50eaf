// SPDX-License-Identifier: Apache-2.0
/*
 * Changes a meter's settings and runs its buffer as requested, and restores them afterwards. A step
 * may block, so only the meter's sampler thread takes steps, with its lock released.
 */
#pragma once

#include "agent/sampler/capture.h"
#include "agent/sampler/meter_events.h"
#include "agent/sampler/rail_request.h"
#include "base/backoff.h"

/* What the rails of one meter together want of it. Zeroed, it asks for the original settings. */
struct meter_request {
	bool sampled, buffered, volts_amps;
	/* The meter leaves service, so this is the last request. */
	bool closing;
	struct tuning tuning;
};

struct meter_session {
	/* Shared with the main loop, under the sampler's lock. */
	struct meter_request request;
	/* When the next step is due, or NEVER. */
	int64_t due_ns;
	/* A step is under way; the buffer runs; there may be settings to restore. */
	bool stepping, capturing, dirty;
	struct meter_events events;

	/* The rest is the thread's own. */
	struct meter *meter;
	struct meter_request applied;
	/* The request could not be applied in full, and is tried again at `retry_ns`. */
	bool incomplete;
	int64_t retry_ns;
	struct backoff backoff;
	struct undo_log undo;
	struct capture capture;
	/* Scans have come since the request was applied, and since the capture last started. */
	bool has_delivered, is_delivering;
	bool warned_of_scan_timing;
	/* Handled at the next step, since a new request may be what interrupted the fetch. */
	int fetch_error;
	/* What the last step gave. `failure` is the error that ended the capture, or 0. */
	int failure;
	struct warnings warnings;
	bool restored;
	int64_t update_ns;
};

/* Returns NULL for a meter with no settings and no buffer. */
struct meter_session *meter_session_new(struct meter *meter);
/* Writes no setting: step with a `closing` request first. Takes NULL. */
void meter_session_free(struct meter_session *session);

bool meter_request_equal(const struct meter_request *a, const struct meter_request *b);
/* Applies a new request, or else goes on with the capture. */
void meter_session_step(struct meter_session *session, const struct meter_request *request);
/* Whether the next step only waits for a batch. */
bool meter_session_will_fetch(const struct meter_session *session);
/* Adds a warning for each setting that is still changed. Any thread may call it. */
void meter_session_list_changed(const struct meter_session *session, struct warnings *warnings);
