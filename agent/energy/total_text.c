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
struct list {
	char *head, *last;
	size_t count;
};

/* Takes ownership of `item`. */
static void list_add(struct list *list, char *item)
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

/* Returns NULL for an empty list. */
static char *list_finish(struct list *list)
{
	AUTO_FREE char *head = list->head;
	AUTO_FREE char *last = list->last;

	if (list->count > MAX_NAMES)
		return xasprintf("%s, %s and %zu more", head, last, list->count - MAX_NAMES);
	return head ? xasprintf("%s and %s", head, last) : xstrdup(last);
}

static char *list_rails(const struct total *total, bool (*fits)(const struct total_rail *rail))
{
	struct list list = {};

	FOR_EACH(rail, total->rails, total->count)
		if (fits(rail))
			list_add(&list, xstrdup(rail->name));
	return list_finish(&list);
}

static void list_omissions(struct list *list, const struct total *total, bool failures)
{
	FOR_EACH(omission, total->omissions, total->omission_count)
		if (total_reason_is_failure(omission->reason) == failures)
			list_add(list, xasprintf("%s (%s%s)", omission->name,
						 reasons[omission->reason].words,
						 omission->reason == TOTAL_MIRROR
							 ? omission->detail ?: "another"
							 : ""));
}

static bool is_added(const struct total_rail *rail)
{
	return rail->status == TOTAL_ADDED;
}

static bool is_unknown_part(const struct total_rail *rail)
{
	return is_added(rail) && rail->facts.has_scope && rail->facts.scope == SCOPE_UNKNOWN &&
	       !rail->facts.separate;
}

/* Returns the loads that the meter of an added rail misses, or NULL. */
static const char *find_excluded(const struct total *total)
{
	FOR_EACH(rail, total->rails, total->count)
		if (is_added(rail) && rail->facts.excludes)
			return rail->facts.excludes;
	return NULL;
}

char *total_describe(const struct total *total)
{
	struct list omissions = {};

	if (!total->exists)
		return NULL;
	list_omissions(&omissions, total, true);
	list_omissions(&omissions, total, false);

	AUTO_FREE char *parts = list_rails(total, is_added);
	AUTO_FREE char *left_out = list_finish(&omissions);
	AUTO_FREE char *unknown = list_rails(total, is_unknown_part);
	const char *caveat = total->assumed ? ", which are assumed to be separate"
			     : unknown	    ? ", from a meter of unknown meaning"
					    : "";

	/* This comes first, since `top` cuts the line at the terminal's edge. */
	const char *excluded = find_excluded(total);
	AUTO_FREE char *subject =
		excluded ? xasprintf("The total does not include %s. It", excluded) : NULL;

	return xasprintf("%s includes %s%s.%s%s%s", subject ?: "The total", parts, caveat,
			 left_out ? " It leaves out " : "", left_out ?: "", left_out ? "." : "");
}

static char *explain_conflict(const struct total_rail *a, const struct total_rail *b)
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

static char *explain_partial(const struct total *total)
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

/* Returns NULL if the rail agrees with its children. */
static char *explain_parent(const struct total *total, const struct total_rail *rail)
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
			rail->name, total->exists && is_added(rail) ? " and so is the total" : "");
	return NULL;
}

static bool is_unchanged_leaf(const struct total_rail *rail)
{
	return total_rail_never_changed(rail) && !(rail->children_j > 0);
}

static char *explain_never_changed(const struct total *total)
{
	AUTO_FREE char *names = list_rails(total, is_unchanged_leaf);
	const char *outcome = "";

	FOR_EACH(rail, total->rails, total->count)
		if (is_added(rail) && total_rail_is_stuck(rail))
			outcome = total->exists ? " The total is partial." : " There is no total.";
	return names ? xasprintf("%s never moved: the rail is off, or its counter is too slow or "
				 "does not work.%s",
				 names, outcome)
		     : NULL;
}

static char *explain_supplies(const struct total *total)
{
	AUTO_FREE char *names = list_rails(total, total->exists ? total_rail_was_charged
								: total_rail_is_idle_supply);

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
		warnings_take(warnings, explain_conflict(total->conflict[0], total->conflict[1]));
	if (total->exists)
		warnings_take(warnings, explain_partial(total));
	warnings_take(warnings, explain_never_changed(total));
	warnings_take(warnings, explain_supplies(total));
	FOR_EACH(rail, total->rails, total->count) {
		char *warning = count < MAX_RAIL_WARNINGS ? explain_parent(total, rail) : NULL;

		count += warning != NULL;
		warnings_take(warnings, warning);
	}
}
