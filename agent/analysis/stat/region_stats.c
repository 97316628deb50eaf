// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/region_stats.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/report/report_regions.h"
#include "agent/analysis/stat/peaks.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

const char *const metric_keys[METRIC_COUNT] = { "energy_j", "max_energy_j", "mean_w", "peak_w",
						"per_item_j" };

/* A marked region within a run. */
struct member {
	const struct report_region *region;
	size_t run;
	/* Its power on each rail, if its name is wanted. */
	const struct power_range *ranges;
	/* Optional, in the first of a name and run: the span from it to the end of the last one. */
	const struct report_region *enclosing;
	/* In the first of a name and run: how many of them are open at once, at most. */
	size_t most_open;
};

/* A part of an array of members. */
struct members {
	struct member *all;
	size_t count;
};

/* One metric in one run. */
struct run_value {
	double value, low, high;
	/* The idle power was multiplied by this before it was subtracted. */
	double idle_factor;
};

/* The sums for energy divided by something: a count of regions, seconds or items. */
struct ratio {
	struct run_value sum;
	/* The divisor of all regions, and of those whose energy is known. */
	double all, known;
};

static double items_of(const struct report_region *region)
{
	return region->has_items ? (double)region->items : NAN;
}

static bool is_whole(const struct report_region *region)
{
	return !region->missing_begin && !region->missing_end;
}

static void add_to_ratio(struct ratio *ratio, struct run_value energy, double divisor)
{
	ratio->all += divisor;
	ratio->sum.low += energy.low;
	ratio->sum.high += energy.high;
	if (isnan(energy.value))
		return;
	ratio->known += divisor;
	ratio->sum.value += energy.value;
	ratio->sum.idle_factor += energy.idle_factor;
}

static struct run_value ratio_value(const struct ratio *ratio)
{
	const struct run_value *sum = &ratio->sum;

	return (struct run_value){ ratio->known ? sum->value / ratio->known : NAN,
				   ratio->all ? sum->low / ratio->all : NAN,
				   ratio->all ? sum->high / ratio->all : NAN,
				   ratio->known ? sum->idle_factor / ratio->known : NAN };
}

static void keep_highest(struct run_value *highest, struct run_value other)
{
	if (isnan(highest->value) || other.value > highest->value) {
		highest->value = other.value;
		highest->idle_factor = other.idle_factor;
	}
	highest->low = fmax(highest->low, other.low);
	highest->high = fmax(highest->high, other.high);
}

/*
 * The rails of a total need not peak together. So its peak is at most the sum of theirs, and at
 * least one rail's peak plus the lowest power of each other rail.
 */
static struct run_value peak_in_region(const struct region_stats_input *input,
				       const struct member *member, size_t rail)
{
	const struct summary *summary = &input->report->summary;
	struct estimate energy = input->energy_in(input->context, member->region, rail);
	double seconds = seconds_from_ns(member->region->duration_ns);
	double least_w = 0, rise_w = 0, high_w = 0;

	for (size_t i = rail < summary->count ? rail : 0; i < summary->count && i <= rail; i++) {
		const struct power_range *range = &member->ranges[i];
		double floor_w = isinf(energy.high_j) ? 0 : fmax(range->least_w, 0);

		if (i != rail && !summary->rails[i].in_total)
			continue;
		least_w += floor_w;
		rise_w = fmax(rise_w, range->peak_low_w - floor_w);
		high_w += range->peak_high_w;
	}

	double low_w = fmax(least_w + rise_w, seconds ? energy.low_j / seconds : 0);

	if (isnan(high_w) || isinf(energy.high_j) || energy.quality_flags & QUALITY_TOO_SHORT)
		high_w = INFINITY;
	return (struct run_value){ isnan(energy.joules) ? NAN : low_w, low_w, fmax(low_w, high_w) };
}

static void measure_run(const struct region_stats_input *input, struct members members, size_t rail,
			struct run_value values[METRIC_COUNT])
{
	double idle_w = input->idle_w ? input->idle_w[rail].value : 0;
	struct ratio per_region = {}, per_second = {}, per_item = {};

