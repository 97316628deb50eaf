// SPDX-License-Identifier: Apache-2.0
#include "agent/record/meters.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* Timeouts at exit: for scans in transit, for restoring settings, and for a slow sysfs write. */
#define BATCH_TIMEOUT_NS (400 * NS_PER_MS)
#define RESTORE_TIMEOUT_NS (1500 * NS_PER_MS)
#define WRITE_TIMEOUT_NS (10 * NS_PER_S)

static void warn_of_changed_settings(const struct active_meter *active_meter)
{
	struct warnings warnings = {};

	if (active_meter->session)
		meter_session_warn_of_unrestored(active_meter->session, &warnings);
	FOR_EACH(text, warnings.all, warnings.count)
		log_warning("%s: %s", active_meter->meter->path, *text);
	warnings_done(&warnings);
}

void meters_free_retired(struct meters *meters)
{
	size_t kept = 0;

	FOR_EACH(active_meter, meters->retired, meters->retired_count) {
		if (sampler_release_meter((*active_meter)->sampler, *active_meter)) {
			warn_of_changed_settings(*active_meter);
			active_meter_free(*active_meter);
		} else {
			meters->retired[kept++] = *active_meter;
		}
	}
	meters->retired_count = kept;
}

static void await_retired_meters(struct meters *meters, int64_t timeout_ns, bool only_fetches)
{
	int64_t now = now_ns();

	FOR_EACH(active_meter, meters->retired, meters->retired_count)
		sampler_await_settings_restored(
			(*active_meter)->sampler, *active_meter,
			now + timeout_ns +
				active_meter_network_timeout_ns(*active_meter, only_fetches),
			now + (only_fetches ? timeout_ns : WRITE_TIMEOUT_NS));
}

void meters_done(struct meters *meters)
{
	FOR_EACH(active_meter, meters->active_meters, meters->active_meter_count) {
		sampler_retire_meter((*active_meter)->sampler, *active_meter, NULL);
		APPEND(meters->retired, meters->retired_count) = *active_meter;
	}
	await_retired_meters(meters, BATCH_TIMEOUT_NS, true);
	await_retired_meters(meters, RESTORE_TIMEOUT_NS, false);
	meters_free_retired(meters);
	FOR_EACH(active_meter, meters->retired, meters->retired_count)
		warn_of_changed_settings(*active_meter);
	buses_done(&meters->buses);
	free(meters->retired);
	free(meters->active_meters);
	free(meters->saved);
}

static bool is_same_meter(const struct meter *a, const struct meter *b)
{
	if (!text_equal(a->path, b->path) || a->channel_count != b->channel_count)
		return false;
	for (size_t i = 0; i < a->channel_count; i++)
		if (!text_equal(a->channels[i].id, b->channels[i].id))
			return false;
	return true;
}

/* Returns whether the meter stays in use. If so, removes its duplicate from the inventory. */
static bool keep_meter_if_unchanged(const struct active_meter *active_meter,
				    struct inventory *inventory)
{
	if (active_meter->outdated)
		return false;
	FOR_EACH(found, inventory->meters, inventory->meter_count) {
		if (!*found || !text_equal((*found)->key, active_meter->meter->key))
			continue;
		if (!is_same_meter(*found, active_meter->meter))
			return false;
		meter_free(*found);
		*found = NULL;
		return true;
	}
	/* The search may have failed to connect a second time, and skips an open named meter. */
	return active_meter->meter->remote || active_meter->meter->named_id;
}

static void retire_meter(struct meters *meters, struct rails *rails,
			 struct active_meter *active_meter)
{
	size_t count = active_meter->meter->channel_count;
	AUTO_FREE struct energy *energies = xcalloc(count, sizeof(*energies));
	struct sampler *sampler = active_meter->sampler;

