// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampler.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "agent/core/probe_setup.h"
#include "agent/core/thread.h"
#include "base/alloc.h"
#include "base/clock.h"

/* Reads within this part of a period share a stamp, and so a packet. */
#define STAMP_SHARE 20
#define SHORTEST_SUSPEND_NS (10 * NS_PER_MS)
/* A meter is a straggler if it hangs this long, or keeps overrunning its turn. */
#define HANG_NS (100 * NS_PER_MS)
#define MIN_TURN_NS (500 * NS_PER_US)
#define MAX_TURN_NS (5 * NS_PER_MS)
/* The main loop drains four times in the time that a ring holds. */
#define RING_NS NS_PER_S
#define MIN_RING_POINTS 64
#define MAX_RING_POINTS 65536
/* A buffer may be much faster, and the main loop is then called long before its ring is half full.
 */
#define MAX_RING_SCANS (1 << 20)
#define UNKNOWN_SCAN_PERIOD_NS (100 * NS_PER_US)
/* A capture must start, and fill a batch, before it has a point. */
#define CAPTURE_PATIENCE_NS NS_PER_S
#define HAND_OVER_PATIENCE_NS (100 * NS_PER_MS)

struct sampler {
	pthread_t thread;
	sem_t wake;
	struct sampler_setup setup;
	struct ring ring;
	atomic_bool drain_requested;

	pthread_mutex_t lock;
	pthread_cond_t tick_ended;
	TAILQ_HEAD(, probe) probes;
	/* The probe being read, with the lock released. */
	struct probe *reading;
	int64_t reading_since_ns;
	int64_t turn_ns, planned_scan_ns;
	bool stopping, abandoned;

	/* The thread's own: CLOCK_BOOTTIME less CLOCK_MONOTONIC, which grows by each suspend. */
	int64_t suspended_ns;
};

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
				if (tap->energy.has_last)
					tap_interrupt(tap, &sampler->ring, GAP_SUSPEND, 0);
	sampler->suspended_ns = MAX(sampler->suspended_ns, suspended_ns);
}

static void unlock_for(struct sampler *sampler, struct probe *probe, const struct tick *tick)
{
	sampler->reading = probe;
	sampler->reading_since_ns = tick->clock_ns;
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
	unlock_for(sampler, probe, tick);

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
		/* A failed refresh stands for every channel. A torn or stray value is read again.
		 */
		for (int tries = first || attempt.refreshed ? 2 : 0; tries; tries--) {
			if (!read_unlocked(sampler, probe, channel, first, tick, &attempt))
				return;
			first = false;
			stamp(tick, probe->meter, tap, &attempt);
			if (attempt.error || !energy_doubts(&tap->energy, &attempt.reading))
				break;
		}
		if (attempt.end_ns - attempt.start_ns > SHORTEST_SUSPEND_NS)
			notice_suspend(sampler, attempt.end_ns);
		tap_record(tap, &sampler->ring, &attempt);
		mark_outdated(sampler, probe, attempt.error);
	}
}

/* Gives whether the meter is to be polled. */
static bool arrange(struct sampler *sampler, struct probe *probe, struct tick *tick)
{
	struct probe_setup *setup = probe->setup;
	struct wish wish = setup->wish;

	if (setup->due_ns > tick->start_ns)
		return true;
	unlock_for(sampler, probe, tick);
	arrangement_step(&setup->arrangement, &wish);
	tick->clock_ns = now_ns();
	if (!relock(sampler, probe)) {
		unlock_for(sampler, probe, tick);
		arrangement_undo(&setup->arrangement);
		return relock(sampler, probe);
	}
	if (probe_take_step(probe, &sampler->ring))
		wake_main_loop(sampler);
	mark_outdated(sampler, probe, setup->arrangement.failure);
	return !setup->capturing;
}