	values[METRIC_MAX_ENERGY] = values[METRIC_PEAK_POWER] = (struct run_value){ NAN, NAN, NAN };
	FOR_EACH(member, members.all, members.count) {
		const struct report_region *region = member->region;
		struct estimate estimate = input->energy_in(input->context, region, rail);
		double seconds = seconds_from_ns(region->duration_ns), idle_j = idle_w * seconds;
		struct run_value energy = { estimate.joules - idle_j, estimate.low_j - idle_j,
					    estimate.high_j - idle_j, seconds };

		add_to_ratio(&per_region, energy, 1);
		add_to_ratio(&per_second, energy, seconds);
		add_to_ratio(&per_item, energy, items_of(region));
		keep_highest(&values[METRIC_MAX_ENERGY], energy);
		keep_highest(&values[METRIC_PEAK_POWER], peak_in_region(input, member, rail));
	}
	/*
	 * Short regions share samples, which each one's upper bound counts again. Together they
	 * cannot have more energy than the span that holds them all.
	 */
	if (members.all->enclosing && isfinite(per_region.sum.high)) {
		double most_j =
			input->energy_in(input->context, members.all->enclosing, rail).high_j -
			idle_w * per_second.all;

		per_region.sum.high = per_second.sum.high = per_item.sum.high =
			fmin(per_region.sum.high, most_j);
	}
	/* Regions that overlap each have all of their shared energy, which was spent only once. */
	per_item.sum.low =
		fmin(per_item.sum.low, per_item.sum.low / (double)members.all->most_open);
	values[METRIC_ENERGY] = ratio_value(&per_region);
	values[METRIC_MEAN_POWER] = ratio_value(&per_second);
	/* As in a report, every region must have a count. */
	values[METRIC_PER_ITEM] =
		per_item.all > 0 ? ratio_value(&per_item) : (struct run_value){ NAN, 0, INFINITY };
}

static struct bounded_mean highest_of_runs(const struct run_value *runs, size_t count)
{
	struct run_value highest = { NAN, NAN, NAN };

	FOR_EACH(run, runs, count)
		keep_highest(&highest, *run);
	return (struct bounded_mean){ { highest.value, NAN, NAN }, highest.low, highest.high };
}

static struct bounded_mean mean_of_runs(const struct run_value *runs, size_t count,
					const struct mean *idle_w)
{
	AUTO_FREE double *values = xcalloc(count, sizeof(*values));
	struct ratio ratio = {};

	for (size_t i = 0; i < count; i++) {
		values[i] = runs[i].value;
		if (!isnan(runs[i].low))
			add_to_ratio(&ratio, runs[i], 1);
	}

	struct run_value all = ratio_value(&ratio);
	struct mean mean = values_mean(values, count);

	/* The idle power's error is the same in every run, so their variance lacks it. */
	if (idle_w)
		mean = mean_add_scaled(mean, all.idle_factor,
				       (struct mean){ 0, idle_w->error, idle_w->freedom });
	return (struct bounded_mean){ mean, all.low, all.high };
}

/* Returns the members at the start of `rest` that are in one run, and removes them from it. */
static struct members take_run(struct members *rest)
{
	struct members run = { rest->all,
			       COUNT_WHILE(i, rest->count, rest->all[i].run == rest->all->run) };

	*rest = (struct members){ rest->all + run.count, rest->count - run.count };
	return run;
}

static struct rail_metrics measure_rail(const struct region_stats_input *input,
					struct members members, size_t rail)
{
	size_t slots = members.count < input->run_count ? members.count : input->run_count,
	       runs = 0;
	AUTO_FREE struct run_value *by_metric = xcalloc(METRIC_COUNT * slots, sizeof(*by_metric));
	struct rail_metrics metrics;

