// SPDX-License-Identifier: Apache-2.0
#include "agent/core/meters.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* How long the exit waits for a batch that is on its way, a restore, and a slow local write. */
#define BATCH_TIMEOUT_NS (400 * NS_PER_MS)
#define RESTORE_TIMEOUT_NS (1500 * NS_PER_MS)
#define WRITE_TIMEOUT_NS (10 * NS_PER_S)

static void warn_of_changed_settings(const struct probe *probe)
{
	struct warnings warnings = {};

	if (probe->session)
		meter_session_list_changed(probe->session, &warnings);
	FOR_EACH(text, warnings.texts, warnings.count)
		log_warning("%s: %s", probe->meter->path, *text);
	warnings_done(&warnings);
}

void meters_reap(struct meters *meters)
{
	size_t kept = 0;

	FOR_EACH(probe, meters->retired, meters->retired_count) {
		if (sampler_release(buses_sampler_of(&meters->buses, *probe), *probe)) {
			warn_of_changed_settings(*probe);
			probe_free(*probe);
		} else {
			meters->retired[kept++] = *probe;
		}
	}
	meters->retired_count = kept;
}

static void await_closing(struct meters *meters, int64_t timeout_ns, bool only_fetches)
{
	int64_t now = now_ns();

	FOR_EACH(probe, meters->retired, meters->retired_count)
		sampler_await_closing(buses_sampler_of(&meters->buses, *probe), *probe,
				      now + timeout_ns +
					      probe_link_timeout_ns(*probe, only_fetches),
				      now + (only_fetches ? timeout_ns : WRITE_TIMEOUT_NS));
}

void meters_done(struct meters *meters)
{
	FOR_EACH(probe, meters->probes, meters->probe_count) {
		sampler_retire(buses_sampler_of(&meters->buses, *probe), *probe, NULL);
		APPEND(meters->retired, meters->retired_count) = *probe;
	}
	await_closing(meters, BATCH_TIMEOUT_NS, true);
	await_closing(meters, RESTORE_TIMEOUT_NS, false);
	meters_reap(meters);
	FOR_EACH(probe, meters->retired, meters->retired_count)
		warn_of_changed_settings(*probe);
	buses_done(&meters->buses);
	free(meters->retired);
	free(meters->probes);
	free(meters->saved);
}

static bool is_same(const struct meter *a, const struct meter *b)
{
	if (!text_equal(a->path, b->path) || a->channel_count != b->channel_count)
		return false;
	for (size_t i = 0; i < a->channel_count; i++)
		if (!text_equal(a->channels[i].id, b->channels[i].id))
			return false;
	return true;
}

/* If so, its twin in the inventory is dropped. */
static bool can_stay(const struct probe *probe, struct inventory *inventory)
{
	if (probe->outdated)
		return false;
	FOR_EACH(found, inventory->meters, inventory->meter_count) {
		if (!*found || !text_equal((*found)->key, probe->meter->key))
			continue;
		if (!is_same(*found, probe->meter))
			return false;
		meter_free(*found);
		*found = NULL;
		return true;
	}
	/* A link that works is better evidence than a second one that could not be made. */
	return probe->meter->remote;
}

static void retire(struct meters *meters, struct rails *rails, struct probe *probe)
{
	size_t count = probe->meter->channel_count;
	AUTO_FREE struct energy *energies = xcalloc(count, sizeof(*energies));
	struct sampler *sampler = buses_sampler_of(&meters->buses, probe);

	sampler_retire(sampler, probe, energies);
	/* This only cuts its wait for scans short. */
	sampler_await_closing(sampler, probe, 0, 0);
	APPEND(meters->retired, meters->retired_count) = probe;
	for (size_t i = 0; i < count; i++) {
		meters->saved[probe->taps[i].rail] = energies[i];
		rails->all[probe->taps[i].rail]->present = false;
	}
}

static void enlist(struct meters *meters, struct rails *rails, struct meter *meter)
{
	struct probe *probe = probe_new(meter);

	for (size_t i = 0; i < meter->channel_count; i++) {
		struct tap *tap = &probe->taps[i];

		tap->rail = rails_find(rails, meter, &meter->channels[i])->number;
		tap->energy = meters->saved[tap->rail];
		energy_attach(&tap->energy, &meter->channels[i]);
	}

	int error = buses_add(&meters->buses, probe);

	if (error) {
		log_error("cannot start a thread to read %s: %s", meter->path, strerror(-error));
		probe_free(probe);
		return;
	}
	APPEND(meters->probes, meters->probe_count) = probe;
	FOR_EACH(tap, probe->taps, meter->channel_count)
		rails->all[tap->rail]->present = true;
}

void meters_update(struct meters *meters, struct rails *rails, struct inventory *inventory,
		   point_consumer *consume, void *context)
{
	size_t kept = 0;

	while (meters->saved_count < rails->count)
		APPEND(meters->saved, meters->saved_count) = (struct energy){};
	FOR_EACH(probe, meters->probes, meters->probe_count) {
		if (can_stay(*probe, inventory))
			meters->probes[kept++] = *probe;
		else
			retire(meters, rails, *probe);
	}
	meters->probe_count = kept;
	meters_reap(meters);
	/* A meter's last points must come before its successor's, which may be on another bus. */
	buses_drain(&meters->buses, consume, context);

	FOR_EACH(meter, inventory->meters, inventory->meter_count) {
		if (*meter)
			enlist(meters, rails, *meter);
		*meter = NULL;
	}
	FOR_EACH(rail, rails->all, rails->count) {
		struct point notice = { .rail = (*rail)->number,
					.flags = POINT_NOTICE,
					.gap = GAP_REMOVED };

		if ((*rail)->present)
			continue;
		energy_interrupt(&meters->saved[notice.rail], GAP_REMOVED);
		consume(context, &notice, 1);
	}
}

bool meters_are_outdated(const struct meters *meters)
{
	FOR_EACH(probe, meters->probes, meters->probe_count)
		if ((*probe)->outdated)
			return true;
	return false;
}

bool meters_lack(const struct meters *meters, const struct rail *rail)
{
	if (rail->present)
		return false;
	FOR_EACH(probe, meters->probes, meters->probe_count)
		if (text_equal((*probe)->meter->key, rail->meter_key))
			return false;
	return true;
}