/* Gives the time of the next. */
static int64_t run_tick(struct sampler *sampler)
{
	struct tick tick = { .start_ns = now_ns() };
	int64_t next_ns = NEVER;

	tick.clock_ns = tick.start_ns;
	notice_suspend(sampler, tick.start_ns);
	for (struct probe *probe = TAILQ_FIRST(&sampler->probes), *next;
	     probe && !sampler->stopping; probe = next) {
		int64_t start_ns = tick.clock_ns;

		if (probe->due_ns <= tick.start_ns) {
			if (!probe->setup || arrange(sampler, probe, &tick))
				sample(sampler, probe, &tick);
			probe_update_due(probe);
			if (tick.clock_ns - start_ns > sampler->turn_ns)
				probe_overran(probe, start_ns, tick.clock_ns);
		}
		next = TAILQ_NEXT(probe, link);
		if (probe->retired) {
			TAILQ_REMOVE(&sampler->probes, probe, link);
			probe_free(probe);
		} else {
			next_ns = MIN(next_ns, probe->due_ns);
		}
	}
	if (!sampler->stopping &&
	    ring_count(&sampler->ring) > MIN(sampler->ring.capacity, MAX_RING_POINTS) / 2)
		wake_main_loop(sampler);
	pthread_cond_broadcast(&sampler->tick_ended);
	return next_ns;
}

static void destroy(struct sampler *sampler)
{
	for (struct probe *probe = TAILQ_FIRST(&sampler->probes), *next; probe; probe = next) {
		next = TAILQ_NEXT(probe, link);
		probe_free(probe);
	}
	ring_done(&sampler->ring);
	pthread_cond_destroy(&sampler->tick_ended);
	pthread_mutex_destroy(&sampler->lock);
	sem_destroy(&sampler->wake);
	free(sampler);
}

static void *run(void *context)
{
	struct sampler *sampler = context;

	prctl(PR_SET_TIMERSLACK, 1);
	pthread_mutex_lock(&sampler->lock);
	while (!sampler->stopping) {
		int64_t next_ns = run_tick(sampler);

		if (sampler->stopping)
			break;
		pthread_mutex_unlock(&sampler->lock);
		/* A semaphore's wait is one system call, where a condition variable's is two. */
		if (next_ns == NEVER) {
			sem_wait(&sampler->wake);
		} else {
			struct timespec deadline =
				timespec_from_ns(next_ns - sampler->suspended_ns);

			sem_clockwait(&sampler->wake, CLOCK_MONOTONIC, &deadline);
		}
		pthread_mutex_lock(&sampler->lock);
	}

	bool abandoned = sampler->abandoned;

	pthread_mutex_unlock(&sampler->lock);
	if (abandoned)
		destroy(sampler);
	return NULL;
}

struct sampler *sampler_new(const struct sampler_setup *setup)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	pthread_condattr_t monotonic;
	pthread_mutexattr_t protocol;

	sampler->setup = *setup;
	sampler->suspended_ns = INT64_MIN;
	for (int i = 0; i < 3; i++) {
		int64_t boot_ns = now_ns(), suspended_ns = boot_ns - clock_ns(CLOCK_MONOTONIC);

		sampler->suspended_ns = MAX(sampler->suspended_ns, suspended_ns);
	}
	TAILQ_INIT(&sampler->probes);
	ring_resize(&sampler->ring, MIN_RING_POINTS);
	sem_init(&sampler->wake, 0, 0);
	pthread_mutexattr_init(&protocol);
	if (setup->realtime)
		pthread_mutexattr_setprotocol(&protocol, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&sampler->lock, &protocol);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sampler->tick_ended, &monotonic);

	int error = thread_start(&sampler->thread, "sampler", run, sampler);

	if (!error && setup->realtime)
		thread_make_realtime(sampler->thread);
	if (!error)
		return sampler;
	destroy(sampler);
	errno = -error;
	return NULL;
}

void sampler_free(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	pthread_t thread = sampler->thread;
	bool abandoned = sampler->reading;

	sampler->stopping = true;
	sampler->abandoned = abandoned;
	sem_post(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
	if (abandoned) {
		pthread_detach(thread);
	} else {
		pthread_join(thread, NULL);
		destroy(sampler);
	}
}

/* Fits the ring and the turns to what is now wanted, and has the thread plan anew. */
static void replan(struct sampler *sampler)
{
	int64_t points = 0, most_points = MAX_RING_POINTS;
	struct probe *probe;

	sampler->turn_ns = MAX_TURN_NS;
	TAILQ_FOREACH(probe, &sampler->probes, link) {
		const struct probe_setup *setup = probe->setup;
		int64_t scan_ns = NEVER;

		if (setup && (setup->wish.buffered || setup->capturing)) {
			scan_ns = setup->news.feed.period_ns ?: UNKNOWN_SCAN_PERIOD_NS;
			most_points = MAX_RING_SCANS;
		}
		probe_update_due(probe);
		FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
			if (!tap->period_ns)
				continue;
			/* After a delay, a buffer hands over all that it has queued at once. */
			points += MAX(RING_NS / tap->period_ns, 4 * RING_NS / scan_ns) + 4;
			sampler->turn_ns =
				MAX(MIN(sampler->turn_ns, tap->period_ns / 2), MIN_TURN_NS);
		}
	}
	ring_resize(&sampler->ring, (size_t)MAX(MIN(points, most_points), MIN_RING_POINTS));
	sem_post(&sampler->wake);
}

