// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report_regions.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"
#include "base/text.h"

/* The regions timestamped by one machine or meter, which share each rail's time error. */
struct clock_integrator {
	const struct trace_mark *mark;
	/* The range of these regions in the arrays of struct region_integrators. */
	size_t first, count;
	struct region_integrator *integrator;
};

struct region_integrators {
	/* regions[i] has the span spans[i]. Both are sorted by clock. */
	struct report_region **regions;
	struct span *spans;
	struct clock_integrator *clocks;
	size_t clock_count;
};

/*
 * If the mark has no begin or no end, uses the first or last time of the stream that recorded it,
 * since a merged trace may be longer than that stream.
 */
static struct span unclipped_span_of_mark(const struct trace_index *index,
					  const struct trace_mark *mark)
{
	return (struct span){
		mark->start_ns ?: MIN(mark->stream_first_ns ?: index->first_ns, mark->end_ns),
		mark->end_ns ?: MAX(mark->stream_last_ns ?: index->last_ns, mark->start_ns),
	};
}

static void collect_regions_in_time_range(struct report *report)
{
	const struct trace_index *index = report->index;

	report->regions.all = xcalloc(index->marks.count, sizeof(*report->regions.all));
	FOR_EACH(mark, index->marks.all, index->marks.count) {
		struct span whole = unclipped_span_of_mark(index, mark);

		if (mark->is_instant || whole.end_ns < report->marks_from_ns ||
		    whole.start_ns > report->marks_to_ns)
			continue;

		struct report_region region = {
			.mark = mark,
			.start_ns = MAX(whole.start_ns, report->marks_from_ns),
			.end_ns = MIN(whole.end_ns, report->marks_to_ns),
			.count = 1,
			.missing_begin = !mark->start_ns,
			.missing_end = !mark->end_ns,
			.has_items = mark->has_items,
			.items = mark->items,
		};

		region.duration_ns = region.end_ns - region.start_ns;
		region.clipped = region.start_ns != whole.start_ns || region.end_ns != whole.end_ns;
		report->regions.all[report->regions.count++] = region;
	}
}

static struct span span_of_region(const struct trace_index *index,
				  const struct report_region *region)
{
	struct span whole = unclipped_span_of_mark(index, region->mark);

	return (struct span){ region->start_ns, region->end_ns,
			      region->missing_begin && region->start_ns == whole.start_ns,
			      region->missing_end && region->end_ns == whole.end_ns };
}

static int by_clock(const void *first, const void *second)
{
	const struct report_region *a = *(void *const *)first, *b = *(void *const *)second;

	return COMPARE(a->mark->clock, b->mark->clock)
		       ?: strcmp(a->mark->rail ?: "", b->mark->rail ?: "");
}

static int64_t alignment_error_ns(const struct report *report, size_t rail, uint64_t clock)
{
	return trace_clocks_uncertainty_between_ns(&report->index->foreign_clocks,
						   report->rails[rail].rail->machine_clock, clock);
}

static struct region_integrators *integrators_of_regions(const struct report *report)
{
	struct region_integrators *integrators = xcalloc(1, sizeof(*integrators));
	size_t count = report->regions.count;

	integrators->regions = xcalloc(count, sizeof(*integrators->regions));
	integrators->spans = xcalloc(count, sizeof(*integrators->spans));
	for (size_t i = 0; i < count; i++)
		integrators->regions[i] = &report->regions.all[i];
	SORT(integrators->regions, count, by_clock);
	for (size_t i = 0; i < count; i++) {
		integrators->spans[i] = span_of_region(report->index, integrators->regions[i]);
		if (!i || by_clock(&integrators->regions[i - 1], &integrators->regions[i]) != 0)
			APPEND(integrators->clocks, integrators->clock_count) =
				(struct clock_integrator){ integrators->regions[i]->mark, i };
		integrators->clocks[integrators->clock_count - 1].count++;
	}
	FOR_EACH(integrator, integrators->clocks, integrators->clock_count) {
		integrator->integrator =
			region_integrator_new(&integrators->spans[integrator->first],
					      integrator->count, report->summary.count);
		for (size_t rail = 0; rail < report->summary.count; rail++)
			region_integrator_set_rail(
				integrator->integrator, rail, report->rails[rail].rail,
				alignment_error_ns(report, rail, integrator->mark->clock),
				text_equal(integrator->mark->rail,
					   report->rails[rail].rail->own_name));
	}
	return integrators;
}

