// SPDX-License-Identifier: Apache-2.0
/* The sampler's own thread: sleep, read what is due, store. */
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "agent/core/sampling/sampler_parts.h"
#include "base/alloc.h"

/* Reads within this part of a period share a stamp, and so a packet. */
#define STAMP_SHARE 20
#define SHORTEST_SUSPEND_NS (10 * NS_PER_MS)

/* One wake-up. */
struct tick {
	int64_t start_ns, clock_ns, stamp_ns;
};

static void wake_main_loop(struct sampler *sampler)
{
	if (!atomic_exchange(&sampler->drain_requested, true))
		eventfd_write(sampler->setup.wake_fd, 1);
}

/* Read in this order, a delay between the two clocks can only make the difference too small. */
static void notice_suspend(struct sampler *sampler, int64_t boot_ns)
{
	int64_t suspended_ns = boot_ns - clock_ns(CLOCK_MONOTONIC);
	struct probe *probe;

	if (suspended_ns > sampler->suspended_ns + SHORTEST_SUSPEND_NS)
		TAILQ_FOREACH(probe, &sampler->probes, link)
			FOR_EACH(tap, probe->taps, probe->retired ? 0 : probe->meter->channel_count)
				if (tap->energy.filter.has_last)
					tap_interrupt(tap, &sampler->ring, GAP_SUSPEND, 0);
	sampler->suspended_ns = MAX(sampler->suspended_ns, suspended_ns);
}

/* A hang is counted from `since_ns`. */
static void unlock_for(struct sampler *sampler, struct probe *probe, int64_t since_ns)
{
	sampler->reading = probe;
	sampler->reading_since_ns = since_ns;
	pthread_mutex_unlock(&sampler->lock);
}

/* Gives false if the main loop gave up on the probe meanwhile. */
static bool relock(struct sampler *sampler, const struct probe *probe)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->reading = NULL;
	return !probe->retired && !sampler->stopping;
}

static bool read_unlocked(struct sampler *sampler, struct probe *probe, size_t channel,
			  bool refresh, struct tick *tick, struct attempt *attempt)
{
	struct meter *meter = probe->meter;
	bool levels = probe->taps[channel].levels && meter->ops->read_levels;

	attempt->start_ns = tick->clock_ns;
	unlock_for(sampler, probe, tick->clock_ns);

	attempt->error =
		refresh && meter->ops->refresh ? meter->ops->refresh(meter, attempt->start_ns) : 0;
	attempt->refreshed = !attempt->error;
	if (!attempt->error)
		attempt->error =
			meter->ops->read(meter, channel, attempt->start_ns, &attempt->reading);
	attempt->end_ns = tick->clock_ns = now_ns();
	attempt->levels = NO_LEVELS;
	if (levels && !attempt->error) {
		attempt->levels = meter->ops->read_levels(meter, channel, attempt->end_ns);
		tick->clock_ns = now_ns();
	}
	return relock(sampler, probe);
}

static void stamp(struct tick *tick, const struct meter *meter, const struct tap *tap,
		  struct attempt *attempt)
{
	int64_t middle_ns = attempt->start_ns + (attempt->end_ns - attempt->start_ns) / 2;

	attempt->hardware_time = !attempt->error && attempt->reading.time_ns;
	if (attempt->hardware_time && !meter->remote) {
		attempt->uncertainty_ns = meter->stamp_step_ns;
		return;
	}
	if (!attempt->hardware_time) {
		if (middle_ns - tick->stamp_ns > tap->period_ns / STAMP_SHARE ||
		    tick->stamp_ns < tick->start_ns)
			tick->stamp_ns = middle_ns;
		attempt->reading.time_ns = tick->stamp_ns;
	}
	/* The value may also be as old as the time between the meter's updates. */
	attempt->uncertainty_ns =
		attempt->end_ns - MAX(attempt->reading.time_ns, tick->start_ns) + tap->update_ns;
}

static void mark_outdated(struct sampler *sampler, struct probe *probe, int error)
{
	if ((error == -METER_GONE || error == -METER_REWIRED) &&
	    !atomic_exchange(&probe->outdated, true))
		wake_main_loop(sampler);
}

