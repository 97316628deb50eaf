// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/total.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "hal/limits.h"

/* Meters disagree by a few percent, so a parent may read a little below its children. */
#define PARENT_TOLERANCE 1.1
#define ROUNDING_J 1e-5
/*
 * Two rails that read the same counter (mirrors) may differ by this fraction, because they are read
 * at different times.
 */
#define MIRROR_TOLERANCE 0.02
#define MAX_TIMING_ERROR 0.25
/* Reverse energy below this fraction of the forward energy is treated as noise. */
#define MIN_CHARGE_SHARE 0.01

void total_done(struct total *total)
{
	FOR_EACH(omission, total->omissions, total->omission_count) {
		free(omission->name);
		free(omission->detail);
	}
	free(total->omissions);
	free(total->rails);
	*total = (struct total){};
}

void total_omit(struct total *total, const char *name, enum total_status reason, const char *detail)
{
	APPEND(total->omissions, total->omission_count) =
		(struct total_omission){ xstrdup(name), reason, xstrdup(detail) };
}

static struct total_rail *parent_of(const struct total *total, const struct total_rail *rail)
{
	return rail->parent == TOTAL_NONE ? NULL : &total->rails[rail->parent];
}

static bool has_forward_measurement(const struct total_rail *rail)
{
	return !rail->reverse && !isnan(rail->joules);
}

/* Whether the rail may include other rails' energy without being their parent. */
static bool may_overlap_other_rails(const struct total_rail *rail)
{
	const struct total_facts *facts = &rail->facts;

	return facts->may_overlap ||
	       (!facts->separate && (facts->scope == SCOPE_SUPPLY || facts->scope == SCOPE_SYSTEM));
}

static bool in_same_sibling_group(const struct total_rail *a, const struct total_rail *b)
{
	return a->stream == b->stream && a->facts.sibling_group &&
	       a->facts.sibling_group == b->facts.sibling_group;
}

static bool read_same_counter(const struct total_rail *a, const struct total_rail *b)
{
	if (a->facts.mirror_group != b->facts.mirror_group || a->stream != b->stream ||
	    a->parent != b->parent || !has_forward_measurement(a) || !has_forward_measurement(b))
		return false;
	if (a->facts.mirror_confirmed && b->facts.mirror_confirmed)
		return true;
	/* Their values may have been equal by chance at discovery, so compare their energy too. */
	return a->joules > 0 && (fabs(a->joules - b->joules) <= MIRROR_TOLERANCE * a->joules ||
				 fabs(a->mean_w - b->mean_w) <= MIRROR_TOLERANCE * a->mean_w);
}

static void mark_duplicate_counters(struct total *total)
{
	for (size_t i = 0; i < total->count; i++) {
		struct total_rail *rail = &total->rails[i];

		rail->original = TOTAL_NONE;
		for (size_t j = i - MIN(i, (size_t)2 * MAX_RAILS);
		     rail->facts.mirror_group && j < i && rail->original == TOTAL_NONE; j++)
			if (total->rails[j].original == TOTAL_NONE &&
			    read_same_counter(&total->rails[j], rail))
				rail->original = j;
	}
}

/* Returns the possible error of a slow meter: the energy of one update period, with a cap. */
static double timing_error_j(const struct total_rail *rail)
{
	return fmin(fmax(rail->resolution_s * rail->mean_w, 0), MAX_TIMING_ERROR * rail->joules);
}

/*
 * Goes from the leaf rails to the roots, so that a rail with no energy of its own still passes its
 * children's sum to its parent.
 */