struct region_integrators *report_start_regions(struct report *report)
{
	collect_regions_in_time_range(report);
	return integrators_of_regions(report);
}

void region_integrators_add_interval(struct region_integrators *integrators, size_t rail,
				     const struct interval *interval)
{
	FOR_EACH(integrator, integrators->clocks, integrators->clock_count)
		region_integrator_add_interval(integrator->integrator, rail, interval);
}

void region_integrators_end_rail(struct region_integrators *integrators, size_t rail,
				 const struct curve *curve)
{
	FOR_EACH(integrator, integrators->clocks, integrators->clock_count)
		region_integrator_end_rail(integrator->integrator, rail, curve);
}

void region_integrators_free(struct region_integrators *integrators)
{
	FOR_EACH(integrator, integrators->clocks, integrators->clock_count)
		region_integrator_free(integrator->integrator);
	free(integrators->clocks);
	free(integrators->regions);
	free(integrators->spans);
	free(integrators);
}

static const char *region_set_or_name(const struct report_region *region, bool by_set)
{
	return by_set ? region->mark->set : region->mark->name;
}

static int by_set_or_name(const void *first, const void *second, void *by_set)
{
	const struct report_region *a = *(void *const *)first, *b = *(void *const *)second;

	return strcmp(region_set_or_name(a, *(bool *)by_set),
		      region_set_or_name(b, *(bool *)by_set))
		       ?: COMPARE(a, b);
}

/* Skips an unknown energy. The sum's infinite upper bound then shows that energy may be missing. */
static void add_energy_if_known(struct estimate *sum, const struct estimate *part)
{
	double known_j = isnan(part->joules) ? sum->joules : fmax(sum->joules, 0) + part->joules;

	estimate_add(sum, part);
	sum->joules = known_j;
}

static void add_region_to_sum(struct report_region *sum, const struct report_region *region,
			      size_t rail_count)
{
	sum->missing_begin |= region->missing_begin;
	sum->missing_end |= region->missing_end;
	if (region->missing_begin || region->missing_end) {
		sum->left_out++;
		return;
	}
	if (!sum->count++) {
		FOR_EACH(estimate, sum->energy, rail_count)
			estimate->high_j = 0;
		sum->mark = region->mark;
		sum->has_items = true;
	}
	/* Regions with different names may count different things, or the same things twice. */
	sum->has_items &= region->has_items && text_equal(region->mark->name, sum->mark->name) &&
			  region->items <= INT64_MAX - sum->items;
	sum->items = sum->has_items ? sum->items + region->items : 0;
	sum->overlapping |= region->start_ns < sum->end_ns;
	sum->end_ns = MAX(sum->end_ns, region->end_ns);
	if (__builtin_add_overflow(sum->duration_ns, region->duration_ns, &sum->duration_ns))
		sum->duration_ns = INT64_MAX;
	sum->clipped |= region->clipped;
	for (size_t i = 0; i < rail_count; i++)
		add_energy_if_known(&sum->energy[i], &region->energy[i]);
}

static struct report_region empty_region_sum(const struct report_region *first, size_t rail_count)
{
	struct report_region sum = { first->mark, first->start_ns, first->start_ns,
				     .energy = xcalloc(rail_count, sizeof(struct estimate)) };

	FOR_EACH(estimate, sum.energy, rail_count)
		*estimate = (struct estimate){ NAN, 0, INFINITY };
	return sum;
}

/*
 * Short regions share samples, which each one's upper bound counts again. Unless they overlap, they
 * cannot have more energy together than their rail has in the whole report.
 */
