// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/active_meter.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A meter is slow after this many ticks over budget, each within the window of the previous one. */
#define SLOW_TICKS 5
#define SLOW_WINDOW_NS (2500 * NS_PER_MS)
/* Network round trips to allow for. A fetch may also read the scales and measure the latency. */
#define FETCH_ROUND_TRIPS 12
#define SETUP_ROUND_TRIPS 80
#define MAX_LINK_TIMEOUT_NS (10 * NS_PER_S)

struct active_meter *active_meter_new(struct meter *meter)
{
	struct active_meter *active = xcalloc(1, sizeof(*active));

	active->meter = meter;
	active->read_state = meter->read_state;
	active->session = meter_session_new(meter);
	active->pollers = xcalloc(meter->channel_count, sizeof(*active->pollers));
	active->due_ns = NEVER;
	FOR_EACH_POLLER(poller, active)
		poller->due_ns = NEVER;
	return active;
}

void active_meter_free(struct active_meter *active)
{
	meter_session_free(active->session);
	meter_free(active->meter);
	free(active->pollers);
	free(active->last_warning);
	free(active);
}

HOT void active_meter_update_due_time(struct active_meter *active)
{
	active->due_ns = active->session ? active->session->due_ns : NEVER;
	if (!meter_can_be_polled(active->meter))
		return;
	FOR_EACH_POLLER(poller, active)
		active->due_ns = MIN(active->due_ns, poller->due_ns);
}

void active_meter_count_slow_tick(struct active_meter *active, int64_t start_ns, int64_t end_ns)
{
	active->slow_ticks =
		start_ns - active->last_slow_ns < SLOW_WINDOW_NS ? active->slow_ticks + 1 : 1;
	active->last_slow_ns = end_ns;
}

bool active_meter_is_slow(const struct active_meter *active, int64_t now)
{
	return active->slow_ticks >= SLOW_TICKS && now - active->last_slow_ns < SLOW_WINDOW_NS;
}

bool active_meter_wants_buffer(const struct active_meter *active,
			       const struct rail_request *requests)
{
	FOR_EACH_POLLER(poller, active)
		if (meter_can_be_polled(active->meter)
			    ? active->meter->buffer && requests[poller->rail].buffered
			    : requests[poller->rail].period_ns != 0)
			return true;
	return false;
}

bool active_meter_may_deliver_by(const struct active_meter *active, const struct poller *poller,
				 int64_t deadline_ns)
{
	const struct meter_session *session = active->session;

	if (meter_can_be_polled(active->meter))
		return true;
	if (!session->capturing)
		return !session->due_ns;
	return !poller->energy.filter.gap
		       ? poller->last_tick_ns + poller->pace.mean_ns < deadline_ns
		       : !poller->gap_announced;
}

void active_meter_set_request(struct active_meter *active, const struct rail_request *requests,
			      bool may_block)
{
	struct meter_session *session = active->session;
	bool buffered = may_block && active_meter_wants_buffer(active, requests);
	struct meter_request request = { .buffered = buffered };

	FOR_EACH_POLLER(poller, active) {
		const struct rail_request *rail_request = &requests[poller->rail];

		if (!rail_request->period_ns)
			continue;
		request.sampled = true;
		request.tuning = rail_request->tuning;
		request.volts_amps = request.buffered && rail_request->volts_amps;
		if (!session->capturing)
			session->events.capture_info.period_ns = rail_request->update_ns;
	}
	/* A restart may cut the power of the measured device, so a change of other options must not
	 * cause one. */
	if (!meter_can_be_polled(active->meter))
		request = (struct meter_request){ buffered, buffered, buffered };
	if (!request.sampled)
		session->inputs = (struct scan_inputs){};
	if (!meter_request_equal(&request, &session->request))
		session->due_ns = 0;
	session->request = request;
}

int64_t active_meter_network_timeout_ns(const struct active_meter *active, bool only_fetches)
{
	return MIN((only_fetches ? FETCH_ROUND_TRIPS : SETUP_ROUND_TRIPS) *
			   active->meter->round_trip_ns,
		   MAX_LINK_TIMEOUT_NS);
}

void active_meter_interrupt_fetch(struct active_meter *active)
{
	struct buffer *buffer = active->meter->buffer;

	if (active->session->capturing && buffer->ops->interrupt)
		buffer->ops->interrupt(buffer);
}

