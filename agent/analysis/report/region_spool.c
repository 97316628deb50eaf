// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/region_spool.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

/* The packed mark follows the energies. */
struct stored_region {
	struct report_region region;
	struct estimate energy[];
};

struct region_spool region_spool_empty(size_t rail_count)
{
	return (struct region_spool){ .spool.is_large = true, .rail_count = rail_count };
}

void region_spool_add(struct region_spool *regions, const struct report_region *region)
{
	struct bytes stored = {};

	bytes_append(&stored, region, sizeof(*region));
	bytes_append(&stored, region->energy, regions->rail_count * sizeof(*region->energy));
	trace_mark_pack(&stored, region->mark);
	spool_write_record(&regions->spool, stored.data, stored.size);
	bytes_done(&stored);
	regions->count++;
}

const struct report_region *region_spool_next(const struct region_spool *regions,
					      struct region_reader *reader)
{
	const struct stored_region *stored = spool_next_record(&regions->spool, &reader->reader);

	if (!stored)
		return NULL;
	reader->mark = trace_mark_unpack(stored->energy + regions->rail_count);
	reader->region = stored->region;
	reader->region.mark = &reader->mark;
	reader->region.energy = (struct estimate *)stored->energy;
	return &reader->region;
}

void region_reader_done(struct region_reader *reader)
{
	spool_reader_done(&reader->reader);
}

struct report_region report_region_copy(const struct report_region *region, size_t rail_count)
{
	struct report_region copy = *region;

	copy.mark = trace_mark_copy(region->mark);
	copy.energy = memcpy(xcalloc(rail_count, sizeof(*copy.energy)), region->energy,
			     rail_count * sizeof(*copy.energy));
	return copy;
}

void report_region_done(struct report_region *region)
{
	free((void *)region->mark);
	free(region->energy);
	*region = (struct report_region){};
}

struct report_regions region_spool_load(const struct region_spool *regions, size_t most)
{
	struct report_regions first = { xcalloc(MIN(regions->count, most), sizeof(*first.all)) };

	FOR_EACH_REGION(region, regions) {
		if (first.count == most)
			break;
		first.all[first.count++] = report_region_copy(region, regions->rail_count);
	}
	return first;
}

void report_regions_done(struct report_regions *regions)
{
	FOR_EACH(region, regions->all, regions->count)
		report_region_done(region);
	free(regions->all);
}
