// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/compare/ranking.h"

#include <math.h>

#include "base/order.h"
#include "base/text.h"

/* Stricter than the usual 5%, because hundreds of indicators are tested. */
#define MAX_P_VALUE 0.001
#define LARGE_RATIO 5
/* What is left of the score of a change that deeper devices or idle states account for. */
#define FOLLOWER_WEIGHT 0.25

/* What a change's size is measured against. */
enum scale {
	SCALE_UNIT,
	SCALE_LARGER_VALUE,
	SCALE_ALL_POWER,
};

/*
 * A change scores weight * size / (size + midpoint). Kinds that usually drive others have a higher
 * weight than those that usually follow, so that a side effect ranks lower even when it is large.
 */
static const struct ranking_rule {
	/*
	 * The least change to report: in the kind's unit, and as a fraction of the smaller value.
	 */
	double least, least_fraction;
	double weight, midpoint;
	enum scale scale;
	/* More of it usually means less power. */
	bool saves_power;
	/* A change of this size and of LARGE_RATIO is reported even if it came in bursts. */
	double large;
} rules[INDICATOR_KIND_COUNT] = {
	[INDICATOR_DEVICE_AWAKE] = { 0.1, 0, 100, 0.25, .large = 0.4 },
	[INDICATOR_INTERRUPT] = { 10, 0.5, 100, 300, .large = 500 },
	[INDICATOR_IDLE_STATE] = { 0.1, 0, 80, 1, SCALE_LARGER_VALUE, true, .large = 0.4 },
	[INDICATOR_PROCESS_CPU] = { 0.02, 0.25, 70, 0.1 },
	[INDICATOR_PROCESS_WAKEUPS] = { 5, 0.4, 60, 30 },
	[INDICATOR_WAKEUP_HELD] = { 0.05, 0.25, 60, 0.25, .large = 0.4 },
	[INDICATOR_SUSPENDS] = { 0, 0.25, 50, 0.5, SCALE_LARGER_VALUE, .saves_power = true },
	[INDICATOR_REGION_RATE] = { 0, 0.25, 45, 0.5, SCALE_LARGER_VALUE },
	[INDICATOR_KERNEL_WAKEUPS] = { 20, 0.5, 40, 70 },
	[INDICATOR_KERNEL_CPU] = { 0.02, 0.5, 40, 0.2 },
	[INDICATOR_WAKEUP_EVENTS] = { 0.01, 0.5, 40, 10 },
	[INDICATOR_FREQUENCY] = { 0, 0.2, 40, 0.5, SCALE_LARGER_VALUE },
	[INDICATOR_CPU_INTERRUPT] = { 50, 0.5, 35, 100 },
	[INDICATOR_REGION_PER_ITEM] = { 0, 0.1, 33, 0.5, SCALE_LARGER_VALUE },
	[INDICATOR_REGION_ENERGY] = { 0, 0.1, 32, 0.5, SCALE_LARGER_VALUE },
	[INDICATOR_REGION_DURATION] = { 0, 0.1, 30, 0.5, SCALE_LARGER_VALUE },
	[INDICATOR_SOFT_INTERRUPT] = { 50, 0.5, 25, 100 },
	[INDICATOR_IDLE_ENTRIES] = { 50, 0.25, 20, 100 },
	[INDICATOR_RAIL] = { 0, 0.02, 15, 0.1, SCALE_ALL_POWER },
	[INDICATOR_TEMPERATURE] = { 5, 0, 10, 10 },
};

static bool is_large_enough(const struct change *change, double size)
{
	const struct ranking_rule *rule = &rules[change->kind];

	return size > 0 && size >= rule->least &&
	       size >= rule->least_fraction * fmin(fabs(change->a), fabs(change->b));
}

bool change_is_beyond_noise(const struct change *change)
{
	return is_large_enough(change, fmax(change->low, -change->high)) &&
	       mean_p_value(change->difference) < MAX_P_VALUE;
}

/* A storm may come and go, and an idle state's counter moves only when the CPU wakes. */
static bool is_too_large_to_leave_out(const struct change *change)
{
	double large = rules[change->kind].large;

	return large && fabs(change->difference.value) >= large &&
	       fmax(change->a, change->b) >= LARGE_RATIO * fmin(change->a, change->b);
}

static void add_change(struct changes *changes, struct change change)
{
	PUSH(changes->all, changes->count, changes->capacity) = change;
}