	sampler_retire_meter(sampler, active_meter, energies);
	/* With no timeout this does not wait. It only interrupts the meter's wait for scans. */
	sampler_await_settings_restored(sampler, active_meter, 0, 0);
	APPEND(meters->retired, meters->retired_count) = active_meter;
	for (size_t i = 0; i < count; i++) {
		meters->saved[active_meter->pollers[i].rail] = energies[i];
		rails->all[active_meter->pollers[i].rail]->present = false;
	}
}

static void activate_meter(struct meters *meters, struct rails *rails, struct meter *meter)
{
	struct active_meter *active_meter = active_meter_new(meter);

	for (size_t i = 0; i < meter->channel_count; i++) {
		struct poller *poller = &active_meter->pollers[i];

		poller->rail = rails_find(rails, meter, &meter->channels[i])->number;
		poller->energy = meters->saved[poller->rail];
		energy_set_channel(&poller->energy, &meter->channels[i]);
	}

	int error = buses_add_meter(&meters->buses, active_meter);

	if (error) {
		log_error("cannot start a thread to read %s: %s", meter->path, strerror(-error));
		active_meter_free(active_meter);
		return;
	}
	APPEND(meters->active_meters, meters->active_meter_count) = active_meter;
	FOR_EACH(poller, active_meter->pollers, meter->channel_count)
		rails->all[poller->rail]->present = true;
}

void meters_update(struct meters *meters, struct rails *rails, struct inventory *inventory,
		   point_consumer *consume, void *data)
{
	size_t kept = 0;

	while (meters->saved_count < rails->count)
		APPEND(meters->saved, meters->saved_count) = (struct energy){};
	FOR_EACH(active_meter, meters->active_meters, meters->active_meter_count) {
		if (keep_meter_if_unchanged(*active_meter, inventory))
			meters->active_meters[kept++] = *active_meter;
		else
			retire_meter(meters, rails, *active_meter);
	}
	meters->active_meter_count = kept;
	meters_free_retired(meters);
	/* Deliver an old meter's last points first: its replacement may be on another bus. */
	buses_drain(&meters->buses, consume, data);

	FOR_EACH(meter, inventory->meters, inventory->meter_count) {
		if (*meter)
			activate_meter(meters, rails, *meter);
		*meter = NULL;
	}
	FOR_EACH(rail, rails->all, rails->count) {
		struct point gap_start = { .rail = (*rail)->number,
					   .flags = POINT_GAP_START,
					   .gap = GAP_REMOVED };

		if ((*rail)->present)
			continue;
		energy_mark_gap(&meters->saved[gap_start.rail], GAP_REMOVED);
		consume(data, &gap_start, 1);
	}
}

bool meters_are_outdated(const struct meters *meters)
{
	FOR_EACH(active_meter, meters->active_meters, meters->active_meter_count)
		if ((*active_meter)->outdated)
			return true;
	return false;
}

bool meters_is_open(const struct meters *meters, const struct named_meter *named)
{
	AUTO_FREE char *id = named_meter_id(named);

	FOR_EACH(active_meter, meters->active_meters, meters->active_meter_count)
		if (!(*active_meter)->outdated && text_equal((*active_meter)->meter->named_id, id))
			return true;
	return false;
}

bool meters_is_closing(const struct meters *meters, const struct named_meter *named)
{
	AUTO_FREE char *path = named_meter_path(named);

	FOR_EACH(active_meter, meters->active_meters, meters->active_meter_count)
		if ((*active_meter)->outdated && text_equal((*active_meter)->meter->path, path))
			return true;
	FOR_EACH(active_meter, meters->retired, meters->retired_count)
		if (text_equal((*active_meter)->meter->path, path))
			return true;
	return false;
}

bool meters_lack_meter_of_rail(const struct meters *meters, const struct rail *rail)
{
	if (rail->present)
		return false;
	FOR_EACH(active_meter, meters->active_meters, meters->active_meter_count)
		if (text_equal((*active_meter)->meter->key, rail->meter_key))
			return false;
	return true;
}
