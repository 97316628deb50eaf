// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/sampler_thread.h"

#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/thread.h"

/* Reads within 1/20 of a period get the same timestamp, so that they share a trace packet. */
#define SHARED_STAMP_DIVISOR 20
#define CACHE_LINE 64

/* One wake-up of the thread: its start, the latest clock reading, and the shared timestamp. */
struct tick {
	int64_t start_ns, clock_ns, stamp_ns;
	/* Something happened that should not wait for the next drain. */
	bool urgent;
};

static void wake_main_loop(struct sampler *sampler)
{
	if (!atomic_exchange(&sampler->drain_requested, true))
		eventfd_write(sampler->wake_fd, 1);
}

static bool has_several_meters(const struct sampler *sampler)
{
	return !TAILQ_EMPTY(&sampler->meters) && TAILQ_NEXT(TAILQ_FIRST(&sampler->meters), link);
}

/* CLOCK_BOOTTIME is read first, so a delay between the reads cannot look like a suspend. */
static void detect_suspend(struct sampler *sampler, int64_t boot_ns)
{
	int64_t suspended_ns = boot_ns - clock_ns(CLOCK_MONOTONIC);
	struct active_meter *active;

	if (suspended_ns > sampler->suspended_ns + SHORTEST_SUSPEND_NS) {
		sampler->resumed = true;
		TAILQ_FOREACH(active, &sampler->meters, link)
			FOR_EACH_POLLER(poller, active)
				if (!active->retired && poller->energy.filter.has_last)
					poller_start_gap(poller, &sampler->ring, GAP_SUSPEND, 0);
	}
	if (!sampler->resumed)
		sampler->awake_ns = boot_ns;
	sampler->suspended_ns = MAX(sampler->suspended_ns, suspended_ns);
}

/* sampler_read_exceeds() measures the length of the read from `since_ns`. */
static void unlock_for_read(struct sampler *sampler, struct active_meter *active, int64_t since_ns)
{
	sampler->reading = active;
	sampler->reading_since_ns = since_ns;
	pthread_mutex_unlock(&sampler->lock);
}

/* Returns false if the main loop retired the meter or stopped the sampler during the read. */
static bool relock_after_read(struct sampler *sampler, const struct active_meter *active)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->reading = NULL;
	return !active->retired && !sampler->stopping;
}

static bool read_unlocked(struct sampler *sampler, struct active_meter *active, size_t channel,
			  bool refresh, struct tick *tick, struct attempt *attempt)
{
	struct meter *meter = active->meter;
	bool volts_amps = active->pollers[channel].volts_amps && meter->ops->read_volts_amps;

	meter->point_needed = poller_has_pending_request(&active->pollers[channel]);
	attempt->start_ns = tick->clock_ns;
	unlock_for_read(sampler, active, tick->clock_ns);

	attempt->error =
		refresh && meter->ops->refresh ? meter->ops->refresh(meter, attempt->start_ns) : 0;
	attempt->refreshed = !attempt->error;
	if (!attempt->error)
		attempt->error =
			meter->ops->read(meter, channel, attempt->start_ns, &attempt->reading);
	attempt->start_ns = MAX(attempt->start_ns, meter->opened_ns);
	attempt->end_ns = tick->clock_ns = now_ns();
	attempt->volts_amps = NO_VOLTS_AMPS;
	if (volts_amps && !attempt->error) {
		attempt->volts_amps = meter->ops->read_volts_amps(meter, channel, attempt->end_ns);
		tick->clock_ns = now_ns();
	}
	return relock_after_read(sampler, active);
}

static void set_timestamp(struct tick *tick, const struct meter *meter, const struct poller *poller,
			  struct attempt *attempt)
{
	int64_t middle_ns = attempt->start_ns + (attempt->end_ns - attempt->start_ns) / 2;

	attempt->hardware_time = !attempt->error && attempt->reading.time_ns;
	if (attempt->hardware_time && !meter->remote) {
		attempt->uncertainty_ns = meter->stamp_step_ns;
		return;
	}
	if (!attempt->hardware_time) {
		if (middle_ns - tick->stamp_ns > poller->period_ns / SHARED_STAMP_DIVISOR ||
		    tick->stamp_ns < tick->start_ns)
			tick->stamp_ns = middle_ns;
		attempt->reading.time_ns = tick->stamp_ns;
	}
	/* The value may also be as old as the meter's update period. */
	attempt->uncertainty_ns =
		attempt->end_ns - MAX(attempt->reading.time_ns, tick->start_ns) + poller->update_ns;
}

