// SPDX-License-Identifier: Apache-2.0
/* Moving meters between samplers: away from a straggler, and to and from a capture's thread. */
#include "agent/core/sampling/sampler_parts.h"

/* A meter is a straggler if it hangs this long, or keeps overrunning its turn. */
#define HANG_NS (100 * NS_PER_MS)
#define HAND_OVER_PATIENCE_NS (100 * NS_PER_MS)

/* Of several, the one being read is chosen, since it is the one that cannot move. */
static struct probe *find_straggler(const struct sampler *sampler)
{
	int64_t now = now_ns();
	struct probe *probe;

	if (sampler_hangs(sampler, HANG_NS) ||
	    (sampler->reading && probe_is_slow(sampler->reading, now)))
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
	sampler_replan(refuge);
	pthread_mutex_unlock(&refuge->lock);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_hand_over(struct sampler *sampler, struct probe *probe, struct sampler *other)
{
	int64_t deadline_ns = now_ns() + HAND_OVER_PATIENCE_NS;
	bool back = sampler->setup.for_capture;

	pthread_mutex_lock(&sampler->lock);
	while (!back && sampler->reading == probe && sampler_await_tick(sampler, deadline_ns))
		continue;
	/* The sampler that it goes back to is drained first, so no point may stay here. */
	if (sampler->reading != probe && !(back && ring_count(&sampler->ring))) {
		TAILQ_REMOVE(&sampler->probes, probe, link);
		pthread_mutex_unlock(&sampler->lock);
		pthread_mutex_lock(&other->lock);
		TAILQ_INSERT_TAIL(&other->probes, probe, link);
		sampler_replan(other);
		pthread_mutex_unlock(&other->lock);
	} else {
		pthread_mutex_unlock(&sampler->lock);
	}
}

struct probe *sampler_finished_capture(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	struct probe *probe = TAILQ_FIRST(&sampler->probes);

	if (probe &&
	    (probe->retired || probe->session->request.buffered || probe->session->capturing))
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
