// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/sampler.h"

#include <string.h>
#include <sys/param.h>

#define MIN_READ_BUDGET_NS (500 * NS_PER_US)
#define MAX_READ_BUDGET_NS (5 * NS_PER_MS)
/* The ring holds two drain periods, since it wakes the main loop when half full, and this. */
#define RING_MARGIN_NS (500 * NS_PER_MS)
/* After a delay, a buffer delivers all of its queued scans at once. */
#define SCAN_RING_NS (4 * NS_PER_S)
/* A buffer can deliver scans much faster than polling, so it may have a larger ring. */
#define MAX_RING_SCANS (1 << 20)
#define UNKNOWN_SCAN_PERIOD_NS (100 * NS_PER_US)
#define BURST_SCAN_PERIOD_NS NS_PER_MS
/* Extra time for a capture to start and to fill its first batch. */
#define CAPTURE_TIMEOUT_NS NS_PER_S

/* Fits the ring and the read budget to the requested rates. The caller must hold the lock. */
static void resize_ring_and_read_budget(struct sampler *sampler)
{
	int64_t ring_ns = 2 * sampler->drain_period_ns + RING_MARGIN_NS;
	int64_t points = 0, most_points = MAX_RING_POINTS;
	struct active_meter *active;

	sampler->read_budget_ns = MAX_READ_BUDGET_NS;
	TAILQ_FOREACH(active, &sampler->meters, link) {
		const struct meter_session *session = active->session;
		int64_t scan_ns = NEVER;

		if (session && (session->request.buffered || session->capturing)) {
			scan_ns = session->events.capture_info.period_ns ?: UNKNOWN_SCAN_PERIOD_NS;
			/* Rows may come in bursts, whatever their usual period. */
			if (!meter_can_be_polled(active->meter))
				scan_ns = MIN(scan_ns, BURST_SCAN_PERIOD_NS);
			most_points = MAX_RING_SCANS;
		}
		active_meter_update_due_time(active);
		FOR_EACH_POLLER(poller, active) {
			if (!poller->period_ns)
				continue;
			points += MAX(ring_ns / poller->period_ns, SCAN_RING_NS / scan_ns) + 4;
			sampler->read_budget_ns =
				MAX(MIN(sampler->read_budget_ns, poller->period_ns / 2),
				    MIN_READ_BUDGET_NS);
		}
	}
	ring_resize(&sampler->ring, (size_t)MAX(MIN(points, most_points), MIN_RING_POINTS));
	wakeup_post(&sampler->wake);
}