static void sample(struct sampler *sampler, struct probe *probe, struct tick *tick)
{
	struct attempt attempt = { .tick_ns = tick->start_ns };
	bool first = true;

	for (size_t channel = 0; channel < probe->meter->channel_count; channel++) {
		struct tap *tap = &probe->taps[channel];

		if (tap->due_ns > tick->start_ns)
			continue;
		/* A failed refresh stands for every channel. A stray value is read again. */
		for (int tries = first || attempt.refreshed ? 2 : 0; tries; tries--) {
			if (!read_unlocked(sampler, probe, channel, first, tick, &attempt))
				return;
			first = false;
			stamp(tick, probe->meter, tap, &attempt);
			if (attempt.error || !tap_wants_second_read(tap, &attempt))
				break;
		}
		if (attempt.end_ns - attempt.start_ns > SHORTEST_SUSPEND_NS)
			notice_suspend(sampler, attempt.end_ns);
		tap_record(tap, &sampler->ring, &attempt);
		mark_outdated(sampler, probe, attempt.error);
	}
}

/* Returns whether the meter is to be polled. */
static bool step_session(struct sampler *sampler, struct probe *probe, struct tick *tick)
{
	struct meter_session *session = probe->session;

	if (session->due_ns > tick->start_ns)
		return true;

	struct meter_request request = session->request;

	session->stepping = true;
	unlock_for(sampler, probe,
		   tick->clock_ns +
			   probe_link_timeout_ns(probe, meter_session_will_fetch(session)));
	meter_session_step(session, &request);
	tick->clock_ns = now_ns();
	relock(sampler, probe);
	session->stepping = false;
	if (sampler->stopping)
		return false;
	/* Not wake_main_loop(): an idle main loop would miss an event that comes during a drain. */
	if (probe_publish_step(probe, &sampler->ring))
		eventfd_write(sampler->setup.wake_fd, 1);
	mark_outdated(sampler, probe, session->failure);
	return !session->capturing;
}

/* Gives the time of the next. */
static int64_t run_tick(struct sampler *sampler)
{
	struct tick tick = { .start_ns = now_ns() };
	int64_t next_ns = NEVER;

	tick.clock_ns = tick.start_ns;
	notice_suspend(sampler, tick.start_ns);
	for (struct probe *probe = TAILQ_FIRST(&sampler->probes); probe && !sampler->stopping;
	     probe = TAILQ_NEXT(probe, link)) {
		int64_t start_ns = tick.clock_ns;

		if (probe->due_ns <= tick.start_ns) {
			if (!probe->session || step_session(sampler, probe, &tick))
				sample(sampler, probe, &tick);
			probe_update_due(probe);
			if (tick.clock_ns - start_ns > sampler->turn_ns)
				probe_overran(probe, start_ns, tick.clock_ns);
			if (probe->retired && !sampler->stopping)
				eventfd_write(sampler->setup.wake_fd, 1);
		}
		next_ns = MIN(next_ns, probe->due_ns);
	}
	if (!sampler->stopping &&
	    ring_count(&sampler->ring) > MIN(sampler->ring.capacity, MAX_RING_POINTS) / 2)
		wake_main_loop(sampler);
	pthread_cond_broadcast(&sampler->tick_ended);
	return next_ns;
}

void sampler_destroy(struct sampler *sampler)
{
	for (struct probe *probe = TAILQ_FIRST(&sampler->probes), *next; probe; probe = next) {
		next = TAILQ_NEXT(probe, link);
		/* A thread that was abandoned in a read restores its settings late, if it can. */
		if (probe->session && !probe->session->applied.closing)
			meter_session_step(probe->session,
					   &(struct meter_request){ .closing = true });
		probe_free(probe);
	}
	ring_done(&sampler->ring);
	pthread_cond_destroy(&sampler->tick_ended);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}

void *sampler_run(void *context)
{
	struct sampler *sampler = context;

	prctl(PR_SET_TIMERSLACK, 1);
	pthread_mutex_lock(&sampler->lock);
	while (!sampler->stopping) {
		int64_t next_ns = run_tick(sampler);

		if (sampler->stopping)
			break;
		pthread_mutex_unlock(&sampler->lock);
		wakeup_wait(&sampler->wake,
			    next_ns == NEVER ? NEVER : next_ns - sampler->suspended_ns);
		pthread_mutex_lock(&sampler->lock);
	}

	bool abandoned = sampler->abandoned;

	pthread_mutex_unlock(&sampler->lock);
	if (abandoned)
		sampler_destroy(sampler);
	return NULL;
}