static void sum_children_energy(struct total *total)
{
	AUTO_FREE size_t *children_left = xcalloc(total->count, sizeof(*children_left));
	AUTO_FREE double *separate_j = xcalloc(total->count, sizeof(*separate_j));

	FOR_EACH(rail, total->rails, total->count)
		if (rail->parent != TOTAL_NONE)
			children_left[rail->parent]++;
	for (size_t first = 0; first < total->count; first++) {
		for (size_t i = first; i != TOTAL_NONE && !children_left[i];
		     i = total->rails[i].parent) {
			const struct total_rail *rail = &total->rails[i];
			struct total_rail *parent = parent_of(total, rail);

			children_left[i] = SIZE_MAX;
			if (!parent)
				continue;
			children_left[rail->parent]--;
			if (rail->reverse || rail->original != TOTAL_NONE)
				continue;

			double joules =
				fmax(rail->joules - timing_error_j(rail), rail->min_children_j);

			if (rail->facts.scope == SCOPE_COMPONENT && !may_overlap_other_rails(rail))
				separate_j[rail->parent] += joules;
			parent->children_j += fmax(rail->joules, rail->children_j);
			parent->min_children_j = fmax(parent->min_children_j,
						      fmax(joules, separate_j[rail->parent]));
		}
	}
}

bool total_rail_never_changed(const struct total_rail *rail)
{
	return rail->facts.has_scope && rail->facts.counter && !rail->reverse &&
	       rail->joules == 0 && !(rail->reverse_j > 0);
}

/*
 * A gap or a late start lowers a rail's energy, so this also tries its mean power times `span_s`.
 */
static bool has_less_energy_than_children(const struct total_rail *rail, double span_s)
{
	double max_j = rail->frozen
			       ? rail->joules
			       : fmax(rail->joules, rail->mean_w * span_s) + timing_error_j(rail);

	if (rail->joules == 0)
		return rail->children_j > 0;
	return rail->min_children_j > PARENT_TOLERANCE * max_j + ROUNDING_J;
}

/* Returns the status that the rail has unless an added rail contains it. */
static enum total_status status_ignoring_ancestors(const struct total_rail *rail, double span_s)
{
	if (rail->reverse)
		return TOTAL_REVERSE;
	if (!has_forward_measurement(rail))
		return TOTAL_NO_READINGS;
	if (rail->original != TOTAL_NONE)
		return TOTAL_MIRROR;
	if (rail->facts.has_scope && has_less_energy_than_children(rail, span_s))
		return total_rail_never_changed(rail) ? TOTAL_NEVER_CHANGED : TOTAL_BELOW_CHILDREN;
	return TOTAL_ADDED;
}

static void set_rail_statuses(struct total *total)
{
	double span_s = 0;

	FOR_EACH(rail, total->rails, total->count)
		if (rail->mean_w > 0 && !rail->gaps && rail->parent != TOTAL_NONE)
			span_s = fmax(span_s, rail->joules / rail->mean_w);
	FOR_EACH(rail, total->rails, total->count)
		rail->status = status_ignoring_ancestors(rail, span_s);
	FOR_EACH(rail, total->rails, total->count)
		for (const struct total_rail *outer = parent_of(total, rail);
		     outer && rail->status != TOTAL_CONTAINED && !rail->reverse;
		     outer = parent_of(total, outer))
			if (outer->status == TOTAL_ADDED || outer->status == TOTAL_CONTAINED ||
			    outer->status == TOTAL_MIRROR)
				rail->status = TOTAL_CONTAINED;
}

static bool counts_in_total(const struct total_rail *rail, bool skip_idle)
{
	return rail->status == TOTAL_ADDED &&
	       !(skip_idle && rail->facts.has_scope && rail->joules == 0);
}

static void record_first_overlap(struct total *total, const struct total_rail *a,
				 const struct total_rail *b)
{
	if (a && b && !total->conflict[0]) {
		total->conflict[0] = a;
		total->conflict[1] = b;
	}
}

