// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_data.h"

#include <string.h>
#include <sys/param.h>

#include "agent/analysis/common/findings.h"
#include "base/alloc.h"
#include "base/text.h"

enum {
	/* Rows times rails, at some 30 bytes each. */
	PAGE_ENERGIES = 40000
};

static void count_from(json_t *object, const char *key, int64_t origin_ns)
{
	json_t *time = json_object_get(object, key);

	json_integer_set(time, json_integer_value(time) - origin_ns);
}

json_t *html_report_json(const struct report *report)
{
	struct report without_regions = *report;
	const struct trace_index *index = report->index;
	AUTO_FREE char *file = text_clean(basename(index->path), SIZE_MAX);

	without_regions.regions.count = without_regions.sets.count = 0;
	without_regions.names.count = 0;

	json_t *json = report_json(&without_regions), *mark;
	size_t i;

	json_object_set_new(json, "file", json_string(file));
	json_object_set_new(json, "shows_time_error",
			    json_boolean(report_shows_time_error(report)));
	count_from(json, "start_ns", index->first_ns);
	count_from(json, "end_ns", index->first_ns);
	json_array_foreach(json_object_get(json, "marks"), i, mark)
		count_from(mark, "time_ns", index->first_ns);
	return json;
}

/* With many regions not all rails fit the page, and those that make the total come first. */
static json_t *choose_rails(const struct report *report)
{
	size_t rows = report->regions.count + report->sets.count + report->names.count;
	size_t room = MAX(PAGE_ENERGIES / (rows ?: 1), 1);
	json_t *places = json_array();

	if (report->summary.total.exists)
		json_array_append_new(places, json_null());
	for (int in_total = 1; in_total >= 0; in_total--)
		for (size_t i = 0; i < report->summary.count && json_array_size(places) < room; i++)
			if (report->summary.rails[i].in_total == in_total)
				json_array_append_new(places, json_integer((json_int_t)i));
	return places;
}

static json_t *row_json(const struct report *report, const struct report_region *region,
			const json_t *places)
{
	const struct trace_mark *mark = region->mark;
	json_t *row = json_pack(
		"[ss?IIIi]", mark->name, mark->set,
		(json_int_t)(region->start_ns - report->index->first_ns),
		(json_int_t)region->duration_ns, (json_int_t)region->count,
		(region->left_out ? 1 << 4 : region->missing_begin | region->missing_end << 1) |
			region->clipped << 2 | region->overlapping << 3);
	json_t *place;
	size_t i;

	json_array_foreach(places, i, place) {
		struct estimate energy = json_is_null(place)
						 ? report_region_total(report, region)
						 : region->energy[json_integer_value(place)];

		json_array_append_new(row, json_pack("[ofois*]", json_amount(energy.joules),
						     energy.low_j, json_amount(energy.high_j),
						     (int)energy.doubts, energy.gap_cause));
	}
	return row;
}

static json_t *rows_json(const struct report *report, const struct report_regions *regions,
			 const json_t *places)
{
	json_t *rows = json_array();

	FOR_EACH(region, regions->all, regions->count)
		json_array_append_new(rows, row_json(report, region, places));
	return rows;
}

json_t *html_regions_json(const struct report *report)
{
	json_t *places = choose_rails(report), *doubts = json_array();

	for (unsigned kind = 0; kind < DOUBT_KINDS; kind++)
		json_array_append_new(doubts, json_string(doubt_words(kind)));
	return json_pack("{so s[sssss] so so so so}", "rails", places, "flags", "no begin",
			 "no end", "cut by the span", "regions overlap",
			 "leaves out those with no begin or end", "doubts", doubts, "regions",
			 rows_json(report, &report->regions, places), "sets",
			 rows_json(report, &report->sets, places), "names",
			 rows_json(report, &report->names, places));
}
