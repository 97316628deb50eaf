// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/battery/burst_kinds.h"

#include <math.h>
#include <sys/param.h>

#include "agent/analysis/battery/histogram.h"
#include "base/clock.h"
#include "base/order.h"

/* Each burst stands for a range of energies and lengths: its own, times or divided by these. */
#define ENERGY_TOLERANCE 1.12
#define LENGTH_TOLERANCE 1.5
/* Sampling widens the ranges by this much of a step at the peak power, and by this many steps. */
#define STEP_ENERGY_TOLERANCE 0.7
#define STEP_LENGTH_TOLERANCE 1
#define MAX_CLUSTERS 256
/* A kind is regular if most spacings are close to a small multiple of its period. */
#define PERIOD_TOLERANCE 0.15
#define MAX_PERIODS_APART 4
#define MIN_SHARE_ON_PERIOD 0.8
#define MIN_SHARE_OF_TURNS 0.75
/* It is also regular if its spacings repeat after up to this many bursts. */
#define MAX_PATTERN 8
/* Spikes last a few steps. They barely pass the threshold, or are many and far below a burst. */
#define MAX_SPIKE_STEPS 4
#define MAX_SPIKE_PER_THRESHOLD 3
#define MANY_SPIKES 20
#define BURST_PER_SPIKE 10
/* A switching regulator refreshes its capacitor in sleep, often at a steady rate. */
#define MAX_REFRESH_S 200e-6

struct range {
	double low, high;
};

/* Bursts whose ranges overlap, directly or through other bursts. */
struct cluster {
	struct range joules, seconds;
	double sum_j;
};

/* The times from each burst to the Nth after it. */
struct pattern {
	struct range seconds;
	double sum_s;
	int64_t count;
};

/* The sums over the bursts of one cluster. */
struct group {
	struct cluster cluster;
	struct burst first, last;
	int64_t count, whole_count, steps;
	double sum_j, whole_j, seconds, peak_w;
	/* The times between its bursts, and the lower quartile of those. */
	struct histogram *spacings;
	double base_s, longest_spacing_s, squared_spacings;
	/* The spacings that are a multiple of the base: their count, sum, and sum of multiples. */
	int64_t on_period;
	double on_period_s, periods;
	/* A burst was missing or out of turn, though no hole could have hidden it. */
	bool skips;
	/* The starts of the latest bursts with no hole between them, newest first. */
	int64_t starts_ns[MAX_PATTERN];
	size_t start_count;
	/*
	 * patterns[N - 1] is for N. `pattern_length` is the N that fits a group that skips, or 0.
	 */
	struct pattern patterns[MAX_PATTERN];
	size_t pattern_length;
	bool regular;
	/* Its bursts within the whole cycles of the slowest group that never skips. */
	int64_t count_in_cycles;
};

struct sorter {
	struct bursts *bursts;
	bool polled;
	/* The group after the last has the bursts that belong to no other. */
	struct group groups[MAX_BURST_KINDS + 1];
	size_t group_count;
	/* The first burst if no other is like it. Otherwise it has no steps. */
	struct burst start_up;
};

static double burst_seconds(const struct burst *burst)
{
	return seconds_from_ns(burst->end_ns - burst->start_ns);
}

static double joules_above_floor(const struct sorter *sorter, const struct burst *burst)
{
	return burst->joules - sorter->bursts->floor_w * burst_seconds(burst);
}

static bool is_cut(const struct burst *burst)
{
	return burst->cut_start || burst->cut_end;
}

static struct cluster cluster_of_burst(const struct sorter *sorter, const struct burst *burst)
{
	double joules = joules_above_floor(sorter, burst), seconds = burst_seconds(burst);
	double step_s = seconds / (double)burst->steps;
	double step_share = fmin((burst->peak_w - sorter->bursts->floor_w) * step_s / joules, 1);
	double factor =
		ENERGY_TOLERANCE + (sorter->polled ? STEP_ENERGY_TOLERANCE * step_share : 0);

	return (struct cluster){
		{ joules / factor, joules * factor },
		{ seconds / LENGTH_TOLERANCE,
		  seconds * LENGTH_TOLERANCE + STEP_LENGTH_TOLERANCE * step_s },
		joules,
	};
}

static bool ranges_overlap(struct range a, struct range b)
{
	return a.low <= b.high && b.low <= a.high;
}

static struct range range_around(struct range a, struct range b)
{
	return (struct range){ fmin(a.low, b.low), fmax(a.high, b.high) };
}

static bool range_has(struct range range, double value)
{
	return value >= range.low && value <= range.high;
}