void sampler_add(struct sampler *sampler, struct probe *probe)
{
	pthread_mutex_lock(&sampler->lock);
	TAILQ_INSERT_TAIL(&sampler->probes, probe, link);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_retire(struct sampler *sampler, struct probe *probe, struct energy *energies)
{
	pthread_mutex_lock(&sampler->lock);
	for (size_t i = 0; i < probe->meter->channel_count; i++) {
		energies[i] = probe->taps[i].energy;
		probe->taps[i].period_ns = 0;
	}

	if (probe->setup)
		probe_withdraw_wish(probe);

	bool in_use = probe->retired = sampler->reading == probe;

	if (!in_use)
		TAILQ_REMOVE(&sampler->probes, probe, link);
	pthread_mutex_unlock(&sampler->lock);
	if (!in_use)
		probe_free(probe);
}

void sampler_set_demands(struct sampler *sampler, const struct demand *demands)
{
	struct probe *probe;

	pthread_mutex_lock(&sampler->lock);

	int64_t now = now_ns();

	TAILQ_FOREACH(probe, &sampler->probes, link) {
		if (probe->retired)
			continue;
		FOR_EACH(tap, probe->taps, probe->meter->channel_count)
			tap_set_demand(tap, &demands[tap->rail], now);
		if (probe->setup)
			probe_set_wish(probe, demands, sampler->setup.for_capture);
	}
	replan(sampler);
	pthread_mutex_unlock(&sampler->lock);
}

static bool hangs(const struct sampler *sampler, int64_t limit_ns)
{
	return sampler->reading && now_ns() - sampler->reading_since_ns > limit_ns;
}

static bool owes_points(const struct sampler *sampler)
{
	struct probe *probe;

	TAILQ_FOREACH(probe, &sampler->probes, link)
		FOR_EACH(tap, probe->taps, probe->meter->channel_count)
			if (tap_owes_point(tap))
				return true;
	return false;
}

/* Gives false once the time is up. */
static bool await_tick(struct sampler *sampler, int64_t deadline_ns)
{
	struct timespec deadline =
		timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + deadline_ns - now_ns());

	return pthread_cond_timedwait(&sampler->tick_ended, &sampler->lock, &deadline) == 0;
}

