// SPDX-License-Identifier: Apache-2.0
/*
 * A thread that reads meters on time. Its lock is never held during a read, so the main loop can
 * take meters away, or walk off, while one hangs. All calls here are the main loop's.
 */
#pragma once

#include "agent/sampler/active_meter.h"

struct sampler;

struct sampler_setup {
	/* An eventfd. It is written to when the ring fills up, or there is something to tell. */
	int wake_fd;
	bool realtime;
	/* It has one active meter, and may wait for that one's scans. */
	bool for_capture;
};

/* NULL sets errno. */
struct sampler *sampler_new(const struct sampler_setup *setup);
/* Release its active meters first. If any are left, the thread frees them when it stops hanging. */
void sampler_free(struct sampler *sampler);

void sampler_add(struct sampler *sampler, struct active_meter *active_meter);
/* Stops reading the active meter, and has its session closed. `energies` gets each poller's, or is
 * NULL. */
void sampler_retire(struct sampler *sampler, struct active_meter *active_meter,
		    struct energy *energies);
/*
 * Waits for a retired active meter's settings to be restored, and at the deadline cuts a wait for
 * scans short. A local meter gets the second deadline, unless its thread hangs in a read.
 */
void sampler_await_closing(struct sampler *sampler, struct active_meter *active_meter,
			   int64_t deadline_ns, int64_t write_deadline_ns);
/* Hands a retired active meter back to the caller. Returns false if the thread still needs it. */
bool sampler_release(struct sampler *sampler, struct active_meter *active_meter);

/* `requests` is indexed by rail. */
void sampler_set_requests(struct sampler *sampler, const struct rail_request *requests);
/* Waits until the points that were asked for are in the ring, but not for a read that hangs. */
void sampler_await_points(struct sampler *sampler, int64_t deadline_ns);
void sampler_drain(struct sampler *sampler, point_consumer *consume, void *context);
/* Starts gaps for the rails behind a read that hangs, which the thread cannot do. */
void sampler_announce_stall(struct sampler *sampler);

/* The caller frees the warnings. */
void sampler_take_events(struct sampler *sampler, struct active_meter *active_meter,
			 struct meter_events *events);

/* A active meter that wants to capture, and for a sampler for capture, its active meter if that is
 * done. Or NULL.
 */
struct active_meter *sampler_find_capturer(struct sampler *sampler,
					   const struct rail_request *requests);
struct active_meter *sampler_finished_capture(struct sampler *sampler);
/* Moves the active meter to a sampler for capture, or back from one, if that can be done just now.
 */
void sampler_hand_over(struct sampler *sampler, struct active_meter *active_meter,
		       struct sampler *other);

/* Whether one meter hangs, or is slow again and again, while others wait for it. */
bool sampler_has_straggler(struct sampler *sampler);
/* Moves all but that meter to another sampler. Drain this one before that one. */
void sampler_evacuate(struct sampler *sampler, struct sampler *refuge);
/* NULL stands for any active meter. */
bool sampler_holds(struct sampler *sampler, const struct active_meter *active_meter);