static void add_cluster(struct cluster *clusters, size_t *count, struct cluster added)
{
	for (size_t i = 0; i < *count;) {
		const struct cluster *other = &clusters[i++];

		if (!ranges_overlap(added.joules, other->joules) ||
		    !ranges_overlap(added.seconds, other->seconds))
			continue;
		added = (struct cluster){ range_around(added.joules, other->joules),
					  range_around(added.seconds, other->seconds),
					  added.sum_j + other->sum_j };
		clusters[i - 1] = clusters[--*count];
		i = 0;
	}
	if (*count < MAX_CLUSTERS)
		clusters[(*count)++] = added;
}

static int by_falling_energy(const void *a, const void *b)
{
	return COMPARE(((const struct cluster *)b)->sum_j, ((const struct cluster *)a)->sum_j);
}

static void choose_groups(struct sorter *sorter)
{
	struct cluster clusters[MAX_CLUSTERS];
	size_t count = 0;

	FOR_EACH_BURST(burst, sorter->bursts)
	if (!is_cut(&burst) && joules_above_floor(sorter, &burst) > 0)
		add_cluster(clusters, &count, cluster_of_burst(sorter, &burst));
	qsort(clusters, count, sizeof(*clusters), by_falling_energy);
	sorter->group_count = MIN(count, MAX_BURST_KINDS);
	for (size_t i = 0; i < sorter->group_count; i++)
		sorter->groups[i] = (struct group){ clusters[i], .spacings = histogram_new() };
}

/* Returns NULL if the burst belongs to no group. */
static struct group *group_of_burst(struct sorter *sorter, const struct burst *burst)
{
	FOR_EACH(group, sorter->groups, sorter->group_count)
		if (range_has(group->cluster.joules, joules_above_floor(sorter, burst)) &&
		    range_has(group->cluster.seconds, burst_seconds(burst)))
			return group;
	return NULL;
}

static void group_add(struct group *group, const struct burst *burst, double joules)
{
	if (!group->count++)
		group->first = *burst;
	group->last = *burst;
	group->whole_count += !is_cut(burst);
	group->whole_j += is_cut(burst) ? 0 : joules;
	group->sum_j += joules;
	group->seconds += burst_seconds(burst);
	group->steps += burst->steps;
	group->peak_w = fmax(group->peak_w, burst->peak_w);
}

static double group_burst_j(const struct group *group)
{
	return group->whole_count ? group->whole_j / (double)group->whole_count
				  : group->sum_j / (double)group->count;
}

static double spacing_s(const struct burst *burst, const struct burst *next)
{
	return seconds_from_ns(burst->cut_start || next->cut_start
				       ? next->end_ns - burst->end_ns
				       : next->start_ns - burst->start_ns);
}

static double measured_between_s(const struct burst *burst, const struct burst *later)
{
	return seconds_from_ns(later->measured_before_ns - burst->measured_before_ns);
}

static void sum_groups(struct sorter *sorter)
{
	FOR_EACH_BURST(burst, sorter->bursts)
	{
		struct group *group = group_of_burst(sorter, &burst);

		if (group && group->count) {
			double measured_s = measured_between_s(&group->last, &burst);

			histogram_add(group->spacings, spacing_s(&group->last, &burst), 1);
			group->longest_spacing_s = fmax(group->longest_spacing_s, measured_s);
			group->squared_spacings += measured_s * measured_s;
		}
		if (group)
			group_add(group, &burst, joules_above_floor(sorter, &burst));
	}
	FOR_EACH(group, sorter->groups, sorter->group_count)
		group->base_s = histogram_quantile(group->spacings, 0.25, INFINITY);
}

static void find_start_up(struct sorter *sorter)
{
	FOR_EACH_BURST(burst, sorter->bursts)
	{
		const struct group *group = group_of_burst(sorter, &burst);

		if (!group || group->count == 1)
			sorter->start_up = burst;
		return;
	}
}

static void add_start_to_patterns(struct group *group, int64_t start_ns)
{
	for (size_t i = 0; i < group->start_count; i++) {
		struct pattern *pattern = &group->patterns[i];
		double seconds = seconds_from_ns(start_ns - group->starts_ns[i]);
		struct range own = { seconds, seconds };

		pattern->seconds = pattern->count++ ? range_around(pattern->seconds, own) : own;
		pattern->sum_s += seconds;
	}
	memmove(group->starts_ns + 1, group->starts_ns, (MAX_PATTERN - 1) * sizeof(int64_t));
	group->starts_ns[0] = start_ns;
	group->start_count = MIN(group->start_count + 1, MAX_PATTERN);
}

/* Returns the number of bursts after which the spacings repeat, as for two to a cycle, or 0. */
static size_t find_pattern_length(const struct group *group)
{
	for (size_t length = 2; length <= MAX_PATTERN; length++) {
		const struct pattern *pattern = &group->patterns[length - 1];

		if (pattern->count >= 2 * (int64_t)length &&
		    pattern->seconds.high - pattern->seconds.low <=
			    PERIOD_TOLERANCE * group->base_s)
			return length;
	}
	return 0;
}

