// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rails.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/limits.h"

enum {
	MAX_SUFFIX_BYTES = 80,
	MAX_DEVICE_BYTES = 250
};

static void free_hardware_strings(struct rail *rail)
{
	free(rail->hardware_subsystem);
	free(rail->device);
	free(rail->role);
	free(rail->within);
	free(rail->measures);
}

void rails_done(struct rails *rails)
{
	FOR_EACH(each, rails->all, rails->count) {
		struct rail *rail = *each;

		free_hardware_strings(rail);
		free(rail->meter_key);
		free(rail->channel_id);
		free(rail->hardware_name);
		free(rail->qualified_name);
		free(rail->default_name);
		free(rail->name);
		free(rail->former_name);
		free(rail->spec.subsystem);
		free(rail);
	}
	free(rails->all);
}

struct rail *rails_find(const struct rails *rails, const struct meter *meter,
			const struct channel *channel)
{
	FOR_EACH(rail, rails->all, rails->count)
		if (text_equal((*rail)->channel_id, channel->id) &&
		    text_equal((*rail)->meter_key, meter->key))
			return *rail;
	return NULL;
}

/* If the result is too long, truncates the stem, since the suffix makes the name unique. */
static char *join_name_and_suffix(const char *stem, const char *suffix)
{
	AUTO_FREE char *end = text_to_valid_utf8(suffix, MAX_SUFFIX_BYTES);
	AUTO_FREE char *start = text_to_valid_utf8(stem, MAX_NAME_BYTES - strlen(end));

	return xasprintf("%s%s", start, end);
}

/* Names that end in ".reverse" are reserved for reverse flow, so they always count as taken. */
static bool name_is_taken(const struct rails *rails, const char *name)
{
	FOR_EACH(rail, rails->all, rails->count)
		if (text_equal((*rail)->name, name))
			return true;
	return text_equal(strrchr(name, '.'), REVERSE_SUFFIX);
}

char *rails_unique_name(const struct rails *rails, const char *wanted)
{
	char *name = xstrdup(wanted);

	for (unsigned ordinal = 2; name_is_taken(rails, name); ordinal++) {
		AUTO_FREE char *suffix = xasprintf("#%u", ordinal);

		free(name);
		name = join_name_and_suffix(wanted, suffix);
	}
	return name;
}

static bool has_same_label(const struct meter *meter, const struct channel *channel)
{
	FOR_EACH(other, meter->channels, meter->channel_count)
		if (other != channel && other->label &&
		    strncmp(other->label, channel->label, MAX_NAME_BYTES) == 0)
			return true;
	return false;
}

static char *hardware_name(const struct inventory *inventory, const struct meter *meter,
			   const struct channel *channel)
{
	bool needs_address = !channel->label, needs_channel = !channel->label;

	if (channel->label) {
		needs_channel = has_same_label(meter, channel);
		FOR_EACH(other, inventory->meters, inventory->meter_count)
			needs_address |= *other != meter && has_same_label(*other, channel);
	}
	needs_address &= meter->address != NULL;

	AUTO_FREE char *suffix =
		xasprintf("%s%s%s%s", needs_address ? "@" : "", needs_address ? meter->address : "",
			  needs_channel ? "." : "", needs_channel ? channel->id : "");

	return join_name_and_suffix(channel->label ?: meter->chip, suffix);
}

static struct rail *add_rail(struct rails *rails, const struct inventory *inventory,
			     const struct meter *meter, const struct channel *channel)
{
	AUTO_FREE char *wanted = hardware_name(inventory, meter, channel);
	struct rail *rail = xcalloc(1, sizeof(*rail));

	rail->number = (uint32_t)rails->count;
	rail->list = rails;
	rail->meter_key = xstrdup(meter->key);
	rail->channel_id = xstrdup(channel->id);
	rail->hardware_name = rails_unique_name(rails, wanted);
	rail->name = xstrdup(rail->hardware_name);
	if (channel->label && channel->better_label)
		rail->default_name = join_name_and_suffix(
			channel->better_label,
			text_after_prefix(rail->hardware_name, channel->label) ?: "");
	if (channel->label && meter->address) {
		AUTO_FREE char *suffix = xasprintf("@%s", meter->address);

		rail->qualified_name = join_name_and_suffix(channel->label, suffix);
	}
	APPEND(rails->all, rails->count) = rail;
	return rail;
}

