// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report_data.h"

#include <math.h>
#include <sys/param.h>

/*
 * The time error is shown once it reaches 1/1000 of a duration, as it can then change a result's
 * fourth digit.
 */
#define DURATION_PER_TIME_ERROR 1000

int report_check(const struct report *report)
{
	return spool_check(&report->index->marks.all)
		       ?: spool_check(&report->regions.spool)
		       ?: spool_check(&report->names.spool) ?: spool_check(&report->sets.spool);
}

bool report_includes_instant_mark(const struct report *report, const struct trace_mark *mark)
{
	return mark->is_instant && mark->start_ns >= report->marks_from_ns &&
	       mark->start_ns <= report->marks_to_ns;
}

struct estimate report_region_total(const struct report *report, const struct report_region *region)
{
	struct estimate total = {};

	for (size_t i = 0; i < report->summary.count; i++)
		if (report->summary.rails[i].in_total)
			estimate_add(&total, &region->energy[i]);
	return total;
}

struct estimate report_per_item(const struct report_region *region, struct estimate energy)
{
	bool lacks_edge = !region->left_out && (region->missing_begin || region->missing_end);

	if (!region->has_items || !region->items || region->clipped || lacks_edge)
		return estimate_unknown();
	energy.joules /= (double)region->items;
	energy.low_j /= (double)region->items;
	energy.high_j /= (double)region->items;
	/* Part of the energy is missing, while all the items count. The lower bound still holds. */
	if (isinf(energy.high_j) && energy.quality_flags & (QUALITY_GAP | QUALITY_PARTIAL))
		energy.joules = NAN;
	return energy;
}

double report_net_j(const struct report *report, size_t rail, const struct report_region *region)
{
	const struct summary_rail *rails = report->summary.rails,
				  *reverse = rails[rail].reverse_rail;

	if (!reverse || !region)
		return summary_net_j(&rails[rail]);
	return region->energy[rail].joules - region->energy[reverse - rails].joules;
}

double report_total_net_j(const struct report *report, const struct report_region *region)
{
	double net_j = 0;
	bool reverses = false;

	for (size_t i = 0; i < report->summary.count; i++) {
		const struct summary_rail *rail = &report->summary.rails[i];

		if (!rail->in_total)
			continue;
		if (rail->reverse_rail)
			net_j += report_net_j(report, i, region);
		else
			net_j += region ? region->energy[i].joules : rail->figures.joules;
		reverses |= rail->reverse_rail != NULL;
	}
	return reverses ? net_j : NAN;
}

bool report_shows_time_error(const struct report *report)
{
	FOR_EACH(rail, report->summary.rails, report->summary.count)
		if (rail->has_time_error &&
		    (report->index->foreign_clocks.count ||
		     rail->time_error_ns >= report->shortest_ns / DURATION_PER_TIME_ERROR))
			return true;
	return false;
}