static void mark_outdated_if_gone(struct sampler *sampler, struct active_meter *active, int error)
{
	if ((error == -METER_GONE || error == -METER_REWIRED) &&
	    !atomic_exchange(&active->outdated, true))
		wake_main_loop(sampler);
}

static void poll_meter(struct sampler *sampler, struct active_meter *active, struct tick *tick)
{
	struct attempt attempt = { .tick_ns = tick->start_ns };
	bool first = true;

	for (size_t channel = 0; channel < active->meter->channel_count; channel++) {
		struct poller *poller = &active->pollers[channel];

		if (poller->due_ns > tick->start_ns)
			continue;
		/* A failed refresh applies to every channel. An implausible value is read twice. */
		for (int tries = first || attempt.refreshed ? 2 : 0; tries; tries--) {
			if (!read_unlocked(sampler, active, channel, first, tick, &attempt))
				return;
			first = false;
			set_timestamp(tick, active->meter, poller, &attempt);
			if (attempt.error || !poller_wants_second_read(poller, &attempt))
				break;
		}
		if (attempt.end_ns - attempt.start_ns > SHORTEST_SUSPEND_NS)
			detect_suspend(sampler, attempt.end_ns);
		poller_add_attempt(poller, &sampler->ring, &attempt);
		tick->urgent |= poller->urgent;
		mark_outdated_if_gone(sampler, active, attempt.error);
	}
}

/* Runs meter_session_step() if it is due. Returns whether the meter should also be polled. */
static bool run_meter_session_step(struct sampler *sampler, struct active_meter *active,
				   struct tick *tick)
{
	struct meter_session *session = active->session;

	if (session->due_ns > tick->start_ns)
		return true;

	struct meter_request request = session->request;

	session->stepping = true;
	unlock_for_read(sampler, active,
			tick->clock_ns +
				active_meter_network_timeout_ns(
					active, meter_session_next_step_is_fetch(session)));
	meter_session_step(session, &request);
	tick->clock_ns = now_ns();
	relock_after_read(sampler, active);
	session->stepping = false;
	if (sampler->stopping)
		return false;
	/* Always write: events are taken before the drain that allows the next request. */
	if (active_meter_publish_scans_and_events(active, &sampler->ring))
		eventfd_write(sampler->wake_fd, 1);

	bool can_poll = meter_can_be_polled(active->meter);

	/* A meter that cannot be polled is reconnected by its meter_session, not by a search. */
	if (can_poll || session->failure == -METER_REWIRED)
		mark_outdated_if_gone(sampler, active, session->failure);
	return can_poll && !session->capturing;
}

/* The main loop moves the other meters away from a slow one, unless they share its bus. */
static void count_slow_tick(struct sampler *sampler, struct active_meter *active, int64_t start_ns,
			    struct tick *tick)
{
	active_meter_count_slow_tick(active, start_ns, tick->clock_ns);
	tick->urgent |= sampler->watchdog.timer.ready && has_several_meters(sampler) &&
			active_meter_is_slow(active, tick->clock_ns);
}

static void close_idle_meter(struct sampler *sampler, struct active_meter *active,
			     struct tick *tick)
{
	unlock_for_read(sampler, active, tick->clock_ns);
	active->meter->ops->idle(active->meter);
	tick->clock_ns = now_ns();
	relock_after_read(sampler, active);
	active->idle_due = false;
	if (active->retired && !sampler->stopping)
		eventfd_write(sampler->wake_fd, 1);
}

/* A meter that is alone holds up no other, so it is not watched. `tick_ns` may be NEVER. */
HOT static void expect_tick(struct sampler *sampler, int64_t tick_ns)
{
	watchdog_expect_tick(&sampler->watchdog, tick_ns == NEVER || !has_several_meters(sampler)
							 ? NEVER
							 : tick_ns - sampler->suspended_ns);
}

/* GCC drops calls of a function that only prefetches, unless they are inlined first. */
__attribute__((always_inline)) static inline void prefetch(const void *start, size_t size)
{
#pragma GCC unroll 8
	for (size_t offset = 0; offset < size + CACHE_LINE; offset += CACHE_LINE)
		__builtin_prefetch((const char *)start + offset);
}

/* The caches are cold after a sleep. This loads the next meter while one is being read. */
__attribute__((always_inline)) static inline void prefetch_meter(const struct active_meter *active)
{
	if (!active)
		return;
	prefetch(active->meter, sizeof(*active->meter));
	prefetch(active->read_state ?: active, METER_READ_STATE_SIZE);
	prefetch(active->pollers, offsetof(struct poller, held));
	prefetch(TAILQ_NEXT(active, link) ?: active, sizeof(*active));
}

