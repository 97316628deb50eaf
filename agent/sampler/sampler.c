// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/sampler.h"

#include <sys/param.h>

#include "agent/sampler/sampler_parts.h"
#include "base/alloc.h"
#include "base/thread.h"

#define MIN_TURN_NS (500 * NS_PER_US)
#define MAX_TURN_NS (5 * NS_PER_MS)
/* The main loop drains four times in the time that a ring holds. */
#define RING_NS NS_PER_S
#define MIN_RING_POINTS 64
/* A buffer may be much faster than any polling. */
#define MAX_RING_SCANS (1 << 20)
#define UNKNOWN_SCAN_PERIOD_NS (100 * NS_PER_US)
/* A capture must start, and fill a batch, before it has a point. */
#define CAPTURE_TIMEOUT_NS NS_PER_S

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
	TAILQ_INIT(&sampler->active_meters);
	ring_resize(&sampler->ring, MIN_RING_POINTS);
	pthread_mutexattr_init(&protocol);
	if (setup->realtime)
		pthread_mutexattr_setprotocol(&protocol, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&sampler->lock, &protocol);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sampler->tick_ended, &monotonic);

	int error = thread_start(&sampler->thread, "sampler", sampler_run, sampler);

	if (!error && setup->realtime)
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
	bool abandoned = !TAILQ_EMPTY(&sampler->active_meters);

	sampler->stopping = true;
	sampler->abandoned = abandoned;
	wakeup_post(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
	if (abandoned) {
		pthread_detach(thread);
	} else {
		pthread_join(thread, NULL);
		sampler_destroy(sampler);
	}
}

void sampler_replan(struct sampler *sampler)
{
	int64_t points = 0, most_points = MAX_RING_POINTS;
	struct active_meter *active_meter;

	sampler->turn_ns = MAX_TURN_NS;
	TAILQ_FOREACH(active_meter, &sampler->active_meters, link) {
		const struct meter_session *session = active_meter->session;
		int64_t scan_ns = NEVER;

		if (session && (session->request.buffered || session->capturing)) {
			scan_ns = session->events.capture_info.period_ns ?: UNKNOWN_SCAN_PERIOD_NS;
			most_points = MAX_RING_SCANS;
		}
		active_meter_update_due(active_meter);
		FOR_EACH(poller, active_meter->pollers, active_meter->meter->channel_count) {
			if (!poller->period_ns)
				continue;
			/* After a delay, a buffer hands over all that it has queued at once. */
			points += MAX(RING_NS / poller->period_ns, 4 * RING_NS / scan_ns) + 4;
			sampler->turn_ns =
				MAX(MIN(sampler->turn_ns, poller->period_ns / 2), MIN_TURN_NS);
		}
	}
	ring_resize(&sampler->ring, (size_t)MAX(MIN(points, most_points), MIN_RING_POINTS));
	wakeup_post(&sampler->wake);
}