static void rank_if_changed(struct comparison *comparison, struct change change)
{
	comparison->compared_count++;
	if (!is_large_enough(&change, fabs(change.difference.value)))
		return;
	if (is_too_large_to_leave_out(&change)) {
		change.verdict = change.b > change.a ? VERDICT_MORE : VERDICT_LESS;
	} else if (!change_is_beyond_noise(&change)) {
		comparison->noisy_count++;
		if (!comparison->options.all)
			return;
		if (change_is_clear(&change))
			change.verdict = VERDICT_MAY_BE_NOISE;
	}
	add_change(&comparison->ranked, change);
}

static bool is_about_processes(enum indicator_kind kind)
{
	return kind >= INDICATOR_PROCESS_WAKEUPS && kind <= INDICATOR_KERNEL_CPU;
}

static bool can_compare_kind(struct comparison *comparison, enum indicator_kind kind)
{
	const struct result *a = comparison->a, *b = comparison->b;
	bool in_a = a->indicators.recorded[kind], in_b = b->indicators.recorded[kind];

	if (in_a != in_b) {
		warnings_add(&comparison->not_compared, "%s (not in %c)",
			     indicator_kinds[kind].source, in_a ? 'B' : 'A');
	} else if (in_a && is_about_processes(kind) &&
		   a->indicators.only_some_processes != b->indicators.only_some_processes) {
		warnings_add(&comparison->not_compared, "processes (%c has only some)",
			     a->indicators.only_some_processes ? 'A' : 'B');
		return false;
	}
	return in_a && in_b;
}

static bool has_comparable_total(const struct comparison *comparison)
{
	return comparison->total.name && !isnan(comparison->total.difference.value);
}

/* A region's energy is compared on the total if there is one, else on each chosen rail. */
static bool is_region_rail(const struct comparison *comparison, const char *name)
{
	if (has_comparable_total(comparison))
		return text_equal(name, comparison->total.name);
	FOR_EACH(rail, comparison->rails, comparison->rail_count)
		if (text_equal(name, rail->name))
			return !isnan(rail->difference.value);
	return false;
}

/* `a` or `b` is NULL if that side lacks the indicator. */
static void compare_indicator(struct comparison *comparison, const struct indicator *a,
			      const struct indicator *b)
{
	const struct indicator *known = b ?: a;
	struct mean missing = { indicator_kinds[known->kind].missing_is_zero ? 0 : NAN, 0,
				known->mean.freedom };

	if (known->rail && !is_region_rail(comparison, known->rail))
		return;

	struct change change =
		change_between_means(known->name, a ? a->mean : missing, b ? b->mean : missing);

	change.kind = known->kind;
	change.rail = known->rail;
	change.detail = known->detail;
	if (!isnan(change.difference.value))
		rank_if_changed(comparison, change);
	else if (change.kind != INDICATOR_REGION_DURATION)
		add_change(&comparison->unmatched, change);
}

static void compare_indicators(struct comparison *comparison)
{
	const struct indicators *a = &comparison->a->indicators, *b = &comparison->b->indicators;
	bool comparable[INDICATOR_KIND_COUNT];

	for (enum indicator_kind kind = 0; kind < INDICATOR_KIND_COUNT; kind++)
		comparable[kind] = can_compare_kind(comparison, kind);
	FOR_EACH(indicator, a->all, a->count)
		if (comparable[indicator->kind])
			compare_indicator(comparison, indicator, indicators_find(b, indicator));
	FOR_EACH(indicator, b->all, b->count)
		if (comparable[indicator->kind] && !indicators_find(a, indicator))
			compare_indicator(comparison, NULL, indicator);
}

static long idle_state_number(const struct change *change)
{
	return strtol(text_after_prefix(change->detail, "state") ?: "0", NULL, 10);
}

static bool is_deeper(const struct change *change, const struct change *than)
{
	if (change->kind != than->kind)
		return false;
	if (change->kind == INDICATOR_IDLE_STATE)
		return idle_state_number(change) > idle_state_number(than);

	const char *rest = text_after_prefix(change->name, than->name);

	return rest && *rest == '/';
}

/*
 * A device keeps its parents awake, and the time that a deep idle state loses goes to shallower
 * ones. Returns the sum of the changes of those deeper ones, as a multiple of this change.
 */
static double deeper_changes_ratio(const struct changes *changes, const struct change *change)
{
	double sum = 0;

	if (change->kind != INDICATOR_IDLE_STATE && change->kind != INDICATOR_DEVICE_AWAKE)
		return 0;
	FOR_EACH(other, changes->all, changes->count)
		if (change_is_clear(other) && is_deeper(other, change))
			sum += other->difference.value;
	return sum / change->difference.value;
}

