// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report_regions.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"
#include "base/text.h"

/* The machine or meter that timestamped some regions, which so share each rail's time error. */
struct region_clock {
	uint64_t uuid;
	char *rail;
	uint32_t number;
};

/* Numbers the clocks in the order of their first use, so each pass gives them the same numbers. */
struct region_pass {
	const struct report *report;
	struct region_integrator *integrator;
	void *clocks;
	uint32_t clock_count;
	size_t region_count;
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

/* Returns false if the mark is an instant, or lies outside the report's span. */
static bool region_of_mark(const struct report *report, const struct trace_mark *mark,
			   struct report_region *region)
{
	struct span whole = unclipped_span_of_mark(report->index, mark);

	if (mark->is_instant || whole.end_ns < report->marks_from_ns ||
	    whole.start_ns > report->marks_to_ns)
		return false;
	*region = (struct report_region){
		.mark = mark,
		.start_ns = MAX(whole.start_ns, report->marks_from_ns),
		.end_ns = MIN(whole.end_ns, report->marks_to_ns),
		.count = 1,
		.missing_begin = !mark->start_ns,
		.missing_end = !mark->end_ns,
		.has_items = mark->has_items,
		.items = mark->items,
	};
	region->duration_ns = region->end_ns - region->start_ns;
	region->clipped = region->start_ns != whole.start_ns || region->end_ns != whole.end_ns;
	return true;
}

static int by_uuid_and_rail(const void *first, const void *second)
{
	const struct region_clock *a = first, *b = second;

	return COMPARE(a->uuid, b->uuid) ?: strcmp(a->rail ?: "", b->rail ?: "");
}

static void free_clock(void *clock)
{
	free(((struct region_clock *)clock)->rail);
	free(clock);
}

static uint32_t clock_number(struct region_pass *pass, const struct trace_mark *mark)
{
	struct region_clock key = { mark->clock, (char *)mark->rail, pass->clock_count };
	const struct region_clock *known = tree_find(&pass->clocks, &key, by_uuid_and_rail);

	if (known)
		return known->number;
	key.rail = xstrdup(key.rail);
	tree_add_copy(&pass->clocks, &key, sizeof(key), by_uuid_and_rail);
	return pass->clock_count++;
}

static struct span span_of_region(struct region_pass *pass, const struct report_region *region)
{
	struct span whole = unclipped_span_of_mark(pass->report->index, region->mark);

	return (struct span){ region->start_ns, region->end_ns,
			      region->missing_begin && region->start_ns == whole.start_ns,
			      region->missing_end && region->end_ns == whole.end_ns,
			      clock_number(pass, region->mark) };
}

static void add_region(struct region_pass *pass, const struct report_region *region)
{
	const struct report *report = pass->report;
	uint32_t new_clock = pass->clock_count;
	struct span span = span_of_region(pass, region);

	region_integrator_add_span(pass->integrator, &span);
	for (size_t i = 0; span.clock == new_clock && i < report->summary.count; i++) {
		const struct trace_rail *rail = report->rails[i].rail;
		int64_t alignment_ns = trace_clocks_uncertainty_between_ns(
			&report->index->foreign_clocks, rail->machine_clock, region->mark->clock);

		region_integrator_set_rail(pass->integrator, span.clock, i, rail, alignment_ns,
					   text_equal(region->mark->rail, rail->own_name));
	}
}

int report_start_regions(const struct report *report, struct region_integrator *integrator)
{
	struct region_pass pass = { report, integrator };
	struct report_region region;

	FOR_EACH_MARK(mark, &report->index->marks)
		if (region_of_mark(report, mark, &region))
			add_region(&pass, &region);
	tdestroy(pass.clocks, free_clock);
	return report_check(report) ?: region_integrator_start(integrator);
}

bool report_may_lack_marks(const struct report *report)
{
	const struct trace_index *index = report->index;

	FOR_EACH(stream, index->notes.streams, index->notes.stream_count)
		if ((*stream)->lost_marks)
			return true;
	return index->losses || index->parse_error_count;
}

/* Fills region->energy. The regions must come in the order in which they were added. */
static void estimate_next_region(struct region_pass *pass, struct report_region *region)
{
	const struct report *report = pass->report;
	const struct trace_mark *mark = region->mark;
	struct span span = span_of_region(pass, region);
	size_t number = pass->region_count++;

	for (size_t i = 0; i < report->summary.count; i++) {
		const struct trace_rail *rail = report->rails[i].rail;

		region->energy[i] =
			relay_clocks_are_comparable(&report->index->relays, rail->machine,
						    mark->machine)
				? region_integrator_estimate(pass->integrator, &span, number, i)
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

int report_finish_regions(struct report *report, struct region_integrator *integrator)
{
	AUTO_FREE struct estimate *energy = xcalloc(report->summary.count, sizeof(*energy));
	struct region_pass pass = { report, integrator };
	struct report_region region;

	report->regions = region_spool_empty(report->summary.count);
	report->shortest_ns = report->to_ns - report->from_ns;
	FOR_EACH_MARK(mark, &report->index->marks) {
		if (!region_of_mark(report, mark, &region))
			continue;
		region.energy = energy;
		estimate_next_region(&pass, &region);
		region_spool_add(&report->regions, &region);
		report->shortest_ns = MIN(report->shortest_ns, region.duration_ns);
	}
	tdestroy(pass.clocks, free_clock);
	return region_integrator_check(integrator) ?: report_check(report);
}

static void on_interval(void *integrator, const struct trace_rail *rail,
			const struct interval *interval)
{
	region_integrator_add_interval(integrator, rail->number, interval);
}

static void on_rail_end(void *integrator, const struct trace_rail *rail, const struct curve *curve)
{
	region_integrator_end_rail(integrator, rail->number, curve);
}

int report_measure_more_regions(const struct report *report, struct report_regions regions)
{
	struct region_pass pass = { report, region_integrator_new(report->summary.count) };

	FOR_EACH(region, regions.all, regions.count)
		add_region(&pass, region);

	int error = region_integrator_start(pass.integrator)
			    ?: trace_walk(report->index,
					  &(struct walk_visitor){ on_interval, .end = on_rail_end },
					  pass.integrator);

	FOR_EACH(region, regions.all, error ? 0 : regions.count) {
		region->energy = xcalloc(report->summary.count, sizeof(*region->energy));
		estimate_next_region(&pass, region);
	}
	error = error ?: region_integrator_check(pass.integrator);
	tdestroy(pass.clocks, free_clock);
	region_integrator_free(pass.integrator);
	return error;
}
