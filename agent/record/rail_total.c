// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rail_total.h"

#include <string.h>

#include "base/text.h"
#include "hal/limits.h"

/* For each reason. They are repeated in traces, so the list must stay short. */
#define MAX_OMISSIONS 32

/* A key starts with backend and chip. One hwmon driver's chips agree up to a '_': i915_gt0. */
static bool have_one_driver(const struct rail *a, const struct rail *b)
{
	const char *first = text_after(a->meter_key, "hwmon/");
	const char *second = text_after(b->meter_key, "hwmon/");

	if (!first || !second)
		return text_equal(a->backend, b->backend);
	return strncmp(first, second, strcspn(first, "_/") + 1) == 0;
}

static void find_hardware_parent(const struct rails *rails, struct rail *rail)
{
	rail->hardware_parent = NULL;
	FOR_EACH(other, rails->all, rail->within ? rails->count : 0)
		if (!rail->hardware_parent && text_equal((*other)->role, rail->within))
			rail->hardware_parent = *other;
}

static void find_siblings(const struct rails *rails, struct rail *rail)
{
	rail->sibling_group = 0;
	FOR_EACH(each, rails->all, rail->within ? rail->number + 1 : 0) {
		const struct rail *other = *each;

		if (!text_equal(other->within, rail->within))
			continue;
		if (have_one_driver(other, rail)) {
			rail->sibling_group = other->number + 1;
			return;
		}
		/* Two drivers may each divide one part up in their own way. */
		rail->hardware_may_overlap |= rail->scope == SCOPE_COMPONENT;
	}
}

static struct rail *rail_of(const struct rails *rails, const struct inventory *inventory,
			    const struct channel *channel)
{
	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		FOR_EACH(each, (*meter)->channels, (*meter)->channel_count)
			if (each == channel)
				return rails_find(rails, *meter, channel);
	return NULL;
}

/* A later search may fail to read a counter, so what an earlier one found stays. */
static void adopt_mirrors(const struct rails *rails, const struct inventory *inventory)
{
	FOR_EACH(mirror, inventory->mirrors, inventory->mirror_count) {
		struct rail *original = rail_of(rails, inventory, mirror->original);
		struct rail *copy = rail_of(rails, inventory, mirror->copy);

		if (!original || !copy)
			continue;
		original->mirror_group = copy->mirror_group = original->number + 1;
		original->mirror_confirmed |= mirror->confirmed;
		copy->mirror_confirmed |= mirror->confirmed;
	}
}

void rails_adopt_total_facts(struct rails *rails, const struct inventory *inventory)
{
	FOR_EACH(rail, rails->all, rails->count) {
		find_hardware_parent(rails, *rail);
		find_siblings(rails, *rail);
	}
	adopt_mirrors(rails, inventory);
	rails->inventory = inventory;
}

/* "[rail *] parent = BAT0" puts a CPU's cores beside their package, which still contains them. */
static bool was_moved_out(const struct rail *rail)
{
	const struct rail *outer = rail->parent;

	while (outer && outer != rail->hardware_parent)
		outer = outer->parent;
	return rail->scope == SCOPE_COMPONENT && rail->hardware_parent && !outer && !rail->separate;
}

struct total_facts rail_total_facts(const struct rail *rail)
{
	return (struct total_facts){
		.has_scope = true,
		.scope = rail->scope,
		.counter = rail->spec.method == METHOD_COUNTER,
		.may_overlap = rail->may_overlap || was_moved_out(rail),
		.separate = rail->separate,
		.sibling_group = rail->sibling_group,
		.mirror_group = rail->mirror_group,
		.mirror_confirmed = rail->mirror_confirmed,
	};
}

static void omit_rest(struct total *total, size_t count, enum total_status reason)
{
	AUTO_FREE char *name =
		count > MAX_OMISSIONS ? xasprintf("%zu others", count - MAX_OMISSIONS) : NULL;

	if (name)
		total_omit(total, name, reason, NULL);
}

static void omit_unreadable(const struct inventory *inventory, struct total *total)
{
	size_t count = 0;

	FOR_EACH(skipped, inventory->skipped, inventory->skipped_count) {
		if (!skipped->fixable || ++count > MAX_OMISSIONS)
			continue;

		AUTO_FREE char *name = text_clean(skipped->device, MAX_NAME_BYTES);
		AUTO_FREE char *reason = text_clean(skipped->reason, MAX_NAME_BYTES);

		total_omit(total, name, TOTAL_UNREADABLE, reason);
	}
	omit_rest(total, count, TOTAL_UNREADABLE);
}

void rails_omit_unrecorded(const struct rails *rails,
			   bool (*is_recorded)(const void *context, const struct rail *rail),
			   const void *context, struct total *total)
{
	size_t count = 0;

	if (!rails)
		return;
	omit_unreadable(rails->inventory, total);
	FOR_EACH(rail, rails->all, rails->count) {
		const struct rail *holder = *rail;

		if (!holder->present)
			continue;
		while (holder && !is_recorded(context, holder))
			holder = holder->parent;
		if (!holder && ++count <= MAX_OMISSIONS)
			total_omit(total, (*rail)->name, TOTAL_NOT_CHOSEN, NULL);
	}
	omit_rest(total, count, TOTAL_NOT_CHOSEN);
}