static double pattern_seconds(const struct group *group)
{
	const struct pattern *pattern = &group->patterns[group->pattern_length - 1];

	return pattern->sum_s / (double)pattern->count;
}

static bool is_mostly_on_period(const struct group *group)
{
	return group->on_period &&
	       (double)group->on_period >= MIN_SHARE_ON_PERIOD * (double)(group->count - 1);
}

static void add_spacing(struct group *group, const struct burst *burst, const struct burst *next)
{
	double seconds = spacing_s(burst, next), periods = round(seconds / group->base_s);
	bool has_hole = next->start_ns - burst->start_ns !=
			next->measured_before_ns - burst->measured_before_ns;
	bool on_period = periods >= 1 && (periods <= MAX_PERIODS_APART || has_hole) &&
			 fabs(seconds / group->base_s - periods) <= PERIOD_TOLERANCE;

	group->on_period += on_period;
	group->on_period_s += on_period ? seconds : 0;
	group->periods += on_period ? periods : 0;
	group->skips |= !has_hole && (!on_period || periods != 1);
	if (has_hole)
		group->start_count = 0;
}

/* A kind that starts late or stops early is a phase of the recording. A start-up may delay it. */
static bool lasts_throughout(const struct sorter *sorter, const struct group *group)
{
	int64_t start_up_ns = sorter->start_up.end_ns - sorter->start_up.start_ns;
	int64_t edge_ns = MAX(group->first.measured_before_ns - start_up_ns,
			      sorter->bursts->measured_ns - group->last.measured_before_ns);

	return seconds_from_ns(edge_ns) - burst_seconds(&group->last) <=
	       (1 + PERIOD_TOLERANCE) * group->longest_spacing_s;
}

static void find_periods(struct sorter *sorter)
{
	struct burst last[MAX_BURST_KINDS] = {};

	FOR_EACH_BURST(burst, sorter->bursts)
	{
		struct group *group = group_of_burst(sorter, &burst);

		if (!group)
			continue;
		if (last[group - sorter->groups].steps)
			add_spacing(group, &last[group - sorter->groups], &burst);
		if (!burst.cut_start)
			add_start_to_patterns(group, burst.start_ns);
		last[group - sorter->groups] = burst;
	}
	FOR_EACH(group, sorter->groups, sorter->group_count) {
		group->pattern_length = group->skips ? find_pattern_length(group) : 0;
		group->regular = (is_mostly_on_period(group) || group->pattern_length) &&
				 lasts_throughout(sorter, group);
	}
}

static const struct group *slowest_group_without_skips(const struct sorter *sorter)
{
	const struct group *slowest = NULL;

	FOR_EACH(group, sorter->groups, sorter->group_count)
		if (group->regular && !group->skips &&
		    (!slowest || group->base_s > slowest->base_s))
			slowest = group;
	return slowest;
}

/*
 * A kind that misses many of its turns has changed its rate, or the meter missed it. Only a pattern
 * or a slower kind that takes its place makes that a cycle.
 */
static void reject_unexplained_skips(struct sorter *sorter, const struct group *slowest)
{
	FOR_EACH(group, sorter->groups, sorter->group_count) {
		if (!group->regular || !group->skips || group->pattern_length ||
		    (slowest && slowest->base_s > group->base_s))
			continue;

		double turns = measured_between_s(&group->first, &group->last) * group->periods /
			       group->on_period_s;

		group->regular = (double)(group->count - 1) >= MIN_SHARE_OF_TURNS * turns;
	}
}

/* A cut burst may be part of a regular one, which its kind's period already accounts for. */
static bool is_part_of_regular_burst(const struct sorter *sorter, const struct burst *burst)
{
	FOR_EACH(group, sorter->groups, is_cut(burst) ? sorter->group_count : 0)
		if (group->regular &&
		    joules_above_floor(sorter, burst) <= group->cluster.joules.high)
			return true;
	return false;
}

static void count_cycles_and_leftovers(struct sorter *sorter, const struct group *slowest)
{
	FOR_EACH_BURST(burst, sorter->bursts)
	{
		struct group *group = group_of_burst(sorter, &burst);

		if (group && slowest)
			group->count_in_cycles += burst.start_ns >= slowest->first.start_ns &&
						  burst.start_ns < slowest->last.start_ns;
		if (!group && !is_part_of_regular_burst(sorter, &burst))
			group_add(&sorter->groups[sorter->group_count], &burst,
				  joules_above_floor(sorter, &burst));
	}
}

/*
 * For a regular group this comes from whole cycles, so it does not depend on where the trace
 * begins and ends. A group that skips often does so for a slower one, as when every fifth wake-up
 * also transmits. Then the slower one's cycles are the whole ones.
 */
