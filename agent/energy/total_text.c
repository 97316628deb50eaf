// SPDX-License-Identifier: Apache-2.0
/* Messages that say what a total includes, what it leaves out, or why there is none. */
#include "agent/energy/total.h"
#include "base/text.h"

#define MAX_NAMES 8
#define MAX_RAIL_WARNINGS 8

static const struct {
	const char *key, *words;
} reasons[] = {
	[TOTAL_UNREADABLE] = { "unreadable", "unreadable" },
	[TOTAL_NO_READINGS] = { "no_readings", "too few readings" },
	[TOTAL_NEVER_CHANGED] = { "never_moved", "never moved" },
	[TOTAL_BELOW_CHILDREN] = { "below_children", "reads too low" },
	[TOTAL_MIRROR] = { "mirror", "the same counter as " },
	[TOTAL_IDLE] = { "idle", "idle" },
	[TOTAL_NOT_CHOSEN] = { "not_chosen", "not chosen" },
};

const char *total_reason_key(enum total_status reason)
{
	return reasons[reason].key;
}

enum total_status total_reason_from_key(const char *key)
{
	for (enum total_status reason = TOTAL_UNREADABLE; reason < COUNT_OF(reasons); reason++)
		if (text_equal(reasons[reason].key, key))
			return reason;
	return TOTAL_UNREADABLE;
}

/* Builds "a, b and c". The last item is held back until it is known to be the last. */
struct name_list {
	char *head, *last;
	size_t count;
};

/* Takes ownership of `item`. */
static void name_list_add(struct name_list *list, char *item)
{
	if (list->count++ >= MAX_NAMES) {
		free(item);
		return;
	}
	if (list->last)
		text_append(&list->head, ", ", "%s", list->last);
	free(list->last);
	list->last = item;
}

/* Returns the joined names, or NULL for an empty list. Frees the list's strings. */
static char *name_list_to_text(struct name_list *list)
{
	AUTO_FREE char *head = list->head;
	AUTO_FREE char *last = list->last;

	if (list->count > MAX_NAMES)
		return xasprintf("%s, %s and %zu more", head, last, list->count - MAX_NAMES);
	return head ? xasprintf("%s and %s", head, last) : xstrdup(last);
}

static char *join_matching_rail_names(const struct total *total,
				      bool (*matches)(const struct total_rail *rail))
{
	struct name_list list = {};

	FOR_EACH(rail, total->rails, total->count)
		if (matches(rail))
			name_list_add(&list, xstrdup(rail->name));
	return name_list_to_text(&list);
}

static void add_omissions_to_list(struct name_list *list, const struct total *total, bool failures)
{
	FOR_EACH(omission, total->omissions, total->omission_count)
		if (total_reason_is_failure(omission->reason) == failures)
			name_list_add(list, xasprintf("%s (%s%s)", omission->name,
						      reasons[omission->reason].words,
						      omission->reason == TOTAL_MIRROR
							      ? omission->detail ?: "another"
							      : ""));
}

static bool counts_in_total(const struct total_rail *rail)
{
	return rail->status == TOTAL_ADDED;
}

static bool is_added_with_unknown_scope(const struct total_rail *rail)
{
	return counts_in_total(rail) && rail->facts.has_scope &&
	       rail->facts.scope == SCOPE_UNKNOWN && !rail->facts.separate;
}

/* Returns the loads that the meter of an added rail misses, or NULL. */
static const char *find_unmeasured_loads(const struct total *total)
{
	FOR_EACH(rail, total->rails, total->count)
		if (counts_in_total(rail) && rail->facts.excludes)
			return rail->facts.excludes;
	return NULL;
}

char *total_describe(const struct total *total)
{
	struct name_list omissions = {};

	if (!total->exists)
		return NULL;
	add_omissions_to_list(&omissions, total, true);
	add_omissions_to_list(&omissions, total, false);

	AUTO_FREE char *parts = join_matching_rail_names(total, counts_in_total);
	AUTO_FREE char *left_out = name_list_to_text(&omissions);
	AUTO_FREE char *unknown = join_matching_rail_names(total, is_added_with_unknown_scope);
	const char *caveat = total->assumed ? ", which are assumed to be separate"
			     : unknown	    ? ", from a meter of unknown meaning"
					    : "";

	/* The unmeasured loads start the sentence, because `top` truncates long lines. */
	const char *excluded = find_unmeasured_loads(total);
	AUTO_FREE char *subject =
		excluded ? xasprintf("The total does not include %s. It", excluded) : NULL;

	return xasprintf("%s includes %s%s.%s%s%s", subject ?: "The total", parts, caveat,
			 left_out ? " It leaves out " : "", left_out ?: "", left_out ? "." : "");
}