void sampler_add(struct sampler *sampler, struct active_meter *active_meter)
{
	pthread_mutex_lock(&sampler->lock);
	TAILQ_INSERT_TAIL(&sampler->active_meters, active_meter, link);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_retire(struct sampler *sampler, struct active_meter *active_meter,
		    struct energy *energies)
{
	pthread_mutex_lock(&sampler->lock);
	active_meter->retired = true;
	for (size_t i = 0; i < active_meter->meter->channel_count; i++) {
		if (energies)
			energies[i] = active_meter->pollers[i].energy;
		active_meter->pollers[i].period_ns = 0;
		active_meter->pollers[i].due_ns = NEVER;
	}
	if (active_meter->session) {
		active_meter->session->request = (struct meter_request){ .closing = true };
		active_meter->session->due_ns = 0;
	}
	active_meter_update_due(active_meter);
	wakeup_post(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
}

static bool is_closing(const struct active_meter *active_meter)
{
	return active_meter->session &&
	       (active_meter->session->stepping || active_meter->session->dirty);
}

void sampler_await_closing(struct sampler *sampler, struct active_meter *active_meter,
			   int64_t deadline_ns, int64_t write_deadline_ns)
{
	pthread_mutex_lock(&sampler->lock);
	while (is_closing(active_meter)) {
		const struct active_meter *busy = sampler->reading;
		bool in_read = busy && !(busy->session && busy->session->stepping);
		int64_t until_ns =
			in_read || active_meter->meter->remote ? deadline_ns : write_deadline_ns;

		if (now_ns() >= until_ns)
			break;
		sampler_await_tick(sampler, until_ns);
	}
	if (active_meter->session)
		active_meter_interrupt(active_meter);
	pthread_mutex_unlock(&sampler->lock);
}

bool sampler_release(struct sampler *sampler, struct active_meter *active_meter)
{
	pthread_mutex_lock(&sampler->lock);

	bool idle = sampler->reading != active_meter && !is_closing(active_meter);

	if (idle)
		TAILQ_REMOVE(&sampler->active_meters, active_meter, link);
	pthread_mutex_unlock(&sampler->lock);
	return idle;
}

void sampler_set_requests(struct sampler *sampler, const struct rail_request *requests)
{
	struct active_meter *active_meter;

	pthread_mutex_lock(&sampler->lock);

	int64_t now = now_ns();

	TAILQ_FOREACH(active_meter, &sampler->active_meters, link) {
		if (active_meter->retired)
			continue;
		FOR_EACH(poller, active_meter->pollers, active_meter->meter->channel_count)
			poller_set_request(poller, &requests[poller->rail], now);
		if (active_meter->session)
			active_meter_set_request(active_meter, requests,
						 sampler->setup.for_capture);
	}
	sampler_replan(sampler);
	pthread_mutex_unlock(&sampler->lock);
}

static bool owes_points(const struct sampler *sampler)
{
	struct active_meter *active_meter;

	TAILQ_FOREACH(active_meter, &sampler->active_meters, link)
		FOR_EACH(poller, active_meter->pollers, active_meter->meter->channel_count)
			if (poller_owes_point(poller))
				return true;
	return false;
}

bool sampler_await_tick(struct sampler *sampler, int64_t deadline_ns)
{
	struct timespec deadline =
		timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + deadline_ns - now_ns());

	return pthread_cond_timedwait(&sampler->tick_ended, &sampler->lock, &deadline) == 0;
}

/* The meters of one link take turns at being set up. */
static int64_t link_timeout_ns(const struct sampler *sampler)
{
	int64_t timeout_ns = 0;
	struct active_meter *active_meter;

	TAILQ_FOREACH(active_meter, &sampler->active_meters, link)
		if (active_meter->session && active_meter->session->due_ns != NEVER)
			timeout_ns += active_meter_link_timeout_ns(active_meter, false);
	return timeout_ns;
}

void sampler_await_points(struct sampler *sampler, int64_t deadline_ns)
{
	if (sampler->setup.for_capture)
		deadline_ns += CAPTURE_TIMEOUT_NS;
	pthread_mutex_lock(&sampler->lock);
	deadline_ns += link_timeout_ns(sampler);
	while (owes_points(sampler) && !sampler_hangs(sampler, STALL_NS / 2) &&
	       sampler_await_tick(sampler, deadline_ns))
		continue;
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_take_events(struct sampler *sampler, struct active_meter *active_meter,
			 struct meter_events *events)
{
	struct meter_session *session = active_meter->session;

	pthread_mutex_lock(&sampler->lock);
	*events = session->events;
	session->events = (struct meter_events){ .capture_info = events->capture_info };
	active_meter->has_events = false;
	if (sampler->planned_scan_ns != events->capture_info.period_ns && session->capturing) {
		sampler->planned_scan_ns = events->capture_info.period_ns;
		sampler_replan(sampler);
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
	struct active_meter *active_meter;

	pthread_mutex_lock(&sampler->lock);
	if (sampler_hangs(sampler, STALL_NS)) {
		int64_t now = now_ns();

		TAILQ_FOREACH(active_meter, &sampler->active_meters, link)
			FOR_EACH(poller, active_meter->pollers, active_meter->meter->channel_count)
				if (poller_is_stalled(poller, now))
					poller_interrupt(poller, &sampler->ring, GAP_STALL, 0);
	}
	pthread_mutex_unlock(&sampler->lock);
}