void sampler_await_points(struct sampler *sampler, int64_t deadline_ns)
{
	if (sampler->setup.for_capture)
		deadline_ns += CAPTURE_PATIENCE_NS;
	pthread_mutex_lock(&sampler->lock);
	while (owes_points(sampler) && !hangs(sampler, STALL_NS / 2) &&
	       await_tick(sampler, deadline_ns))
		continue;
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_withdraw_wishes(struct sampler *sampler)
{
	struct probe *probe;

	pthread_mutex_lock(&sampler->lock);
	TAILQ_FOREACH(probe, &sampler->probes, link)
		if (probe->setup)
			probe_withdraw_wish(probe);
	replan(sampler);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_await_undoing(struct sampler *sampler, const struct probe *probe, int64_t deadline_ns,
			   struct changes *left)
{
	pthread_mutex_lock(&sampler->lock);
	while (probe->setup->due_ns != NEVER && now_ns() < deadline_ns &&
	       await_tick(sampler, deadline_ns))
		continue;
	*left = probe->setup->changes;
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_take_news(struct sampler *sampler, struct probe *probe, struct news *news)
{
	struct probe_setup *setup = probe->setup;

	pthread_mutex_lock(&sampler->lock);
	*news = setup->news;
	setup->news = (struct news){ .feed = news->feed };
	probe->has_news = false;
	if (sampler->planned_scan_ns != news->feed.period_ns && setup->capturing) {
		sampler->planned_scan_ns = news->feed.period_ns;
		replan(sampler);
	}
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_drain(struct sampler *sampler, point_consumer *consume, void *context)
{
	ring_drain(&sampler->ring, consume, context);
	sampler->drain_requested = false;
}

void sampler_announce_stall(struct sampler *sampler)
{
	struct probe *probe;

	pthread_mutex_lock(&sampler->lock);
	if (hangs(sampler, STALL_NS)) {
		int64_t now = now_ns();

		TAILQ_FOREACH(probe, &sampler->probes, link)
			FOR_EACH(tap, probe->taps, probe->meter->channel_count)
				if (tap_is_stalled(tap, now))
					tap_interrupt(tap, &sampler->ring, GAP_STALL, 0);
	}
	pthread_mutex_unlock(&sampler->lock);
}

/* Of several, the one being read is chosen, since it is the one that cannot move. */
static struct probe *find_straggler(const struct sampler *sampler)
{
	int64_t now = now_ns();
	struct probe *probe;

	if (hangs(sampler, HANG_NS) || (sampler->reading && probe_is_slow(sampler->reading, now)))
		return sampler->reading;
	TAILQ_FOREACH(probe, &sampler->probes, link)
		if (probe_is_slow(probe, now))
			break;
	return probe;
}

bool sampler_has_straggler(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	struct probe *straggler = find_straggler(sampler), *movable;

	TAILQ_FOREACH(movable, &sampler->probes, link)
		if (movable != straggler && movable != sampler->reading)
			break;
	pthread_mutex_unlock(&sampler->lock);
	return straggler && movable;
}

void sampler_evacuate(struct sampler *sampler, struct sampler *refuge)
{
	pthread_mutex_lock(&sampler->lock);
	pthread_mutex_lock(&refuge->lock);

	struct probe *straggler = find_straggler(sampler);

	/* A probe cannot move while it is read, so if another is, that one stays too. */
	for (struct probe *probe = TAILQ_FIRST(&sampler->probes), *next; probe; probe = next) {
		next = TAILQ_NEXT(probe, link);
		if (probe == straggler || probe == sampler->reading)
			continue;
		TAILQ_REMOVE(&sampler->probes, probe, link);
		TAILQ_INSERT_TAIL(&refuge->probes, probe, link);
	}
	replan(refuge);
	pthread_mutex_unlock(&refuge->lock);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_hand_over(struct sampler *sampler, struct probe *probe, struct sampler *other)
{
	int64_t deadline_ns = now_ns() + HAND_OVER_PATIENCE_NS;
	bool back = sampler->setup.for_capture;

	pthread_mutex_lock(&sampler->lock);
	while (!back && sampler->reading == probe && await_tick(sampler, deadline_ns))
		continue;
	/* The sampler that it goes back to is drained first, so none of its points may stay here.
	 */
	if (sampler->reading != probe && !(back && ring_count(&sampler->ring))) {
		TAILQ_REMOVE(&sampler->probes, probe, link);
		pthread_mutex_unlock(&sampler->lock);
		pthread_mutex_lock(&other->lock);
		TAILQ_INSERT_TAIL(&other->probes, probe, link);
		replan(other);
		pthread_mutex_unlock(&other->lock);
	} else {
		pthread_mutex_unlock(&sampler->lock);
	}
}

struct probe *sampler_finished_capture(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	struct probe *probe = TAILQ_FIRST(&sampler->probes);

	if (probe && (probe->retired || probe->setup->wish.buffered || probe->setup->capturing))
		probe = NULL;
	pthread_mutex_unlock(&sampler->lock);
	return probe;
}

struct probe *sampler_find_capturer(struct sampler *sampler, const struct demand *demands)
{
	struct probe *probe;

	pthread_mutex_lock(&sampler->lock);
	TAILQ_FOREACH(probe, &sampler->probes, link)
		if (!probe->retired && probe_wants_buffer(probe, demands))
			break;
	pthread_mutex_unlock(&sampler->lock);
	return probe;
}

bool sampler_holds(struct sampler *sampler, const struct probe *wanted)
{
	struct probe *probe;

	pthread_mutex_lock(&sampler->lock);
	TAILQ_FOREACH(probe, &sampler->probes, link)
		if (probe == wanted || !wanted)
			break;
	pthread_mutex_unlock(&sampler->lock);
	return probe;
}
