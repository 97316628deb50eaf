// SPDX-License-Identifier: Apache-2.0
#include "agent/core/meters.h"

#include <string.h>

#include "agent/core/sampling/probe_setup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* For the batch that is on its way, and then for putting the settings back. */
#define BATCH_PATIENCE_NS (400 * NS_PER_MS)
#define UNDO_PATIENCE_NS (1500 * NS_PER_MS)

struct leftover {
	char *key, *path;
	struct changes changes;
};

static void note_leftover(struct meters *meters, const struct probe *probe)
{
	struct changes changes;

	sampler_copy_changes(buses_sampler_of(&meters->buses, probe), probe, &changes);
	if (changes.count || changes.buffer_is_ours)
		APPEND(meters->leftovers, meters->leftover_count) =
			(struct leftover){ xstrdup(probe->meter->key), xstrdup(probe->meter->path),
					   changes };
}

static void leftover_done(struct leftover *leftover)
{
	free(leftover->key);
	free(leftover->path);
}

static void pass_leftover_on(struct meters *meters, struct probe *probe)
{
	FOR_EACH(leftover, meters->leftovers, meters->leftover_count) {
		if (text_equal(leftover->key, probe->meter->key)) {
			probe_setup_inherit(probe->setup, &leftover->changes);
			leftover_done(leftover);
			*leftover = meters->leftovers[--meters->leftover_count];
			return;
		}
	}
}

static void await_undoing(struct meters *meters, int64_t patience_ns, bool only_fetches)
{
	int64_t deadline_ns = now_ns() + patience_ns;

	FOR_EACH(probe, meters->probes, meters->probe_count)
		if ((*probe)->setup)
			sampler_await_undoing(buses_sampler_of(&meters->buses, *probe), *probe,
					      deadline_ns +
						      probe_link_patience_ns(*probe, only_fetches));
}

void meters_done(struct meters *meters)
{
	FOR_EACH(bus, meters->buses.all, meters->buses.count)
		sampler_withdraw_wishes(bus->sampler);
	await_undoing(meters, BATCH_PATIENCE_NS, true);
	await_undoing(meters, UNDO_PATIENCE_NS, false);
	FOR_EACH(probe, meters->probes, meters->probe_count)
		if ((*probe)->setup)
			note_leftover(meters, *probe);
	FOR_EACH(leftover, meters->leftovers, meters->leftover_count) {
		FOR_EACH(change, leftover->changes.all, leftover->changes.count)
			log_warning("%s: could not put %s back; set it to '%s'", leftover->path,
				    change->name, change->before);
		leftover_done(leftover);
	}
	buses_done(&meters->buses);
	free(meters->leftovers);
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
	AUTO_FREE uint32_t *numbers = xcalloc(count, sizeof(*numbers));

	for (size_t i = 0; i < count; i++)
		numbers[i] = probe->taps[i].rail;
	if (probe->setup && probe->meter->remote)
		note_leftover(meters, probe);
	sampler_retire(buses_sampler_of(&meters->buses, probe), probe, energies);
	for (size_t i = 0; i < count; i++) {
		meters->saved[numbers[i]] = energies[i];
		rails->all[numbers[i]]->present = false;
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

	if (probe->setup)
		pass_leftover_on(meters, probe);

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