/* Reads all meters that are due. Returns when the next tick is due. */
static int64_t run_tick(struct sampler *sampler)
{
	prefetch_meter(TAILQ_FIRST(&sampler->meters));

	struct tick tick = { .start_ns = now_ns() };
	int64_t next_ns = NEVER;

	tick.clock_ns = tick.start_ns;
	detect_suspend(sampler, tick.start_ns);
	expect_tick(sampler, tick.start_ns);
	for (struct active_meter *active = TAILQ_FIRST(&sampler->meters);
	     active && !sampler->stopping; active = TAILQ_NEXT(active, link)) {
		int64_t start_ns = tick.clock_ns;

		if (active->due_ns <= tick.start_ns) {
			prefetch_meter(TAILQ_NEXT(active, link));
			if (!active->session || run_meter_session_step(sampler, active, &tick))
				poll_meter(sampler, active, &tick);
			active_meter_update_due_time(active);
			if (tick.clock_ns - start_ns > sampler->read_budget_ns)
				count_slow_tick(sampler, active, start_ns, &tick);
			if (active->retired && !sampler->stopping)
				eventfd_write(sampler->wake_fd, 1);
		}
		if (active->idle_due)
			close_idle_meter(sampler, active, &tick);
		next_ns = MIN(next_ns, active->due_ns);
	}
	tick.urgent |=
		ring_count(&sampler->ring) > MIN(sampler->ring.capacity, MAX_RING_POINTS) / 2;
	if ((tick.urgent || sampler->resumed) && !sampler->stopping)
		wake_main_loop(sampler);
	expect_tick(sampler, next_ns);
	if (sampler->awaited)
		pthread_cond_signal(&sampler->tick_ended);
	return next_ns;
}

static void sampler_destroy(struct sampler *sampler)
{
	for (struct active_meter *active = TAILQ_FIRST(&sampler->meters), *next; active;
	     active = next) {
		next = TAILQ_NEXT(active, link);
		/* After a read that hung past the shutdown, still try to restore the settings. */
		if (active->session && !active->session->applied.closing)
			meter_session_step(active->session,
					   &(struct meter_request){ .closing = true });
		active_meter_free(active);
	}
	ring_done(&sampler->ring);
	pthread_cond_destroy(&sampler->tick_ended);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}

HOT static void *run_thread(void *context)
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

	bool detached = sampler->detached;

	pthread_mutex_unlock(&sampler->lock);
	if (detached)
		sampler_destroy(sampler);
	return NULL;
}

struct sampler *sampler_new(int wake_fd, bool realtime, bool for_capture)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	pthread_condattr_t monotonic;
	pthread_mutexattr_t protocol;

	sampler->wake_fd = wake_fd;
	sampler->for_capture = for_capture;
	sampler->suspended_ns = INT64_MIN;
	for (int i = 0; i < 3; i++) {
		int64_t boot_ns = now_ns(), suspended_ns = boot_ns - clock_ns(CLOCK_MONOTONIC);

		sampler->suspended_ns = MAX(sampler->suspended_ns, suspended_ns);
	}
	TAILQ_INIT(&sampler->meters);
	ring_resize(&sampler->ring, MIN_RING_POINTS);
	pthread_mutexattr_init(&protocol);
	if (realtime)
		pthread_mutexattr_setprotocol(&protocol, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&sampler->lock, &protocol);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sampler->tick_ended, &monotonic);

	int error = thread_start(&sampler->thread, "sampler", run_thread, sampler);

	if (!error && realtime)
		thread_make_realtime(sampler->thread);
	if (!error)
		return sampler;
	sampler_destroy(sampler);
	errno = -error;
	return NULL;
}

void sampler_free(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	pthread_t thread = sampler->thread;
	bool detached = !TAILQ_EMPTY(&sampler->meters);

	sampler->stopping = true;
	sampler->detached = detached;
	watchdog_stop(&sampler->watchdog);
	wakeup_post(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
	if (detached) {
		pthread_detach(thread);
	} else {
		pthread_join(thread, NULL);
		sampler_destroy(sampler);
	}
}

bool sampler_await_tick(struct sampler *sampler, int64_t deadline_ns)
{
	struct timespec deadline =
		timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + deadline_ns - now_ns());

	sampler->awaited = true;

	int error = pthread_cond_timedwait(&sampler->tick_ended, &sampler->lock, &deadline);

	sampler->awaited = false;
	return !error;
}
