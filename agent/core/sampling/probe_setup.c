// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/probe_setup.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/* A fetch may also read the scales and time the link. */
#define FETCH_ROUND_TRIPS 12
#define SETUP_ROUND_TRIPS 80
#define MAX_LINK_PATIENCE_NS (10 * NS_PER_S)

struct probe_setup *probe_setup_new(struct meter *meter)
{
	if (!meter->buffer && !meter->dials.averaging && !meter->dials.conversions[0])
		return NULL;

	struct probe_setup *setup = xcalloc(1, sizeof(*setup));

	setup->arrangement.meter = meter;
	setup->due_ns = NEVER;
	return setup;
}

void probe_setup_free(struct probe_setup *setup)
{
	if (setup)
		arrangement_undo(&setup->arrangement);
	free(setup);
}

void probe_setup_inherit(struct probe_setup *setup, const struct changes *changes)
{
	setup->changes = setup->arrangement.changes = *changes;
	setup->due_ns = 0;
}

static void set_wish(struct probe_setup *setup, const struct wish *wish)
{
	if (!wish_equal(wish, &setup->wish))
		setup->due_ns = 0;
	setup->wish = *wish;
}

bool probe_wants_buffer(const struct probe *probe, const struct demand *demands)
{
	FOR_EACH(tap, probe->taps, probe->meter->buffer ? probe->meter->channel_count : 0)
		if (demands[tap->rail].buffered)
			return true;
	return false;
}

void probe_set_wish(struct probe *probe, const struct demand *demands, bool may_block)
{
	struct probe_setup *setup = probe->setup;
	struct wish wish = { .buffered = may_block && probe_wants_buffer(probe, demands) };

	FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
		const struct demand *demand = &demands[tap->rail];

		if (!demand->period_ns)
			continue;
		wish.tuning = demand->tuning;

		wish.levels = wish.buffered && demand->levels;
		if (!setup->capturing)
			setup->news.feed.period_ns = demand->update_ns;
	}
	set_wish(setup, &wish);
}

int64_t probe_link_patience_ns(const struct probe *probe, bool only_fetches)
{
	return MIN((only_fetches ? FETCH_ROUND_TRIPS : SETUP_ROUND_TRIPS) *
			   probe->meter->round_trip_ns,
		   MAX_LINK_PATIENCE_NS);
}

void probe_withdraw_wish(struct probe *probe)
{
	set_wish(probe->setup, &(struct wish){});
}

void probe_interrupt(struct probe *probe)
{
	struct buffer *buffer = probe->meter->buffer;

	if (probe->setup->capturing && buffer->ops->interrupt)
		buffer->ops->interrupt(buffer);
}

static void take_scans(struct probe *probe, struct ring *ring)
{
	const struct capture *capture = &probe->setup->arrangement.capture;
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
		probe->setup->news.dropped_scans += taken && !fits;
	}
}

static void take_clock(struct news *news, const struct scan_clock *clock)
{
	news->feed.clock = clock->clock;
	news->feed.clock.name = NULL;
	news->feed.way = clock->way;
	if (clock->has_new_sync && news->sync_count < MAX_PENDING_SYNCS) {
		news->syncs[news->sync_count].point = clock->new_sync;
		news->syncs[news->sync_count++].step = clock->stepped;
	}
}

static void take_warnings(struct warnings *all, const struct warnings *new)
{
	for (size_t i = 0; i < new->count && all->count < MAX_PENDING_WARNINGS; i++)
		memcpy(all->texts[all->count++], new->texts[i], WARNING_MAX);
}

static enum gap_cause gap_of_failure(int failure)
{
	return failure == -ETIMEDOUT || failure == -BUFFER_OUTPACED ? GAP_STALL
								    : gap_from_error(failure);
}

bool probe_take_step(struct probe *probe, struct ring *ring)
{
	struct probe_setup *setup = probe->setup;
	const struct arrangement *arrangement = &setup->arrangement;
	const struct capture *capture = &arrangement->capture;
	bool granted = wish_equal(&setup->wish, &arrangement->granted);
	bool started = capture->buffer && !arrangement->is_delivering && !arrangement->fetch_error;

	if (!arrangement->is_delivering || !capture->buffer)
		setup->changes = arrangement->changes;
	setup->capturing = capture->buffer;

	setup->due_ns = granted ? arrangement_due_ns(arrangement) : 0;
	if (granted)
		take_warnings(&setup->news.warnings, &arrangement->warnings);
	if (capture->buffer) {
		setup->news.feed.period_ns = capture->buffer->run.period_ns;
		take_clock(&setup->news, &capture->clock);
		take_scans(probe, ring);
	}

	int64_t now = now_ns();

	FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
		if (arrangement->failure && granted)
			tap_interrupt(tap, ring, gap_of_failure(arrangement->failure),
				      arrangement->failure);
		if (capture->ready || !capture->buffer || started)
			tap_expect(tap, now);
	}
	probe->has_news = true;
	return started || arrangement->warnings.count;
}