/* Returns the total's change if there is one, else that of the rail that clearly moved most. */
static const struct change *change_of_power(const struct comparison *comparison)
{
	const struct change *most = NULL;

	if (has_comparable_total(comparison) && change_is_clear(&comparison->total))
		return &comparison->total;
	FOR_EACH(rail, comparison->rails, comparison->rail_count)
		if (change_is_clear(rail) &&
		    !result_find_rail(comparison->a, rail->name)->reverse &&
		    (!most || fabs(rail->difference.value) > fabs(most->difference.value)))
			most = rail;
	return most;
}

static void score_changes(struct comparison *comparison)
{
	const struct change *power = comparison->power = change_of_power(comparison);
	double all_power = fabs(comparison->total.a);

	FOR_EACH(rail, comparison->rails, comparison->rail_count)
		all_power = fmax(all_power, fmax(fabs(rail->a), fabs(rail->b)));
	FOR_EACH(change, comparison->ranked.all, comparison->ranked.count) {
		const struct ranking_rule *rule = &rules[change->kind];
		const double scales[] = { 1, fmax(fabs(change->a), fabs(change->b)), all_power };
		double size = fabs(change->difference.value) / scales[rule->scale];
		double deeper = deeper_changes_ratio(&comparison->ranked, change);
		/* More of a shallow state costs power if the time came from a deeper one. */
		bool replaces_deeper = change->kind == INDICATOR_IDLE_STATE && deeper <= -0.5;
		bool saves_power =
			rule->saves_power && !replaces_deeper &&
			!(change->kind == INDICATOR_SUSPENDS && text_equal(change->name, "fail"));
		bool raises_power = (change->difference.value > 0) != saves_power;

		change->score = rule->weight * size / (size + rule->midpoint);
		if (deeper >= 0.5 || replaces_deeper)
			change->score *= FOLLOWER_WEIGHT;
		if (power && change_is_clear(change))
			change->with_power = raises_power == (power->difference.value > 0) ? 1 : -1;
	}
}

static int by_rank(const void *first, const void *second)
{
	const struct change *a = first, *b = second;

	return COMPARE(change_is_clear(b), change_is_clear(a))
		       ?: COMPARE(b->with_power, a->with_power)
		       ?: COMPARE(b->score, a->score)
		       ?: COMPARE(a->kind, b->kind)
		       ?: strcmp(a->name, b->name) ?: strcmp(a->rail ?: "", b->rail ?: "");
}

/* `a` or `b` is NULL if that side lacks the region. */
static void list_region(struct comparison *comparison, const struct indicator *a,
			const struct indicator *b)
{
	const struct indicator *known = a ?: b;
	const struct mean unknown = { NAN, NAN, NAN };

	if ((known->kind != INDICATOR_REGION_ENERGY && known->kind != INDICATOR_REGION_PER_ITEM) ||
	    !is_region_rail(comparison, known->rail))
		return;

	struct change change =
		change_between_means(known->name, a ? a->mean : unknown, b ? b->mean : unknown);

	/* If both sides have such regions, it is among the unmatched ones. */
	if (!(a && b) && comparison->a->indicators.recorded[known->kind] &&
	    comparison->b->indicators.recorded[known->kind])
		return;
	change.kind = known->kind;
	change.rail = known->rail;
	if (change.verdict == VERDICT_NO_INTERVAL && comparison->a->runs > 1 &&
	    comparison->b->runs > 1)
		change.verdict = VERDICT_TOO_SHORT;
	/* As for rails, one trace cannot show how runs differ. */
	if (comparison->by_power && change_is_clear(&change) && !change_is_beyond_noise(&change))
		change.verdict = VERDICT_MAY_BE_NOISE;
	add_change(&comparison->regions, change);
}

static int by_name_and_rail(const void *first, const void *second)
{
	const struct change *a = first, *b = second;

	return strcmp(a->name, b->name) ?: strcmp(a->rail, b->rail) ?: COMPARE(a->kind, b->kind);
}

void comparison_list_regions(struct comparison *comparison)
{
	const struct indicators *a = &comparison->a->indicators, *b = &comparison->b->indicators;

	FOR_EACH(indicator, a->all, a->count)
		list_region(comparison, indicator, indicators_find(b, indicator));
	FOR_EACH(indicator, b->all, b->count)
		if (!indicators_find(a, indicator))
			list_region(comparison, NULL, indicator);
	SORT(comparison->regions.all, comparison->regions.count, by_name_and_rail);
}

void comparison_rank_changes(struct comparison *comparison)
{
	FOR_EACH(rail, comparison->rails, comparison->rail_count)
		if (!isnan(rail->difference.value))
			rank_if_changed(comparison, *rail);
	compare_indicators(comparison);
	score_changes(comparison);
	SORT(comparison->ranked.all, comparison->ranked.count, by_rank);
}
