// SPDX-License-Identifier: Apache-2.0
/* Between a probe and its session: requests go in, and scans and events come out. */
#include <sys/param.h>

#include "agent/core/sampling/probe.h"
#include "base/clock.h"

/* A fetch may also read the scales and time the link. */
#define FETCH_ROUND_TRIPS 12
#define SETUP_ROUND_TRIPS 80
#define MAX_LINK_TIMEOUT_NS (10 * NS_PER_S)

bool probe_wants_buffer(const struct probe *probe, const struct demand *demands)
{
	FOR_EACH(tap, probe->taps, probe->meter->buffer ? probe->meter->channel_count : 0)
		if (demands[tap->rail].buffered)
			return true;
	return false;
}

void probe_set_request(struct probe *probe, const struct demand *demands, bool may_block)
{
	struct meter_session *session = probe->session;
	struct meter_request request = { .buffered =
						 may_block && probe_wants_buffer(probe, demands) };

	FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
		const struct demand *demand = &demands[tap->rail];

		if (!demand->period_ns)
			continue;
		request.sampled = true;
		request.tuning = demand->tuning;
		request.levels = request.buffered && demand->levels;
		if (!session->capturing)
			session->events.feed.period_ns = demand->update_ns;
	}
	if (!meter_request_equal(&request, &session->request))
		session->due_ns = 0;
	session->request = request;
}

int64_t probe_link_timeout_ns(const struct probe *probe, bool only_fetches)
{
	return MIN((only_fetches ? FETCH_ROUND_TRIPS : SETUP_ROUND_TRIPS) *
			   probe->meter->round_trip_ns,
		   MAX_LINK_TIMEOUT_NS);
}

void probe_interrupt(struct probe *probe)
{
	struct buffer *buffer = probe->meter->buffer;

	if (probe->session->capturing && buffer->ops->interrupt)
		buffer->ops->interrupt(buffer);
}

static void take_scans(struct probe *probe, struct ring *ring)
{
	const struct capture *capture = &probe->session->capture;
	const struct scans *scans = &capture->scans;
	size_t channels = probe->meter->channel_count;
	uint16_t doubt = point_doubt_from_ns(capture->uncertainty_ns);

	for (size_t i = 0; i < capture->ready; i++) {
		/* All of a scan or none, so that one count holds for every rail. */
		bool fits = ring_count(ring) + channels <= ring->capacity;
		struct scan scan = { scans->stamps[i], .gap = capture->gaps[i], .doubt = doubt };
		bool taken = false;

		for (size_t channel = 0; channel < channels; channel++) {
			size_t entry = i * channels + channel;

			scan.power_nw = scans->powers_nw[entry];
			scan.levels = scans->levels ? scans->levels[entry] : NO_LEVELS;
			taken |= tap_take_scan(&probe->taps[channel], ring, &scan, fits);
		}
		probe->session->events.dropped_scans += taken && !fits;
	}
}

static void take_clock(struct meter_events *events, const struct scan_clock *clock)
{
	events->feed.clock = clock->clock;
	events->feed.clock.name = NULL;
	events->feed.way = clock->way;
	if (clock->has_new_sync && events->sync_count < MAX_PENDING_SYNCS) {
		events->syncs[events->sync_count].point = clock->new_sync;
		events->syncs[events->sync_count++].step = clock->stepped;
	}
}

static enum gap_cause gap_of_failure(int failure)
{
	return failure == -ETIMEDOUT || failure == -BUFFER_OUTPACED ? GAP_STALL
								    : gap_from_error(failure);
}

bool probe_publish_step(struct probe *probe, struct ring *ring)
{
	struct meter_session *session = probe->session;
	struct meter_events *events = &session->events;
	const struct capture *capture = &session->capture;
	bool current = meter_request_equal(&session->request, &session->applied);
	bool started = capture->buffer && !session->is_delivering && !session->fetch_error;

	session->capturing = capture->buffer;
	session->dirty = capture->buffer || session->undo.lock_fd >= 0;
	session->due_ns = !current || capture->buffer ? 0 : probe->retired ? NEVER : session->retry_ns ?: NEVER;
	if (probe->retired)
		return false;
	FOR_EACH(text, session->warnings.texts, current ? session->warnings.count : 0)
		APPEND(events->warnings.texts, events->warnings.count) = xstrdup(*text);
	events->restored |= session->restored;
	events->update_ns = session->update_ns ?: events->update_ns;
	if (capture->buffer) {
		events->feed.period_ns = capture->buffer->run.period_ns;
		take_clock(events, &capture->clock);
		take_scans(probe, ring);
	}

	int64_t now = now_ns();

	FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
		if (session->failure && current)
			tap_interrupt(tap, ring, gap_of_failure(session->failure),
				      session->failure);
		if (capture->ready || !capture->buffer || started)
			tap_expect(tap, now);
	}
	probe->has_events = true;
	return started || session->warnings.count || session->restored;
}
