// SPDX-License-Identifier: Apache-2.0
/* Moving meters between samplers: away from a straggler, and to and from a capture's thread. */
#include "agent/sampler/sampler_parts.h"

/* A meter is a straggler if it hangs this long, or keeps overrunning its turn. */
#define HANG_NS (100 * NS_PER_MS)
#define HAND_OVER_TIMEOUT_NS (100 * NS_PER_MS)

/* Of several, the one being read is chosen, since it is the one that cannot move. */
static struct active_meter *find_straggler(const struct sampler *sampler)
{
	int64_t now = now_ns();
	struct active_meter *active_meter;

	if (sampler_hangs(sampler, HANG_NS) ||
	    (sampler->reading && active_meter_is_slow(sampler->reading, now)))
		return sampler->reading;
	TAILQ_FOREACH(active_meter, &sampler->active_meters, link)
		if (active_meter_is_slow(active_meter, now))
			break;
	return active_meter;
}

bool sampler_has_straggler(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	struct active_meter *straggler = find_straggler(sampler), *movable;

	TAILQ_FOREACH(movable, &sampler->active_meters, link)
		if (movable != straggler && movable != sampler->reading)
			break;
	pthread_mutex_unlock(&sampler->lock);
	return straggler && movable;
}

void sampler_evacuate(struct sampler *sampler, struct sampler *refuge)
{
	pthread_mutex_lock(&sampler->lock);
	pthread_mutex_lock(&refuge->lock);

	struct active_meter *straggler = find_straggler(sampler);

	/* A active meter cannot move while it is read, so if another is, that one stays too. */
	for (struct active_meter *active_meter = TAILQ_FIRST(&sampler->active_meters), *next;
	     active_meter; active_meter = next) {
		next = TAILQ_NEXT(active_meter, link);
		if (active_meter == straggler || active_meter == sampler->reading)
			continue;
		TAILQ_REMOVE(&sampler->active_meters, active_meter, link);
		TAILQ_INSERT_TAIL(&refuge->active_meters, active_meter, link);
	}
	sampler_replan(refuge);
	pthread_mutex_unlock(&refuge->lock);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_hand_over(struct sampler *sampler, struct active_meter *active_meter,
		       struct sampler *other)
{
	int64_t deadline_ns = now_ns() + HAND_OVER_TIMEOUT_NS;
	bool back = sampler->setup.for_capture;

	pthread_mutex_lock(&sampler->lock);
	while (!back && sampler->reading == active_meter &&
	       sampler_await_tick(sampler, deadline_ns))
		continue;
	/* The sampler that it goes back to is drained first, so no point may stay here. */
	if (sampler->reading != active_meter && !(back && ring_count(&sampler->ring))) {
		TAILQ_REMOVE(&sampler->active_meters, active_meter, link);
		pthread_mutex_unlock(&sampler->lock);
		pthread_mutex_lock(&other->lock);
		TAILQ_INSERT_TAIL(&other->active_meters, active_meter, link);
		sampler_replan(other);
		pthread_mutex_unlock(&other->lock);
	} else {
		pthread_mutex_unlock(&sampler->lock);
	}
}

struct active_meter *sampler_finished_capture(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	struct active_meter *active_meter = TAILQ_FIRST(&sampler->active_meters);

	if (active_meter && (active_meter->retired || active_meter->session->request.buffered ||
			     active_meter->session->capturing))
		active_meter = NULL;
	pthread_mutex_unlock(&sampler->lock);
	return active_meter;
}

struct active_meter *sampler_find_capturer(struct sampler *sampler,
					   const struct rail_request *requests)
{
	struct active_meter *active_meter;

	pthread_mutex_lock(&sampler->lock);
	TAILQ_FOREACH(active_meter, &sampler->active_meters, link)
		if (!active_meter->retired && active_meter_wants_buffer(active_meter, requests))
			break;
	pthread_mutex_unlock(&sampler->lock);
	return active_meter;
}

bool sampler_holds(struct sampler *sampler, const struct active_meter *wanted)
{
	struct active_meter *active_meter;

	pthread_mutex_lock(&sampler->lock);
	TAILQ_FOREACH(active_meter, &sampler->active_meters, link)
		if (active_meter == wanted || !wanted)
			break;
	pthread_mutex_unlock(&sampler->lock);
	return active_meter;
}
