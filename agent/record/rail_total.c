// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rail_total.h"

#include "base/text.h"
#include "hal/limits.h"

/* The most omissions listed for each reason. Traces repeat the list, so it must be short. */
#define MAX_OMISSIONS 32

/*
 * Whether the configuration moved a rail out of the one that physically contains it. For example,
 * "[rail *] parent = BAT0" makes a CPU's cores siblings of their package.
 */
static bool was_moved_from_hardware_parent(const struct rail *rail)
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
		.may_overlap = rail->may_overlap || was_moved_from_hardware_parent(rail),
		.separate = rail->separate,
		.excludes = rail->excludes,
		.sibling_group = rail->sibling_group,
		.mirror_group = rail->mirror_group,
		.mirror_confirmed = rail->mirror_confirmed,
	};
}

static void add_omission_for_excess(struct total *total, size_t count, enum total_status reason)
{
	AUTO_FREE char *name =
		count > MAX_OMISSIONS ? xasprintf("%zu others", count - MAX_OMISSIONS) : NULL;

	if (name)
		total_omit(total, name, reason, NULL);
}

/* Such a meter is in the total, with a gap for the time that it was gone. */
static bool went_while_recorded(const struct skipped *skipped, const struct rails *rails,
				rail_test *is_recorded, const void *data)
{
	FOR_EACH(rail, rails->all, rails->count)
		if (!(*rail)->present && text_equal((*rail)->device, skipped->path) &&
		    is_recorded(data, *rail))
			return true;
	return false;
}

static void add_omissions_for_unreadable(const struct rails *rails, rail_test *is_recorded,
					 const void *data, struct total *total)
{
	size_t count = 0;

	FOR_EACH(skipped, rails->inventory->skipped, rails->inventory->skipped_count) {
		if (!skipped->fixable || went_while_recorded(skipped, rails, is_recorded, data) ||
		    ++count > MAX_OMISSIONS)
			continue;

		AUTO_FREE char *name = text_to_valid_utf8(skipped->device, MAX_NAME_BYTES);
		AUTO_FREE char *reason = text_to_valid_utf8(skipped->reason, MAX_NAME_BYTES);

		total_omit(total, name, TOTAL_UNREADABLE, reason);
	}
	add_omission_for_excess(total, count, TOTAL_UNREADABLE);
}

void rails_omit_unrecorded(const struct rails *rails, rail_test *is_recorded, const void *data,
			   struct total *total)
{
	size_t count = 0;

	if (!rails)
		return;
	add_omissions_for_unreadable(rails, is_recorded, data, total);
	FOR_EACH(rail, rails->all, rails->count) {
		const struct rail *ancestor = *rail;

		if (!ancestor->present)
			continue;
		while (ancestor && !is_recorded(data, ancestor))
			ancestor = ancestor->parent;
		if (!ancestor && ++count <= MAX_OMISSIONS)
			total_omit(total, (*rail)->name, TOTAL_NOT_CHOSEN, NULL);
	}
	add_omission_for_excess(total, count, TOTAL_NOT_CHOSEN);
}
