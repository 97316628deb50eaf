// SPDX-License-Identifier: Apache-2.0
/*
 * Changes a meter's settings, runs its buffer, and restores the settings afterwards. The work is
 * done in steps. A step may block, so the sampler thread runs it with its lock released.
 */
#pragma once

#include "agent/energy/rail_spec.h"
#include "agent/sampler/scan_inputs.h"
#include "base/backoff.h"

/* The combined request of a meter's rails. A zeroed request restores the original settings. */
struct meter_request {
	bool sampled, buffered, volts_amps;
	/* The meter is being removed, so this is the last request. */
	bool closing;
	struct tuning tuning;
};

struct meter_session {
	/* Shared with the main loop, under the sampler's lock. */
	struct meter_request request;
	/* When the next step is due, or NEVER. */
	int64_t due_ns;
	/* Whether a step is running, the buffer is running, and settings may need restoring. */
	bool stepping, capturing, dirty;
	struct meter_events events;
	struct scan_inputs inputs;

	/* Only the sampler thread uses the remaining fields. */
	struct meter *meter;
	struct meter_request applied;
	/* The request could not be applied in full, and is tried again at `retry_ns`. */
	bool incomplete;
	int64_t retry_ns;
	struct backoff backoff;
	struct undo_log undo;
	struct capture capture;
	/* Whether scans have arrived since the request was applied, and since the last restart. */
	bool has_delivered, is_delivering;
	bool warned_of_scan_timing;
	/* Handled at the next step, since a new request may be what interrupted the fetch. */
	int fetch_error;
	/* The results of the last step. `failure` is the error that ended the capture, or 0. */
	int failure;
	struct warnings warnings;
	bool restored;
	int64_t update_ns;
};

/* Returns NULL for a meter with no settings and no buffer. */
struct meter_session *meter_session_new(struct meter *meter);
/* Does not restore settings: run a step with a `closing` request first. Accepts NULL. */
void meter_session_free(struct meter_session *session);

bool meter_request_equal(const struct meter_request *a, const struct meter_request *b);
/* Applies the request if it is new. Otherwise fetches the next scans, or retries what failed. */
void meter_session_step(struct meter_session *session, const struct meter_request *request);
/* Whether the next step will only wait for a batch of scans. */
bool meter_session_next_step_is_fetch(const struct meter_session *session);
/* Adds a warning for each setting that is still changed. Any thread may call it. */
void meter_session_warn_of_unrestored(const struct meter_session *session,
				      struct warnings *warnings);
