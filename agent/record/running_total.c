// SPDX-License-Identifier: Apache-2.0
#include "agent/record/running_total.h"

#include <sys/param.h>

#include "agent/record/rail_total.h"
#include "base/clock.h"
#include "hal/limits.h"

static uint64_t increase_since_last_update_uj(const struct rail *rail)
{
	return rail->status.forward_uj - MIN(rail->account.seen_uj, rail->status.forward_uj);
}

static struct total_rail total_rail_from_increase(const struct rail *rail, int64_t time_ns)
{
	bool no_data = !increase_since_last_update_uj(rail) && (!rail->present || rail->status.gap);
	double joules = no_data ? NAN : (double)increase_since_last_update_uj(rail) / 1e6;
	int64_t since_ns = rail->account.seen_ns;
	struct total_rail step = {
		.name = rail->name,
		.facts = rail_total_facts(rail),
		.joules = joules,
		.mean_w = since_ns ? joules / seconds_from_ns(time_ns - since_ns) : NAN,
		.resolution_s =
			fmax(seconds_from_ns(rail->spec.update_ns), 1.0 / BACKGROUND_RATE_HZ),
	};

	/* A counter that has advanced before is not stuck: it may just update slowly. */
	step.facts.counter &= !rail->status.forward_uj;
	step.facts.mirror_confirmed |= rail->account.mirrored;
	return step;
}

/* This total is about the present, so a meter that is gone makes it partial. */
static bool is_being_sampled(const void *data, const struct rail *rail)
{
	return rail->selected && rail->present;
}

/* Decides which rails to add. Sets `selected[i]` to the rail for `total->rails[i]`. */
static void build_total(const struct rails *rails, int64_t time_ns, struct rail **selected,
			struct total *total)
{
	AUTO_FREE size_t *indexes = xcalloc(rails->count, sizeof(*indexes));

	*total = (struct total){ xcalloc(rails->count, sizeof(*total->rails)), .keep_idle = true };
	FOR_EACH(rail, rails->all, rails->count) {
		if (!(*rail)->selected)
			continue;
		indexes[(*rail)->number] = total->count;
		selected[total->count] = *rail;
		total->rails[total->count++] = total_rail_from_increase(*rail, time_ns);
	}
	for (size_t i = 0; i < total->count; i++) {
		const struct rail *parent = rail_selected_parent(selected[i]);

		total->rails[i].parent = parent ? indexes[parent->number] : TOTAL_NONE;
	}
	rails_omit_unrecorded(rails, is_being_sampled, NULL, total);
	total_choose_and_sum_rails(total);
}

/* An unchanged rail may later report energy already added from `other`. Do not add that twice. */
static void mark_overlap_as_added(const struct total *total, struct rail **selected,
				  size_t unchanged, size_t other)
{
	if (total->rails[other].status == TOTAL_ADDED &&
	    !increase_since_last_update_uj(selected[unchanged]))
		selected[unchanged]->account.covered_uj +=
			increase_since_last_update_uj(selected[other]);
}

static void add_increases_to_total(const struct total *total, struct rail **selected)
{
	for (size_t i = 0; i < total->count; i++) {
		const struct total_rail *step = &total->rails[i];
		struct total_account *account = &selected[i]->account;
		uint64_t uj = increase_since_last_update_uj(selected[i]);

		if (step->status == TOTAL_ADDED)
			account->added_uj += uj - MIN(uj, account->covered_uj);
		if (step->original != TOTAL_NONE)
			account->mirrored = selected[step->original]->account.mirrored = true;
		for (size_t outer = step->parent; outer != TOTAL_NONE;
		     outer = total->rails[outer].parent) {
			mark_overlap_as_added(total, selected, i, outer);
			mark_overlap_as_added(total, selected, outer, i);
		}
		for (size_t j = 0; account->mirrored && j < total->count; j++)
			if (selected[j]->mirror_group == selected[i]->mirror_group)
				mark_overlap_as_added(total, selected, i, j);
	}
}

uint64_t running_total_update(const struct rails *rails, int64_t time_ns, struct total *total)
{
	AUTO_FREE struct rail **selected = xcalloc(rails->count, sizeof(*selected));
	uint64_t sum_uj = 0;

	build_total(rails, time_ns, selected, total);
	if (total->exists)
		add_increases_to_total(total, selected);
	FOR_EACH(rail, rails->all, rails->count) {
		struct total_account *account = &(*rail)->account;

		if (increase_since_last_update_uj(*rail))
			account->covered_uj = 0;
		account->seen_uj = (*rail)->status.forward_uj;
		account->seen_ns = time_ns;
		sum_uj += account->added_uj;
	}
	return sum_uj;
}
