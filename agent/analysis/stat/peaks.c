// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/peaks.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/order.h"

/* A region's figures, each found as a maximum. */
enum figure {
	/* Over the intervals that are surely inside the region. */
	PEAK_LOW,
	/* Over those that may overlap it. */
	PEAK_HIGH,
	NEGATED_LEAST,
	FIGURES,
};

/* The highest value since the first `begun` regions had begun. */
struct maximum {
	size_t begun;
	double value;
};

/*
 * One figure of one rail. Its cost for each interval does not depend on how many regions are open.
 */
struct figure_sweep {
	/* How many regions have begun, and how many have ended. */
	size_t begun, ended;
	/* `begun` rises and `value` falls from each to the next. */
	struct maximum *maxima;
	size_t count, capacity;
};

struct rail_sweep {
	/* How far a region's edge may be off, on this rail's clock. */
	int64_t margin_ns;
	struct figure_sweep figures[FIGURES];
};

struct edge {
	int64_t time_ns;
	size_t region;
};

struct sweep {
	const struct report_region *const *regions;
	size_t count, rail_count;
	/* Each in time order. */
	struct edge *starts, *ends;
	/* Each region's position in `starts`. */
	size_t *start_positions;
	struct rail_sweep *rails;
	struct power_range *ranges;
};

static void add_value(struct figure_sweep *figure, double value)
{
	if (isnan(value))
		return;
	while (figure->count && figure->maxima[figure->count - 1].value <= value)
		figure->count--;
	if (!figure->count || figure->maxima[figure->count - 1].begun < figure->begun)
		PUSH(figure->maxima, figure->count, figure->capacity) =
			(struct maximum){ figure->begun, value };
}

/* Stores the figure of each region that ends before that time. */
static void end_regions(struct sweep *sweep, size_t rail, enum figure kind, int64_t before_ns)
{
	struct figure_sweep *figure = &sweep->rails[rail].figures[kind];

	for (; figure->ended < sweep->count && sweep->ends[figure->ended].time_ns < before_ns;
	     figure->ended++) {
		size_t region = sweep->ends[figure->ended].region;
		size_t first =
			COUNT_WHILE(i, figure->count,
				    figure->maxima[i].begun <= sweep->start_positions[region]);
		double value = first < figure->count ? figure->maxima[first].value : NAN;
		struct power_range *range = &sweep->ranges[region * sweep->rail_count + rail];

		if (kind == NEGATED_LEAST)
			range->least_w = -value;
		else
			*(kind == PEAK_LOW ? &range->peak_low_w : &range->peak_high_w) = value;
	}
}

/* The value counts for the regions that start before `start_ns`, and end at `end_ns` or later. */
static void advance(struct sweep *sweep, size_t rail, enum figure kind, int64_t start_ns,
		    int64_t end_ns, double value)
{
	struct figure_sweep *figure = &sweep->rails[rail].figures[kind];

	end_regions(sweep, rail, kind, end_ns);
	while (figure->begun < sweep->count && sweep->starts[figure->begun].time_ns < start_ns)
		figure->begun++;
	add_value(figure, value);
}

static void add_interval(void *context, const struct trace_rail *trace_rail,
			 const struct interval *interval)
{
	struct sweep *sweep = context;
	size_t rail = trace_rail->number;
	int64_t margin_ns = sweep->rails[rail].margin_ns;
	int64_t earliest_ns = interval->start_ns - margin_ns + 1,
		latest_ns = interval->end_ns + margin_ns;

	if (interval->gap)
		return;
	advance(sweep, rail, PEAK_LOW, earliest_ns, latest_ns, interval->peak_w);
	advance(sweep, rail, PEAK_HIGH, latest_ns, earliest_ns,
		fmax(interval->watts, interval->peak_w));
	advance(sweep, rail, NEGATED_LEAST, latest_ns, earliest_ns,
		-fmin(interval->watts, interval->peak_w));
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

static int by_time(const void *first, const void *second)
{
	const struct edge *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns);
}

static void sort_edges(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->count; i++) {
		const struct report_region *region = sweep->regions[i];

		/* Without a mark, the region is the whole trace, and has no time error. */
		sweep->starts[i] = (struct edge){ region->mark ? region->start_ns : INT64_MIN, i };
		sweep->ends[i] = (struct edge){ region->mark ? region->end_ns : NEVER - 1, i };
	}
	SORT(sweep->starts, sweep->count, by_time);
	SORT(sweep->ends, sweep->count, by_time);
	for (size_t i = 0; i < sweep->count; i++)
		sweep->start_positions[sweep->starts[i].region] = i;
}

struct power_range *power_ranges_of_regions(const struct report *report,
					    const struct report_region *const *regions,
					    size_t count)
{
	size_t rail_count = report->summary.count;
	AUTO_FREE struct edge *starts = xcalloc(count, sizeof(*starts));
	AUTO_FREE struct edge *ends = xcalloc(count, sizeof(*ends));
	AUTO_FREE size_t *positions = xcalloc(count, sizeof(*positions));
	AUTO_FREE struct rail_sweep *rails = xcalloc(rail_count, sizeof(*rails));
	struct sweep sweep = { regions, count, rail_count, starts, ends, positions, rails };

	sweep.ranges = xcalloc(count, rail_count * sizeof(*sweep.ranges));
	sort_edges(&sweep);
	for (size_t i = 0; i < rail_count; i++)
		rails[i].margin_ns = edge_margin_ns(report, &sweep, i);

	int error = trace_walk(report->index, &(struct walk_visitor){ add_interval }, &sweep);

	for (size_t i = 0; i < rail_count; i++)
		for (enum figure kind = 0; kind < FIGURES; kind++) {
			end_regions(&sweep, i, kind, NEVER);
			free(rails[i].figures[kind].maxima);
		}
	if (!error)
		return sweep.ranges;
	free(sweep.ranges);
	return NULL;
}