void sampler_add_meter(struct sampler *sampler, struct active_meter *active)
{
	pthread_mutex_lock(&sampler->lock);
	TAILQ_INSERT_TAIL(&sampler->meters, active, link);
	active->sampler = sampler;
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_move_meter(struct active_meter *active, struct sampler *target)
{
	TAILQ_REMOVE(&active->sampler->meters, active, link);
	resize_ring_and_read_budget(active->sampler);
	pthread_mutex_lock(&target->lock);
	TAILQ_INSERT_TAIL(&target->meters, active, link);
	target->drain_period_ns = active->sampler->drain_period_ns;
	active->sampler = target;
	resize_ring_and_read_budget(target);
	pthread_mutex_unlock(&target->lock);
}

void sampler_retire_meter(struct sampler *sampler, struct active_meter *active,
			  struct energy *energies)
{
	pthread_mutex_lock(&sampler->lock);
	active->retired = true;
	active->idle_due = active->meter->ops->idle;
	for (size_t i = 0; i < active->meter->channel_count; i++) {
		if (energies)
			energies[i] = active->pollers[i].energy;
		active->pollers[i].period_ns = 0;
		active->pollers[i].due_ns = NEVER;
	}
	if (active->session) {
		active->session->request = (struct meter_request){ .closing = true };
		active->session->due_ns = 0;
	}
	active_meter_update_due_time(active);
	wakeup_post(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
}

static bool is_restoring_settings(const struct active_meter *active)
{
	return active->idle_due ||
	       (active->session && (active->session->stepping || active->session->dirty));
}

void sampler_await_settings_restored(struct sampler *sampler, struct active_meter *active,
				     int64_t deadline_ns, int64_t write_deadline_ns)
{
	pthread_mutex_lock(&sampler->lock);
	while (is_restoring_settings(active)) {
		const struct active_meter *busy = sampler->reading;
		bool in_read = busy && !(busy->session && busy->session->stepping);
		int64_t until_ns =
			in_read || active->meter->remote ? deadline_ns : write_deadline_ns;

		if (now_ns() >= until_ns)
			break;
		sampler_await_tick(sampler, until_ns);
	}
	if (active->session)
		active_meter_interrupt_fetch(active);
	pthread_mutex_unlock(&sampler->lock);
}

bool sampler_release_meter(struct sampler *sampler, struct active_meter *active)
{
	pthread_mutex_lock(&sampler->lock);

	bool idle = sampler->reading != active && !is_restoring_settings(active);

	if (idle)
		TAILQ_REMOVE(&sampler->meters, active, link);
	pthread_mutex_unlock(&sampler->lock);
	return idle;
}

void sampler_set_requests(struct sampler *sampler, const struct rail_request *requests,
			  int64_t drain_period_ns)
{
	struct active_meter *active;

	pthread_mutex_lock(&sampler->lock);

	int64_t now = now_ns();

	sampler->drain_period_ns = drain_period_ns;
	TAILQ_FOREACH(active, &sampler->meters, link) {
		if (active->retired)
			continue;
		active->idle_due = active->meter->ops->idle;
		FOR_EACH_POLLER(poller, active) {
			enum gap_cause gap = poller->energy.filter.gap;

			poller_set_request(poller, &requests[poller->rail], now);
			/* Tell a new stream of the gap now, since the next retry may be far off. */
			if (gap && !meter_can_be_polled(active->meter))
				poller_start_gap(poller, &sampler->ring, gap, 0);
			active->idle_due &= !poller->period_ns;
		}
		if (active->session)
			active_meter_set_request(active, requests, sampler->for_capture);
	}
	resize_ring_and_read_budget(sampler);
	pthread_mutex_unlock(&sampler->lock);
}

static bool has_undelivered_requested_points(const struct sampler *sampler, int64_t deadline_ns)
{
	struct active_meter *active;

	TAILQ_FOREACH(active, &sampler->meters, link)
		FOR_EACH_POLLER(poller, active)
			if (poller->awaited && poller_has_pending_request(poller) &&
			    active_meter_may_deliver_by(active, poller, deadline_ns))
				return true;
	return false;
}

/* Meters on one network link are set up one after another, so their timeouts add up. */
static int64_t total_network_timeout_ns(const struct sampler *sampler)
{
	int64_t timeout_ns = 0;
	struct active_meter *active;

	TAILQ_FOREACH(active, &sampler->meters, link)
		if (active->session && active->session->due_ns != NEVER)
			timeout_ns += active_meter_network_timeout_ns(active, false);
	return timeout_ns;
}

bool sampler_await_points(struct sampler *sampler, int64_t deadline_ns, int64_t return_ns)
{
	if (sampler->for_capture)
		deadline_ns += CAPTURE_TIMEOUT_NS;
	pthread_mutex_lock(&sampler->lock);
	deadline_ns += total_network_timeout_ns(sampler);

	bool pending;

	while ((pending = has_undelivered_requested_points(sampler, deadline_ns) &&
			  !sampler_read_exceeds(sampler, STALL_NS / 2) && now_ns() < deadline_ns) &&
	       now_ns() < return_ns)
		sampler_await_tick(sampler, MIN(deadline_ns, return_ns));
	pthread_mutex_unlock(&sampler->lock);
	return !pending;
}

void sampler_take_events(struct sampler *sampler, struct active_meter *active,
			 struct meter_events *events)
{
	struct meter_session *session = active->session;

	pthread_mutex_lock(&sampler->lock);

	size_t edge_bytes = session->events.edge_count * sizeof(*events->edges);

	*events = session->events;
	session->events = (struct meter_events){ .capture_info = events->capture_info,
						 .edges = events->edges };
	events->edges = events->edge_count
				? memcpy(xcalloc(1, edge_bytes), events->edges, edge_bytes)
				: NULL;
	active->has_events = false;
	if (sampler->planned_scan_ns != events->capture_info.period_ns && session->capturing) {
		sampler->planned_scan_ns = events->capture_info.period_ns;
		resize_ring_and_read_budget(sampler);
	}
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_drain(struct sampler *sampler, point_consumer *consume, void *context)
{
	/* First, so that a point that comes too late for this drain can ask for another. */
	sampler->drain_requested = false;
	ring_drain(&sampler->ring, consume, context);
}

int64_t sampler_take_awake_time(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	int64_t awake_ns = sampler->awake_ns;

	sampler->resumed = false;
	pthread_mutex_unlock(&sampler->lock);
	return awake_ns;
}

void sampler_start_gaps_if_hung(struct sampler *sampler)
{
	struct active_meter *active;

	pthread_mutex_lock(&sampler->lock);
	if (sampler_read_exceeds(sampler, STALL_NS)) {
		int64_t now = now_ns();

		TAILQ_FOREACH(active, &sampler->meters, link)
			FOR_EACH_POLLER(poller, active)
				if (poller_is_stalled(poller, now))
					poller_start_gap(poller, &sampler->ring, GAP_STALL, 0);
	}
	pthread_mutex_unlock(&sampler->lock);
}