static double group_mean_w(const struct group *group, const struct group *slowest,
			   const struct bursts *bursts)
{
	if (!group->regular)
		return group->sum_j / seconds_from_ns(bursts->measured_ns);
	if (!group->skips)
		return group_burst_j(group) * group->periods / group->on_period_s;
	if (group->pattern_length)
		return group_burst_j(group) * (double)group->pattern_length /
		       pattern_seconds(group);
	if (slowest && slowest->base_s > group->base_s)
		return group_burst_j(group) * (double)group->count_in_cycles /
		       measured_between_s(&slowest->first, &slowest->last);
	return group_burst_j(group) * (double)(group->count - 1) /
	       measured_between_s(&group->first, &group->last);
}

static bool is_noise(const struct sorter *sorter, const struct group *group)
{
	const struct bursts *bursts = sorter->bursts;
	bool is_spike = !group->regular && group->steps <= MAX_SPIKE_STEPS * group->count;
	bool is_refresh = group->seconds < MAX_REFRESH_S * (double)group->count;

	if ((is_spike || is_refresh) && group->count >= MANY_SPIKES)
		FOR_EACH(other, sorter->groups, sorter->group_count)
			if (group_burst_j(other) > BURST_PER_SPIKE * group_burst_j(group))
				return true;
	return is_spike &&
	       group->peak_w - bursts->median_w <=
		       MAX_SPIKE_PER_THRESHOLD * (bursts->threshold_w - bursts->median_w);
}

/* The times before the first burst and after the last count as one more spacing. */
static double spacing_variance(const struct group *group, const struct bursts *bursts)
{
	double all_s = seconds_from_ns(bursts->measured_ns);
	double ends_s = all_s - measured_between_s(&group->first, &group->last);
	double squares = group->squared_spacings + ends_s * ends_s;

	return fmax((double)group->count * squares / (all_s * all_s) - 1, 0);
}

static struct burst_kind kind_of_group(const struct sorter *sorter, const struct group *group,
				       double mean_w)
{
	double count = (double)group->count, steps = (double)group->steps / count;
	struct burst_kind kind = {
		.count = group->count,
		.joules = group_burst_j(group),
		.duration_s = group->seconds / count,
		.steps = steps,
		.peak_w = group->peak_w,
		.period_s = NAN,
		.regular = group->regular,
		.mixed = group == &sorter->groups[sorter->group_count],
		.mean_w = mean_w,
	};

	kind.spacing_variance = kind.mixed ? 1 : spacing_variance(group, sorter->bursts);
	/* Interpolation spreads a burst over one more step than it has samples. */
	if (sorter->polled && steps >= 2) {
		kind.duration_s *= 1 - 1 / steps;
		kind.steps--;
	}
	if (group->regular && is_mostly_on_period(group))
		kind.period_s = group->on_period_s / group->periods;
	else if (group->regular)
		kind.period_s = pattern_seconds(group) / (double)group->pattern_length;
	else if (group->count > 1 && !kind.mixed)
		kind.period_s = measured_between_s(&group->first, &group->last) / (count - 1);
	kind.cycle_s = group->pattern_length ? pattern_seconds(group) : kind.period_s;
	kind.cycles = (group->count - 1) / (int64_t)MAX(group->pattern_length, 1);
	return kind;
}

static int by_falling_power(const void *first, const void *second)
{
	const struct burst_kind *a = first, *b = second;

	return COMPARE(a->mixed, b->mixed) ?: COMPARE(b->mean_w, a->mean_w);
}

int burst_kinds_find(struct burst_kinds *kinds, struct bursts *bursts, bool polled)
{
	struct sorter sorter = { bursts, polled };

	choose_groups(&sorter);
	sum_groups(&sorter);
	find_start_up(&sorter);
	find_periods(&sorter);

	const struct group *slowest = slowest_group_without_skips(&sorter);

	reject_unexplained_skips(&sorter, slowest);
	count_cycles_and_leftovers(&sorter, slowest);
	*kinds = (struct burst_kinds){ .floor_w = bursts->floor_w };
	if (!is_part_of_regular_burst(&sorter, &sorter.start_up))
		kinds->start_up_end_ns = sorter.start_up.end_ns;
	FOR_EACH(group, sorter.groups, sorter.group_count + 1) {
		double mean_w = group_mean_w(group, slowest, bursts);

		if (group->count && is_noise(&sorter, group))
			kinds->floor_w += mean_w;
		else if (group->count)
			kinds->all[kinds->count++] = kind_of_group(&sorter, group, mean_w);
		free(group->spacings);
	}
	qsort(kinds->all, kinds->count, sizeof(*kinds->all), by_falling_power);
	return spool_check(&bursts->all);
}
