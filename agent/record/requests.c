// SPDX-License-Identifier: Apache-2.0
#include "agent/record/requests.h"

#include <sys/param.h>

#include "base/clock.h"

#define MIN_DRAIN_PERIOD_NS (250 * NS_PER_MS)
#define MAX_DRAIN_PERIOD_NS (6 * NS_PER_S)
/* Draining more points at a time would need larger rings, and save next to nothing. */
#define MAX_BATCH 4000
/* From this period on, a listener's points wake the main loop, which then needs no fast timer. */
#define URGENT_PERIOD_NS NS_PER_S

static void shorten_period(struct rail_request *request, int64_t period_ns)
{
	if (period_ns)
		request->period_ns = MIN(request->period_ns ?: NEVER, period_ns);
}

static void add_stream(struct rail_request *requests, const struct stream *stream,
		       const struct sampling *sampling, bool point_now)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		struct rail_request *request = &requests[rail_from_spec(stream_rail->spec)->number];

		shorten_period(request, stream_rail->period_ns);
		request->point_now |= point_now;
		request->buffered |= sampling->buffers && !stream->setup.background;
	}
}

/* Returns how long the rail's points may wait for a drain. */
static int64_t add_listeners(struct rail_request *request, const struct listeners *listeners,
			     const struct rail *rail)
{
	struct listener *listener;
	bool is_taken = false;

	LIST_FOREACH(listener, listeners, link) {
		int64_t period_ns = listener->period_of ? listener->period_of(listener, rail) : 0;

		shorten_period(request, period_ns);
		is_taken |= period_ns && listener->take;
	}
	request->urgent = is_taken && request->period_ns >= URGENT_PERIOD_NS;
	return is_taken && !request->urgent ? MIN_DRAIN_PERIOD_NS : NEVER;
}

/* The period is a multiple of the minimum, so that draining coincides with other wake-ups. */
static int64_t drain_period_for_batch(const struct rail_request *requests, size_t count,
				      size_t batch)
{
	int64_t period_ns = MIN_DRAIN_PERIOD_NS;
	double points_hz = 0;

	FOR_EACH(request, requests, count)
		points_hz += request->period_ns ? 1e9 / (double)request->period_ns : 0;
	while (period_ns < MAX_DRAIN_PERIOD_NS &&
	       points_hz * seconds_from_ns(2 * period_ns) <= (double)batch)
		period_ns *= 2;
	return period_ns;
}

int64_t requests_update(struct meters *meters, const struct context *context,
			const struct consumers *consumers, const struct stream *sample_now_for)
{
	const struct rails *rails = &context->rails;
	const struct sampling *sampling = &context->config->sampling;
	AUTO_FREE struct rail_request *requests = xcalloc(rails->count, sizeof(*requests));
	int64_t drain_ns = MAX_DRAIN_PERIOD_NS;
	size_t batch = MAX_BATCH;

	FOR_EACH(stream, consumers->streams, consumers->stream_count) {
		add_stream(requests, *stream, sampling, *stream == sample_now_for);
		drain_ns = MIN(drain_ns, (*stream)->setup.commit_ns);
		batch = MIN(batch, (*stream)->setup.max_batch ?: batch);
	}
	for (size_t i = 0; i < rails->count; i++) {
		struct rail *rail = rails->all[i];
		int64_t wait_ns = rail->selected
					  ? add_listeners(&requests[i], consumers->listeners, rail)
					  : NEVER;

		drain_ns = MIN(drain_ns, wait_ns);
		requests[i].calibration = rail->spec.calibration;
		requests[i].tuning = rail->tuning;
		requests[i].update_ns = rail->spec.update_ns;
		requests[i].jitter = sampling->jitter;
		requests[i].volts_amps = sampling->volts_amps && consumers->stream_count;
		rail_status_set_sampled(&rail->status, requests[i].period_ns);
	}
	FOR_EACH(active, meters->active_meters, meters->active_meter_count) {
		const struct rail *first = rails->all[(*active)->pollers[0].rail];

		(*active)->meter->gain = (float)first->spec.calibration.gain;
		(*active)->meter->unidirectional = first->unidirectional;
		/* A capture's rate is not known beforehand. */
		if (active_meter_wants_buffer(*active, requests))
			drain_ns = MIN_DRAIN_PERIOD_NS;
	}
	drain_ns = MIN(drain_ns, drain_period_for_batch(requests, rails->count, batch));
	buses_set_requests(&meters->buses, requests, drain_ns);
	return drain_ns;
}
