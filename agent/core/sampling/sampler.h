// SPDX-License-Identifier: Apache-2.0
/*
 * A thread that reads meters on time. Its lock is never held during a read, so the main loop can
 * take meters away, or walk off, while one hangs. All calls here are the main loop's.
 */
#pragma once

#include "agent/core/sampling/probe.h"

struct sampler;

struct changes;
struct news;

struct sampler_setup {
	/* An eventfd. It is written to when the ring fills up, or there is something to tell. */
	int wake_fd;
	bool realtime;
	/* It has one probe, and may wait for that one's scans. */
	bool for_capture;
};

/* NULL sets errno. */
struct sampler *sampler_new(const struct sampler_setup *setup);
/* Frees its probes too. A thread that hangs in a read is left to do so itself. */
void sampler_free(struct sampler *sampler);

void sampler_add(struct sampler *sampler, struct probe *probe);
/* Copies each tap's energy into `energies`, and frees the probe as soon as it is not being read. */
void sampler_retire(struct sampler *sampler, struct probe *probe, struct energy *energies);

/* `demands` is indexed by rail. */
void sampler_set_demands(struct sampler *sampler, const struct demand *demands);
/* Waits until the points that were asked for are in the ring, but not for a read that hangs. */
void sampler_await_points(struct sampler *sampler, int64_t deadline_ns);
void sampler_drain(struct sampler *sampler, point_consumer *consume, void *context);
/* Starts gaps for the rails behind a read that hangs, which the thread cannot do. */
void sampler_announce_stall(struct sampler *sampler);

void sampler_take_news(struct sampler *sampler, struct probe *probe, struct news *news);
/* Has the thread put back every setting that it changed. */
void sampler_withdraw_wishes(struct sampler *sampler);
/* For a probe with a setup: waits for that, and at the deadline cuts a wait for scans short. */
void sampler_await_undoing(struct sampler *sampler, struct probe *probe, int64_t deadline_ns);
/* Gives what is still changed. */
void sampler_copy_changes(struct sampler *sampler, const struct probe *probe, struct changes *left);

/* A probe that wants to capture, and for a sampler for capture, its probe if that is done. Or NULL.
 */
struct probe *sampler_find_capturer(struct sampler *sampler, const struct demand *demands);
struct probe *sampler_finished_capture(struct sampler *sampler);
/* Moves the probe to a sampler for capture, or back from one, if that can be done just now. */
void sampler_hand_over(struct sampler *sampler, struct probe *probe, struct sampler *other);

/* Whether one meter hangs, or is slow again and again, while others wait for it. */
bool sampler_has_straggler(struct sampler *sampler);
/* Moves all but that meter to another sampler. Drain this one before that one. */
void sampler_evacuate(struct sampler *sampler, struct sampler *refuge);
/* NULL stands for any probe. */
bool sampler_holds(struct sampler *sampler, const struct probe *probe);