static void copy_channel_properties(struct rail *rail, const struct meter *meter,
				    const struct channel *channel)
{
	free_hardware_strings(rail);
	rail->hardware_subsystem =
		text_to_valid_utf8(channel->subsystem ?: meter->chip, MAX_NAME_BYTES);
	rail->device = text_to_valid_utf8(meter->path, MAX_DEVICE_BYTES);
	rail->role = xstrdup(channel->role);
	rail->within = xstrdup(channel->within);
	rail->backend = meter->backend;
	rail->scope = channel->scope;
	rail->measures = xstrdup(channel->measures);
	rail->excludes = channel->excludes;
	rail->spec.method = channel->method;
	rail->spec.average_ns = channel->average_ns;
	rail->spec.step_uj = channel->step_uj;
	rail->spec.powers_down = channel->powers_down;
	rail->hardware_update_ns = meter->update_ns;
	rail->hardware_shunt_ohms = channel->shunt_ohms > 0 ? channel->shunt_ohms : 0;
	rail->hardware_averaging = meter->settings.original_averaging;
	rail->hardware_conversion_s = meter->settings.original_conversion_s;
	rail->has_buffer = meter->buffer;
	rail->can_be_polled = meter_can_be_polled(meter);
	rail->simulated = meter->simulated;
	/* On an unknown chip with several channels, one may be the sum of the others. */
	rail->hardware_may_overlap = channel->may_overlap ||
				     (channel->scope == SCOPE_UNKNOWN && meter->channel_count > 1);
}

/* A key starts with BACKEND/CHIP. Chips of one hwmon driver match up to a '_', as in i915_gt0. */
static bool have_same_driver(const struct rail *a, const struct rail *b)
{
	const char *first = text_after_prefix(a->meter_key, "hwmon/");
	const char *second = text_after_prefix(b->meter_key, "hwmon/");

	if (!first || !second)
		return text_equal(a->backend, b->backend);
	return strncmp(first, second, strcspn(first, "_/") + 1) == 0;
}

static void assign_hardware_parent(const struct rails *rails, struct rail *rail)
{
	rail->hardware_parent = NULL;
	FOR_EACH(other, rails->all, rail->within ? rails->count : 0)
		if (!rail->hardware_parent && *other != rail &&
		    text_equal((*other)->role, rail->within))
			rail->hardware_parent = *other;
}

static void assign_sibling_group(const struct rails *rails, struct rail *rail)
{
	rail->sibling_group = 0;
	FOR_EACH(each, rails->all, rail->within ? rail->number + 1 : 0) {
		const struct rail *other = *each;

		if (!text_equal(other->within, rail->within))
			continue;
		if (have_same_driver(other, rail)) {
			rail->sibling_group = other->number + 1;
			return;
		}
		/*
		 * Two drivers may divide the same component differently, so their rails may
		 * overlap.
		 */
		rail->hardware_may_overlap |= rail->scope == SCOPE_COMPONENT;
	}
}

static struct rail *find_rail_of_channel(const struct rails *rails,
					 const struct inventory *inventory,
					 const struct channel *channel)
{
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		FOR_EACH(each, (*meter)->channels, (*meter)->channel_count)
			if (each == channel)
				return rails_find(rails, *meter, channel);
	return NULL;
}

/* Mirrors are rails that expose the same counter. Earlier findings stay, as a search may fail. */
static void assign_mirror_groups(const struct rails *rails, const struct inventory *inventory)
{
	FOR_EACH(mirror, inventory->mirrors, inventory->mirror_count) {
		struct rail *original = find_rail_of_channel(rails, inventory, mirror->original);
		struct rail *copy = find_rail_of_channel(rails, inventory, mirror->copy);

		if (!original || !copy)
			continue;
		original->mirror_group = copy->mirror_group = original->number + 1;
		original->mirror_confirmed |= mirror->confirmed;
		copy->mirror_confirmed |= mirror->confirmed;
	}
}

void rails_update_from_inventory(struct rails *rails, const struct inventory *inventory)
{
	/* Reset the names, so that new rails are made unique among hardware names only. */
	FOR_EACH(rail, rails->all, rails->count) {
		free((*rail)->name);
		(*rail)->name = xstrdup((*rail)->hardware_name);
	}
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		FOR_EACH(channel, (*meter)->channels, (*meter)->channel_count)
			copy_channel_properties(
				rails_find(rails, *meter, channel)
					?: add_rail(rails, inventory, *meter, channel),
				*meter, channel);
	FOR_EACH(rail, rails->all, rails->count) {
		assign_hardware_parent(rails, *rail);
		assign_sibling_group(rails, *rail);
	}
	assign_mirror_groups(rails, inventory);
	rails->inventory = inventory;
}

const struct rail *rail_selected_parent(const struct rail *rail)
{
	do
		rail = rail->parent;
	while (rail && !rail->selected);
	return rail;
}

int64_t rail_period_ns(const struct rail *rail, double rate_hz, double default_hz)
{
	double explicit_hz = rate_hz ?: rail->rate_hz;
	int64_t period_ns = llround(1e9 / (explicit_hz ?: default_hz));

	/* Round up to a multiple of the period, so that a slow meter shares others' wake-ups. */
	if (!explicit_hz && rail->spec.update_ns > period_ns)
		return next_multiple_of_period(rail->spec.update_ns - 1, period_ns);
	return period_ns;
}