/* Looks for two added rails that may measure the same energy. */
static void find_overlapping_rails(struct total *total, bool skip_idle)
{
	const struct total_rail *overlapping = NULL, *component = NULL, *unknown_scope = NULL;
	const struct total_rail *previous = NULL;

	total->conflict[0] = total->conflict[1] = NULL;
	total->assumed = false;
	FOR_EACH(rail, total->rails, total->count)
		if (!overlapping && counts_in_total(rail, skip_idle) &&
		    may_overlap_other_rails(rail))
			overlapping = rail;
	FOR_EACH(rail, total->rails, total->count) {
		if (!counts_in_total(rail, skip_idle))
			continue;
		if (overlapping && rail != overlapping && !in_same_sibling_group(rail, overlapping))
			record_first_overlap(total, overlapping, rail);
		if (previous && previous->machine == rail->machine &&
		    previous->stream != rail->stream)
			record_first_overlap(total, previous, rail);
		previous = rail;
		if (overlapping || rail->facts.separate)
			continue;
		if (rail->facts.scope == SCOPE_COMPONENT) {
			component = component ?: rail;
		} else {
			/*
			 * Rails of one import are not assumed separate: the user said so with
			 * --separate.
			 */
			total->assumed |= unknown_scope && !(rail->facts.imported &&
							     rail->stream == unknown_scope->stream);
			unknown_scope = unknown_scope ?: rail;
		}
	}
	record_first_overlap(total, unknown_scope, component);
}

static bool any_added_rail_has_energy(const struct total *total)
{
	FOR_EACH(rail, total->rails, total->count)
		if (rail->status == TOTAL_ADDED && rail->joules > 0)
			return true;
	return false;
}

/* Leaves out rails with 0 J, such as an unused second battery, if that removes the conflict. */
static void omit_idle_rails_to_avoid_overlap(struct total *total)
{
	if (!any_added_rail_has_energy(total))
		return;
	find_overlapping_rails(total, true);
	FOR_EACH(rail, total->rails, total->conflict[0] ? 0 : total->count)
		if (counts_in_total(rail, false) && !counts_in_total(rail, true))
			rail->status =
				total_rail_never_changed(rail) ? TOTAL_NEVER_CHANGED : TOTAL_IDLE;
}

/* Excludes rails on a board, which may be switched off. A CPU or a system always uses energy. */
bool total_rail_has_stuck_counter(const struct total_rail *rail)
{
	return total_rail_never_changed(rail) && rail->facts.scope != SCOPE_BOARD;
}

bool total_rail_is_idle_supply(const struct total_rail *rail)
{
	return rail->status == TOTAL_ADDED && rail->facts.scope == SCOPE_SUPPLY &&
	       rail->joules == 0 && !total_rail_never_changed(rail);
}

bool total_rail_was_charged(const struct total_rail *rail)
{
	return rail->status == TOTAL_ADDED && rail->facts.scope == SCOPE_SUPPLY &&
	       rail->reverse_j > MIN_CHARGE_SHARE * rail->joules;
}

static void sum_added_rails(struct total *total)
{
	bool any_energy = any_added_rail_has_energy(total);
	size_t stuck = 0, idle = 0;

	FOR_EACH(rail, total->rails, total->count) {
		if (rail->status >= TOTAL_UNREADABLE)
			total_omit(total, rail->name, rail->status,
				   rail->status == TOTAL_MIRROR ? total->rails[rail->original].name
								: NULL);
		if (rail->status != TOTAL_ADDED)
			continue;
		total->parts++;
		total->joules += rail->joules;
		/* A counter that never changed has no mean (NAN), so count it as 0 W. */
		total->mean_w += rail->joules == 0 && !rail->gaps && any_energy ? 0 : rail->mean_w;
		total->partial |=
			rail->frozen && rail->facts.has_scope && rail->facts.scope != SCOPE_BOARD;
		total->gaps += rail->gaps;
		total->partial |= total_rail_was_charged(rail);
		stuck += total_rail_has_stuck_counter(rail);
		/*
		 * If no supply delivered energy, the machine ran on a source that is not measured.
		 */
		idle += !any_energy && total_rail_is_idle_supply(rail);
	}
	total->exists = total->parts > stuck + (total->keep_idle ? 0 : idle) && !total->conflict[0];
	total->partial |= stuck + idle > 0;
	FOR_EACH(omission, total->omissions, total->omission_count)
		total->partial |= total_reason_is_failure(omission->reason);
}

void total_choose_and_sum_rails(struct total *total)
{
	mark_duplicate_counters(total);
	sum_children_energy(total);
	set_rail_statuses(total);
	find_overlapping_rails(total, false);
	if (total->conflict[0] && !total->keep_idle)
		omit_idle_rails_to_avoid_overlap(total);
	sum_added_rails(total);
}
