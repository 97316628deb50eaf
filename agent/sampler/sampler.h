// SPDX-License-Identifier: Apache-2.0
/* How the main loop controls a sampler. No other thread may call these functions. */
#pragma once

#include "agent/sampler/sampler_thread.h"

void sampler_add_meter(struct sampler *sampler, struct active_meter *active);
/* Moves a meter that is not being read. The caller must hold the lock of its current sampler. */
void sampler_move_meter(struct active_meter *active, struct sampler *target);
/*
 * Stops reading the meter, and asks the thread to restore its settings. Copies the energy of each
 * channel to `energies`, unless that is NULL.
 */
void sampler_retire_meter(struct sampler *sampler, struct active_meter *active,
			  struct energy *energies);
/*
 * Waits until a retired meter's settings are restored, then interrupts any wait for scans. It waits
 * until `write_deadline_ns` for a local meter, and until `deadline_ns` for a remote meter or while
 * the thread is in a read.
 */
void sampler_await_settings_restored(struct sampler *sampler, struct active_meter *active,
				     int64_t deadline_ns, int64_t write_deadline_ns);
/* Hands a retired meter back to the caller. Returns false if the thread is still using it. */
bool sampler_release_meter(struct sampler *sampler, struct active_meter *active);

/* `requests` is indexed by rail number. */
void sampler_set_requests(struct sampler *sampler, const struct rail_request *requests,
			  int64_t drain_period_ns);
/*
 * Waits until the requested points are in the ring. Gives up early if a read hangs. Returns false
 * if it is still worth waiting at `return_ns`.
 */
bool sampler_await_points(struct sampler *sampler, int64_t deadline_ns, int64_t return_ns);
/* Passes all points in the ring to `consume`. */
void sampler_drain(struct sampler *sampler, point_consumer *consume, void *context);
/* Returns the time of the last tick before the first suspend since the previous call, if any. */
int64_t sampler_take_awake_time(struct sampler *sampler);
/* If a read hangs, starts a gap on each overdue rail. The blocked thread cannot do that itself. */
void sampler_start_gaps_if_hung(struct sampler *sampler);
/* Moves the meter's pending events to `events`. Call meter_events_done() on them. */
void sampler_take_events(struct sampler *sampler, struct active_meter *active,
			 struct meter_events *events);
