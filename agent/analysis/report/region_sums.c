// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/region_sums.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

/*
 * What is sorted in place of a region, which is much larger: its place in the spool, and its key.
 */
struct keyed_region {
	uint64_t position, size;
	char key[];
};

struct keyed_visit {
	const struct region_spool *regions;
	region_visitor *visit;
	void *context;
	struct region_reader reader;
	char *last_key;
};

struct summing {
	const struct report *report;
	struct region_spool *sums;
	/* It owns its mark, which is NULL before the first region. */
	struct report_region sum;
};

static int by_key(const void *first, const void *second)
{
	const struct keyed_region *a = first, *b = second;

	return strcmp(a->key, b->key);
}

static void visit_keyed_region(void *context, const void *record)
{
	struct keyed_visit *visit = context;
	const struct keyed_region *keyed = record;
	bool is_first = !text_equal(visit->last_key, keyed->key);

	if (is_first) {
		free(visit->last_key);
		visit->last_key = xstrdup(keyed->key);
	}
	visit->reader.reader.position = keyed->position;
	visit->reader.reader.read_size = (size_t)keyed->size;

	const struct report_region *region = region_spool_next(visit->regions, &visit->reader);

	if (region)
		visit->visit(visit->context, region, is_first);
}

int regions_visit_by(const struct region_spool *regions, enum region_key key, region_visitor *visit,
		     void *context)
{
	struct record_sorter sorter = { .runs.compare = by_key };
	struct keyed_visit keyed_visit = { regions, visit, context };
	struct region_reader reader = {};
	struct keyed_region keyed = {};
	struct bytes record = {};

	for (; region_spool_next(regions, &reader); keyed.position += keyed.size) {
		const char *text = key == REGION_SET ? reader.mark.set : reader.mark.name;

		keyed.size = reader.reader.position - keyed.position;
		if (!text)
			continue;
		record.size = 0;
		bytes_append(&record, &keyed, sizeof(keyed));
		bytes_append(&record, text, strlen(text) + 1);
		record_sorter_add(&sorter, record.data, record.size);
	}
	bytes_done(&record);
	region_reader_done(&reader);

	int error = record_sorter_finish(&sorter, visit_keyed_region, &keyed_visit);

	region_reader_done(&keyed_visit.reader);
	free(keyed_visit.last_key);
	return error ?: spool_check(&regions->spool);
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
		free((void *)sum->mark);
		sum->mark = trace_mark_copy(region->mark);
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
	struct report_region sum = { trace_mark_copy(first->mark), first->start_ns, first->start_ns,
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

static void end_sum(struct summing *summing)
{
	if (!summing->sum.mark)
		return;
	limit_sum_to_rails(&summing->sum, summing->report);
	region_spool_add(summing->sums, &summing->sum);
	report_region_done(&summing->sum);
}

static void sum_region(void *context, const struct report_region *region, bool is_first)
{
	struct summing *summing = context;

	if (is_first) {
		end_sum(summing);
		summing->sum = empty_region_sum(region, summing->sums->rail_count);
	}
	add_region_to_sum(&summing->sum, region, summing->sums->rail_count);
}

static int sum_regions(const struct report *report, enum region_key key, struct region_spool *sums)
{
	struct summing summing = { report, sums };

	*sums = region_spool_empty(report->summary.count);

	int error = regions_visit_by(&report->regions, key, sum_region, &summing);

	end_sum(&summing);
	return error ?: spool_check(&sums->spool);
}

int report_sum_regions(struct report *report)
{
	return sum_regions(report, REGION_NAME, &report->names)
		       ?: sum_regions(report, REGION_SET, &report->sets);
}