static void limit_sum_to_rails(struct report_region *sum, const struct report *report)
{
	for (size_t i = 0; i < report->summary.count && !sum->overlapping; i++) {
		struct estimate *energy = &sum->energy[i];
		double most_j = fmax(report->rails[i].estimate.high_j, energy->joules);

		if (isfinite(energy->high_j) && !(energy->quality_flags & QUALITY_ALIGNED))
			energy->high_j = fmin(energy->high_j, most_j);
	}
}

static struct report_regions sum_regions(const struct report *report, bool by_set)
{
	AUTO_FREE const struct report_region **sorted =
		xcalloc(report->regions.count, sizeof(*sorted));
	struct report_regions sums = { xcalloc(report->regions.count, sizeof(*sums.all)) };
	size_t count = 0;

	FOR_EACH(region, report->regions.all, report->regions.count)
		if (region_set_or_name(region, by_set))
			sorted[count++] = region;
	qsort_r(sorted, count, sizeof(*sorted), by_set_or_name, &by_set);
	for (size_t i = 0; i < count; i++) {
		if (!i || strcmp(region_set_or_name(sorted[i], by_set),
				 region_set_or_name(sorted[i - 1], by_set)) != 0)
			sums.all[sums.count++] = empty_region_sum(sorted[i], report->summary.count);
		add_region_to_sum(&sums.all[sums.count - 1], sorted[i], report->summary.count);
	}
	FOR_EACH(sum, sums.all, sums.count)
		limit_sum_to_rails(sum, report);
	return sums;
}

bool report_may_lack_marks(const struct report *report)
{
	const struct trace_index *index = report->index;

	FOR_EACH(stream, index->notes.streams, index->notes.stream_count)
		if ((*stream)->lost_marks)
			return true;
	return index->losses || index->parse_error_count;
}

static void store_region_energy(const struct report *report, struct report_region *region,
				const struct region_integrator *integrator, size_t span)
{
	const struct trace_mark *mark = region->mark;

	region->energy = xcalloc(report->summary.count, sizeof(*region->energy));
	for (size_t i = 0; i < report->summary.count; i++) {
		const struct trace_rail *rail = report->rails[i].rail;

		region->energy[i] = relay_clocks_are_comparable(&report->index->relays,
								rail->machine, mark->machine)
					    ? region_integrator_estimate(integrator, span, i)
					    : estimate_unknown();
		if (rail->machine_clock != mark->clock)
			region->energy[i].quality_flags |= QUALITY_ALIGNED;
	}
	if (!region->missing_begin && !region->missing_end)
		return;
	/*
	 * A region with no begin or no end may extend beyond the trace, so it has no upper bound.
	 * If marks were lost it may also be shorter, so its lower bound is 0.
	 */
	FOR_EACH(estimate, region->energy, report->summary.count) {
		estimate->high_j = INFINITY;
		estimate->low_j = report_may_lack_marks(report) ? 0 : estimate->low_j;
	}
}

static void store_all_energy(const struct report *report,
			     const struct region_integrators *integrators)
{
	FOR_EACH(integrator, integrators->clocks, integrators->clock_count)
		for (size_t i = 0; i < integrator->count; i++)
			store_region_energy(report, integrators->regions[integrator->first + i],
					    integrator->integrator, i);
}

void report_finish_regions(struct report *report, const struct region_integrators *integrators)
{
	store_all_energy(report, integrators);
	report->names = sum_regions(report, false);
	report->sets = sum_regions(report, true);
}

static void on_interval(void *integrators, const struct trace_rail *rail,
			const struct interval *interval)
{
	region_integrators_add_interval(integrators, rail->number, interval);
}

static void on_rail_end(void *integrators, const struct trace_rail *rail, const struct curve *curve)
{
	region_integrators_end_rail(integrators, rail->number, curve);
}

int report_measure_more_regions(const struct report *report, struct report_regions regions)
{
	struct report other = *report;

	other.regions = regions;

	struct region_integrators *integrators = integrators_of_regions(&other);
	int error =
		trace_walk(report->index, &(struct walk_visitor){ on_interval, .end = on_rail_end },
			   integrators);

	if (!error)
		store_all_energy(&other, integrators);
	region_integrators_free(integrators);
	return error;
}