static char *overlap_warning(const struct total_rail *a, const struct total_rail *b)
{
	const char *hint = a->facts.imported
				   ? "If they share no energy, import them with --separate"
				   : "Give them a parent in the configuration";

	if (a->machine == b->machine && a->stream != b->stream && !a->facts.may_overlap)
		return xstrdup(
			"No total: two streams may measure the same rails. Choose one's with "
			"--rails.");
	return xasprintf(
		"No total: %s may overlap the other rails, such as %s%s. %s, or choose some "
		"with --rails.",
		a->name, b->name,
		a->facts.has_scope && a->facts.scope <= SCOPE_BOARD
			? ", since nothing says what it measures"
			: "",
		hint);
}

static char *unread_rails_warning(const struct total *total)
{
	const struct total_omission *first = NULL;
	size_t count = 0;

	FOR_EACH(omission, total->omissions, total->omission_count) {
		if (omission->reason != TOTAL_UNREADABLE && omission->reason != TOTAL_NO_READINGS)
			continue;
		first = first ?: omission;
		count++;
	}
	if (!first)
		return NULL;

	AUTO_FREE char *more = count > 1 ? xasprintf(" and %zu more", count - 1) : NULL;

	return xasprintf(
		"The total is partial, and may be too low: %s%s %s.", first->name, more ?: "",
		first->reason == TOTAL_UNREADABLE ? "could not be read" : "gave too few readings");
}

/* Returns a warning if the rail shows less energy than its children, otherwise NULL. */
static char *parent_below_children_warning(const struct total *total, const struct total_rail *rail)
{
	const char *outcome =
		total->exists ? " The total takes those instead, so it is partial." : "";

	if (rail->status == TOTAL_NEVER_CHANGED && rail->children_j > 0)
		return xasprintf("%s never moved, although the rails within it did.%s", rail->name,
				 outcome);
	if (rail->status == TOTAL_BELOW_CHILDREN)
		return xasprintf("%s shows less than the rails within it, as %s.%s", rail->name,
				 rail->facts.scope == SCOPE_SUPPLY
					 ? "a battery does while it charges"
				 : rail->facts.counter ? "a counter does when it freezes"
						       : "a meter does when its shunt is set wrong",
				 outcome);
	/* The children's sum may count some energy twice, so allow a wide margin. */
	if (rail->children_j > 1.25 * rail->joules + 1e-3)
		return xasprintf(
			"%s shows less than the rails within it. Either they overlap, or it "
			"is too low%s.",
			rail->name,
			total->exists && counts_in_total(rail) ? " and so is the total" : "");
	return NULL;
}

static bool never_changed_nor_did_children(const struct total_rail *rail)
{
	return total_rail_never_changed(rail) && !(rail->children_j > 0);
}

static char *unchanged_counters_warning(const struct total *total)
{
	AUTO_FREE char *names = join_matching_rail_names(total, never_changed_nor_did_children);
	const char *outcome = "";

	FOR_EACH(rail, total->rails, total->count)
		if (counts_in_total(rail) && total_rail_has_stuck_counter(rail))
			outcome = total->exists ? " The total is partial." : " There is no total.";
	return names ? xasprintf("%s never moved: the rail is off, or its counter is too slow or "
				 "does not work.%s",
				 names, outcome)
		     : NULL;
}

static char *charging_or_idle_supply_warning(const struct total *total)
{
	AUTO_FREE char *names = join_matching_rail_names(
		total, total->exists ? total_rail_was_charged : total_rail_is_idle_supply);

	if (!names || total->conflict[0])
		return NULL;
	if (total->exists)
		return xasprintf("The total is partial: while %s charged, the machine ran on a "
				 "source that is not measured.",
				 names);
	return xasprintf("No total: %s gave no energy. A battery shows what a machine draws only "
			 "while that is unplugged.",
			 names);
}

void total_warn(const struct total *total, struct warnings *warnings)
{
	size_t count = 0;

	if (total->conflict[0])
		warnings_add_and_free(warnings,
				      overlap_warning(total->conflict[0], total->conflict[1]));
	if (total->exists)
		warnings_add_and_free(warnings, unread_rails_warning(total));
	warnings_add_and_free(warnings, unchanged_counters_warning(total));
	warnings_add_and_free(warnings, charging_or_idle_supply_warning(total));
	FOR_EACH(rail, total->rails, total->count) {
		char *warning = count < MAX_RAIL_WARNINGS
					? parent_below_children_warning(total, rail)
					: NULL;

		count += warning != NULL;
		warnings_add_and_free(warnings, warning);
	}
}
