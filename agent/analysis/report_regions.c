// SPDX-License-Identifier: Apache-2.0
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/report_parts.h"
#include "base/alloc.h"
#include "base/order.h"

struct span *report_list_regions(struct report *report)
{
	const struct trace_index *index = report->index;
	struct span *spans = xcalloc(index->marks.count, sizeof(*spans));

	report->regions.all = xcalloc(index->marks.count, sizeof(*report->regions.all));
	FOR_EACH(mark, index->marks.all, index->marks.count) {
		int64_t start_ns = mark->start_ns ?: MIN(index->first_ns, mark->end_ns);
		int64_t end_ns = mark->end_ns ?: MAX(index->last_ns, mark->start_ns);

		if (mark->is_instant || end_ns < report->marks_from_ns ||
		    start_ns > report->marks_to_ns)
			continue;

		struct report_region region = {
			.mark = mark,
			.start_ns = MAX(start_ns, report->marks_from_ns),
			.end_ns = MIN(end_ns, report->marks_to_ns),
			.count = 1,
			.missing_begin = !mark->start_ns,
			.missing_end = !mark->end_ns,
		};

		region.duration_ns = region.end_ns - region.start_ns;
		region.clipped = region.start_ns != start_ns || region.end_ns != end_ns;
		spans[report->regions.count] = (struct span){
			region.start_ns,
			region.end_ns,
			region.missing_begin && region.start_ns == start_ns,
			region.missing_end && region.end_ns == end_ns,
		};
		report->regions.all[report->regions.count++] = region;
	}
	return spans;
}

static const char *key_of(const struct report_region *region, bool by_set)
{
	return by_set ? region->mark->set : region->mark->name;
}

static int by_key(const void *first, const void *second, void *by_set)
{
	const struct report_region *a = *(void *const *)first, *b = *(void *const *)second;

	return strcmp(key_of(a, *(bool *)by_set), key_of(b, *(bool *)by_set)) ?: COMPARE(a, b);
}

static void add_region(struct report_region *sum, const struct report_region *region,
		       size_t rail_count)
{
	sum->overlapping |= region->start_ns < sum->end_ns;
	sum->end_ns = MAX(sum->end_ns, region->end_ns);
	sum->duration_ns += region->duration_ns;
	sum->count++;
	sum->missing_begin |= region->missing_begin;
	sum->missing_end |= region->missing_end;
	sum->clipped |= region->clipped;
	for (size_t i = 0; i < rail_count; i++)
		estimate_add(&sum->energy[i], &region->energy[i]);
}

static struct report_regions add_up(const struct report *report, bool by_set)
{
	AUTO_FREE const struct report_region **sorted =
		xcalloc(report->regions.count, sizeof(*sorted));
	struct report_regions sums = { xcalloc(report->regions.count, sizeof(*sums.all)) };
	size_t count = 0;

	FOR_EACH(region, report->regions.all, report->regions.count)
		if (key_of(region, by_set))
			sorted[count++] = region;
	qsort_r(sorted, count, sizeof(*sorted), by_key, &by_set);
	for (size_t i = 0; i < count; i++) {
		if (!i || strcmp(key_of(sorted[i], by_set), key_of(sorted[i - 1], by_set)) != 0)
			sums.all[sums.count++] = (struct report_region){
				sorted[i]->mark, sorted[i]->start_ns,
				.energy = xcalloc(report->summary.count, sizeof(struct estimate))
			};
		add_region(&sums.all[sums.count - 1], sorted[i], report->summary.count);
	}
	return sums;
}

static bool has_lost_marks(const struct trace_index *index)
{
	FOR_EACH(stream, index->notes.streams, index->notes.stream_count)
		if ((*stream)->lost_marks)
			return true;
	return index->losses || index->flaw_count;
}

bool report_has_instant(const struct report *report, const struct trace_mark *mark)
{
	return mark->is_instant && mark->start_ns >= report->marks_from_ns &&
	       mark->start_ns <= report->marks_to_ns;
}

void report_conclude_regions(struct report *report, const struct gauger *gauger)
{
	for (size_t i = 0; i < report->regions.count; i++) {
		struct report_region *region = &report->regions.all[i];

		region->energy = xcalloc(report->summary.count, sizeof(*region->energy));
		/* Another machine's rails are on another clock. */
		for (size_t rail = 0; rail < report->summary.count; rail++)
			region->energy[rail] =
				report->rails[rail].rail->machine == region->mark->machine
					? gauger_estimate(gauger, i, rail)
					: (struct estimate){ .doubts = DOUBT_PARTIAL };
		/* Its other edge may have been anywhere. */
		if ((region->missing_begin || region->missing_end) && has_lost_marks(report->index))
			FOR_EACH(estimate, region->energy, report->summary.count)
				estimate->low_j = 0;
	}
	report->names = add_up(report, false);
	report->sets = add_up(report, true);
}

struct estimate report_total_of(const struct report *report, const struct report_region *region)
{
	struct estimate total = {};

	for (size_t i = 0; i < report->summary.count; i++)
		if (report->rails[i].in_total)
			estimate_add(&total, &region->energy[i]);
	return total;
}
