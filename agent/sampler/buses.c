// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/buses.h"

#include "base/text.h"

/* How long to wait for a meter's read to end, so that the meter can change threads. */
#define MOVE_TIMEOUT_NS (100 * NS_PER_MS)
/* Waiting for one meter must not let the rings of the others overflow. */
#define MAX_UNDRAINED_NS (350 * NS_PER_MS)

static void bus_done(struct bus *bus)
{
	sampler_free(bus->sampler);
	free(bus->name);
}

void buses_done(struct buses *buses)
{
	FOR_EACH(bus, buses->all, buses->count)
		bus_done(bus);
	free(buses->all);
}

static struct sampler *add_sampler(struct buses *buses, const char *name, bool for_capture)
{
	struct sampler *sampler = sampler_new(buses->wake_fd, buses->realtime, for_capture);

	if (!sampler)
		return NULL;
	APPEND(buses->all, buses->count) = (struct bus){ xstrdup(name), sampler };
	if (!name && !for_capture) {
		pthread_mutex_lock(&sampler->lock);
		watchdog_start(&sampler->watchdog, buses->loop, buses->wake_fd);
		pthread_mutex_unlock(&sampler->lock);
	}
	return sampler;
}

/* Returns the sampler that polls the meter's bus, and starts it if there is none yet. */
static struct sampler *find_or_add_polling_sampler(struct buses *buses,
						   const struct active_meter *active)
{
	const char *name = active->meter->bus;
	struct sampler *sampler = NULL;

	/* Take the newest match: older samplers with no bus name were left to slow meters. */
	FOR_EACH(bus, buses->all, buses->count)
		if (!bus->sampler->for_capture && (name ? text_equal(bus->name, name) : !bus->name))
			sampler = bus->sampler;
	return sampler ?: add_sampler(buses, name, false);
}

int buses_add_meter(struct buses *buses, struct active_meter *active)
{
	struct sampler *sampler = meter_can_be_polled(active->meter)
					  ? find_or_add_polling_sampler(buses, active)
					  : add_sampler(buses, NULL, true);

	if (!sampler)
		return -errno;
	sampler_add_meter(sampler, active);
	return 0;
}

/* Returns false if the meter could not move, for example because its read hangs. */
static bool move_to_capture_thread(struct buses *buses, struct active_meter *active)
{
	struct sampler *sampler = active->sampler, *target = add_sampler(buses, NULL, true);
	int64_t deadline_ns = now_ns() + MOVE_TIMEOUT_NS;

	if (!target)
		return false;
	pthread_mutex_lock(&sampler->lock);
	while (sampler->reading == active && sampler_await_tick(sampler, deadline_ns))
		continue;
	if (sampler->reading != active)
		sampler_move_meter(active, target);
	pthread_mutex_unlock(&sampler->lock);
	return active->sampler == target;
}

/* Once a capture has ended, its meter goes back to the sampler that polls its bus. */
static void move_back_after_capture(struct buses *buses, struct sampler *sampler)
{
	struct active_meter *active = TAILQ_FIRST(&sampler->meters);

	pthread_mutex_lock(&sampler->lock);
	/* The polling sampler is drained first, so no older point may be left in this ring. */
	if (active && !active->retired && meter_can_be_polled(active->meter) &&
	    !active->session->request.buffered && !active->session->capturing &&
	    sampler->reading != active && !ring_count(&sampler->ring)) {
		struct sampler *target = find_or_add_polling_sampler(buses, active);

		if (target)
			sampler_move_meter(active, target);
	}
	pthread_mutex_unlock(&sampler->lock);
}

/* If several meters are slow, returns the one that is being read, because it cannot move. */
static struct active_meter *find_slow_meter(const struct sampler *sampler)
{
	int64_t now = now_ns();
	struct active_meter *active;

	if (sampler_read_exceeds(sampler, HANG_NS) ||
	    (sampler->reading && active_meter_is_slow(sampler->reading, now)))
		return sampler->reading;
	TAILQ_FOREACH(active, &sampler->meters, link)
		if (active_meter_is_slow(active, now))
			break;
	return active;
}

/* If one meter is slow, moves the others to a new sampler. A meter that is being read stays. */
static void isolate_slow_meter(struct buses *buses, struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	struct active_meter *slow = find_slow_meter(sampler), *next;
	struct sampler *target = NULL;

	for (struct active_meter *active = TAILQ_FIRST(&sampler->meters); slow && active;
	     active = next) {
		next = TAILQ_NEXT(active, link);
		if (active == slow || active == sampler->reading)
			continue;
		target = target ?: add_sampler(buses, NULL, false);
		if (target)
			sampler_move_meter(active, target);
	}
	pthread_mutex_unlock(&sampler->lock);
}

void buses_set_requests(struct buses *buses, const struct rail_request *requests,
			int64_t drain_period_ns)
{
	for (size_t i = 0; i < buses->count; i++) {
		struct sampler *sampler = buses->all[i].sampler;

		/* If one meter cannot move, it and the meters after it are polled instead. */
		for (struct active_meter *active = TAILQ_FIRST(&sampler->meters), *next;
		     active && !sampler->for_capture; active = next) {
			next = TAILQ_NEXT(active, link);
			if (!active->retired && active_meter_wants_buffer(active, requests) &&
			    !move_to_capture_thread(buses, active))
				break;
		}
		sampler_set_requests(sampler, requests, drain_period_ns);
	}
}

bool buses_await_points(struct buses *buses, int64_t deadline_ns)
{
	int64_t return_ns = now_ns() + MAX_UNDRAINED_NS;

	FOR_EACH(bus, buses->all, buses->count)
		if (!sampler_await_points(bus->sampler, deadline_ns, return_ns))
			return false;
	return true;
}

int64_t buses_take_awake_time(struct buses *buses)
{
	int64_t latest_ns = 0;

	FOR_EACH(bus, buses->all, buses->count) {
		int64_t awake_ns = sampler_take_awake_time(bus->sampler);

		latest_ns = MAX(latest_ns, awake_ns);
	}
	return latest_ns;
}

static void stop_unused_samplers(struct buses *buses)
{
	size_t kept = 0;

	FOR_EACH(bus, buses->all, buses->count) {
		if (!TAILQ_EMPTY(&bus->sampler->meters))
			buses->all[kept++] = *bus;
		else
			bus_done(bus);
	}
	buses->count = kept;
}

void buses_drain(struct buses *buses, point_consumer *consume, void *context)
{
	for (size_t i = 0; i < buses->count; i++) {
		struct sampler *sampler = buses->all[i].sampler;

		/* Meters on a real bus would still wait for the slow one's transfers. */
		if (!buses->all[i].name)
			isolate_slow_meter(buses, sampler);
		sampler_start_gaps_if_hung(sampler);
		sampler_drain(sampler, consume, context);
		if (sampler->for_capture)
			move_back_after_capture(buses, sampler);
	}
	stop_unused_samplers(buses);
}
