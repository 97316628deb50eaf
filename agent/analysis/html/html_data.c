// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_data.h"

#include <string.h>
#include <sys/param.h>

#include "agent/analysis/common/formatting.h"
#include "base/alloc.h"
#include "base/text.h"

enum {
	/* The most energy values (table rows times rails) in a page. Each adds about 30 bytes. */
	MAX_ENERGY_VALUES = 40000
};

static void make_time_relative(json_t *object, const char *key, int64_t origin_ns)
{
	json_t *time = json_object_get(object, key);

	json_integer_set(time, json_integer_value(time) - origin_ns);
}

json_t *html_report_json(const struct report *report)
{
	struct report without_regions = *report;
	const struct trace_index *index = report->index;
	AUTO_FREE char *file = text_to_valid_utf8(basename(index->path), SIZE_MAX);

	without_regions.regions.count = without_regions.sets.count = 0;
	without_regions.names.count = 0;

	json_t *json = report_json(&without_regions), *mark;
	size_t i;

	json_object_set_new(json, "file", json_string(file));
	json_object_set_new(json, "shows_time_error",
			    json_boolean(report_shows_time_error(report)));
	make_time_relative(json, "start_ns", index->first_ns);
	make_time_relative(json, "end_ns", index->first_ns);
	json_array_foreach(json_object_get(json, "marks"), i, mark)
		make_time_relative(mark, "time_ns", index->first_ns);
	return json;
}

/* Returns the indexes of as many rails as fit in the page, with the rails of the total first. */
static json_t *choose_rails_for_region_tables(const struct report *report)
{
	size_t rows = report->regions.count + report->sets.count + report->names.count;
	size_t room = MAX(MAX_ENERGY_VALUES / (rows ?: 1), 1);
	json_t *positions = json_array();

	if (report->summary.total.exists)
		json_array_append_new(positions, json_null());
	for (int in_total = 1; in_total >= 0; in_total--)
		for (size_t i = 0; i < report->summary.count && json_array_size(positions) < room;
		     i++)
			if (report->summary.rails[i].in_total == in_total)
				json_array_append_new(positions, json_integer((json_int_t)i));
	return positions;
}

static json_t *region_row_json(const struct report *report, const struct report_region *region,
			       const json_t *positions)
{
	const struct trace_mark *mark = region->mark;
	json_t *row = json_pack(
		"[ss?IIIi]", mark->name, mark->set,
		(json_int_t)(region->start_ns - report->index->first_ns),
		(json_int_t)region->duration_ns, (json_int_t)region->count,
		(region->left_out ? 1 << 4 : region->missing_begin | region->missing_end << 1) |
			region->clipped << 2 | region->overlapping << 3);
	json_t *position;
	size_t i;

	json_array_foreach(positions, i, position) {
		struct estimate energy = json_is_null(position)
						 ? report_region_total(report, region)
						 : region->energy[json_integer_value(position)];

		json_array_append_new(row, json_pack("[ofois*]", json_real_or_null(energy.joules),
						     energy.low_j, json_real_or_null(energy.high_j),
						     (int)energy.quality_flags, energy.gap_cause));
	}
	return row;
}

static json_t *region_rows_json(const struct report *report, const struct report_regions *regions,
				const json_t *positions)
{
	json_t *rows = json_array();

	FOR_EACH(region, regions->all, regions->count)
		json_array_append_new(rows, region_row_json(report, region, positions));
	return rows;
}

json_t *html_regions_json(const struct report *report)
{
	json_t *positions = choose_rails_for_region_tables(report), *quality_flags = json_array();

	for (unsigned bit = 0; bit < QUALITY_FLAG_COUNT; bit++)
		json_array_append_new(quality_flags, json_string(quality_flag_names[bit].label));
	return json_pack("{so s[sssss] so so so so}", "rails", positions, "flags", "no begin",
			 "no end", "cut by the span", "regions overlap",
			 "leaves out those with no begin or end", "quality_flags", quality_flags,
			 "regions", region_rows_json(report, &report->regions, positions), "sets",
			 region_rows_json(report, &report->sets, positions), "names",
			 region_rows_json(report, &report->names, positions));
}