	for (; members.count; runs++) {
		struct run_value values[METRIC_COUNT];

		measure_run(input, take_run(&members), rail, values);
		for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
			by_metric[metric * slots + runs] = values[metric];
	}
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		metrics.of[metric] =
			metric == METRIC_PEAK_POWER
				? highest_of_runs(&by_metric[metric * slots], runs)
				: mean_of_runs(&by_metric[metric * slots], runs,
					       input->idle_w ? &input->idle_w[rail] : NULL);
	return metrics;
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The members are in the order of their starts. */
static size_t count_most_open(struct members run)
{
	AUTO_FREE int64_t *ends = xcalloc(run.count, sizeof(*ends));
	size_t most = 1, ended = 0;

	for (size_t i = 0; i < run.count; i++)
		ends[i] = run.all[i].region->end_ns;
	SORT(ends, run.count, by_time);
	for (size_t i = 0; i < run.count; i++) {
		while (ended < i && ends[ended] <= run.all[i].region->start_ns)
			ended++;
		most = MAX(most, i + 1 - ended);
	}
	return most;
}

static void count_regions(struct region_stats *stats, struct members members, size_t run_count)
{
	AUTO_FREE double *counts = xcalloc(run_count, sizeof(*counts));
	AUTO_FREE double *seconds = xcalloc(run_count, sizeof(*seconds));
	AUTO_FREE double *items = xcalloc(run_count, sizeof(*items));
	size_t runs = 0;

	for (; members.count; runs++) {
		struct members run = take_run(&members);

		counts[runs] = (double)run.count;
		run.all->most_open = count_most_open(run);
		stats->overlapping |= run.all->most_open > 1;
		FOR_EACH(member, run.all, run.count) {
			seconds[runs] += seconds_from_ns(member->region->duration_ns);
			items[runs] += items_of(member->region);
		}
		seconds[runs] /= counts[runs];
		items[runs] /= counts[runs];
	}
	stats->count = values_mean(counts, run_count);
	stats->seconds = values_mean(seconds, runs);
	stats->items = values_mean(items, runs);
}

/* Returns the run in which the region begins, or else ends. Returns `run_count` for none. */
static size_t run_of_region(const struct region_stats_input *input,
			    const struct report_region *region)
{
	const struct report_region *const *runs = input->runs;
	int64_t time_ns = region->missing_begin ? region->end_ns : region->start_ns;

	if (input->run_count && !runs[0]->mark)
		return 0;

	size_t run = COUNT_WHILE(i, input->run_count, runs[i]->end_ns <= time_ns);

	return run < input->run_count && runs[run]->start_ns <= time_ns && runs[run] != region
		       ? run
		       : input->run_count;
}

/* Of each name, the whole regions come first. */
static int by_name_and_run(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	return strcmp(a->region->mark->name, b->region->mark->name)
		       ?: COMPARE(is_whole(b->region), is_whole(a->region))
		       ?: COMPARE(a->run, b->run) ?: COMPARE(a->region, b->region);
}

static struct members collect_members(const struct region_stats_input *input)
{
	const struct report_regions *regions = &input->regions;
	struct members members = { xcalloc(regions->count, sizeof(struct member)) };

