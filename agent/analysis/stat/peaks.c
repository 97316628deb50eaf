// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/peaks.h"

#include <math.h>
#include <sys/param.h>

#include "base/order.h"

struct rail_sweep {
	/* How far a region's edge may be off, on this rail's clock. */
	int64_t margin_ns;
	/* The next region to begin, as a position in `order`. */
	size_t next;
	/* The regions that have begun and not ended. */
	size_t *open;
	size_t open_count, open_capacity;
};

struct sweep {
	const struct report_region *const *regions;
	/* The regions' numbers, by their start. */
	size_t *order;
	size_t count, rail_count;
	struct rail_sweep *rails;
	struct power_range *ranges;
};

static void add_interval_to_range(struct power_range *range, const struct report_region *region,
				  const struct interval *interval, int64_t margin_ns)
{
	/* Only a mark has a time error. Without one, the region is the whole trace. */
	if (!region->mark || (interval->start_ns >= region->start_ns + margin_ns &&
			      interval->end_ns <= region->end_ns - margin_ns))
		range->peak_low_w = fmax(range->peak_low_w, interval->peak_w);
	range->peak_high_w = fmax(range->peak_high_w, fmax(interval->watts, interval->peak_w));
	range->least_w = fmin(range->least_w, fmin(interval->watts, interval->peak_w));
}

static void add_interval(void *context, const struct trace_rail *trace_rail,
			 const struct interval *interval)
{
	struct sweep *sweep = context;
	struct rail_sweep *rail = &sweep->rails[trace_rail->number];
	size_t kept = 0;

	if (interval->gap)
		return;
	while (rail->next < sweep->count &&
	       sweep->regions[sweep->order[rail->next]]->start_ns - rail->margin_ns <
		       interval->end_ns)
		PUSH(rail->open, rail->open_count, rail->open_capacity) =
			sweep->order[rail->next++];
	FOR_EACH(number, rail->open, rail->open_count) {
		const struct report_region *region = sweep->regions[*number];

		if (region->end_ns + rail->margin_ns <= interval->start_ns)
			continue;
		add_interval_to_range(
			&sweep->ranges[*number * sweep->rail_count + trace_rail->number], region,
			interval, rail->margin_ns);
		rail->open[kept++] = *number;
	}
	rail->open_count = kept;
}

static int64_t edge_margin_ns(const struct report *report, const struct sweep *sweep, size_t number)
{
	const struct trace_rail *rail = report->rails[number].rail;
	struct stated_resolution stated = trace_rail_resolution(rail);
	uint64_t clock = rail->machine_clock;
	int64_t alignment_ns = 0;

	FOR_EACH(region, sweep->regions, sweep->count) {
		if (!(*region)->mark || (*region)->mark->clock == clock)
			continue;
		clock = (*region)->mark->clock;
		alignment_ns =
			MAX(alignment_ns,
			    trace_clocks_uncertainty_between_ns(&report->index->foreign_clocks,
								rail->machine_clock, clock));
	}
	/* A slow counter shows a change up to one update late. */
	return stated.timing_ns + alignment_ns +
	       (stated.may_lag
			? llround(1e9 * fmin(report->summary.rails[number].figures.update_s, 1e7))
			: 0);
}

static int by_start(const void *a, const void *b, void *context)
{
	const struct sweep *sweep = context;

	return COMPARE(sweep->regions[*(const size_t *)a]->start_ns,
		       sweep->regions[*(const size_t *)b]->start_ns);
}

struct power_range *power_ranges_of_regions(const struct report *report,
					    const struct report_region *const *regions,
					    size_t count)
{
	size_t rail_count = report->summary.count;
	AUTO_FREE size_t *order = xcalloc(count, sizeof(*order));
	AUTO_FREE struct rail_sweep *rails = xcalloc(rail_count, sizeof(*rails));
	struct sweep sweep = {
		regions,    order, count,
		rail_count, rails, xcalloc(count, rail_count * sizeof(*sweep.ranges))
	};

	FOR_EACH(range, sweep.ranges, count * rail_count)
		*range = (struct power_range){ NAN, NAN, NAN };
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_start, &sweep);
	for (size_t i = 0; i < rail_count; i++)
		rails[i].margin_ns = edge_margin_ns(report, &sweep, i);

	int error = trace_walk(report->index, &(struct walk_visitor){ add_interval }, &sweep);

	FOR_EACH(rail, rails, rail_count)
		free(rail->open);
	if (!error)
		return sweep.ranges;
	free(sweep.ranges);
	return NULL;
}