static void push_scans_to_ring(struct active_meter *active, struct ring *ring)
{
	const struct capture *capture = &active->session->capture;
	const struct scans *scans = &capture->scans;
	size_t channels = active->meter->channel_count;
	uint16_t uncertainty = point_uncertainty_from_ns(capture->uncertainty_ns);
	typeof(poller_add_scan) *take =
		capture_has_rows(capture) ? poller_add_row : poller_add_scan;

	for (size_t i = 0; i < capture->ready; i++) {
		/* Store all channels of a scan or none, so that every rail drops the same scans. */
		bool fits = ring_count(ring) + channels <= ring->capacity;
		struct scan scan = { scans->stamps[i], .gap = capture->gaps[i],
				     .uncertainty = uncertainty };
		bool taken = false;

		for (size_t channel = 0; channel < channels; channel++) {
			size_t entry = i * channels + channel;

			scan.value = scans->values[entry];
			scan.volts_amps =
				scans->volts_amps ? scans->volts_amps[entry] : NO_VOLTS_AMPS;
			taken |= take(&active->pollers[channel], ring, &scan, fits);
		}
		active->session->events.dropped_scans += taken && !fits;
	}
}

/* For rows, this is the fastest channel's mean interval. Small changes are ignored. */
static int64_t observed_scan_period_ns(const struct active_meter *active)
{
	int64_t old_ns = active->session->events.capture_info.period_ns, period_ns = NEVER;

	FOR_EACH_POLLER(poller, active)
		period_ns = MIN(period_ns, poller->pace.mean_ns ?: NEVER);
	if (period_ns == NEVER)
		return active->meter->buffer->run.period_ns;
	return llabs(period_ns - old_ns) > old_ns / 4 ? period_ns : old_ns;
}

static void publish_input_edges(struct meter_session *session)
{
	struct scan_inputs *inputs = &session->inputs;

	scan_inputs_find_edges(inputs, &session->capture, &session->events);
	for (unsigned i = 0; inputs->too_fast != inputs->warned && i < MAX_LOGIC_INPUTS; i++)
		if ((inputs->too_fast ^ inputs->warned) >> i & 1)
			warnings_add(
				&session->events.warnings,
				"its input %s rises more than %d times a second, so some of its "
				"regions are left out; if it is not connected, ground it",
				session->meter->buffer->input_names[i], MAX_REGIONS_PER_S);
	inputs->warned = inputs->too_fast;
}

static void copy_clock_events(struct meter_events *events, const struct scan_clock *clock)
{
	events->capture_info.clock = clock->clock;
	events->capture_info.clock.name = NULL;
	events->capture_info.way = clock->way;
	if (clock->has_new_sync && events->sync_count < MAX_PENDING_SYNCS) {
		events->syncs[events->sync_count].point = clock->new_sync;
		events->syncs[events->sync_count++].step = clock->stepped;
	}
}

bool active_meter_publish_scans_and_events(struct active_meter *active, struct ring *ring)
{
	struct meter_session *session = active->session;
	struct meter_events *events = &session->events;
	const struct capture *capture = &session->capture;
	bool up_to_date = meter_request_equal(&session->request, &session->applied);
	bool started = capture->buffer && !session->is_delivering && !session->fetch_error;

	session->capturing = capture->buffer;
	session->dirty = capture->buffer || session->undo.lock_fd >= 0 ||
			 (session->applied.buffered && active->meter->buffer->ops->release);
	if (!up_to_date || capture->buffer)
		session->due_ns = 0;
	else
		session->due_ns = session->retry_ns && !active->retired ? session->retry_ns : NEVER;
	if (active->retired)
		return false;
	FOR_EACH(text, session->warnings.all, up_to_date ? session->warnings.count : 0)
		warnings_add(&events->warnings, "%s", *text);
	events->restored |= session->restored;
	events->update_ns = session->update_ns ?: events->update_ns;
	if (capture->buffer) {
		copy_clock_events(events, &capture->clock);
		push_scans_to_ring(active, ring);
		events->capture_info.period_ns = observed_scan_period_ns(active);
	}
	if (capture->scans.inputs && up_to_date)
		publish_input_edges(session);

	int64_t now = now_ns();
	bool stalled = session->failure == -ETIMEDOUT || session->failure == -BUFFER_OUTPACED;
	enum gap_cause gap = stalled ? GAP_STALL : gap_from_error(session->failure);

	FOR_EACH_POLLER(poller, active) {
		if (session->failure && up_to_date)
			poller_start_gap(poller, ring, gap, session->failure);
		if (capture->has_paused)
			poller_start_gap(poller, ring, GAP_STALL, 0);
		if (capture->ready || !capture->buffer || started)
			poller_make_due_now(poller, now);
	}
	active->has_events = true;
	return started || session->warnings.count || session->restored ||
	       events->edge_count > MAX_INPUT_EDGES / 2;
}