	FOR_EACH(region, regions->all, regions->count) {
		struct member member = { region, run_of_region(input, region) };

		if (member.run < input->run_count)
			members.all[members.count++] = member;
	}
	SORT(members.all, members.count, by_name_and_run);
	return members;
}

/* Adds an entry for each name. Returns each one's whole regions, in an array to be freed. */
static struct members *list_names(struct region_stats_list *list,
				  const struct region_stats_input *input, struct members rest)
{
	struct members *groups = xcalloc(rest.count, sizeof(*groups));

	while (rest.count) {
		const char *name = rest.all->region->mark->name;
		size_t count = COUNT_WHILE(i, rest.count,
					   text_equal(rest.all[i].region->mark->name, name));
		struct members whole = { rest.all,
					 COUNT_WHILE(i, count, is_whole(rest.all[i].region)) };
		struct region_stats stats = { xstrdup(name), .left_out = count - whole.count };

		count_regions(&stats, whole, input->run_count);
		if (input->is_wanted(input->wanted, name, list->count))
			stats.rails =
				xcalloc(input->report->summary.count + 1, sizeof(*stats.rails));
		groups[list->count] = whole;
		PUSH(list->all, list->count, list->capacity) = stats;
		rest = (struct members){ rest.all + count, rest.count - count };
	}
	return groups;
}

/* Whether there are several regions that follow each other, on one machine's clock. */
static bool are_in_sequence(struct members run)
{
	FOR_EACH(member, run.all, run.count) {
		const struct trace_mark *mark = member->region->mark;

		if (mark->rail || mark->clock != run.all->region->mark->clock ||
		    (member != run.all && member->region->start_ns < member[-1].region->end_ns))
			return false;
	}
	return run.count > 1;
}

static void add_enclosing_spans(struct report_regions *spans, struct members group)
{
	while (group.count) {
		struct members run = take_run(&group);
		const struct report_region *first = run.all->region,
					   *last = run.all[run.count - 1].region;

		if (!are_in_sequence(run))
			continue;
		spans->all[spans->count] =
			(struct report_region){ first->mark, first->start_ns, last->end_ns };
		run.all->enclosing = &spans->all[spans->count++];
	}
}

static void measure_run_peaks(const struct region_stats_input *input,
			      const struct power_range *ranges, struct bounded_mean *run_peaks)
{
	size_t rail_count = input->report->summary.count;
	AUTO_FREE struct run_value *peaks = xcalloc(input->run_count, sizeof(*peaks));

	for (size_t rail = 0; rail <= rail_count; rail++) {
		for (size_t i = 0; i < input->run_count; i++)
			peaks[i] = peak_in_region(
				input,
				&(struct member){ input->runs[i], i, &ranges[i * rail_count] },
				rail);
		run_peaks[rail] = highest_of_runs(peaks, input->run_count);
	}
}

/* `ranges` has those of each wanted name's members in turn. */
static void measure_names(struct region_stats_list *list, const struct region_stats_input *input,
			  const struct members *groups, const struct power_range *ranges)
{
	size_t rail_count = input->report->summary.count, count = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (!list->all[i].rails)
			continue;
		FOR_EACH(member, groups[i].all, groups[i].count)
			member->ranges = &ranges[count++ * rail_count];
		for (size_t rail = 0; rail <= rail_count; rail++)
			list->all[i].rails[rail] = measure_rail(input, groups[i], rail);
	}
}

int region_stats_compute(struct region_stats_list *list, const struct region_stats_input *input,
			 struct bounded_mean *run_peaks)
{
	size_t rail_count = input->report->summary.count, count = input->run_count;
	struct members members = collect_members(input);
	AUTO_FREE struct member *all_members = members.all;
	AUTO_FREE struct members *groups = list_names(list, input, members);
	AUTO_FREE const struct report_region **regions =
		xcalloc(count + members.count, sizeof(*regions));
	struct report_regions spans = { xcalloc(members.count / 2, sizeof(*spans.all)) };

	list->marks_lost = report_may_lack_marks(input->report);
	for (size_t i = 0; i < count; i++)
		regions[i] = input->runs[i];
	for (size_t i = 0; i < list->count; i++) {
		if (!list->all[i].rails)
			continue;
		FOR_EACH(member, groups[i].all, groups[i].count)
			regions[count++] = member->region;
		add_enclosing_spans(&spans, groups[i]);
	}

	AUTO_FREE struct power_range *ranges =
		power_ranges_of_regions(input->report, regions, count);
	int error = !ranges	  ? -EIO
		    : spans.count ? report_measure_more_regions(input->report, spans)
				  : 0;

	if (!error) {
		measure_run_peaks(input, ranges, run_peaks);
		measure_names(list, input, groups, &ranges[input->run_count * rail_count]);
	}
	FOR_EACH(span, spans.all, spans.count)
		free(span->energy);
	free(spans.all);
	return error;
}

void region_stats_list_done(struct region_stats_list *list)
{
	FOR_EACH(stats, list->all, list->count) {
		free(stats->name);
		free(stats->rails);
	}
	free(list->all);
}
